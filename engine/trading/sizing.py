"""A rule's weights become a book that a fund could run: hedged, levered, aimed at a volatility and capped."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.settings.trading import TradingSettings
from outsample.engine.trading.market import Market
from outsample.engine.trading.risk import book_volatility, trailing_betas, trailing_returns

_ROUNDING = 1e-9
# However seldom a rule is invested, it never runs at more than this multiple of the target.
_LARGEST_CONVICTION = 2
_USUAL_GROSS_HALF_LIFE = 252


def equal_weights(included: Array) -> Array:
    """Flags by date and symbol, as equal shares that add up to one on each date."""
    weights: Array = included / np.maximum(included.sum(axis=1, keepdims=True), 1)
    return weights


@dataclass(frozen=True)
class Sizer:
    """Sizes any model's weights, and keeps the estimates of risk that all models share."""

    market: Market
    settings: TradingSettings

    @cached_property
    def _returns(self) -> Array:
        return trailing_returns(self.market)

    @cached_property
    def _betas(self) -> Array:
        return trailing_betas(self.market)

    def sized(self, weights: Array, bars: Array) -> Array:
        """[K, M] weights decided on the [K] `bars`, sized in place."""
        settings = self.settings
        if not weights.any():
            return weights
        loadings = self._betas[bars] if settings.neutral == "beta" else np.ones(1)
        if settings.neutral:
            weights = _neutral(weights, loadings, equal_weights(self.market.eligible[bars]))
        if settings.leverage_limit is None:
            self._refuse_borrowing(weights, bars)
        else:
            weights *= self._scale(weights, bars, settings.leverage_limit)[:, None]
        if settings.max_weight:
            weights.clip(-settings.max_weight, settings.max_weight, out=weights)
            if settings.neutral:
                weights = _heavier_side_cut(weights, loadings)
        return weights

    def _scale(self, weights: Array, bars: Array, limit: float) -> Array:
        gross = np.abs(weights).sum(axis=1)
        scale = np.full(len(bars), float(self.settings.gross))
        if target := self.settings.target_volatility:
            # A rule that holds less than it usually does keeps that choice, and the target is met on average.
            conviction = np.minimum(_quotient(gross, _usual_gross(gross, bars)), _LARGEST_CONVICTION)
            scale = _quotient(target * conviction, book_volatility(weights, bars, self._returns, self.market))
        limited: Array = np.minimum(scale, _quotient(np.array(limit), gross))
        return limited

    def _refuse_borrowing(self, weights: Array, bars: Array) -> None:
        net = weights.sum(axis=1)
        if (levered := net > 1 + _ROUNDING).any():
            date = self.market.table.panel.label(self.market.times[bars[levered.argmax()]])
            raise InputError(
                f"The rule asks for a net exposure of {net[levered.argmax()]:.0%} on {date}. Keep it within 100%, "
                "or set trading.max_leverage to let it borrow."
            )


def _quotient(numerator: Array, denominator: Array) -> Array:
    """Zero where the denominator is zero or unknown."""
    quotient: Array = np.divide(numerator, denominator, out=np.zeros(len(denominator)), where=np.abs(denominator) > 0)
    return quotient


def _usual_gross(gross: Array, bars: Array) -> Array:
    """[K] the trailing root mean square of a rule's gross exposure, since its first position."""
    by_bar = np.where(gross.cumsum() > 0, gross**2, np.nan).repeat(np.diff(bars, append=bars[-1] + 1))
    usual: Array = np.sqrt(pd.Series(by_bar).ewm(halflife=_USUAL_GROSS_HALF_LIFE).mean().to_numpy()[bars - bars[0]])
    return usual


def _sides(weights: Array, loadings: Array) -> tuple[Array, Array]:
    """[K] the exposure of the longs, and that of the shorts which offsets it."""
    return (np.maximum(weights, 0) * loadings).sum(axis=1), (np.maximum(-weights, 0) * loadings).sum(axis=1)


def _heavier_side_cut(weights: Array, loadings: Array) -> Array:
    longs, shorts = _sides(weights, loadings)
    keep_long, keep_short = (_quotient(*pair).clip(0, 1)[:, None] for pair in ((shorts, longs), (longs, shorts)))
    cut: Array = weights * np.where(weights > 0, keep_long, keep_short)
    return cut


def _neutral(weights: Array, loadings: Array, universe: Array) -> Array:
    """The sides are resized against each other at the same gross exposure, so that no other name is traded.

    A book whose sides cannot offset each other, such as one with no shorts, is hedged with the whole universe.
    """
    gross = np.abs(weights).sum(axis=1)
    longs, shorts = _sides(weights, loadings)
    two_sided = longs * shorts > 0
    hedge = np.where(two_sided, 0, _quotient(longs - shorts, (universe * loadings).sum(axis=1)))
    weights = weights - hedge[:, None] * universe
    weights[np.abs(weights) < _ROUNDING * universe] = 0
    weights = _heavier_side_cut(weights, loadings)
    back_to_gross = _quotient(gross, np.abs(weights).sum(axis=1))
    resized: Array = weights * np.where(two_sided, back_to_gross, np.minimum(back_to_gross, 1))[:, None]
    return resized
