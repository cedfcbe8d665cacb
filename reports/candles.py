"""Candlesticks with volume, and a forecast after them. Bars stand at whole numbers, so weekends leave no holes."""

from typing import Any

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.panel.panel import Panel
from outsample.reports.chart import GAIN, LOSS, MUTED, PRICES, Trace, bars, line, named, translucent
from outsample.reports.encoding import PerChoice
from outsample.reports.windows import Windows, rows_sent

MOST_CANDLES = 60
_SIDES = {
    side: {"line": {"color": colour, "width": 1}} for side, colour in (("increasing", GAIN), ("decreasing", LOSS))
}


def candle_layout(dates: PerChoice, first: Array) -> dict[str, Any]:
    """For each symbol, `dates` name the places from `first` on. Later places are named by their bars ahead."""
    return {
        "xaxis": {"rangeslider": {"visible": False}, "zeroline": False, "anchor": "y2"},
        "yaxis": {"domain": [0.2, 1], **PRICES},
        "yaxis2": {"domain": [0, 0.16], "visible": False, "fixedrange": True, "hoverformat": ",.0f"},
        "hovermode": "closest",
        "places": {"dates": dates, "first": PerChoice(first, np.ones(len(first), int))},
    }


def units_at(panel: Panel, rows: Array) -> Array:
    """What adjusted prices are divided by, to be in the units quoted on these rows."""
    factor: Array = panel.close[rows] / panel.quoted_close[rows]
    return factor


def candle_traces(panel: Panel, windows: Windows, origins: Array, name: str, opacity: float = 1) -> list[Trace]:
    """Each symbol's origin, one of the panel's rows, stands at 0. Prices are in the units quoted there."""

    def at(own: Windows) -> PerChoice:
        return own.sent(own.rows - own.spread(origins))

    def prices(own: Windows, part: str) -> PerChoice:
        return own.sent(panel.columns[part][own.rows] / own.spread(units_at(panel, origins)))

    def column(part: str) -> Array:
        return panel.columns[part][windows.rows]

    has_range = 2 * windows.count(np.isnan(column("open") + column("high") + column("low"))) <= windows.lengths
    whole, closes, traded = map(windows.only, (has_range, ~has_range, windows.count(column("volume") > 0) > 0))
    volume = traded.sent(panel.columns["volume"][traded.rows])
    candles = {part: prices(whole, part) for part in ("open", "high", "low", "close")}
    return [
        {"type": "candlestick", "x": at(whole), **candles, **_SIDES, "opacity": opacity, **named(name)},
        line(name, at(closes), prices(closes, "close"), {"color": MUTED}, opacity=opacity),
        bars("Volume", at(traded), volume, {"color": MUTED}, opacity=0.45 * opacity, yaxis="y2", label=None),
    ]


def forecast_traces(name: str, colour: str, close: Array, prices: Array, lower: Array, upper: Array) -> list[Trace]:
    """The interval and the path from each of M symbols' `close`, given [M, H] prices and their bounds."""
    start, ahead = close[:, None], np.tile(np.arange(prices.shape[1] + 1), (len(close), 1))
    has_path, has_band = np.isfinite(prices).sum(axis=1) > 0, np.isfinite((lower + upper).sum(axis=1))
    band = {
        "x": rows_sent(np.hstack([ahead, ahead[:, ::-1]]), has_band),
        "y": rows_sent(np.hstack([start, upper, lower[:, ::-1], start]), has_band),
    }
    dots = {"size": [0, *[7] * prices.shape[1]], "opacity": 1, "line": {"width": 0}}
    x, y = rows_sent(ahead, has_path), rows_sent(np.hstack([start, prices]), has_path)
    return [
        band | {"mode": "none", "fill": "toself", "fillcolor": translucent(colour, 0.22), "hoverinfo": "skip"},
        line(name, x, y, {"color": colour}, 2, mode="lines+markers", marker=dots),
    ]
