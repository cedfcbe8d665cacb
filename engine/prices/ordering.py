"""Quotes are cut to the scenario's dates and put in order, with one row for each time."""

import hashlib
import math

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.panel.repairs import Repair
from outsample.engine.prices.bars import MARK, RANGE, Bars
from outsample.engine.prices.quotes import Quotes
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables import columns
from outsample.engine.tables.bar_times import label

_MULTIPLIER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
_LEAST_BARS_ON_ANOTHER_SCALE = 10
_SYMBOLS_FOR_EACH_SPARED = 20


class _ConflictError(InputError):
    """Rows that give one time different bars."""

    def __init__(self, message: str, times: Array) -> None:
        super().__init__(message)
        self.times = times


def ordered_market(all_quotes: list[Quotes], settings: DataSettings) -> dict[str, Bars | None]:
    """By symbol. A few symbols with conflicting rows lose those dates; more of them mean that the file is misread."""
    ordered, spared = {}, len(all_quotes) // _SYMBOLS_FOR_EACH_SPARED
    for quotes in sorted(all_quotes, key=lambda one: one.symbol):
        try:
            ordered[quotes.symbol] = _ordered_bars(quotes, settings)
        except _ConflictError as conflict:
            if (spared := spared - 1) < 0:
                raise InputError(str(conflict)) from None
            rest = quotes.where(np.flatnonzero(~quotes.frame.index.isin(conflict.times)))
            if bars := ordered.setdefault(quotes.symbol, _ordered_bars(rest, settings)):
                action = "The date has different bars, and nothing says which is right: they were left out"
                times = pd.DatetimeIndex(conflict.times).unique()
                bars.repairs += [Repair(quotes.symbol, time, "conflict", action, math.nan, math.nan) for time in times]
    return ordered


def _ordered_bars(quotes: Quotes, settings: DataSettings) -> Bars | None:
    """The symbol's rows that have a close, with their digest. None if there are no such rows."""
    times = np.asarray(quotes.frame.index.values, "datetime64[us]")
    order = _in_order(times, settings)
    block = [column[order] for column in quotes.frame.to_numpy(dtype=float).T]
    values = {
        name: column
        for name, column in zip(quotes.frame.columns.tolist(), block, strict=True)
        if len(column) and not (math.isnan(column[0]) and np.isnan(column).all())
    }
    bars = Bars(quotes.symbol, quotes.source, times[order], values, quotes.dividends, quotes.in_utc)
    _choose_close(bars)
    if "close" not in bars.values:
        return None
    has_close = ~np.isnan(bars.close)
    priced = slice(None) if has_close.all() else np.flatnonzero(has_close)
    if len(repeats := _repeats(bars, priced, quotes.rows[order])):
        priced = np.delete(np.arange(len(bars))[priced], repeats)
    _mask_range_on_another_scale(bars, priced)
    hashes = _hashes(bars.times[priced], [column[priced] for column in bars.values.values()])
    bars.digest = hashlib.sha256(hashes.data).hexdigest()[:16]
    if isinstance(priced, np.ndarray):
        empty = np.flatnonzero(~has_close[priced[0] : priced[-1]]) + priced[0]
        bars.oddities["empty"] = bars.times[empty]
        bars.leave_out(np.delete(np.arange(len(bars)), priced))
    bars.values[MARK] = hashes.astype(np.uint16)
    return bars


def _in_order(times: Array, settings: DataSettings) -> Array | slice:
    """A slice wherever one will do, since that copies nothing."""
    ticks = times.view(np.int64)
    order = None if (ticks[1:] >= ticks[:-1]).all() else np.argsort(ticks, kind="stable")
    rising = times if order is None else times[order]
    first = rising.searchsorted(np.datetime64(settings.start, "us")) if settings.start else 0
    stop = rising.searchsorted(np.datetime64(settings.end, "us") + np.timedelta64(1, "D")) if settings.end else None
    return slice(first, stop) if order is None else order[first:stop]


def _choose_close(bars: Bars) -> None:
    """Where only an adjusted close is given, the other prices must be adjusted ones too."""
    values, adjusted = bars.values, {f"adj_{name}": name for name in RANGE}
    if "close" not in values and "adj_close" in values:
        if "open" in values and "adj_open" not in values:
            bars.oddities["unadjusted_range"] = bars.times[:1]
        values = {adjusted.get(name, name): column for name, column in values.items() if name not in RANGE}
        values["close"] = values["adj_close"]
    bars.values = {name: column for name, column in values.items() if name not in adjusted}


def _repeats(bars: Bars, priced: Array | slice, row_numbers: Array) -> Array:
    """Which of the priced rows say again what the row before says."""
    ticks = bars.times.view(np.int64)[priced]
    repeated = np.flatnonzero(ticks[1:] == ticks[:-1]) + 1
    if not len(repeated):
        return repeated
    values = np.array([column[priced] for name, column in bars.values.items() if name in columns.NUMBER_ROLES])
    same = np.isclose(values[:, repeated], values[:, repeated - 1], rtol=1e-9, atol=0, equal_nan=True).all(axis=0)
    if not same.all():
        bar, numbers = repeated[same.argmin()], row_numbers[priced]
        raise _ConflictError(
            f"{bars.source}, rows {numbers[bar - 1]} and {numbers[bar]}: {bars.symbol} has two different bars for "
            f"{label(pd.Timestamp(bars.times[priced][bar]))}. Delete the wrong one; if they are different symbols, "
            'name their column with columns = { symbol = "..." } under [data].',
            bars.times[priced][repeated[~same]],
        )
    return repeated


def _mask_range_on_another_scale(bars: Bars, priced: Array | slice) -> None:
    """An adjusted close beside raw opens would make every fill at the open a windfall or a loss."""
    if not bars.has_range:
        return
    close, high, low = (bars.values[name][priced] for name in ("close", "high", "low"))
    if not ((close > high).any() or (close < low).any()):
        return
    side = (close > high * 1.001).astype(int) - (close < low * 0.999)
    other_scale = np.abs(side.cumsum()) > 0.5 * np.arange(1, len(side) + 1)
    if other_scale.sum() >= _LEAST_BARS_ON_ANOTHER_SCALE:
        rows = np.arange(len(bars))[priced][other_scale]
        bars.oddities["other_scale"] = bars.times[rows]
        bars.multiply(RANGE, rows, np.nan)


def _hashes(times: Array, values: list[Array]) -> Array:
    """A number for each bar that changes with its date or any of its quotes. Saved scenarios hold these."""
    hashes = times.view(np.uint64).copy()
    for column in values:
        is_empty = np.isnan(column)
        hashes ^= (np.where(is_empty, -1.0, column) if is_empty.any() else column).view(np.uint64)
        hashes *= _MULTIPLIER
        hashes ^= hashes >> _HALF
    return hashes
