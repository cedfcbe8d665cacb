"""How close forecasts of returns came. An origin that a forecast file skips counts as a forecast of no change."""

import math
from dataclasses import dataclass

import numpy as np

from outsample.engine.base.arrays import Array, mean, ratio
from outsample.engine.evidence.outcomes import Outcomes
from outsample.engine.forecasts.ranks import quotient
from outsample.engine.forecasts.table import Forecasts

_DIVERGED = 10


@dataclass(frozen=True)
class Accuracy:
    """NaN for scores, which have no errors, and for forecasts that diverged."""

    rmse: float = math.nan  # in quoted prices
    mae: float = math.nan
    r2_oos: float = math.nan  # against forecasting no change
    hit_rate: float = math.nan
    r2_against_mean: float = math.nan  # Campbell and Thompson's (2008) out-of-sample R²
    interval_coverage: float = math.nan
    forecasts: int = 0


def has_diverged(outcomes: Outcomes, forecasts: Forecasts, given: Array) -> bool:
    """Whether any forecast of a return is beyond 1,000%, and ten times the largest real move."""
    if forecasts.kind != "return":
        return False
    largest = max(np.fmax.reduce(given, initial=0), -np.fmin.reduce(given, initial=0))
    return bool(largest > _DIVERGED * outcomes.actual.max(initial=1))


def returns_forecast(outcomes: Outcomes, forecasts: Forecasts, seed: int | None = None) -> Array | None:
    """The forecasts whose errors are measured, or None if these have no errors that mean anything."""
    if forecasts.kind != "return":
        return None
    given = outcomes.of(forecasts, seed)
    if (missing := np.isnan(given)).all() or has_diverged(outcomes, forecasts, given):
        return None
    given[missing] = 0
    return given


def _sum_of_squares(values: Array) -> float:
    return float(values @ values)


def r_squared(actual: Array, forecast: Array | None, benchmark: Array | float = 0) -> float:
    if forecast is None:
        return math.nan
    return 1 - ratio(_sum_of_squares(actual - forecast), _sum_of_squares(actual - benchmark))


def r_squared_by_symbol(outcomes: Outcomes, forecast: Array | None) -> Array:
    if forecast is None:
        return np.full(len(outcomes.counts), np.nan)
    return 1 - quotient(outcomes.by_symbol((outcomes.actual - forecast) ** 2), outcomes.by_symbol(outcomes.actual**2))


def accuracy(outcomes: Outcomes, forecasts: Forecasts) -> Accuracy:
    made = outcomes.at_origins(~np.isnan(forecasts.at(outcomes.horizon)))
    if (forecast := returns_forecast(outcomes, forecasts)) is None:
        return Accuracy(forecasts=int(np.count_nonzero(made)))
    actual, coverage = outcomes.actual, math.nan
    errors = np.abs(forecast - actual)
    if forecasts.margin is not None:
        margin = outcomes.at_origins(forecasts.margin[:, outcomes.horizon - 1])
        coverage = _share(errors <= margin, made & ~np.isnan(margin))
    errors *= outcomes.quoted_close
    return Accuracy(
        rmse=math.sqrt(_sum_of_squares(errors) / len(errors)),
        mae=mean(errors),
        r2_oos=r_squared(actual, forecast),
        hit_rate=_share((forecast > 0) == (actual > 0), (forecast != 0) & (actual != 0)),
        r2_against_mean=r_squared(actual, forecast, outcomes.past_mean),
        interval_coverage=coverage,
        forecasts=int(np.count_nonzero(made)),
    )


def _share(flags: Array, among: Array) -> float:
    return ratio(int(np.count_nonzero(flags & among)), int(np.count_nonzero(among)))
