"""Whether an edge belongs to the past."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.evidence.inference import mean_error, mean_test, newey_west_lags
from outsample.engine.forecasts.ranks import quotient
from outsample.engine.tables.bar_times import label

_TRIMMED = 0.2  # the shortest period on either side of a break, as a share of the test
_CRITICAL = 3.25  # the best of so many t-statistics passes this by chance less than one time in a hundred
_MOST_LEFT = 1 / 3
_LEAST_DATES = 60


@dataclass(frozen=True)
class Fade:
    of: Literal["skill", "profit"]
    measure: str  # what `before` and `after` are: "rank IC", "timing score" or "alpha" (a year)
    held_from: str
    held_until: str
    before: float
    after: float
    statistic: float


def fade(
    of: Literal["skill", "profit"], measure: str, series: Array, times: pd.DatetimeIndex, overlap: int = 1
) -> Fade | None:
    """The clearest date after which a series' mean, having been above zero, lost two thirds, if there is one.

    It is Andrews's (1993) test for a break at an unknown date, one-sided, with each period's own variance.
    """
    times, series = times[~np.isnan(series)], series[~np.isnan(series)]
    if (count := len(series)) < _LEAST_DATES * overlap or not series.std() > 0:
        return None
    early = np.arange(int(_TRIMMED * count), count - int(_TRIMMED * count) + 1)
    late = count - early
    sums, squares = series.cumsum(), (series**2).cumsum()
    before, after = sums[early - 1] / early, (sums[-1] - sums[early - 1]) / late
    variances = (squares[early - 1] / early - before**2) / early
    variances += ((squares[-1] - squares[early - 1]) / late - after**2) / late
    falls = quotient(before - after, np.sqrt(np.maximum(variances, 0)))
    best = int(np.where((before > 0) & (after < _MOST_LEFT * before), np.nan_to_num(falls), -np.inf).argmax())
    residuals = series - np.repeat([before[best], after[best]], [early[best], late[best]])
    dependence = mean_error(residuals, newey_west_lags(count), overlap) / (mean_error(residuals, 0) or 1)
    statistic = float(falls[best] / max(dependence, 1))
    held = mean_test(series[: early[best]], overlap).statistic > _CRITICAL
    if not (held and statistic > _CRITICAL and after[best] < _MOST_LEFT * before[best]):
        return None
    until = label(times[early[best] - 1])
    return Fade(of, measure, label(times[0]), until, float(before[best]), float(after[best]), statistic)
