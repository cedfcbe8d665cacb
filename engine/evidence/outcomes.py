"""What followed each forecast that is scored, for all symbols end to end."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.evidence.schedule import NEARLY_OVER, changes
from outsample.engine.forecasts.ranks import quotient
from outsample.engine.forecasts.table import Forecasts, ForecastTable


@dataclass(frozen=True)
class Outcomes:
    """One entry for each member's forecast whose target bar has closed. Returns are from the origin's close.

    What is seldom needed is gathered on each use, since an array of a large market's entries takes 150 MB.
    """

    table: ForecastTable
    horizon: int  # which of a model's forecasts these are about
    overlap: int  # how many successive outcomes share a bar
    rows: Array  # the origins, in the panel
    bars: Array | int  # from each origin to its target
    actual: Array
    past_mean: Array  # the forecast that repeats the mean of all outcomes so far

    def of(self, forecasts: Forecasts, seed: int | None = None) -> Array:
        """A model's matching forecasts. NaN where it has none."""
        return self.at_origins(forecasts.at(self.horizon, seed)).astype(float, copy=False)

    def at_origins(self, values: Array) -> Array:
        """The entries' share of [R] values."""
        taken: Array = values[self.rows]
        return taken

    @cached_property
    def bar(self) -> Array:
        """Each entry's position in the table's times."""
        bars: Array = self.at_origins(self.table.panel.date) - self.table.start
        return bars

    @cached_property
    def dates(self) -> Array:
        return np.flatnonzero(np.bincount(self.bar))

    @cached_property
    def counts(self) -> Array:
        """[M] each symbol's number of entries."""
        return np.diff(self.rows.searchsorted(self.table.panel.offsets))[self.table.columns]

    @property
    def volatility(self) -> Array:
        return self.at_origins(self.table.panel.volatility)

    @property
    def quoted_close(self) -> Array:
        return self.at_origins(self.table.panel.quoted_close)

    @property
    def last_value(self) -> Array | float:
        """The forecast that repeats the last price."""
        panel, price = self.table.panel, self.table.price
        if price == "close":
            return 0.0
        change: Array = self.at_origins(panel.filled(panel.columns[price])) / self.at_origins(panel.close) - 1
        return change

    @property
    def close_to_close(self) -> Array:
        return self.actual if self.table.price == "close" else _returns(self.table, "close", self.rows, self.bars)

    def by_date(self, values: Array) -> Array:
        """Sums over symbols. Symbols move together, so a date is one observation however many there are."""
        sums: Array = np.bincount(self.bar, values)[self.dates]
        return sums

    def by_symbol(self, values: Array) -> Array:
        """[M] sums over dates."""
        sums, scored = np.zeros(len(self.counts)), self.counts > 0
        sums[scored] = np.add.reduceat(values, (self.counts.cumsum() - self.counts)[scored])
        return sums

    def centred(self, values: Array, weights: Array | None = None) -> Array:
        """The values less their own symbol's mean."""
        if weights is None:
            means = quotient(self.by_symbol(values), self.counts)
        else:
            means = quotient(self.by_symbol(weights * values), self.by_symbol(weights))
        deviations: Array = values - np.nan_to_num(means).repeat(self.counts)
        return deviations


def outcomes_at(table: ForecastTable, horizon: int) -> Outcomes:
    """For forecasts that are made on every bar."""
    future = table.actual(horizon)
    rows = np.flatnonzero(table.is_origin & table.panel.is_member & ~np.isnan(future))
    return Outcomes(table, horizon, horizon, rows, horizon, future[rows], _past_means(table, future, horizon)[rows])


def outcomes_between_issues(table: ForecastTable, issued: Array, values: Array, horizon: int) -> Outcomes:
    """For a signal whose [R] values each stand from the bar on which they are `issued` until they change or lapse."""
    panel = table.panel
    ends: Array = np.union1d(np.flatnonzero(changes(issued, values)), panel.offsets[1:] - 1)
    rows, bars = ends[:-1], ends[1:] - ends[:-1]
    kept = (issued & table.is_origin & panel.is_member)[rows] & (panel.symbol_of[rows] == panel.symbol_of[ends[1:]])
    rows, bars = rows[kept], bars[kept]
    usual, actual = np.median(bars) if len(bars) else 1, _returns(table, table.price, rows, bars)
    is_cut_short = (panel.date[rows + bars] == len(panel.times) - 1) & (bars < NEARLY_OVER * usual)
    kept = ~np.isnan(actual) & ~is_cut_short
    rows, bars, actual = rows[kept], bars[kept], actual[kept]
    # Symbols that are issued on different dates overlap each other.
    overlap = max(round(usual * len(np.unique(panel.date[rows])) / len(table.times)), 1)
    past_mean = _past_means(table, table.actual(1), 1)[rows] * bars
    return Outcomes(table, horizon, overlap, rows, bars, actual, past_mean)


def _returns(table: ForecastTable, price: str, rows: Array, bars: Array | int) -> Array:
    targets: Array = rows + bars
    change: Array = table.panel.columns[price][targets] / table.panel.close[rows] - 1
    return change


def _past_means(table: ForecastTable, future: Array, horizon: int) -> Array:
    def so_far(own: Array) -> Array:
        resolved = shifted(own, horizon)
        missing = np.isnan(resolved)
        resolved[missing] = 0
        means: Array = resolved.cumsum() / np.maximum((~missing).cumsum(), 1)
        return means

    return table.panel.by_symbol(so_far, future)
