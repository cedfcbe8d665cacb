"""How a result holds up: at other costs, without its best days, and year by year."""

import math
from typing import Any

import numpy as np

from outsample.engine.base.arrays import Array, ratio
from outsample.engine.trading.figures import beta, compounded, sharpe
from outsample.engine.trading.portfolio import Portfolio

_BEST_DAYS = 10
_COST_POINTS = 21


def headline(returns: Array, excess: Array, bars_per_year: float) -> dict[str, float]:
    return {"total_return": compounded(returns), "sharpe": sharpe(excess, bars_per_year)}


def without_best_days(portfolio: Portfolio, bars_per_year: float) -> dict[str, float]:
    days = np.unique(portfolio.times[1:].normalize(), return_inverse=True)[1]
    kept = ~np.isin(days, np.argsort(np.bincount(days, portfolio.returns), kind="stable")[-_BEST_DAYS:])
    return headline(np.where(kept, portfolio.returns, 0), np.where(kept, portfolio.excess_returns, 0), bars_per_year)


def cost_evidence(portfolio: Portfolio, passive: Portfolio, cost_bps: float) -> dict[str, Any]:
    """Each bar's turnover is repriced at other costs, which is exact to first order and needs no new simulation."""
    from scipy.optimize import brentq

    def total_return(cost: float) -> float:
        return compounded(portfolio.returns + portfolio.turnover * (cost_bps - cost) / 1e4)

    def alpha_of(series: Array) -> float:
        return float(series.mean() - np.nan_to_num(beta(series, market)) * market.mean())

    market = passive.excess_returns
    breaks_even = math.nan
    if portfolio.turnover.any() and not portfolio.ruined:
        pays_for_nothing, pays_at_any_cost = total_return(0) <= 0, total_return(1e4) > 0
        breaks_even = 0 if pays_for_nothing else math.nan if pays_at_any_cost else brentq(total_return, 0, 1e4)
    alpha_ends = max(cost_bps + 1e4 * ratio(alpha_of(portfolio.excess_returns), alpha_of(portfolio.turnover)), 0)
    costs = np.linspace(0, max(1.25 * np.nan_to_num(breaks_even), 3 * cost_bps, 10), _COST_POINTS)
    return {
        "break_even_cost_bps": breaks_even,
        "alpha_break_even_cost_bps": alpha_ends,
        "by_cost": {"cost_bps": costs, "total_return": [total_return(cost) for cost in costs]},
    }


def by_year(portfolio: Portfolio, bars_per_year: float) -> dict[int, dict[str, float]]:
    years = portfolio.times[1:].year.to_numpy()
    returns, excess = portfolio.returns, portfolio.excess_returns
    return {
        int(year): headline(returns[years == year], excess[years == year], bars_per_year) for year in np.unique(years)
    }
