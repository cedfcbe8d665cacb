from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import read

from outsample.engine.forecasts.table import Forecasts, ForecastTable
from outsample.engine.settings.trading import TradingSettings
from outsample.engine.trading.backtester import make_backtester
from outsample.strategies.rules import make_rule


def _panel_of(symbols):
    """Invented prices as they are. Only their dates go through loading, so nothing is repaired."""
    calm = {
        symbol: pd.DataFrame({"close": 100 + np.arange(len(bars)) / 100 + number}, bars.index)
        for number, (symbol, bars) in enumerate(symbols.items())
    }
    panel = read(calm)
    rows = pd.concat([symbols[symbol] for symbol in panel.symbols])
    numbers = rows.reindex(columns=list(panel.columns)).astype(float)
    flags = rows.reindex(columns=["can_buy", "can_sell"]).astype(float).fillna(1).astype(bool)
    return replace(
        panel,
        columns={name: numbers[name].to_numpy() for name in numbers},
        traded_value=(numbers["close"] * numbers["volume"]).to_numpy(),
        quoted_close=numbers["close"].to_numpy(),
        **{name: flags[name].to_numpy() for name in flags},
    )


@pytest.fixture(scope="session")
def backtester_of():
    """Makes a backtester from DataFrames by symbol. The test starts at each symbol's bar number `first`."""

    def make(symbols, first=0, members=None, until=None, **trading):
        panel = _panel_of(symbols)
        if members is not None:
            panel = replace(panel, member=members.loc[panel.times, list(panel.symbols)].to_numpy())
        table = ForecastTable(panel, "close", trading.get("horizon", 1), dict.fromkeys(panel.symbols, first), {})
        table = table if until is None else table.between(table.times[0], until)
        settings = TradingSettings(**trading)
        return make_backtester(table, make_rule(settings, len(symbols)), settings)

    return make


@pytest.fixture(scope="session")
def targets_of():
    """Gives a backtester's targets for a DataFrame of forecasts, dates by symbols."""

    def make(backtester, frame, issued=None, **about):
        panel = backtester.table.panel
        values = panel.long(frame.reindex(index=panel.times, columns=list(panel.symbols)).to_numpy(float))
        flags = None if issued is None else panel.long(panel.times.isin(issued))
        return backtester.targets(Forecasts(values[:, None].repeat(backtester.table.horizon, 1), issued=flags, **about))

    return make
