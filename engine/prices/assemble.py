"""Each symbol's bars are laid end to end in one panel."""

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.panel.panel import Panel
from outsample.engine.prices.bars import FACTOR, MARK, RANGE, SHARES, Bars


class PanelBuilder:
    """Takes one symbol at a time, so that its working arrays can be let go of at once."""

    def __init__(self, most_rows: int, own_columns: list[str]) -> None:
        self._columns = {name: np.empty(most_rows) for name in (*RANGE, "close", "volume", *own_columns)}
        self._quoted_close = np.empty(most_rows)
        self._traded_value = np.empty(most_rows, np.float32)
        self._marks = np.empty(most_rows, np.uint16)
        self._can_buy, self._can_sell = np.ones((2, most_rows), bool)
        self._times: list[Array] = []
        self._offsets = [0]
        self._digests: dict[str, str] = {}
        self._in_utc: set[str] = set()

    def __len__(self) -> int:
        return self._offsets[-1]

    def add(self, bars: Bars, no_buying: Array, no_selling: Array) -> None:
        rows, values = slice(len(self), len(self) + len(bars)), bars.values
        for name, column in self._columns.items():
            if name not in values:
                column[rows] = np.nan
            elif name in (*RANGE, "close") and FACTOR in values:
                np.multiply(values[name], values[FACTOR], out=column[rows])
            else:
                column[rows] = values[name]
        volume = self._columns["volume"][rows]
        if "volume" in values and not (volume.min() >= 0 and volume.max() < np.inf):
            volume[(volume < 0) | np.isinf(volume)] = np.nan
        np.multiply(volume, bars.close, out=self._traded_value[rows], casting="same_kind")
        if SHARES in values:
            volume /= values[SHARES]
        self._quoted_close[rows], self._marks[rows] = bars.close, values[MARK]
        self._can_buy[rows][no_buying] = self._can_sell[rows][no_selling] = False
        self._times.append(bars.times.view(np.int64))
        self._offsets.append(rows.stop)
        self._digests[bars.symbol] = bars.digest
        if bars.in_utc:
            self._in_utc.add(bars.symbol)

    def panel(self) -> Panel:
        times, date = self._dates()
        used = slice(len(self))
        return Panel(
            times=pd.DatetimeIndex(times.view("datetime64[us]")),
            symbols=tuple(self._digests),
            offsets=np.array(self._offsets),
            date=date,
            columns={name: column[used] for name, column in self._columns.items()},
            quoted_close=self._quoted_close[used],
            traded_value=self._traded_value[used],
            can_buy=self._can_buy[used],
            can_sell=self._can_sell[used],
            bar_marks=self._marks[used],
            digests=self._digests,
            in_utc=frozenset(self._in_utc),
        )

    def _dates(self) -> tuple[Array, Array]:
        """[T] every time, and [R] each bar's position among them."""
        longest = max(self._times, key=len)
        others = [own for own in self._times if _place_in(longest, own) is None]
        times = np.sort(pd.unique(np.concatenate([longest, *others])))
        date, positions = np.empty(len(self), np.int32), np.arange(len(times), dtype=np.int32)
        for own, start in zip(self._times, self._offsets, strict=False):
            place = _place_in(times, own)
            date[start : start + len(own)] = times.searchsorted(own) if place is None else positions[place]
        return times, date


def _place_in(times: Array, own: Array) -> slice | None:
    """Most symbols have a bar at every time from their first to their last, which needs no search."""
    first = int(times.searchsorted(own[0]))
    place = slice(first, first + len(own))
    return place if np.array_equal(times[place], own) else None
