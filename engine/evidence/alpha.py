"""Whether a portfolio earned more than its passive exposure explains."""

import math
from dataclasses import dataclass

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.evidence.inference import LEVEL, mean_error, newey_west_lags, t_test
from outsample.engine.trading.performance import FLAT

_DRAWS = 2_000
_MOST_BLOCKS = 500


@dataclass(frozen=True, kw_only=True)
class Alpha:
    """Jensen's (1968) alpha. Each interval's ends are one-sided 95% bounds."""

    alpha: float  # a year's worth
    beta: float
    is_passive: bool  # the portfolio is a fixed multiple of the passive one, so nothing below is defined
    alpha_interval: tuple[float, float] = (math.nan, math.nan)
    information_ratio: float = math.nan
    information_ratio_interval: tuple[float, float] = (math.nan, math.nan)
    p_value: float = math.nan
    p_value_after_search: float = math.nan

    @property
    def is_shown(self) -> bool:
        return bool(self.p_value_after_search < LEVEL and self.alpha_interval[0] > 0)


def _regression(moments: Array) -> tuple[Array, Array, Array]:
    """Alpha, beta and the residuals' spread, from the means of x, y, xx, xy and yy along the last axis."""
    x, y, xx, xy, yy = np.moveaxis(moments, -1, 0)
    variance, covariance = xx - x * x, xy - x * y
    beta = covariance / np.where(variance > FLAT**2, variance, np.inf)
    return y - beta * x, beta, np.sqrt(np.maximum(yy - y * y - beta * covariance, 0))


def _bootstrap_means(columns: Array, block: int) -> Array:
    """Column means under Politis and Romano's (1992) circular block bootstrap.

    Running sums make a draw cost one lookup a block.
    """
    count = len(columns)
    running = np.vstack([np.zeros(columns.shape[1]), np.vstack([columns, columns[:block]]).cumsum(axis=0)])
    sums = running[block : block + count] - running[:count]
    # RandomState's stream is frozen, so that saved scenarios replay under any NumPy.
    starts = np.random.RandomState(0).randint(count, size=(max(count // block, 1), _DRAWS))
    means: Array = sums.take(starts, axis=0).mean(axis=0) / block
    return means


def _interval(draws: Array) -> tuple[float, float]:
    return float(np.quantile(draws, LEVEL)), float(np.quantile(draws, 1 - LEVEL))


def alpha_evidence(excess: Array, passive: Array, bars_per_year: float, horizon: int) -> Alpha:
    """The regression of [D - 1] excess returns on passive ones, for positions that last about `horizon` bars."""
    count, x, y = len(excess), passive, excess
    columns = np.column_stack([x, y, x * x, x * y, y * y])
    alpha, beta, _ = map(float, _regression(columns.mean(axis=0)))
    residuals = y - alpha - beta * x
    if (is_passive := bool(residuals.std() < 1e3 * FLAT)) or count < 10:
        return Alpha(alpha=alpha * bars_per_year, beta=beta, is_passive=is_passive)
    lags = newey_west_lags(count, horizon)
    leverage = 1 - x.mean() * (x - x.mean()) / x.var() if x.var() > FLAT**2 else 1
    block = min(max(lags, count // _MOST_BLOCKS), count // 2)
    alphas, _, spreads = _regression(_bootstrap_means(columns, block))
    return Alpha(
        alpha=alpha * bars_per_year,
        beta=beta,
        is_passive=False,
        alpha_interval=_interval(alphas * bars_per_year),
        information_ratio=alpha / residuals.std() * math.sqrt(bars_per_year),
        information_ratio_interval=_interval(
            alphas / np.maximum(spreads, 1e-3 * residuals.std()) * math.sqrt(bars_per_year)
        ),
        p_value=t_test(alpha, mean_error(residuals * leverage, lags), count).p_value,
    )
