"""How much of a portfolio's return is that of known factors."""

import math
from dataclasses import dataclass

import numpy as np

from outsample.engine.base.arrays import Array, ratio
from outsample.engine.evidence.factor_files import FactorReturns
from outsample.engine.evidence.inference import LEVEL, newey_west_lags, normal_quantile, regression
from outsample.engine.forecasts.ranks import quotient
from outsample.engine.tables.bar_times import label


@dataclass(frozen=True)
class FactorRegression:
    """The regression of Fama and French (1993), with Newey and West's t-statistics."""

    alpha: float  # a year's worth
    alpha_t: float
    loadings: dict[str, float]
    loadings_t: dict[str, float]
    r_squared: float
    share_explained: float  # of the mean excess return; NaN unless that is a profit
    explains: bool  # whether the portfolio is little more than the factors
    frequency: str
    observations: int
    lags: int
    first: str
    last: str

    @property
    def main_factor(self) -> str:
        return max(self.loadings_t, key=lambda name: abs(self.loadings_t[name]))


def factor_regression(
    returns: Array, risk_free: Array, net_exposure: Array, factors: FactorReturns
) -> FactorRegression:
    """The regression for an account with these [D - 1] returns, risk-free returns and exposures at each bar's start.

    Where the factors come with a risk-free rate, it replaces the account's on the share that is invested. So holding
    the market has no alpha, and neither has a portfolio whose longs and shorts cancel, whatever its cash earns.
    """
    starts, ends = factors.spans.T

    def compounded(values: Array) -> Array:
        growth = np.append(0, np.log1p(np.maximum(values, -1 + 1e-12)).cumsum())
        whole: Array = np.expm1(growth[ends] - growth[starts])
        return whole

    own_rate = compounded(risk_free)
    excess = compounded(returns) - own_rate
    if factors.risk_free is not None:
        held = np.append(0, net_exposure.cumsum())
        excess -= (factors.risk_free - own_rate) * (held[ends] - held[starts]) / np.maximum(ends - starts, 1)
    lags = newey_west_lags(len(excess))
    fitted, errors, residuals = regression(excess, factors.returns, lags)
    alpha_t, *loadings_t = quotient(fitted, errors).tolist()
    r_squared = 1 - ratio(residuals.var(), excess.var())
    share = 1 - fitted[0] / excess.mean() if excess.mean() > 0 else math.nan
    lacks_alpha = alpha_t < normal_quantile(1 - LEVEL)
    is_exposed = max(map(abs, loadings_t)) > normal_quantile(1 - LEVEL / 10)
    return FactorRegression(
        alpha=fitted[0] * factors.periods_per_year,
        alpha_t=alpha_t,
        loadings=dict(zip(factors.names, fitted[1:].tolist(), strict=True)),
        loadings_t=dict(zip(factors.names, loadings_t, strict=True)),
        r_squared=r_squared,
        share_explained=share,
        explains=bool(is_exposed and (share > 0.8 or (lacks_alpha and (share > 0.5 or r_squared > 0.5)))),
        frequency=factors.frequency,
        observations=len(excess),
        lags=lags,
        first=label(factors.times[starts[0]]),
        last=label(factors.times[ends[-1]]),
    )
