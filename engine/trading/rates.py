"""Interest and the cost of borrowing, from each close to the next."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array, ratio
from outsample.engine.settings.trading import TradingSettings
from outsample.engine.trading.risk_free import risk_free_returns


@dataclass(frozen=True)
class Rates:
    """Each array is [D - 1]: a share of the balance, earned or paid from one close to the next."""

    years: Array  # calendar days over 365
    risk_free: Array
    cash: Array  # earned on cash, the proceeds of shorts included
    financing: Array  # paid on borrowed cash
    borrow: Array  # paid on the value of shorts

    @property
    def mean_risk_free(self) -> float:
        """A year, over the whole test."""
        return ratio(self.risk_free.sum(), self.years.sum())

    @property
    def mean_cash(self) -> float:
        return ratio(self.cash.sum(), self.years.sum())

    def accrued(self, cash: Array, short: Array, periods: Array) -> tuple[Array, Array, Array]:
        """Interest earned, financing paid and borrow cost paid in these periods, on their opening balances."""
        interest, financing = np.maximum(cash, 0) * self.cash[periods], np.maximum(-cash, 0) * self.financing[periods]
        return interest, financing, short * self.borrow[periods]


def make_rates(times: pd.DatetimeIndex, settings: TradingSettings) -> Rates:
    years = np.diff(times.to_numpy()) / np.timedelta64(365, "D")
    if (rate := settings.constant_risk_free) is None:
        risk_free = risk_free_returns(settings.risk_free, settings.risk_free_units, times)
    else:
        risk_free = rate * years
    cash = risk_free if settings.cash_bps is None else np.minimum(settings.cash_bps / 1e4 * years, risk_free)
    spread_bps = settings.borrow_bps if settings.financing_bps is None else settings.financing_bps
    return Rates(years, risk_free, cash, risk_free + spread_bps / 1e4 * years, settings.borrow_bps / 1e4 * years)
