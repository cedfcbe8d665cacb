"""On which closes the rule decides."""

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.forecasts.table import Forecasts, ForecastTable
from outsample.engine.prices.sessions import next_times
from outsample.engine.settings.trading import Period, TradingSettings
from outsample.engine.tables.bar_times import DAY, spacing, trades_at_weekends
from outsample.engine.trading.market import Market

_PANDAS_PERIODS: dict[Period, str] = {"daily": "D", "weekly": "W", "monthly": "M", "quarterly": "Q", "yearly": "Y"}
_LONGEST_HOLIDAY = 10 * DAY


def decision_bars(market: Market, forecasts: Forecasts, settings: TradingSettings) -> Array:
    """[D] whether the targets are set afresh, and restored, at each close."""
    table = market.table
    if isinstance(settings.rebalance, str):
        return _period_ends(table, settings.rebalance)
    if settings.rebalance is not None or forecasts.issued is None:
        regular: Array = np.arange(len(table.times)) % (settings.rebalance or settings.horizon) == 0
        return regular
    stands = (table.wide(~np.isnan(forecasts.at(settings.horizon)), carried=True) & market.eligible).any(axis=1)
    # The signal may also stand already when the test starts, or lapse with nothing to replace it.
    as_issued: Array = table.wide(forecasts.issued).any(axis=1) | np.diff(stands, prepend=False)
    return as_issued


def _period_ends(table: ForecastTable, period: Period) -> Array:
    """Holidays are known in advance, so the next bar's date is no secret. After the last, the calendar gives it."""
    times, frequency = table.times, _PANDAS_PERIODS[period]
    if period == "weekly" and not trades_at_weekends(table.panel.times):
        frequency = "W-SAT"  # where there are bars on Sunday but none on Saturday, they open the week
    periods = times.to_period(frequency)
    may_end = periods[-1].end_time - times[-1] < _LONGEST_HOLIDAY + spacing(table.panel.times)
    last_ends = may_end and _next_time(table).to_period(frequency) != periods[-1]
    return np.append(periods[1:] != periods[:-1], last_ends)


def _next_time(table: ForecastTable) -> pd.Timestamp:
    panel = table.panel
    symbol = table.symbols[int((table.row[-1] >= 0).argmax())]
    return next_times(symbol, panel.times, symbol in panel.in_utc, 1, table.calendar)[0]
