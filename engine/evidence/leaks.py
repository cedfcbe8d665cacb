"""Whether a signal knows too much."""

import math
from dataclasses import astuple, dataclass

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.evidence.inference import mean_error, newey_west_lags, normal_quantile
from outsample.engine.evidence.schedule import Schedule
from outsample.engine.forecasts.ranks import pooled_rank_correlation, rank_correlations, ranked
from outsample.engine.panel.panel import at_rows

# Real signals reach a few hundredths. Closes that bounce between bid and ask lift only the close-to-close figure.
_SUSPECT_AFTER_FILL, _SUSPECT_CLOSE_TO_CLOSE = 0.25, 0.5
_CONFIDENCE = 0.999
# A correlation this large shows in an even sample of a large market's dates.
_MOST_CELLS, _LEAST_DATES = 100_000, 250
_LEAST_IN_ALL, _LEAST_IN_STRETCH = 12, 25  # independent dates


@dataclass(frozen=True)
class LeakBounds:
    """99.9% lower bounds on a signal's rank correlation with returns: over all its values, and among symbols by date.

    Correlated symbols dilute the first, so that even a perfect ranking of them passes it.
    """

    after_fill: float
    close_to_close: float
    after_fill_by_date: float
    close_to_close_by_date: float

    @property
    def too_good(self) -> tuple[str, float] | None:
        """The first correlation that is too good to be true, in words, and its bound."""
        for what, limit, pooled, by_date in (
            ("the return after the fill", _SUSPECT_AFTER_FILL, self.after_fill, self.after_fill_by_date),
            ("the close-to-close return", _SUSPECT_CLOSE_TO_CLOSE, self.close_to_close, self.close_to_close_by_date),
        ):
            if pooled > limit or by_date > limit:
                return (what, pooled) if pooled > limit else (f"{what}, among symbols on the same date,", by_date)
        return None


def _sampled_dates(schedule: Schedule) -> slice:
    dates = max(_MOST_CELLS // len(schedule.table.symbols), _LEAST_DATES)
    return slice(None, None, max(len(schedule.dates) // dates, 1))


def leak_bounds(schedule: Schedule, signal: Array, after_fill: Array, bars: int | None = None) -> LeakBounds:
    """For a signal and the returns after its fills, both [R], over the schedule's horizon or over `bars`."""
    part = _sampled_dates(schedule)
    starts = schedule.starts(part)
    values, close_to_close = at_rows(signal, starts), schedule.returns(part, starts, bars)
    values[np.isnan(close_to_close)] = np.nan
    overlap = 1 if bars == 1 else math.ceil(schedule.overlap / part.step)
    independent = min(len(starts) / overlap, int(np.count_nonzero(~np.isnan(values).all(axis=1))))
    outcomes, ranks = (at_rows(after_fill, starts), close_to_close), ranked(values)
    pooled = [_pooled_bound(pooled_rank_correlation(values, one), independent) for one in outcomes]
    return LeakBounds(*pooled, *(_bound_by_date(rank_correlations(ranks, ranked(one)), overlap) for one in outcomes))


def highest(bounds: list[LeakBounds]) -> LeakBounds:
    return LeakBounds(*np.fmax.reduce([astuple(one) for one in bounds]).tolist())


def _pooled_bound(correlation: float, count: float) -> float:
    """Fisher's transformation, with the variance that Fieller, Hartley and Pearson (1957) give for ranks."""
    error = math.sqrt(1.06 / (count - 3)) if count > 3 else math.nan
    return math.tanh(math.atanh(np.clip(correlation, -0.999999, 0.999999)) - normal_quantile(_CONFIDENCE) * error)


def _bound_by_date(correlations: Array, overlap: int) -> float:
    """Over the whole test or any stretch of it, since a leak may be in only part of a file."""
    if len(correlations := correlations[~np.isnan(correlations)]) < _LEAST_IN_ALL * overlap:
        return math.nan
    stretches = np.array_split(correlations, np.clip(len(correlations) // (_LEAST_IN_STRETCH * overlap), 1, 10))
    return max(
        float(one.mean() - normal_quantile(_CONFIDENCE) * _larger_error(one, overlap))
        for one in (correlations, *stretches)
    )


def _larger_error(series: Array, overlap: int) -> float:
    """On a few dates, Newey and West's error can come out small by chance."""
    return max(mean_error(series, newey_west_lags(len(series)), overlap), mean_error(series, 0) * math.sqrt(overlap))
