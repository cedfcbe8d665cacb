"""The naive forecasts that every model has to beat. They learn nothing; `ridge`, which does, is in ridge.py."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.panel.panel import Panel
from outsample.engine.walk.protocol import Formula
from outsample.strategies.settings.base import FormulaSettings


def _as_return(forecast_price: Array, panel: Panel) -> Array:
    change: Array = forecast_price / panel.close - 1
    return change


def _growth(panel: Panel, last: Array, lookback: int, skip: int = 0) -> Array:
    """From `lookback` bars ago to `skip` bars ago; 1 until there are so many."""
    return np.nan_to_num(panel.shifted(last, skip) / panel.shifted(last, lookback), copy=False, nan=1)


def last_value(panel: Panel, price: str, _horizon: int) -> Array:
    return _as_return(panel.filled(panel.columns[price]), panel)


def drift(panel: Panel, price: str, horizon: int) -> Array:
    """The average return of all bars so far goes on."""

    def mean_so_far(returns: Array) -> Array:
        means: Array = np.nancumsum(returns) / np.maximum(np.cumsum(~np.isnan(returns)), 1)
        return means

    last = panel.filled(panel.columns[price])
    return _as_return(last * (1 + panel.by_symbol(mean_so_far, last / panel.shifted(last, 1) - 1)) ** horizon, panel)


def momentum(panel: Panel, price: str, horizon: int, lookback: int, skip: int) -> Array:
    """The growth of the last `lookback` bars, less the last `skip`, goes on."""
    last = panel.filled(panel.columns[price])
    return _as_return(last * _growth(panel, last, lookback, skip) ** (horizon / (lookback - skip)), panel)


def moving_average(panel: Panel, price: str, _horizon: int, lookback: int) -> Array:
    """The price returns to its average."""
    last = panel.filled(panel.columns[price])
    return _as_return(panel.by_symbol(lambda own: pd.Series(own).rolling(lookback, min_periods=1).mean(), last), panel)


def reversal(panel: Panel, _price: str, _horizon: int, lookback: int) -> Array:
    """Minus the return over the last `lookback` bars."""
    return 1 - _growth(panel, panel.close, lookback)


def make_formula(settings: FormulaSettings) -> Formula:
    formulas: dict[str, Callable[..., Array]] = {
        "last_value": last_value,
        "drift": drift,
        "momentum": momentum,
        "moving_average": moving_average,
        "reversal": reversal,
    }
    formula = formulas[settings.kind]
    return partial(formula, **settings.model_dump(exclude={"kind", "name"}))
