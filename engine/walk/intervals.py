"""Prediction intervals from the errors that had already been seen at each origin."""

from dataclasses import replace

import numpy as np
import pandas as pd

from outsample.engine.arrays import Array, shifted
from outsample.engine.walk.table import ForecastTable

ERRORS_KEPT = 500
_LEAST_ERRORS = 30


def with_intervals(table: ForecastTable, coverage: float) -> ForecastTable:
    models = {
        name: {
            symbol: replace(forecast, margin=_margins(table, symbol, forecast.returns, coverage))
            for symbol, forecast in forecasts.items()
        }
        for name, forecasts in table.models.items()
    }
    return replace(table, models=models)


def _margins(table: ForecastTable, symbol: str, returns: Array, coverage: float) -> Array:
    # Errors are measured in each origin's volatility, so that intervals widen as soon as the market does.
    volatility = table.at_origins(symbol, table.prices.histories[symbol].volatility)[:, None]
    horizons = range(1, table.horizon + 1)
    errors = np.abs(np.column_stack([table.actual(symbol, horizon) for horizon in horizons]) - returns) / volatility
    seen = pd.DataFrame({horizon: shifted(errors[:, horizon - 1], horizon) for horizon in horizons})
    typical = seen.rolling(ERRORS_KEPT, min_periods=_LEAST_ERRORS).quantile(coverage, interpolation="higher")
    margins: Array = typical.to_numpy() * volatility
    return margins
