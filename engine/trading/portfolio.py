"""A simulated account, after all costs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array


@dataclass(frozen=True)
class Portfolio:
    times: pd.DatetimeIndex
    capital: float
    equity: Array  # at each close; zero from ruin on
    exposure: Array  # bars x symbols, as shares of equity
    risk_free: Array  # the risk-free return from each close to the next
    orders: dict[str, Array]  # one entry a fill, in the units quoted on its day
    borrow_paid: float
    interest_earned: float
    round_trips: int
    shortfalls: Array
    vectorbt: Any  # the simulation itself, which knows no borrow cost, interest or ruin

    @cached_property
    def returns(self) -> Array:
        """From each close to the next. The first also bears the cost of an order at the first close."""
        before = np.concatenate([[self.capital], self.equity[1:-1]])
        growth: Array = np.divide(self.equity[1:], before, out=np.ones(len(before)), where=before > 0)
        return growth - 1

    @property
    def excess_returns(self) -> Array:
        excess: Array = self.returns - self.risk_free
        return excess

    @cached_property
    def drawdown(self) -> Array:
        """Below the running peak, which starts at the capital, so that a first-day loss counts."""
        depth: Array = self.equity / np.maximum(np.maximum.accumulate(self.equity), self.capital) - 1
        return depth

    @cached_property
    def turnover(self) -> Array:
        """The share of equity traded in each of the periods that `returns` covers."""
        periods = np.maximum(self.orders["bar"] - 1, 0)
        return np.bincount(periods, self.orders["turnover"], minlength=len(self.returns))

    @property
    def ruined(self) -> bool:
        return bool(self.equity[-1] == 0)
