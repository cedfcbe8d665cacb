"""A portfolio's performance figures. Every ratio uses the same year and the same risk-free rate."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array, ratio
from outsample.engine.trading.portfolio import Portfolio

# Below this, returns differ only by rounding.
FLAT = 1e-12


def sharpe(excess: Array, bars_per_year: float) -> float:
    spread = excess.std(ddof=1) if len(excess) > 1 else 0
    return ratio(excess.mean() * math.sqrt(bars_per_year), spread) if spread > FLAT else math.nan


def compounded(returns: Array) -> float:
    return float(np.prod(np.maximum(1 + returns, 0)) - 1)


def beta(excess: Array, passive: Array) -> float:
    centred = passive - passive.mean()
    return ratio(centred @ excess, centred @ centred)


def drawdown_episodes(portfolio: Portfolio, label: Callable[[pd.Timestamp], str], count: int) -> list[dict[str, Any]]:
    """The deepest falls from a peak, including one that is still open at the end."""
    depth, times = portfolio.drawdown, portfolio.times
    edges = np.flatnonzero(np.diff(depth < -FLAT, prepend=False, append=False))
    starts, stops = edges[::2], edges[1::2]
    deepest = np.argsort(np.minimum.reduceat(depth, starts), kind="stable")[:count] if len(starts) else starts
    return [
        {
            "depth": depth[start:stop].min(),
            "peak": label(times[max(start - 1, 0)]),
            "trough": label(times[start + depth[start:stop].argmin()]),
            "recovery": label(times[stop]) if stop < len(times) else None,
            "bars": stop - start,
        }
        for start, stop in zip(starts[deepest], stops[deepest], strict=True)
    ]


def trading_figures(
    portfolio: Portfolio, passive: Portfolio, bars_per_year: float, label: Callable[[pd.Timestamp], str]
) -> dict[str, Any]:
    returns, excess = portfolio.returns, portfolio.excess_returns
    years = len(returns) / bars_per_year
    growth = portfolio.equity[-1] / portfolio.capital
    with np.errstate(over="ignore"):
        cagr = growth ** (1 / years) - 1
    episodes = drawdown_episodes(portfolio, label, 5)
    worst = episodes[0] if episodes else {"depth": 0.0}
    downside = math.sqrt(np.mean(np.minimum(excess, 0) ** 2))
    fees, slippage = portfolio.orders["fee"].sum(), portfolio.orders["slippage"].sum()
    return {
        "total_return": growth - 1,
        "pnl": portfolio.equity[-1] - portfolio.capital,
        "cagr": cagr,
        "volatility": returns.std(ddof=1) * math.sqrt(bars_per_year) if len(returns) > 1 else math.nan,
        "sharpe": sharpe(excess, bars_per_year),
        "sortino": excess.mean() * math.sqrt(bars_per_year) / downside if downside > FLAT else math.nan,
        "calmar": ratio(cagr, -worst["depth"]),
        "beta": beta(excess, passive.excess_returns),
        "max_drawdown": worst["depth"],
        "max_drawdown_date": worst.get("trough"),
        "drawdowns": episodes,
        "exposure": float(np.abs(portfolio.exposure).sum(axis=1, dtype=float).mean()),
        "turnover": portfolio.turnover.sum() / years,
        "orders": len(portfolio.orders["bar"]),
        "round_trips": portfolio.round_trips,
        "costs_paid": fees + slippage + portfolio.borrow_paid,
        "costs": {"fees": fees, "slippage": slippage, "borrow": portfolio.borrow_paid},
        "interest_earned": portfolio.interest_earned,
        "ruin_date": label(portfolio.times[(portfolio.equity == 0).argmax()]) if portfolio.ruined else None,
        "capped_orders": len(portfolio.shortfalls),
        "largest_shortfall": portfolio.shortfalls.max(initial=0),
    }
