"""What `outsample data` says of prices."""

from dataclasses import asdict
from typing import Any

import numpy as np

from outsample.engine.base.files import plain
from outsample.engine.prices.history import History
from outsample.engine.prices.prepare import prepare_prices
from outsample.engine.prices.quotes import Quotes
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables.bar_times import bars_per_year, interval_name, is_intraday, label


def describe_prices(all_quotes: list[Quotes], settings: DataSettings) -> dict[str, Any]:
    # Nothing is traded, so bars of different lengths may be listed together.
    prices = prepare_prices(all_quotes, settings, same_interval=False)
    symbols = {
        one.symbol: _described(prices.histories[one.symbol]) for one in all_quotes if one.symbol in prices.histories
    }
    described: dict[str, Any] = plain({"symbols": symbols, "notes": list(map(asdict, prices.notes))})
    return described


def _described(history: History) -> dict[str, Any]:
    times, intraday = history.times, is_intraday(history.times)
    drawdown = history.close / np.maximum.accumulate(history.close) - 1
    return {
        "rows": len(times),
        "first_date": label(times[0], intraday),
        "last_date": label(times[-1], intraday),
        "first_close": history.quoted_close[0],
        "last_close": history.quoted_close[-1],
        "interval": interval_name(times),
        "bars_per_year": bars_per_year(times),
        "columns": list(history.bars.dropna(axis=1, how="all")),
        "max_drawdown": drawdown.min(),
        "max_drawdown_date": label(times[drawdown.argmin()], intraday),
    }
