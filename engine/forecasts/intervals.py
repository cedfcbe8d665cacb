"""Prediction intervals from the errors that had already been seen at each origin."""

from dataclasses import replace

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.forecasts.table import Forecasts, ForecastTable

ERRORS_KEPT = 500
_LEAST_ERRORS = 30
_MOST_EXACT_VALUES = 1_000_000


def with_intervals(table: ForecastTable, coverage: float) -> ForecastTable:
    """Scores are in units of their own, so only forecasts of returns get intervals."""
    outcomes = [table.actual(horizon) for horizon in range(1, table.horizon + 1)]

    def bounded(one: Forecasts) -> Forecasts:
        margin = np.full(one.values.shape, np.nan, float if one.values.size <= _MOST_EXACT_VALUES else np.float32)
        for rows in map(table.origin_rows, table.symbols):
            # Errors are measured in each origin's volatility, so that intervals widen as soon as the market does.
            volatility = table.panel.volatility[rows]
            for at, actual in enumerate(outcomes):
                seen = shifted(np.abs(actual[rows] - one.values[rows, at]) / volatility, at + 1)
                margin[rows, at] = _trailing_quantile(seen, coverage) * volatility
        return replace(one, margin=margin)

    return table.with_forecasts(
        {name: bounded(one) if one.kind == "return" else one for name, one in table.forecasts.items()}
    )


def _trailing_quantile(errors: Array, coverage: float) -> Array:
    """pandas' rolling "higher" quantile. Where there is no gap, SciPy's filter gives the same several times faster."""
    from scipy.ndimage import rank_filter

    first = int(np.isnan(errors).argmin())
    if np.isnan(errors[first:]).any():
        rolling = pd.Series(errors).rolling(ERRORS_KEPT, min_periods=_LEAST_ERRORS)
        return np.asarray(rolling.quantile(coverage, interpolation="higher"))
    # The filter's rank is fixed, so a window that is not yet full is padded with as many lows as keep its rank right.
    ranks = np.ceil(coverage * np.arange(ERRORS_KEPT)).astype(int)
    padded = np.concatenate([np.where(np.diff(ranks), -np.inf, np.inf), errors[first:]])
    quantiles = np.full(len(errors), np.nan)
    quantiles[first:] = rank_filter(padded, ranks[-1], ERRORS_KEPT, origin=(ERRORS_KEPT - 1) // 2)[ERRORS_KEPT - 1 :]
    quantiles[: first + _LEAST_ERRORS - 1] = np.nan
    return quantiles
