"""The naive forecasts that every model has to beat. They learn nothing; `ridge`, which does, is in regressor.py."""

from functools import partial

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.prices.history import History
from outsample.engine.walk.protocol import Formula
from outsample.strategies.settings.base import FormulaSettings, WindowFormulaSettings


def _as_return(forecast_price: pd.Series, history: History) -> Array:
    return np.asarray(forecast_price / history.close - 1)


def last_value(history: History, price: str, _horizon: int) -> Array:
    return _as_return(history.bars[price].ffill(), history)


def drift(history: History, price: str, horizon: int) -> Array:
    """The average return of all bars so far goes on."""
    last = history.bars[price].ffill()
    return _as_return(last * (1 + last.pct_change().expanding().mean().fillna(0)) ** horizon, history)


def momentum(history: History, price: str, horizon: int, lookback: int) -> Array:
    """The growth of the last `lookback` bars goes on."""
    last = history.bars[price].ffill()
    return _as_return(last * (last / last.shift(lookback)).fillna(1) ** (horizon / lookback), history)


def moving_average(history: History, price: str, _horizon: int, lookback: int) -> Array:
    """The price returns to its average."""
    return _as_return(history.bars[price].ffill().rolling(lookback, min_periods=1).mean(), history)


def make_formula(settings: FormulaSettings) -> Formula:
    if isinstance(settings, WindowFormulaSettings):
        return partial(momentum if settings.kind == "momentum" else moving_average, lookback=settings.lookback)
    return last_value if settings.kind == "last_value" else drift
