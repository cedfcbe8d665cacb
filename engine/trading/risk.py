"""Trailing estimates of risk, each as known at its close."""

from itertools import pairwise

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.tables.bar_times import YEAR
from outsample.engine.trading.market import Market

_LEAST_BARS = 20
_VOLATILITY_BARS, _VOLATILITY_HALF_LIFE = 126, 20
_BETA_HALF_LIFE = 126
_SYMBOLS_AT_ONCE = 256


def trailing_returns(market: Market) -> Array:
    """[T, M] each bar's return, training bars included, with wild ones tamed. Zero where there is no bar."""
    return np.nan_to_num(market.with_history(market.table.panel.tamed_returns), copy=False)


def book_volatility(weights: Array, bars: Array, returns: Array, market: Market) -> Array:
    """The volatility a year that each set of weights would have had over the bars up to its decision.

    Args:
        weights: [K, M] one row for each decision.
        bars: [K] the decisions' positions in the market's times.
        returns: [T, M] from `trailing_returns`.
        market: the prices.

    Returns:
        [K] the root of an exponentially weighted mean square. NaN where there are too few bars to tell.
    """
    dates, times = bars + market.table.start, market.table.panel.times
    variance = np.empty(len(bars))
    groups = np.flatnonzero(np.diff(dates // _VOLATILITY_BARS, prepend=-1, append=-1))
    for first, last in pairwise(groups):
        # The panel's first bar has no return.
        past = np.arange(max(dates[first] + 1 - _VOLATILITY_BARS, 1), dates[last - 1] + 1)
        ages = dates[first:last, None] - past
        decay = np.where((ages >= 0) & (ages < _VOLATILITY_BARS), 0.5 ** (ages.clip(0) / _VOLATILITY_HALF_LIFE), 0)
        squares = (weights[first:last] @ returns[past].T) ** 2
        variance[first:last] = (decay * squares).sum(axis=1) / np.maximum(decay.sum(axis=1), 1)
    # The year is counted from the bars so far, since later ones must change nothing.
    years = np.where(dates >= _LEAST_BARS, (times[dates] - times[0]) / YEAR, np.nan)
    volatility: Array = np.sqrt(variance * dates / years)
    return volatility


def trailing_betas(market: Market) -> Array:
    """[D, M] each symbol's beta on the equally weighted members. It is 1 until there are bars enough to tell."""
    table, panel = market.table, market.table.panel
    returns = panel.tamed_returns
    counted = panel.is_member & ~np.isnan(returns)
    total, members = (np.bincount(panel.date[counted], part, len(panel.times)) for part in (returns[counted], None))
    index = (total / np.maximum(members, 1))[:, None]
    grid = market.with_history(returns)
    for first in range(0, grid.shape[1], _SYMBOLS_AT_ONCE):
        own = grid[:, first : first + _SYMBOLS_AT_ONCE]
        together, alone = (
            pd.DataFrame(product).ewm(halflife=_BETA_HALF_LIFE, min_periods=_LEAST_BARS).mean()
            for product in (own * index, np.where(np.isnan(own), np.nan, index**2))
        )
        own[:] = (together / alone.where(alone > 0)).fillna(1)
    return grid[table.start :]
