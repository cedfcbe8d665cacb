"""What followed each origin, for all symbols end to end."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.forecasts.table import Forecast, ForecastTable
from outsample.engine.settings.trading import Fill
from outsample.engine.trading.fills import fills_at_open
from outsample.engine.trading.market import Market


@dataclass(frozen=True)
class Outcomes:
    """One entry for each forecast at one horizon whose target bar has closed. All are returns from the origin."""

    horizon: int
    resolved: dict[str, Array]  # by symbol: which of its origins are here
    bar: Array  # in the market's times
    column: Array  # in the market's symbols
    actual: Array
    last_value: Array  # the forecast that repeats the last price
    past_mean: Array  # the forecast that repeats the mean of all outcomes so far
    volatility: Array
    quoted_close: Array
    close_to_close: Array
    before_fill: Array
    after_fill: Array  # from the fill's price

    def of(self, forecasts: dict[str, Forecast], seed: int | None = None) -> Array:
        """A model's matching forecasts. NaN where a file has none."""
        parts = []
        for symbol, rows in self.resolved.items():
            forecast = forecasts[symbol]
            returns = forecast.returns if seed is None or forecast.seeds is None else forecast.seeds[seed]
            parts.append(returns[rows, self.horizon - 1])
        return np.concatenate(parts)

    @cached_property
    def dates(self) -> Array:
        return np.unique(self.bar)

    def by_date(self, values: Array) -> Array:
        """Sums over symbols. Symbols move together, so a date is one observation however many there are."""
        sums: Array = np.bincount(self.bar, values)[self.dates]
        return sums


def make_outcomes(table: ForecastTable, market: Market, fill: Fill, horizon: int) -> Outcomes:
    at_open = fills_at_open(market, fill)
    resolved, parts = {}, []
    for column, symbol in enumerate(market.symbols):
        history, rows = table.panel.histories[symbol], market.rows[symbol]
        future = history.future_returns(table.price, horizon)
        close = market.close[rows, column]
        opens_next = shifted(at_open[rows, column], -1) == 1
        entry = np.where(opens_next, shifted(market.open[rows, column], -1), shifted(close, -1))
        leave = np.where(opens_next, shifted(close, -horizon), shifted(close, -horizon - 1))
        if fill == "same_close":
            entry, leave = close, shifted(close, -horizon)
        by_bar = {
            "actual": future,
            "last_value": np.asarray(history.bars[table.price].ffill()) / history.close - 1,
            "past_mean": np.asarray(pd.Series(shifted(future, horizon)).expanding().mean().fillna(0)),
            "volatility": history.volatility,
            "quoted_close": history.quoted_close,
            "close_to_close": history.future_returns("close", horizon),
        }
        own = {name: table.at_origins(symbol, values) for name, values in by_bar.items()}
        own |= {"bar": rows, "column": np.full(len(rows), column)}
        own |= {"before_fill": entry / close - 1, "after_fill": np.nan_to_num(leave / entry - 1)}
        resolved[symbol] = np.flatnonzero(~np.isnan(own["actual"]))
        parts.append({name: values[resolved[symbol]] for name, values in own.items()})
    return Outcomes(horizon, resolved, **{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
