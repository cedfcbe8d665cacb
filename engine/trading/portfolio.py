"""A simulated account, after all costs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.trading.orders import Orders
from outsample.engine.trading.rates import Rates
from outsample.engine.trading.simulate import Fills, vectorbt_portfolio


def by_period(by_bar: Array) -> Array:
    """[D] to [D - 1]. The first period also bears an order at the first close."""
    periods = by_bar[1:].copy()
    periods[:1] += by_bar[0]
    return periods


@dataclass(frozen=True)
class Costs:
    """The money paid over the whole test, by part."""

    fees: float
    slippage: float  # the spread
    impact: float
    borrow: float  # for shorts
    financing: float  # for borrowed cash

    @property
    def total(self) -> float:
        return self.fees + self.slippage + self.impact + self.borrow + self.financing


@dataclass(frozen=True)
class EquityCurve:
    """An account at each of D closes, and over the D - 1 periods between them."""

    times: pd.DatetimeIndex
    capital: float
    equity: Array  # [D] zero from ruin on
    risk_free: Array  # [D - 1]
    long_exposure: Array  # [D] as a share of equity
    short_exposure: Array  # [D] positive
    turnover: Array  # [D - 1] the share of equity traded
    impact: Array  # [D - 1] the share of equity lost to impact

    @property
    def opening_equity(self) -> Array:
        """[D - 1] The first period starts from the capital, and so bears the cost of an order at the first close."""
        return np.concatenate([[self.capital], self.equity[1:-1]])

    @cached_property
    def returns(self) -> Array:
        """[D - 1]"""
        before = self.opening_equity
        growth: Array = np.divide(self.equity[1:], before, out=np.ones(len(before)), where=before > 0)
        return growth - 1

    @property
    def excess_returns(self) -> Array:
        excess: Array = self.returns - self.risk_free
        return excess

    @cached_property
    def drawdown(self) -> Array:
        """[D] below the running peak, which starts at the capital, so that a first-day loss counts."""
        depth: Array = self.equity / np.maximum(np.maximum.accumulate(self.equity), self.capital) - 1
        return depth

    @property
    def ruined(self) -> bool:
        return bool(self.equity[-1] == 0)


@dataclass(frozen=True)
class Portfolio(EquityCurve):
    """An equity curve with its orders. They are vectorbt's account, before interest and borrow cost."""

    orders: Orders
    rates: Rates
    scale: Array  # [D] equity over the value of the orders' account
    cash_income: Array  # [D - 1] interest earned less financing paid
    costs: Costs
    interest_earned: float
    round_trips: int
    shortfalls: int  # purchases that were cut for lack of cash
    largest_shortfall: float  # as a share of equity

    @property
    def exposure(self) -> Array:
        """[D, M] each position as a share of equity, rebuilt on each access."""
        close = self.orders.market.close
        exposure, per_value = np.empty(close.shape, np.float32), self.share_per_value[:, None]
        for bars, shares, _ in self.orders.positions():
            exposure[bars] = shares[1:] * close[bars] * per_value[bars]
        return exposure

    @property
    def share_per_value(self) -> Array:
        """[D] the share of equity that one unit of money in the orders' account is; zero from ruin on."""
        share: Array = self.scale / np.where(self.equity > 0, self.equity, np.inf)
        return share

    @property
    def vectorbt(self) -> Any:
        """vectorbt's own Portfolio of the orders, rebuilt on each access. It knows no interest, borrow cost or ruin."""
        orders, market = self.orders, self.orders.market
        fills = Fills(orders.bar, orders.column, orders.shares, orders.adjusted_price, orders.fee)
        close = pd.DataFrame(market.close, market.times, market.symbols)
        return vectorbt_portfolio(fills, close, self.capital, market.bars_per_year)
