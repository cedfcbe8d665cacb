"""How another file's symbols and times line up with a panel's."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.panel.panel import Panel
from outsample.engine.tables.bar_times import DAY, bar_times
from outsample.engine.tables.dates import Stamps
from outsample.engine.tables.symbols import symbol_key

_MOST_CLOCK_TIMES_OF_DAILY_BARS = 4  # a close and an early close, in summer and in winter
_LEAST_ON_BARS = 0.98


def symbol_positions(names: Sequence[str], symbols: Sequence[str]) -> Array:
    """Where each name stands among `symbols`, or -1. BRK.B finds BRK-B, and 1 finds 000001, unless both are there.

    >>> symbol_positions(["brk.b", "XYZ"], ["AAPL", "BRK-B"]).tolist()
    [1, -1]
    """
    exact = {symbol_key(symbol): at for at, symbol in enumerate(symbols)}
    counts = Counter(map(_loose_key, symbols))
    taken = set(map(symbol_key, names))
    loose = {
        key: at
        for at, symbol in enumerate(symbols)
        if counts[key := _loose_key(symbol)] == 1 and symbol_key(symbol) not in taken
    }
    return np.array([exact.get(symbol_key(name), loose.get(_loose_key(name), -1)) for name in names], np.int32)


def _loose_key(name: str) -> str:
    return re.sub(r"[-./_ ]+", ".", name.strip().upper()).lstrip("0").rstrip(".")


def no_symbol_matches(source: str, names: Sequence[str], symbols: Sequence[str]) -> InputError:
    return InputError(
        f"{source} names none of the prices' symbols. It has {some(names)}, and the prices have {some(symbols)}."
    )


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def on_panel_clock(
    stamps: Stamps, timezone: str | None, panel: Panel, source: str, keys_go: str
) -> tuple[pd.DatetimeIndex, bool]:
    """The times as the panel counts them, and whether they are dates, which mean the close of that day."""
    clock = pd.DatetimeIndex(stamps.clock)
    distinct = clock.unique()
    clock_times = (distinct - distinct.normalize()).unique()
    is_end_of_day = (clock_times > DAY - pd.Timedelta(seconds=2)).all()  # as pandas stamps the end of a period
    if is_end_of_day or (clock_times == pd.Timedelta(0)).all():
        return clock.normalize(), True
    if not panel.intraday:
        once_a_day = distinct.normalize().is_unique and len(clock_times) <= _MOST_CLOCK_TIMES_OF_DAILY_BARS
        # Other times are moments, such as those of news. Whether one came before that day's close is unknown.
        return bar_times(stamps, timezone, intraday=False) if once_a_day else clock.normalize() + DAY, True
    has_zone = stamps.offset is not None or timezone is not None
    if has_zone and panel.in_utc:
        return bar_times(stamps, timezone, intraday=True), False
    inside = distinct[(distinct >= panel.times[0]) & (distinct <= panel.times[-1])]
    if has_zone != bool(panel.in_utc) and inside.isin(panel.times).sum() < _LEAST_ON_BARS * len(inside):
        lacking, where = ("the prices'", "under [data]") if has_zone else ("its", keys_go)
        raise InputError(
            f"{source} has times that are not those of the bars, and {lacking} time zone is unknown. "
            f'Name it with, for example, timezone = "America/New_York" {where}.'
        )
    return clock, False
