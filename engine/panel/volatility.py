"""The trailing size of one symbol's returns, in a form that recovers from a wild bar."""

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array

_HALF_LIFE = 20
_LEAST_VOLATILITY = 1e-6
# In mean absolute returns: about twenty standard deviations, which few real crashes reach.
_WILD = 25
_NEVER_WILD = 0.05
_WILD_AT_FIRST = 0.5


def _mean_so_far(values: Array) -> Array:
    """The first value is NaN, as a symbol's first return is."""
    return np.concatenate([[np.nan], values[1:].cumsum() / np.arange(1, len(values))])


def _recent_mean(values: Array) -> Array:
    return np.asarray(pd.Series(values, copy=False).ewm(halflife=_HALF_LIFE).mean())


def largest_ordinary_move(returns: Array) -> Array:
    """At each close, the largest next return that is taken at its full size by volatility and by training."""
    sizes = np.minimum(np.abs(returns), _WILD_AT_FIRST)
    limit: Array = np.fmax(_WILD * np.maximum(_recent_mean(sizes), _mean_so_far(sizes) / 2), _NEVER_WILD)
    limit[:_HALF_LIFE] = np.maximum(limit[:_HALF_LIFE], _WILD_AT_FIRST)
    return limit


def trailing_volatility(returns: Array) -> Array:
    squares = returns**2
    # After a stretch of stale prices, the next ordinary move must not look enormous.
    variance = np.maximum(_recent_mean(squares), _mean_so_far(squares) / 25)
    volatility: Array = np.maximum(np.sqrt(variance), _LEAST_VOLATILITY)
    return volatility
