"""Quotes are cut to the scenario's dates, sorted, checked and adjusted."""

from dataclasses import replace

import numpy as np
import pandas as pd

from outsample.engine.base import limits
from outsample.engine.base.errors import InputError
from outsample.engine.base.notes import Note
from outsample.engine.panel.panel import Panel
from outsample.engine.prices.adjust import adjustments
from outsample.engine.prices.assemble import assemble
from outsample.engine.prices.history import History
from outsample.engine.prices.quality import quality_notes, some_dates
from outsample.engine.prices.quotes import Quotes
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables import columns
from outsample.engine.tables.bar_times import DAY, interval_name, label, spacing

_RANGE = ("open", "high", "low")


def prepare_prices(all_quotes: list[Quotes], settings: DataSettings, same_interval: bool = True) -> Panel:
    limits.refuse_above(len(all_quotes), limits.SYMBOLS, "Symbols")
    limits.refuse_above(sum(len(quotes.frame) for quotes in all_quotes), limits.BARS, "Bars")
    histories: dict[str, History] = {}
    notes: list[Note] = []
    for quotes in sorted(all_quotes, key=lambda quotes: quotes.symbol):
        if history := _history(quotes, settings, notes):
            histories[history.symbol] = history
            notes += quality_notes(history)
        else:
            notes.append(Note(quotes.symbol, "left_out", "Left out: it has no prices in the chosen dates."))
    if not histories:
        times = all_quotes[0].frame.index
        raise InputError(
            f"{all_quotes[0].source} has no closing prices between data.start and data.end. "
            f"Its rows run from {label(times.min())} to {label(times.max())}."
        )
    if same_interval:
        _check_intervals(histories, settings)
    return assemble(list(histories.values()), notes)


def _history(quotes: Quotes, settings: DataSettings, notes: list[Note]) -> History | None:
    times = quotes.frame.index
    first = pd.Timestamp(settings.start) if settings.start else times.min()
    last = pd.Timestamp(settings.end) if settings.end else times.max()
    in_range = np.flatnonzero((times >= first) & (times < last + DAY))
    if len(in_range) < len(times) or not times.is_monotonic_increasing:
        quotes = quotes.where(in_range[np.argsort(times[in_range], kind="stable")])
    quotes = _with_close(quotes, notes)
    priced = np.flatnonzero(quotes.frame["close"].notna())
    if not len(priced):
        return None
    if len(priced) < len(quotes.frame):
        inside = quotes.frame["close"].iloc[priced[0] : priced[-1]]
        if len(empty := inside.index[inside.isna()]):
            notes.append(Note(quotes.symbol, "empty", f"Rows with no close are left out: {some_dates(empty)}."))
        quotes = quotes.where(priced)
    _refuse_impossible_prices(quotes)
    quotes = _without_foreign_range(_without_repeats(quotes), notes)
    factor, shares = adjustments(quotes, settings)
    frame = quotes.frame
    bars = frame.reindex(columns=[*_RANGE, "close"]).mul(factor, axis=0)
    bars["volume"] = frame["volume"].where(frame["volume"] >= 0) / shares if "volume" in frame else np.nan
    own = frame[[name for name in frame if name not in columns.NUMBER_ROLES]]
    if (factor != 1).any():
        notes.append(Note(quotes.symbol, "adjusted", "Adjusted for the splits and dividends that the source gives."))
    return History(quotes.symbol, pd.concat([bars, own], axis=1), factor, frame, quotes.in_utc)


def _with_close(quotes: Quotes, notes: list[Note]) -> Quotes:
    """Drop empty columns. Where only an adjusted close is given, the other prices must be adjusted ones too."""
    frame = quotes.frame[[name for name in quotes.frame if quotes.frame[name].notna().any()]]
    adjusted = {f"adj_{name}": name for name in _RANGE}
    if "close" not in frame and "adj_close" in frame:
        if "open" in frame and "adj_open" not in frame:
            notes.append(Note(quotes.symbol, "range", "Open, high and low are not used: only the close is adjusted."))
        frame = frame.drop(columns=list(_RANGE), errors="ignore").rename(columns=adjusted)
        frame = frame.assign(close=frame["adj_close"])
    frame = frame.drop(columns=list(adjusted), errors="ignore")
    return replace(quotes, frame=frame if "close" in frame else frame.assign(close=np.nan))


def _refuse_impossible_prices(quotes: Quotes) -> None:
    for name in [name for name in (*columns.PRICE_ROLES, "dividends") if name in quotes.frame]:
        values = quotes.frame[name].to_numpy()
        if (wrong := (values < 0 if name == "dividends" else values < 1e-30) | (values > 1e30)).any():
            bar = wrong.argmax()
            cell = f"{quotes.symbol}'s {name} on {label(quotes.frame.index[bar])}"
            raise InputError(
                f"{quotes.source}, row {quotes.rows[bar]}: {cell} is {values[bar]:g}. "
                "Prices must be above zero: correct the cell, empty it, or set start and end."
            )


def _without_repeats(quotes: Quotes) -> Quotes:
    times = quotes.frame.index.to_numpy()
    repeated = np.flatnonzero(times[1:] == times[:-1]) + 1
    if not len(repeated):
        return quotes
    values = quotes.frame[[name for name in quotes.frame if name in columns.NUMBER_ROLES]].to_numpy()
    same = np.isclose(values[repeated], values[repeated - 1], rtol=1e-9, atol=0, equal_nan=True).all(axis=1)
    if not same.all():
        bar = repeated[same.argmin()]
        raise InputError(
            f"{quotes.source}, rows {quotes.rows[bar - 1]} and {quotes.rows[bar]}: {quotes.symbol} has two different "
            f"bars for {label(quotes.frame.index[bar])}. Delete the wrong one; if they are different symbols, name "
            'their column with columns = { symbol = "..." } under [data].'
        )
    return quotes.where(np.delete(np.arange(len(times)), repeated))


def _without_foreign_range(quotes: Quotes, notes: list[Note]) -> Quotes:
    """An adjusted close beside raw opens would make every fill at the open a windfall or a loss."""
    frame = quotes.frame
    if not {"high", "low"} <= set(frame):
        return quotes
    side = (frame["close"] > frame["high"] * 1.001).astype(int) - (frame["close"] < frame["low"] * 0.999)
    if not side.any():
        return quotes
    text = f"The close lies outside the bar's high and low on {some_dates(frame.index[side != 0])}."
    other_scale = side.expanding().mean().abs() > 0.5
    if other_scale.sum() >= 10:
        frame = frame.assign(**{name: frame[name].mask(other_scale) for name in _RANGE if name in frame})
        text += " Where most closes do, open, high and low are on another scale and are not used."
    notes.append(Note(quotes.symbol, "range", text))
    return replace(quotes, frame=frame)


def _check_intervals(histories: dict[str, History], settings: DataSettings) -> None:
    measurable = [history for history in histories.values() if len(history.times) > 20]
    if not measurable:
        return
    finest, coarsest = (pick(measurable, key=lambda history: spacing(history.times)) for pick in (min, max))
    if spacing(coarsest.times) > 3 * spacing(finest.times):
        raise InputError(
            f"{finest.symbol} has {interval_name(finest.times)} bars and {coarsest.symbol} has "
            f"{interval_name(coarsest.times)} bars. Run them separately."
        )
    if settings.interval and settings.interval != (found := interval_name(finest.times)):
        raise InputError(f"data.interval is {settings.interval!r}, but {finest.symbol} has {found} bars.")
