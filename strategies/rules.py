"""Rules turn forecasts into target weights: shares of the portfolio's value, negative for shorts."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.base.user_errors import blamed_on
from outsample.engine.lookahead.checks import check_ignores_later_rows
from outsample.engine.settings.trading import TradingSettings
from outsample.engine.trading.positions import Rule, Signals
from outsample.strategies.user_code import load_function


def _sides(signals: Signals, settings: TradingSettings) -> Array:
    threshold = settings.threshold_bps / 1e4
    return np.select([signals.forecasts > threshold, signals.forecasts < -threshold], [1.0, -1.0])


def long_flat(signals: Signals, settings: TradingSettings) -> Array:
    return np.maximum(long_short(signals, settings), 0)


def long_short(signals: Signals, settings: TradingSettings) -> Array:
    weights: Array = _sides(signals, settings) * signals.equal_weights
    return weights


def proportional(signals: Signals, settings: TradingSettings) -> Array:
    """A forecast of `full_position` volatilities or more takes the symbol's whole share."""
    strength = np.abs(signals.forecasts) / (settings.full_position * signals.volatility * np.sqrt(settings.horizon))
    weights: Array = long_short(signals, settings) * np.nan_to_num(strength).clip(max=1)
    return weights


def rank(signals: Signals, settings: TradingSettings) -> Array:
    """Half the value long in the best `quantile` of symbols, and half short in the worst."""
    ranks = pd.DataFrame(signals.forecasts).rank(axis=1, method="min").to_numpy()
    ranks_from_top = pd.DataFrame(signals.forecasts).rank(axis=1, method="min", ascending=False).to_numpy()
    picked = np.maximum(np.floor(np.isfinite(ranks).sum(axis=1, keepdims=True) * settings.quantile + 1e-9), 1)
    # Ties share a place, so that a symbol's name never decides; one that is both best and worst is neither.
    best, worst = (ranks_from_top <= picked) & (ranks > picked), (ranks <= picked) & (ranks_from_top > picked)
    longs, shorts = best.sum(axis=1, keepdims=True), worst.sum(axis=1, keepdims=True)
    weights: Array = (best / np.maximum(longs, 1) - worst / np.maximum(shorts, 1)) / 2
    return np.where((longs > 0) & (shorts > 0), weights, 0)


_BUILT_IN = {rule.__name__: rule for rule in (long_flat, long_short, proportional, rank)}


def make_rule(settings: TradingSettings, symbols: int) -> Rule:
    if callable(settings.rule) or ".py:" in settings.rule:
        return _UsersRule(settings.rule if callable(settings.rule) else load_function(settings.rule))
    if settings.rule == "rank" and symbols < 2:
        raise InputError('trading.rule = "rank" compares symbols, so it needs at least two.')
    return partial(_BUILT_IN[settings.rule], settings=settings)


class _UsersRule:
    """rule(forecasts, closes) gives weights; all three are DataFrames of bars by symbols."""

    def __init__(self, function: Callable[[pd.DataFrame, pd.DataFrame], object]) -> None:
        self.function = function
        self.name = f"Rule {getattr(function, '__name__', type(function).__name__)}"

    def __call__(self, signals: Signals) -> Array:
        forecasts = pd.DataFrame(
            signals.forecasts, signals.closes.index[-len(signals.forecasts) :], signals.closes.columns
        )
        earlier = len(signals.closes) - len(forecasts)

        def weights(rows: int) -> Array:
            given = self.function(forecasts.iloc[:rows].copy(), signals.closes.iloc[: earlier + rows].copy())
            if isinstance(given, pd.DataFrame):
                if unknown := set(given.columns) - set(forecasts.columns):
                    raise ValueError(f"it returned weights for {unknown.pop()!r}, which is not a symbol")
                given = given.reindex(index=forecasts.index[:rows], columns=forecasts.columns)
            elif isinstance(given, pd.Series):
                given = given.reindex(forecasts.index[:rows])
            values = np.asarray(given, dtype=float).reshape(rows, forecasts.shape[1])
            return np.where(np.isnan(values), 0, values)

        with blamed_on(self.name):
            check_ignores_later_rows(self.name, weights, forecasts)
            return weights(len(forecasts))
