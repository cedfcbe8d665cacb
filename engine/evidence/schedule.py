"""On which dates a signal is scored across symbols, and over which bars."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.panel.panel import at_rows

# A few late symbols, such as those whose exchange was shut at a month's end, make no signal date of their own.
_LEAST_SHARE_RENEWED = 0.25
# The last issue counts once it has stood for this share of the usual time.
NEARLY_OVER = 0.8


@dataclass(frozen=True, eq=False)
class Schedule:
    """K signal dates. Methods take a `part` of them, so that a large market is worked through in pieces."""

    table: ForecastTable
    dates: Array  # [K] positions in the table's times
    horizon: int  # the usual bars from a signal to its outcome
    overlap: int  # how many successive outcomes share a bar
    end_dates: Array | None = None  # [K] where outcomes end on a date, and not after a count of each symbol's bars

    @property
    def independent_dates(self) -> int:
        return len(self.dates) // self.overlap

    def starts(self, part: slice | Array) -> Array:
        """[k, M] the panel's row on which each member's outcome starts; -1 for the other symbols."""
        table, dates = self.table, self.dates[part]
        rows = table.row[dates] if self.end_dates is None else table.latest_row[dates]
        if (member := table.panel.member) is not None:
            rows[~member[table.start + dates][:, table.columns]] = -1
        rows[rows == self._last_rows] = -1
        return rows.astype(np.intp)

    def ends(self, part: slice | Array, starts: Array, bars: int | None = None) -> Array:
        """[k, M] the row on which each outcome ends, or the one `bars` after its start; -1 if that is yet to come.

        A symbol that is delisted first ends on its last bar, so that its fall is not left out.
        """
        if bars is None and self.end_dates is not None:
            ends = self.table.latest_row[self.end_dates[part]]
        else:
            bars = bars or self.horizon
            ends = starts + bars
            is_over = (self.dates[part] + bars < len(self.table.times))[:, None] & self._ends_early
            ends = np.where(ends <= self._last_rows, ends, np.where(is_over, self._last_rows, -1))
        return np.where((starts >= 0) & (ends > starts), ends, -1)

    def returns(self, part: slice | Array, starts: Array, bars: int | None = None) -> Array:
        """[k, M] the outcomes from close to close, or NaN."""
        close = self.table.panel.close
        change: Array = at_rows(close, self.ends(part, starts, bars)) / at_rows(close, starts) - 1
        return change

    @cached_property
    def _last_rows(self) -> Array:
        rows: Array = self.table.panel.offsets[self.table.columns + 1] - 1
        return rows

    @cached_property
    def _ends_early(self) -> Array:
        early: Array = self.table.panel.date[self._last_rows] < len(self.table.panel.times) - 1
        return early


def every_bar(table: ForecastTable, horizon: int) -> Schedule:
    return Schedule(table, np.arange(max(len(table.times) - horizon, 0)), horizon, horizon)


def between_issues(table: ForecastTable, issued: Array, values: Array, horizon: int) -> Schedule:
    """From each issue of a signal's [R] values to the next, or over as many issues as `horizon` bars span."""
    dates, last = _issue_dates(table, issued, values), len(table.times) - 1
    gaps = np.diff(dates, append=last)[: max(len(dates) - 1, 1)]
    usual = max(round(float(np.median(gaps))), 1) if len(dates) else 1
    if len(dates) and last - dates[-1] >= NEARLY_OVER * usual:
        dates = np.append(dates, last if last - dates[-1] <= gaps.max() else dates[-1] + usual)
    ahead = max(round(horizon / usual), 1)
    return Schedule(table, dates[:-ahead], usual * ahead, ahead, dates[ahead:])


def changes(issued: Array, values: Array) -> Array:
    """[R] the bars on which a signal is issued, or lapses."""
    missing = np.isnan(values)
    changed: Array = issued | (missing & ~np.roll(missing, 1))
    return changed


def _issue_dates(table: ForecastTable, issued: Array, values: Array) -> Array:
    scored = table.is_origin & table.panel.is_member
    counts, news = (
        np.bincount(table.panel.date[scored & rows] - table.start, minlength=len(table.times))[:-1]
        for rows in (~np.isnan(values), changes(issued, values))
    )
    dates: list[int] = []
    renewed = 0
    for date in np.flatnonzero(news):
        renewed += news[date]
        if renewed >= _LEAST_SHARE_RENEWED * counts[date] and (counts[date] or (dates and counts[dates[-1]])):
            dates.append(int(date))
            renewed = 0
    return np.array(dates, dtype=int)
