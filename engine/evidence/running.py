"""Figures by date as running sums and trailing means, which show when skill was there and when it was not."""

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.evidence.by_date import ByDate


def running_sum(values: Array) -> Array:
    """A date with no value adds nothing."""
    return np.nancumsum(values)


def growth(returns: Array) -> Array:
    """[D] what 1 grows to, from [D - 1] returns."""
    return np.append(1, np.cumprod(1 + returns))


def trailing_mean(dated: ByDate, values: Array, times: pd.DatetimeIndex, span: pd.Timedelta) -> Array:
    """At each of `times`, the mean of a signal's [K] `values` over the last `span`. NaN until one span has passed."""
    means = pd.Series(values, dated.times).reindex(times).rolling(span).mean()
    return np.where(times - times[0] >= span, means, np.nan)


def spread_so_far(dated: ByDate, times: pd.DatetimeIndex) -> Array:
    """At each of `times`, the best quantile's returns less the worst's, summed over the signals given so far."""
    spreads = (dated.quantile_returns[:, -1] - dated.quantile_returns[:, 0]) / dated.overlap
    return running_sum(pd.Series(spreads, dated.times).reindex(times).to_numpy())
