"""A benchmark of the user's choice: a file of prices, or one of the panel's symbols."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.evidence.closing_times import HOLIDAYS, as_of, closing_times
from outsample.engine.panel.panel import Panel
from outsample.engine.prices.load import load_quotes
from outsample.engine.prices.prepare import prepare_prices
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables.bar_times import DAY, interval_name, label, spacing
from outsample.engine.tables.symbols import symbol_key


@dataclass(frozen=True)
class Benchmark:
    name: str
    returns: Array  # [D - 1] from each of the test's closes to the next


def benchmark_closes(wanted: str, panel: Panel, data: DataSettings) -> pd.Series:
    """Adjusted closes by time, named for their symbol. A scenario has made `wanted` a path, even if it is none."""
    if Path(wanted).is_file():
        habits = data.model_dump(include={"date_order", "timezone", "adjust", "dividends"})
        own = DataSettings(files=(wanted,), **habits)
        panel = prepare_prices(load_quotes(own), own)
        if len(symbols := list(panel.symbols)) > 1:
            raise InputError(f"verdict.benchmark: {wanted} holds {len(symbols):,} symbols. Give a file with one.")
    else:
        path = symbol_key("/" + Path(wanted).as_posix())
        if not (symbols := [symbol for symbol in panel.symbols if path.endswith("/" + symbol_key(symbol))]):
            raise InputError(f"verdict.benchmark is {Path(wanted).name!r}, which is no file and none of the symbols.")
    symbol = max(symbols, key=len)
    return pd.Series(panel.close[panel.spans[symbol]], panel.times_of(symbol), name=symbol)


def benchmark_over(closes: pd.Series, times: pd.DatetimeIndex) -> Benchmark:
    """The benchmark's returns between the test's closes. It is refused unless it covers them all."""
    about, dated = f"verdict.benchmark: {closes.name}", closes.index
    if spacing(dated) > 1.5 * spacing(times):
        raise InputError(
            f"{about} has bars of {interval_name(dated)}, and the prices have {interval_name(times)}. "
            "Give a benchmark with the prices' frequency, or a higher one."
        )
    own, wanted = closing_times(dated), closing_times(times)
    if own[0] > wanted[0] + HOLIDAYS:
        raise InputError(f"{about} starts on {label(dated[0])}, after the test starts on {label(times[0])}.")
    if own[-1] < times[-1] - HOLIDAYS:
        raise InputError(
            f"{about} ends on {label(dated[-1])}, before the test ends on {label(times[-1])}. "
            "Extend it, or set data.end."
        )
    rows = as_of(np.arange(len(own)), own, wanted)
    if (stale := wanted - own[rows] > 14 * DAY + spacing(times)).any():
        raise InputError(f"{about} has a gap of more than two weeks after {label(dated[rows[stale.argmax()]])}.")
    prices = closes.to_numpy()[rows]
    growth = np.divide(prices[1:], prices[:-1], out=np.ones(len(prices) - 1), where=prices[:-1] > 0)
    return Benchmark(str(closes.name), growth - 1)
