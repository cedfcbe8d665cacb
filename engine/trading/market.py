"""Every traded symbol's prices on one calendar, from the first origin on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.base.notes import Note
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.prices.history import History
from outsample.engine.prices.quality import repeats_previous_close, some_dates
from outsample.engine.tables import bar_times

_MOST_REPEATED_OPENS = 1 / 3


@dataclass(frozen=True)
class Market:
    """Arrays are bars x symbols."""

    times: pd.DatetimeIndex
    symbols: list[str]
    rows: dict[str, Array]  # where each of a symbol's origins lies in `times`
    close: Array  # the last close known
    open: Array  # NaN where there is none
    factor: Array
    volatility: Array
    live: Array  # from a symbol's first origin until it is delisted
    delisted: Array
    tradable: Array
    real_opens: Array  # as judged at the previous close
    all_closes: pd.DataFrame  # training bars included
    notes: tuple[Note, ...]

    @cached_property
    def bars_per_year(self) -> float:
        return bar_times.bars_per_year(
            self.times if self.times[-1] - self.times[0] > bar_times.YEAR else self.all_closes.index
        )

    @property
    def year_fractions(self) -> Array:
        """Calendar time from each close to the next, over which interest and borrow cost accrue."""
        fractions: Array = np.diff(self.times.to_numpy()) / np.timedelta64(365, "D")
        return fractions

    def by_bar(self, at_origins: dict[str, Array]) -> Array:
        """Each symbol's values, given at its own origins, carried over the bars that it misses."""
        return _by_bar(len(self.times), self.rows, at_origins)


def _by_bar(bars: int, rows: dict[str, Array], at_origins: dict[str, Array]) -> Array:
    columns = np.full((len(rows), bars), np.nan)
    for column, (symbol, own) in zip(columns, rows.items(), strict=True):
        column[own[0] :] = at_origins[symbol].repeat(np.diff(own, append=bars))
    return np.ascontiguousarray(columns.T)


def has_real_opens(history: History) -> Array:
    """At each close: whether the past year's opens were prices in their own right."""
    times = history.times
    repeats = np.where(history.bars["open"].isna(), np.nan, repeats_previous_close(history))
    flags = {"repeats": repeats, "saturday": times.day_of_week == 5, "sunday": times.day_of_week == 6}
    shares = pd.DataFrame(flags, index=times, dtype=float).rolling("365D").mean()
    # Where trading never stops, each bar rightly opens at the last close.
    never_closes = (shares[["saturday", "sunday"]].min(axis=1) > 0.1) & (bar_times.spacing(times) <= bar_times.DAY)
    return np.asarray((shares["repeats"] <= _MOST_REPEATED_OPENS) | (never_closes & shares["repeats"].notna()))


def make_market(table: ForecastTable) -> Market:
    times = table.times
    histories = {symbol: table.panel.histories[symbol] for symbol in table.first_origins}
    rows = {symbol: times.get_indexer(table.origins(symbol)) for symbol in histories}

    def by_bar(values: dict[str, Array]) -> Array:
        return _by_bar(len(times), rows, {symbol: table.at_origins(symbol, values[symbol]) for symbol in histories})

    has_bar = np.zeros((len(times), len(histories)), dtype=bool)
    for column, own in enumerate(rows.values()):
        has_bar[own, column] = True
    grace = max(7 * bar_times.DAY, 2 * bar_times.spacing(times))
    gone = np.column_stack([times > history.times[-1] + grace for history in histories.values()])
    close = by_bar({symbol: history.close for symbol, history in histories.items()})
    opens = by_bar({symbol: np.asarray(history.bars["open"]) for symbol, history in histories.items()})
    real_opens = by_bar({symbol: has_real_opens(history) for symbol, history in histories.items()})
    return Market(
        times=times,
        symbols=list(histories),
        rows=rows,
        close=np.nan_to_num(close, nan=1),  # nothing is held before a symbol's first origin
        open=np.where(has_bar, opens, np.nan),
        factor=by_bar({symbol: history.factor for symbol, history in histories.items()}),
        volatility=by_bar({symbol: history.volatility for symbol, history in histories.items()}),
        live=~np.isnan(close) & ~gone,
        delisted=gone,
        tradable=has_bar | gone,
        real_opens=shifted(real_opens, 1) == 1,
        all_closes=pd.DataFrame({s: h.bars["close"] for s, h in histories.items()}, table.panel.times).ffill(),
        notes=tuple(_notes(table, times, rows, gone[-1])),
    )


def _notes(table: ForecastTable, times: pd.DatetimeIndex, rows: dict[str, Array], delisted: Array) -> list[Note]:
    label = table.panel.label
    notes = [
        Note(symbol, "left_out", f"Not forecast or traded: its {len(history.times):,} bars are too few to train on.")
        for symbol, history in table.panel.histories.items()
        if symbol not in rows
    ]
    for (symbol, own), is_gone in zip(rows.items(), delisted, strict=True):
        if own[0] > 0:
            notes.append(Note(symbol, "late", f"Joins on {label(times[own[0]])}, once it has enough history."))
        if is_gone:
            text = f"Ends on {label(times[own[-1]])} and is sold at that close. A real delisting may pay less."
            notes.append(Note(symbol, "delisted", text))
        if len(missing := np.setdiff1d(np.arange(own[0], own[-1]), own, assume_unique=True)):
            text = f"Has no bar on {some_dates(times[missing])}. Its orders wait for its next bar."
            notes.append(Note(symbol, "missing", text))
    return notes
