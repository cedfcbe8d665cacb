"""How a result holds up: at other costs, without its best days, and year by year."""

import math
from dataclasses import dataclass

import numpy as np

from outsample.engine.base.arrays import Array, ratio
from outsample.engine.trading.performance import beta, compounded, sharpe
from outsample.engine.trading.portfolio import Portfolio

_BEST_DAYS = 10
_COST_POINTS = 21


@dataclass(frozen=True)
class Headline:
    total_return: float
    sharpe: float


@dataclass(frozen=True)
class ByCost:
    cost_bps: list[float]
    total_return: list[float]


@dataclass(frozen=True, kw_only=True)
class CostEvidence:
    break_even_cost_bps: float
    alpha_break_even_cost_bps: float
    by_cost: ByCost


def headline(returns: Array, excess: Array, bars_per_year: float) -> Headline:
    return Headline(compounded(returns), sharpe(excess, bars_per_year))


def without_best_days(portfolio: Portfolio, bars_per_year: float) -> Headline:
    days = np.unique(portfolio.times[1:].normalize(), return_inverse=True)[1]
    kept = ~np.isin(days, np.argsort(np.bincount(days, portfolio.returns), kind="stable")[-_BEST_DAYS:])
    return headline(np.where(kept, portfolio.returns, 0), np.where(kept, portfolio.excess_returns, 0), bars_per_year)


def intercept(series: Array, passive: Array) -> float:
    return float(series.mean() - np.nan_to_num(beta(series, passive)) * passive.mean())


def cost_evidence(portfolio: Portfolio, passive: Array, cost_bps: float) -> CostEvidence:
    """Each bar's turnover is repriced at other costs, which is exact to first order and needs no new simulation."""
    from scipy.optimize import brentq

    def total_return(cost: float) -> float:
        return compounded(portfolio.returns + portfolio.turnover * (cost_bps - cost) / 1e4)

    breaks_even = math.nan
    if portfolio.turnover.any() and not portfolio.ruined:
        pays_for_nothing, pays_at_any_cost = total_return(0) <= 0, total_return(1e4) > 0
        breaks_even = 0 if pays_for_nothing else math.nan if pays_at_any_cost else brentq(total_return, 0, 1e4)
    alpha, alpha_turnover = intercept(portfolio.excess_returns, passive), intercept(portfolio.turnover, passive)
    alpha_ends = max(cost_bps + 1e4 * ratio(alpha, alpha_turnover), 0)
    costs = np.linspace(0, max(1.25 * np.nan_to_num(breaks_even), 3 * cost_bps, 10), _COST_POINTS)
    return CostEvidence(
        break_even_cost_bps=breaks_even,
        alpha_break_even_cost_bps=alpha_ends,
        by_cost=ByCost(costs.tolist(), [total_return(cost) for cost in costs]),
    )


def by_year(portfolio: Portfolio, bars_per_year: float) -> dict[int, Headline]:
    years = portfolio.times[1:].year.to_numpy()
    returns, excess = portfolio.returns, portfolio.excess_returns
    return {
        int(year): headline(returns[years == year], excess[years == year], bars_per_year) for year in np.unique(years)
    }
