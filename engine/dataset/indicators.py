"""The features that go by name. Each value uses its own bar and earlier ones."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.panel.panel import Panel

# One crash would otherwise outweigh years of ordinary bars.
MOST_VOLATILITIES = 5.0
_FIRST_SETTLED_VOLATILITY = 5


def settled_volatility(panel: Panel) -> Array:
    volatility = panel.volatility.copy()
    for rows in panel.spans.values():
        volatility[rows][:_FIRST_SETTLED_VOLATILITY] = np.nan
    return volatility


def _scaled_return(panel: Panel, _price: str) -> Array:
    scaled: Array = panel.returns / panel.shifted(settled_volatility(panel), 1)
    return scaled.clip(-MOST_VOLATILITIES, MOST_VOLATILITIES)


def _momentum(close: pd.Series, bars: int, skip: int = 0) -> pd.Series:
    return close.shift(skip) / close.shift(bars) - 1


def _relative_strength(close: pd.Series, bars: int) -> pd.Series:
    """Wilder's index, from 0 to 100."""
    change = close.diff()
    rises, moves = (
        part.ewm(alpha=1 / bars, min_periods=bars, adjust=False).mean() for part in (change.clip(lower=0), change.abs())
    )
    return 100 * rises / moves


_PLAIN: dict[str, Callable[[Panel, str], Array]] = {
    "return": lambda panel, _: panel.tamed_returns,
    "scaled_return": _scaled_return,
    "difference": lambda panel, price: panel.columns[price] - panel.shifted(panel.columns[price], 1),
    "volatility": lambda panel, _: settled_volatility(panel),
}
# The column that each reads, an example of the numbers that follow its name, and the indicator.
_OVER_BARS: dict[str, tuple[str, str, Callable[..., pd.Series]]] = {
    "return": ("close", "20", lambda close, bars: close / close.shift(bars) - 1),
    "volatility": ("close", "20", lambda close, bars: close.pct_change().rolling(bars).std()),
    "moving_average": ("close", "20", lambda close, bars: close / close.rolling(bars).mean() - 1),
    "rsi": ("close", "14", _relative_strength),
    "momentum": ("close", "252_21", _momentum),
    "volume_surprise": ("volume", "20", lambda volume, bars: volume / volume.rolling(bars).mean().shift() - 1),
}


def known_names(panel: Panel) -> list[str]:
    return [*panel.columns, *panel.series, *_PLAIN, *(f"{name}_{one[1]}" for name, one in _OVER_BARS.items())]


def named_values(name: str, panel: Panel, price: str) -> Array | None:
    """[R] a column, an outside series or an indicator; None if nothing has that name."""
    if name in panel.series:
        if name in _PLAIN:
            raise InputError(f'The outside series {name!r} has a built-in feature\'s name. Give it a prefix = "...".')
        return panel.long(panel.series[name])
    if name in _PLAIN:
        return _PLAIN[name](panel, price)
    if name in panel.columns:
        return panel.columns[name]
    match = re.fullmatch(r"([a-z_]+)_([1-9]\d{0,5})(?:_(\d{1,6}))?", name)
    if not match or match[1] not in _OVER_BARS or (match[3] and match[1] != "momentum"):
        return None
    column, _, indicator = _OVER_BARS[match[1]]
    numbers = [int(number) for number in match.groups()[1:] if number]
    return panel.by_symbol(lambda own: indicator(pd.Series(own), *numbers), panel.columns[column])
