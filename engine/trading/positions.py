"""Forecasts become the target weights that are decided at each close."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.settings.trading import TradingSettings
from outsample.engine.tables.bar_times import label
from outsample.engine.trading.market import Market


@dataclass(frozen=True)
class Signals:
    """What a rule is given. Arrays are bars x symbols, and each row is known at that bar's close."""

    forecasts: Array  # returns over the traded horizon; NaN where a symbol has none
    volatility: Array
    equal_weights: Array
    closes: pd.DataFrame


Rule: TypeAlias = Callable[[Signals], Array]


def equal_weights(market: Market) -> Array:
    weights: Array = market.live / np.maximum(market.live.sum(axis=1, keepdims=True), 1)
    return weights


def target_weights(returns: dict[str, Array], market: Market, rule: Rule, settings: TradingSettings) -> Array:
    """`returns` holds each symbol's forecasts: origins x horizons."""
    forecasts = market.by_bar({symbol: values[:, 0] for symbol, values in returns.items()})
    if settings.horizon > 1:  # a forecast file may skip origins, and each forecast stands until its horizon ends
        forecasts = pd.DataFrame(forecasts).ffill(limit=settings.horizon - 1).to_numpy()
    signals = Signals(
        np.where(market.live, forecasts, np.nan), market.volatility, equal_weights(market), market.all_closes
    )
    bars = np.arange(len(forecasts))
    weights: Array = np.where(market.live, rule(signals)[bars - bars % (settings.rebalance or settings.horizon)], 0)
    if (levered := weights.sum(axis=1) > 1 + 1e-9).any():
        raise InputError(
            f"The rule asks for a net exposure of {weights[levered.argmax()].sum():.0%} on "
            f"{label(market.times[levered.argmax()])}. Longs are limited by cash, so keep it within 100%."
        )
    return weights
