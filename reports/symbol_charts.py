"""Charts of one symbol's latest bars. Every symbol is in the page, and the reader chooses among them."""

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.reports import candles, wording
from outsample.reports.chart import DATES, INK, MUTED, PERCENT, PRICES, Chart, Trace, curve, marks
from outsample.reports.encoding import ChosenRows, PerChoice
from outsample.reports.focus import Focus
from outsample.reports.windows import Windows, bars_for_each

_RIGHT_AXIS = {
    "overlaying": "y",
    "side": "right",
    "tickmode": "auto",
    "showgrid": False,
    "zeroline": False,
    "fixedrange": True,
}


def _last_rows(focus: Focus) -> Array:
    table = focus.findings.table
    rows: Array = table.panel.offsets[table.columns + 1] - 1
    return rows


def _bars_shown(focus: Focus) -> int:
    return bars_for_each(len(focus.findings.table.symbols), len(focus.models))


def recent(focus: Focus) -> dict[str, Chart]:
    """The same forecasts as prices, where they always look good, and as returns, where they cannot hide."""
    table, last = focus.findings.table, _last_rows(focus)
    panel, first = table.panel, np.array([table.origin_rows(symbol).start for symbol in table.symbols])
    origins = Windows(np.maximum(last - _bars_shown(focus), first), last)
    rows, units = origins.rows, origins.spread(candles.units_at(panel, last))
    close, followed = panel.close[rows] / units, panel.columns[table.price][rows + 1] / units
    targets = origins.sent(panel.times[panel.date[rows + 1]])
    forecasts = {name: table.forecasts[name].at(1)[rows] for name in focus.models}

    def outcome(values: Array) -> list[Trace]:
        return [curve("Outcome", origins.sent(values), {"color": MUTED}, 1.2)]

    def drawn(name: str, values: Array, **more: str) -> list[Trace]:
        return [curve(name, origins.sent(values), focus.styles[name], 1.8, **more)]

    returns = focus.return_models
    return {
        "as-prices": Chart(
            "Forecasts as prices",
            "The latest bars. A close fit here proves nothing: yesterday's price, drawn a bar late, fits as well.",
            outcome(followed),
            {name: drawn(name, close * (1 + forecasts[name])) for name in returns},
            {"xaxis": DATES, "yaxis": PRICES},
            times=targets,
        ),
        "as-returns": Chart(
            "The same forecasts as returns",
            "This is what gets traded. A lagging copy of the price shows as a flat line, or as moves that come late.",
            outcome(followed / close - 1),
            {name: drawn(name, forecasts[name]) for name in returns},
            {"xaxis": DATES, "yaxis": PERCENT},
            times=targets,
        ),
        "as-scores": Chart(
            "Scores and the returns that followed",
            "Each bar's return, on the left scale, and the score at the close before it, on the right.",
            outcome(followed / close - 1),
            {name: drawn(name, forecasts[name], yaxis="y2") for name in focus.models if name not in returns},
            {"xaxis": DATES, "yaxis": PERCENT, "yaxis2": _RIGHT_AXIS | {"hoverformat": ",.4~g", "automargin": True}},
            times=targets,
        ),
    }


def latest(focus: Focus) -> Chart:
    table, last = focus.findings.table, _last_rows(focus)
    panel, count = table.panel, min(_bars_shown(focus), candles.MOST_CANDLES)
    shown = Windows(np.maximum(last + 1 - count, panel.offsets[table.columns]), last + 1)
    views = {name: _fills(focus, name, shown) for name in focus.models}
    close = panel.quoted_close[last]
    for name in focus.return_models:
        forecasts = table.forecasts[name]
        margin = np.nan if forecasts.margin is None else forecasts.margin[last]
        prices = (close[:, None] * (1 + forecasts.values[last] + side) for side in (0, -margin, margin))
        views[name] += candles.forecast_traces(name, focus.styles[name]["color"], close, *prices)
    how = "Triangles are fills, in the units quoted on the last bar."
    if focus.return_models:
        coverage = focus.findings.summary["settings"]["walk"]["coverage"]
        how += f" Any dot at the right is a forecast of the price, inside its {coverage:.0%} prediction interval."
    layout = candles.candle_layout(shown.sent(panel.times[panel.date[shown.rows]]), shown.starts - last)
    return Chart("Latest bars and trades", how, candles.candle_traces(panel, shown, last, "Price"), views, layout, 380)


def _fills(focus: Focus, name: str, shown: Windows) -> list[Trace]:
    table, orders = focus.findings.table, focus.findings.evaluation.portfolios[name].orders
    panel, last = table.panel, shown.stops - 1
    orders = orders.where(orders.bar >= (panel.date[shown.starts] - table.start)[orders.column])
    orders = orders.where(np.argsort(orders.column, kind="stable"))
    columns, is_buy, rows = orders.column, orders.is_buy, table.latest_row[orders.bar, orders.column]
    prices = orders.adjusted_price / candles.units_at(panel, last[columns])
    traces = []
    for side, shape, own in (("Buy", "triangle-up", is_buy), ("Sell", "triangle-down-open", ~is_buy)):
        lengths = np.bincount(columns[own], minlength=len(last))
        x, y = (PerChoice(values[own], lengths) for values in (rows - last[columns], prices))
        traces.append(marks(side, x, y, INK, shape))
    return traces


def symbol_figures(focus: Focus) -> ChosenRows:
    """For each symbol and candidate: its profit, its mean weight and its R², over the whole test."""
    results, symbols = focus.findings.evaluation.results, focus.findings.table.symbols
    profits = {name: profit.by_symbol for name in focus.models if (profit := results[name].profit)}

    def cells(name: str, symbol: str) -> list[str]:
        own = results[name].by_symbol[symbol]
        return [name, wording.whole(profits[name][symbol]), *map(wording.fine_percent, (own.exposure, own.r2_oos))]

    return ChosenRows(
        [[cells(name, symbol) for name in profits] for symbol in symbols] if len(symbols) > 1 and profits else []
    )
