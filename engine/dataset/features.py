"""The columns that a model can be fed. Each value uses its own bar and earlier ones."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.base.errors import InputError
from outsample.engine.base.user_errors import blamed_on
from outsample.engine.prices.history import History
from outsample.engine.walk.protocol import Feature

# One crash would otherwise outweigh years of ordinary bars.
MOST_VOLATILITIES = 5.0
_FIRST_SETTLED_VOLATILITY = 5


def settled_volatility(history: History) -> Array:
    return np.where(np.arange(len(history.times)) >= _FIRST_SETTLED_VOLATILITY, history.volatility, np.nan)


def _scaled_return(history: History, _price: str) -> Array:
    scaled: Array = history.returns / shifted(settled_volatility(history), 1)
    return scaled.clip(-MOST_VOLATILITIES, MOST_VOLATILITIES)


_PLAIN: dict[str, Callable[[History, str], Array | pd.Series]] = {
    "return": lambda history, _: history.returns,
    "scaled_return": _scaled_return,
    "difference": lambda history, price: history.bars[price].diff(),
    "volatility": lambda history, _: settled_volatility(history),
}
_OVER_BARS: dict[str, Callable[[pd.Series, int], pd.Series]] = {
    "return": lambda close, bars: close.pct_change(bars),
    "volatility": lambda close, bars: close.pct_change().rolling(bars).std(),
    "moving_average": lambda close, bars: close / close.rolling(bars).mean() - 1,
}


def feature_name(feature: Feature) -> str:
    return feature if isinstance(feature, str) else getattr(feature, "__name__", type(feature).__name__)


def call_feature(feature: Callable[[pd.DataFrame], object], bars: pd.DataFrame) -> Array:
    """A user's function, given its own copy of the bars. A Series is matched to them by date."""
    values = feature(bars.copy())
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series) and isinstance(values.index, pd.DatetimeIndex):
        values = values.reindex(bars.index)
    column = np.asarray(values, dtype=float)
    if column.shape != (len(bars),):
        raise ValueError(f"it must return one number for each of the {len(bars)} bars, not shape {column.shape}")
    return column


def feature_values(feature: Feature, history: History, price: str) -> Array:
    """The feature at every bar. A gap takes the last value before it, never the next."""
    if not isinstance(feature, str):
        with blamed_on(f"Feature {feature_name(feature)}"):
            values = call_feature(feature, history.bars)
    elif feature in _PLAIN:
        values = _PLAIN[feature](history, price)
    elif feature in history.bars:
        values = history.bars[feature]
    elif (match := re.fullmatch(r"(\w+)_([1-9]\d{0,5})", feature)) and match[1] in _OVER_BARS:
        values = _OVER_BARS[match[1]](history.bars["close"], int(match[2]))
    else:
        known = [*history.bars, *_PLAIN, *(f"{name}_20" for name in _OVER_BARS)]
        raise InputError(f"Feature {feature!r} is no column of numbers in {history.symbol}. Use: {', '.join(known)}.")
    column = np.asarray(values, dtype=float)
    return np.asarray(pd.Series(np.where(np.isfinite(column), column, np.nan)).ffill())
