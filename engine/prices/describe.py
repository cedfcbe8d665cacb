"""What `outsample data` says of prices."""

from typing import Any

import numpy as np

from outsample.engine.base.files import plain
from outsample.engine.panel.panel import Panel
from outsample.engine.prices.bars import Bars
from outsample.engine.prices.ordering import ordered_market
from outsample.engine.prices.quotes import Quotes
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables.bar_times import bars_per_year, interval_name, is_intraday, label


def describe_prices(panel: Panel, all_quotes: list[Quotes], settings: DataSettings) -> dict[str, Any]:
    """Figures for each symbol, in the order read, then the notes, repairs and doubts, as JSON would hold them."""
    ordered = ordered_market(all_quotes, settings)
    as_read = (ordered[quotes.symbol] for quotes in all_quotes if quotes.symbol in panel.spans)
    described: dict[str, Any] = plain(
        {
            "symbols": {bars.symbol: _described(panel, bars) for bars in as_read if bars},
            "notes": panel.notes,
            "repairs": [
                {"symbol": one.symbol, "date": label(one.date), "kind": one.kind, "action": one.action}
                | {"before": one.before, "after": one.after}
                for one in panel.repairs
            ],
            "doubts": [
                {"symbol": one.symbol, "date": label(one.date), "kind": one.kind, "text": one.text}
                for one in panel.doubts
            ],
        }
    )
    return described


def _described(panel: Panel, as_read: Bars) -> dict[str, Any]:
    rows, times = panel.spans[as_read.symbol], panel.times_of(as_read.symbol)
    close, intraday = panel.close[rows], is_intraday(times)
    drawdown = close / np.maximum.accumulate(close) - 1
    return {
        "rows": len(as_read),
        "bars": len(times),
        "first_date": label(times[0], intraday),
        "last_date": label(times[-1], intraday),
        "first_close": panel.quoted_close[rows][0],
        "last_close": panel.quoted_close[rows][-1],
        "interval": interval_name(times),
        "bars_per_year": bars_per_year(times),
        "columns": [name for name, values in panel.columns.items() if not np.isnan(values[rows]).all()],
        "max_drawdown": drawdown.min(),
        "max_drawdown_date": label(times[drawdown.argmin()], intraday),
    }
