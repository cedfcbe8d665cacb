"""The series that the report draws."""

import math

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.evidence.outcomes import Outcomes
from outsample.engine.forecasts.ranks import quotient
from outsample.engine.trading.performance import FLAT
from outsample.engine.trading.portfolio import Portfolio


def monthly_returns(portfolio: Portfolio) -> pd.DataFrame:
    """Years by months, 1 to 12."""
    times = portfolio.times[1:]
    growth = pd.Series(1 + portfolio.returns).groupby([times.year, times.month]).prod()
    return (growth - 1).unstack().reindex(columns=range(1, 13))


def rolling_sharpe(portfolio: Portfolio, window: int, bars_per_year: float) -> Array:
    rolling = pd.Series(portfolio.excess_returns).rolling(window)
    spread = rolling.std()
    return np.asarray(rolling.mean() / spread.where(spread > 1e3 * FLAT) * math.sqrt(bars_per_year))


def error_saved(outcomes: Outcomes, forecast: Array) -> Array:
    """By date: the squared error saved so far against forecasting no change, as a share of that forecast's total."""
    saved = outcomes.by_date(outcomes.actual**2 - (outcomes.actual - np.nan_to_num(forecast)) ** 2)
    shares: Array = saved.cumsum() / max(np.sum(outcomes.actual**2), FLAT**2)
    return shares


def r_squared_by_step(outcomes: Outcomes, forecast: Array, step_starts: Array) -> Array:
    steps = np.searchsorted(step_starts, outcomes.dates, side="right") - 1
    missed, total = (
        np.bincount(steps, outcomes.by_date(errors**2), len(step_starts))
        for errors in (outcomes.actual - np.nan_to_num(forecast), outcomes.actual)
    )
    return 1 - quotient(missed, total)


def outcomes_by_forecast(actual: Array, forecast: Array, groups: int = 10) -> tuple[Array, Array]:
    """The mean forecast and the mean outcome in each tenth of the forecasts."""
    order = np.argsort(forecast, kind="stable")
    parts = np.array_split(order, max(min(groups, len(order) // 5), 1))
    return np.array([forecast[rows].mean() for rows in parts]), np.array([actual[rows].mean() for rows in parts])
