"""How much money a strategy can hold before its own orders use up its edge."""

import math
from dataclasses import dataclass

import numpy as np

from outsample.engine.base.arrays import ratio
from outsample.engine.base.progress import tracked
from outsample.engine.trading.backtester import Backtester
from outsample.engine.trading.performance import FLAT, beta, cagr, sharpe
from outsample.engine.trading.portfolio import EquityCurve
from outsample.engine.trading.targets import Targets

_CAPITALS = (1e5, 1e6, 1e7, 1e8, 1e9, 1e10)
# So small that its orders move no price.
_NO_CAPITAL = 1e-12


@dataclass(frozen=True)
class AtCapital:
    """The result if equity were kept at this sum, as when a fund pays out its profits and replaces its losses."""

    capital: float
    cagr: float
    sharpe: float
    alpha: float  # a year, against the benchmark
    impact_bps: float  # the mean impact on the value traded


@dataclass(frozen=True)
class Capacity:
    by_capital: list[AtCapital]
    # Where alpha reaches zero. It is 0 with no alpha at any size, and NaN where no size is seen to end it.
    break_even_capital: float


def capacity(backtester: Backtester, targets: Targets, passive: EquityCurve) -> Capacity | None:
    """Trade the same targets at several constant sizes of capital.

    Args:
        backtester: its `impact` and `max_participation` apply.
        targets: one model's.
        passive: the benchmark for alpha.

    Returns:
        None if `impact` is not set.

    Example:
        >>> capacity(backtester, backtester.targets(forecasts), backtester.passive()).break_even_capital
    """
    if not backtester.settings.impact:
        return None
    year = backtester.market.bars_per_year

    def at(capital: float) -> AtCapital:
        curve = backtester.curve(targets, constant_capital=capital)
        # Bars after a ruin would dilute the loss.
        alive = curve.opening_equity > 0
        excess, benchmark = curve.excess_returns[alive], passive.excess_returns[alive]
        alpha = (excess.mean() - np.nan_to_num(beta(excess, benchmark)) * benchmark.mean()) * year
        impact_bps = 1e4 * ratio(curve.impact.sum(), curve.turnover.sum())
        return AtCapital(capital, cagr(curve, year), sharpe(excess, year), alpha, impact_bps)

    results = [at(capital) for capital in tracked("Capacity", (_NO_CAPITAL, *_CAPITALS))]
    return Capacity(results[1:], _break_even(results, is_capped=backtester.settings.max_participation is not None))


def _break_even(results: list[AtCapital], is_capped: bool) -> float:
    """Impact grows with the root of capital, so alpha is a straight line in that root, unless orders are capped."""
    gone = next((at for at, result in enumerate(results) if result.alpha <= FLAT), None)
    if gone == 0:
        return 0.0
    smaller, larger = results[-2:] if gone is None else results[gone - 1 : gone + 1]
    if gone is None and (is_capped or larger.alpha >= smaller.alpha):
        return math.nan
    low, high = math.sqrt(smaller.capital), math.sqrt(larger.capital)
    return (low + (high - low) * smaller.alpha / (smaller.alpha - larger.alpha)) ** 2
