"""Rules turn forecasts into target weights: shares of the portfolio's value, negative for shorts."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from outsample.engine.base.aligning import aligned
from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.base.references import reference_in
from outsample.engine.base.user_errors import blamed_on
from outsample.engine.lookahead.checks import check_ignores_later_rows
from outsample.engine.settings.trading import BuiltInRule, TradingSettings
from outsample.engine.trading.sizing import equal_weights
from outsample.engine.trading.targets import Rule, Signals
from outsample.strategies.user_code import load_function

_ROUNDING = 1e-9


def _score_moments(signals: Signals) -> tuple[Array, Array]:
    """[K, 1] the scores' neutral value and their usual distance from it, over all symbols and bars so far."""
    known = np.isfinite(signals.history)
    # Counted from the first score, a level far from zero costs no digits.
    origin = signals.history.flat[known.argmax()] if signals.neutral is None else signals.neutral
    distance = np.where(known, signals.history - origin, 0)
    count = np.maximum(known.sum(axis=1).cumsum(), 1)
    mean = distance.sum(axis=1).cumsum() / count * (signals.neutral is None)
    spread = np.sqrt(np.maximum(np.square(distance, out=distance).sum(axis=1).cumsum() / count - mean**2, 0))
    return signals.at_decisions(origin + mean)[:, None], signals.at_decisions(spread)[:, None]


def long_short(signals: Signals, settings: TradingSettings) -> Array:
    neutral, threshold = np.zeros(1), np.array(settings.threshold_bps / 1e4)
    if signals.is_score:
        neutral, spread = _score_moments(signals)
        threshold = _ROUNDING * spread
    weights = signals.equal_weights
    weights *= (signals.forecasts > neutral + threshold).astype(np.int8) - (signals.forecasts < neutral - threshold)
    return weights


def long_flat(signals: Signals, settings: TradingSettings) -> Array:
    return np.maximum(long_short(signals, settings), 0)


def proportional(signals: Signals, settings: TradingSettings) -> Array:
    """A forecast of `full_position` volatilities, or a score as far from neutral as usual, takes a whole share."""
    if signals.is_score:
        neutral, full = _score_moments(signals)
    else:
        neutral, full = np.zeros(1), settings.full_position * signals.volatility * np.sqrt(settings.horizon)
    strength = np.abs(signals.forecasts - neutral) / np.where(full > 0, full, np.nan)
    weights: Array = long_short(signals, settings) * np.nan_to_num(strength, copy=False).clip(max=1)
    return weights


def rank(signals: Signals, settings: TradingSettings) -> Array:
    """Half the value long in the best symbols, and half short in the worst. Only the forecasts' order matters."""
    forecasts = signals.forecasts
    ranked = np.count_nonzero(~np.isnan(forecasts), axis=1)
    wanted = settings.top or np.maximum(np.floor(ranked * settings.quantile + _ROUNDING).astype(int), 1)
    places = np.minimum(wanted, ranked // 2)
    wider = np.minimum(np.floor(places * (1 + settings.buffer) + _ROUNDING).astype(int), ranked // 2)
    best, worst = _side(forecasts, places, wider), _side(-forecasts, places, wider)
    best, worst = best & ~worst, worst & ~best
    two_sided = best.any(axis=1, keepdims=True) & worst.any(axis=1, keepdims=True)
    weights = equal_weights(best & two_sided)
    weights -= equal_weights(worst & two_sided)
    weights /= 2
    return weights


def _side(scores: Array, places: Array, wider: Array) -> Array:
    """Flags for the `places` highest scores. A symbol that is in keeps its place while it is among the `wider` best."""
    chosen = _best(scores, places)
    if (wider > places).any():
        may_stay = _best(scores, wider)
        for row in range(1, len(scores)):
            kept = chosen[row - 1] & may_stay[row]
            free = np.maximum(places[row : row + 1] - np.count_nonzero(kept), 0)
            chosen[row] = kept | (chosen[row] & _best(np.where(kept, np.nan, scores[row])[None], free)[0])
    return chosen


def _best(scores: Array, places: Array) -> Array:
    """Flags for each row's `places` highest scores.

    Symbols that tie are in or out together, so that a name never decides: in if at least half of them fit, or if none
    is above them.
    """
    descending = -scores
    descending.sort(axis=1)
    cut_off = -np.take_along_axis(descending, np.maximum(places - 1, 0)[:, None], axis=1)
    above, tied = scores > cut_off, scores == cut_off
    count_above = np.count_nonzero(above, axis=1)
    ties_fit = (2 * count_above + np.count_nonzero(tied, axis=1) <= 2 * places) | (count_above == 0)
    best: Array = above | (tied & (ties_fit & (places > 0))[:, None])
    return best


_BUILT_IN: dict[BuiltInRule, Callable[..., Array]] = {
    "long_flat": long_flat,
    "long_short": long_short,
    "proportional": proportional,
    "rank": rank,
}


def make_rule(settings: TradingSettings, symbols: int) -> Rule:
    """The rule that the settings name, for a panel of this many symbols."""
    if settings.rule != "rank" and (settings.top or settings.buffer):
        raise InputError(f'trading.{"top" if settings.top else "buffer"} applies only to trading.rule = "rank".')
    if symbols < 2 and (settings.rule == "rank" or settings.neutral):
        key = "neutral" if settings.neutral else 'rule = "rank"'
        raise InputError(f"trading.{key} compares symbols, so it needs at least two.")
    if settings.top and 2 * settings.top > symbols:
        raise InputError(f"trading.top = {settings.top} needs {2 * settings.top} symbols, and there are {symbols}.")
    if callable(settings.rule) or reference_in(settings.rule):
        return _UsersRule(settings.rule if callable(settings.rule) else load_function(settings.rule))
    return partial(_BUILT_IN[settings.rule], settings=settings)


class _UsersRule:
    """rule(forecasts, closes) gives weights; all three are DataFrames of bars by symbols."""

    def __init__(self, function: Callable[[pd.DataFrame, pd.DataFrame], object]) -> None:
        self.function = function
        self.name = f"Rule {getattr(function, '__name__', type(function).__name__)}"

    def __call__(self, signals: Signals) -> Array:
        closes = signals.closes
        forecasts = pd.DataFrame(signals.history, signals.market.times, closes.columns, copy=False)
        earlier = len(closes) - len(forecasts)

        def weights(rows: int) -> Array:
            given = self.function(forecasts.iloc[:rows].copy(), closes.iloc[: earlier + rows].copy())
            values = aligned(given, forecasts.index[:rows], signals.market.symbols).reshape(rows, forecasts.shape[1])
            if np.isinf(values).any():
                raise ValueError("it returned an infinite weight")
            return np.where(np.isnan(values), 0, values)

        with blamed_on(self.name):
            check_ignores_later_rows(self.name, weights, forecasts)
            return signals.at_decisions(weights(len(forecasts)))
