"""How close forecasts came. An origin that a forecast file skips counts as a forecast of no change."""

import math
from typing import Any

import numpy as np

from outsample.engine.base.arrays import Array, mean, ratio
from outsample.engine.evidence.outcomes import Outcomes
from outsample.engine.forecasts.table import Forecast

ACCURACY_FIGURES = ("rmse", "mae", "r2_oos", "hit_rate")


def r_squared(actual: Array, forecast: Array, benchmark: Array | float = 0) -> float:
    return 1 - ratio(np.sum((actual - forecast) ** 2), np.sum((actual - benchmark) ** 2))


def r_squared_by(groups: Array, count: int, actual: Array, forecast: Array) -> Array:
    missed, total = (np.bincount(groups, squares, count) for squares in ((actual - forecast) ** 2, actual**2))
    scores: Array = 1 - missed / np.where(total > 0, total, np.nan)
    return scores


def accuracy(outcomes: Outcomes, forecasts: dict[str, Forecast]) -> dict[str, Any]:
    given, actual = outcomes.of(forecasts), outcomes.actual
    if np.isnan(given).all():
        return dict.fromkeys(ACCURACY_FIGURES, math.nan)
    forecast = np.nan_to_num(given)
    price_errors = (forecast - actual) * outcomes.quoted_close
    called = (forecast != 0) & (actual != 0)
    margin = outcomes.of({symbol: Forecast(one.margin) for symbol, one in forecasts.items() if one.margin is not None})
    bounded = ~np.isnan(margin + given)
    return {
        "rmse": math.sqrt(mean(price_errors**2)),
        "mae": mean(np.abs(price_errors)),
        "r2_oos": r_squared(actual, forecast),
        "hit_rate": mean((forecast > 0)[called] == (actual > 0)[called]),
        "r2_against_mean": r_squared(actual, forecast, outcomes.past_mean),
        "interval_coverage": mean((np.abs(actual - given) <= margin)[bounded]),
        "forecasts": int((~np.isnan(given)).sum()),
    }
