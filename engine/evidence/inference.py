"""The standard errors and corrections that the tests share.

These few lines stand in for statsmodels and arch, which have no panel form of them and take seconds to import.
The tests hold them to both libraries.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from outsample.engine.base.arrays import Array

LEVEL = 0.05


@dataclass(frozen=True)
class Test:
    """One-sided: a large statistic favours the model. NaN means undefined."""

    statistic: float = math.nan
    p_value: float = math.nan

    __test__ = False


def newey_west_lags(count: int, horizon: int = 1) -> int:
    """Bartlett weights taper, so covering an overlap takes twice its length."""
    return max(math.ceil(count ** (1 / 3)), 2 * (horizon - 1))


def mean_error(series: Array, lags: int) -> float:
    """Newey and West's standard error of the series' mean."""
    centred, count = series - series.mean(), len(series)
    variance = centred @ centred
    for lag in range(1, min(lags, count - 1) + 1):
        variance += 2 * (1 - lag / (lags + 1)) * (centred[lag:] @ centred[:-lag])
    return math.sqrt(max(variance, 0)) / count


def t_test(estimate: float, error: float, count: int, horizon: int = 1) -> Test:
    """With Harvey, Leybourne and Newbold's small-sample correction."""
    shrink = (count + 1 - 2 * horizon + horizon * (horizon - 1) / count) / count
    if count <= 2 * horizon or not error > 1e-10 * abs(estimate) or error < 1e-300:
        return Test()
    statistic = float(estimate / error * math.sqrt(shrink))
    return Test(statistic, float(special.stdtr(count / horizon - 1, -statistic)))


def mean_test(series: Array, lags: int, horizon: int = 1) -> Test:
    return t_test(series.mean(), mean_error(series, lags), len(series), horizon) if len(series) else Test()


def holm(p_values: list[float], trials: int) -> list[float]:
    """Holm's family-wise correction. Trials whose p-values are not at hand count as failures."""
    given = np.array(p_values, dtype=float)
    order = np.argsort(given)
    adjusted = np.empty(len(given))
    adjusted[order] = np.maximum.accumulate(given[order] * (trials - np.arange(len(given))))
    corrected: list[float] = adjusted.clip(max=1).tolist()
    return corrected


def normal_quantile(probability: float) -> float:
    return float(special.ndtri(probability))
