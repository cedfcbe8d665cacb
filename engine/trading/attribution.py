"""Where a portfolio's profit came from: which side, which symbol and which year."""

from dataclasses import dataclass, field

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.base.files import NOT_IN_JSON
from outsample.engine.trading.portfolio import Portfolio, by_period


@dataclass(frozen=True)
class Sides:
    """Money after all costs."""

    long: float
    short: float  # less borrow cost
    cash: float  # interest earned less financing paid


@dataclass(frozen=True)
class Attribution:
    """The sides add up to the profit, and so do the years. The symbols add up to the longs and the shorts."""

    by_side: Sides
    by_symbol: dict[str, float]
    by_year: dict[int, Sides]
    long_returns: Array = field(metadata=NOT_IN_JSON)  # [D - 1] each side's part of the portfolio's return
    short_returns: Array = field(metadata=NOT_IN_JSON)
    mean_exposure: Array = field(metadata=NOT_IN_JSON)  # [M] as a share of equity, negative for a short


def attribution(portfolio: Portfolio) -> Attribution:
    """Split a portfolio's profit. An order that reverses a position pays its costs to both sides, by size.

    Example:
        >>> attribution(backtester.trade(targets)).by_side.short
    """
    market = portfolio.orders.market
    # By the bar on which it is earned: what a unit of money in the orders' account is worth.
    worth, borrow = np.append(1, portfolio.scale[:-1]), np.append(0, portfolio.rates.borrow)
    long, short = np.zeros((2, len(worth)))
    by_symbol, exposure = np.zeros((2, len(market.symbols)))
    cash, gained = np.append(0, portfolio.cash_income), np.diff(portfolio.equity, prepend=portfolio.capital)
    per_value = portfolio.share_per_value
    for bars, shares, orders in portfolio.orders.positions():
        close, earlier = market.close[bars], market.close[np.maximum(np.arange(bars.start, bars.stop) - 1, 0)]
        longs, shorts = np.maximum(shares[:-1], 0), np.minimum(shares[:-1], 0)
        of_longs, of_shorts = longs * (close - earlier), shorts * (close - earlier * (1 - borrow[bars, None]))
        cells = orders.bar - bars.start, orders.column
        each = close[cells] - orders.adjusted_price * (1 + np.sign(orders.shares) * orders.costs.fee)
        of_longs[cells] += (np.maximum(shares[1:][cells], 0) - longs[cells]) * each
        of_shorts[cells] += (np.minimum(shares[1:][cells], 0) - shorts[cells]) * each
        sums, money = (of_longs.sum(axis=1), of_shorts.sum(axis=1)), worth[bars].copy()
        # An account loses no more than it has, so its last bar's losses are cut to that.
        last = (portfolio.equity[bars] == 0) & (money > 0) & (sums[0] + sums[1] != 0)
        money[last] = (gained[bars] - cash[bars])[last] / (sums[0] + sums[1])[last]
        long[bars], short[bars] = sums[0] * money, sums[1] * money
        by_symbol += money @ (of_longs + of_shorts)
        exposure += per_value[bars] @ (shares[1:] * close)
    long, short, cash = by_period(long), by_period(short), by_period(cash)
    years, opening = portfolio.times[1:].year.to_numpy(), portfolio.opening_equity
    opening = np.where(opening > 0, opening, np.inf)
    return Attribution(
        by_side=Sides(long.sum(), short.sum(), cash.sum()),
        by_symbol=dict(zip(market.symbols, by_symbol.tolist(), strict=True)),
        by_year={
            int(year): Sides(*(part[years == year].sum() for part in (long, short, cash))) for year in np.unique(years)
        },
        long_returns=long / opening,
        short_returns=short / opening,
        mean_exposure=exposure / len(worth),
    )
