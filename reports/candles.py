"""Candlesticks with volume, trades and the next forecast. Bars stand at whole numbers, so weekends leave no holes."""

from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.prices.history import History
from outsample.reports.chart import GAIN, INK, LOSS, MUTED, Chart, Trace, named, translucent, view
from outsample.reports.focus import Focus

BARS_SHOWN = 60
LAYOUT = {
    "xaxis": {"rangeslider": {"visible": False}, "zeroline": False, "anchor": "y2", "showgrid": False},
    "yaxis": {"domain": [0.2, 1], "hoverformat": ",.5~g"},
    "yaxis2": {"domain": [0, 0.16], "showticklabels": False, "showgrid": False, "hoverformat": ",.0f"},
}


def candle_traces(history: History, origin: int, ahead: list[str], label: Any, followed: int = 0) -> list[Trace]:
    """The origin stands at 0. Prices are in its quoted units. `followed` later bars are drawn faintly."""
    start = max(origin + 1 - BARS_SHOWN, 0)
    labels = [label(time).replace("T", " ") for time in history.times[start : origin + 1]] + ahead
    traces = []
    for name, rows, opacity in (
        ("Price", (start, origin + 1), 1),
        ("What followed", (origin + 1, origin + 1 + followed), 0.45),
    ):
        bars, x = history.bars.iloc[slice(*rows)], np.arange(*rows) - origin
        prices = {part: np.asarray(bars[part]) / history.factor[origin] for part in ("open", "high", "low", "close")}
        if not len(bars):
            continue
        if np.isnan(prices["open"] + prices["high"] + prices["low"]).mean() > 0.5:
            trace = {"mode": "lines+markers", "y": prices["close"], "line": {"color": MUTED}, "marker": {"size": 3}}
        else:
            sides = {
                side: {"line": {"color": colour, "width": 1}}
                for side, colour in (("increasing", GAIN), ("decreasing", LOSS))
            }
            trace = {"type": "candlestick", **prices, **sides}
        traces.append(trace | {"x": x, "opacity": opacity, "name": name})
        if (bars["volume"] > 0).any():
            volume = {"type": "bar", "x": x, "y": np.asarray(bars["volume"]), "yaxis": "y2", "name": "Volume"}
            traces.append(volume | {"marker": {"color": MUTED, "opacity": 0.45 * opacity}})
    traces[0] |= named(history.symbol)
    traces[0]["positions"] = {"first": start - origin, "labels": labels}
    return traces


def forecast_traces(name: str, colour: str, close: float, prices: Array, lower: Array, upper: Array) -> list[Trace]:
    x = np.arange(len(prices) + 1)
    path = {"mode": "lines+markers", "x": x, "y": np.array([close, *prices]), "line": {"color": colour, "width": 2}}
    path |= {"marker": {"size": [0, *[7] * len(prices)], "opacity": 1, "line": {"width": 0}}} | named(name)
    if np.isnan(lower + upper).any():
        return [path]
    band = {"x": np.concatenate([x, x[::-1]]), "y": np.array([close, *upper, *lower[::-1], close])}
    return [
        band | {"mode": "none", "fill": "toself", "fillcolor": translucent(colour, 0.22), "hoverinfo": "skip"},
        path,
    ]


def latest(focus: Focus) -> Chart:
    table, evaluation = focus.findings.table, focus.findings.evaluation
    ahead, views = [f"+{bars}" for bars in range(1, table.horizon + 1)], {}
    for column, symbol in enumerate(focus.symbols):
        history = table.panel.histories[symbol]
        origin, close = len(history.times) - 1, history.quoted_close[-1]
        views[view(None, column)] = candle_traces(history, origin, ahead, table.panel.label)
        for at, name in enumerate(focus.models):
            forecast = table.models[name][symbol]
            returns, margin = forecast.returns[-1], np.nan if forecast.margin is None else forecast.margin[-1]
            bounds = (close * (1 + returns + side * margin) for side in (0, -1, 1))
            trades = _trades(evaluation.portfolios[name].orders, column, evaluation.backtester.market.times, history)
            views[view(at, column)] = [*trades, *forecast_traces(name, focus.styles[name]["color"], close, *bounds)]
    coverage = focus.findings.summary["settings"]["walk"]["coverage"]
    how = f"Triangles are fills. The dot at the right is the next forecast, inside its {coverage:.0%} interval."
    return Chart("Latest bars, trades and the next forecast", how, views, LAYOUT, height=400)


def _trades(orders: dict[str, Array], column: int, times: pd.DatetimeIndex, history: History) -> list[Trace]:
    since = times.searchsorted(history.times[max(len(history.times) - BARS_SHOWN, 0)])
    recent = np.flatnonzero((orders["column"] == column) & (orders["bar"] >= since))
    bars = history.times.searchsorted(times[orders["bar"][recent]], side="right") - 1
    prices = orders["price"][recent] * history.factor[bars] / history.factor[-1]
    traces = []
    for name, shape, chosen in (
        ("Buy", "triangle-up", orders["is_buy"][recent]),
        ("Sell", "triangle-down-open", ~orders["is_buy"][recent]),
    ):
        if chosen.any():
            x, marker = bars[chosen] + 1 - len(history.times), {"symbol": shape, "size": 9, "color": INK}
            traces.append({"mode": "markers", "x": x, "y": prices[chosen], "marker": marker, **named(name)})
    return traces
