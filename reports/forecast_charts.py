"""Charts of forecasts against what followed."""

import numpy as np

from outsample.engine.evidence import series
from outsample.reports.chart import DATES, INK, MUTED, PERCENT, Chart, Trace, axis, curve, line, named, plain_text, view
from outsample.reports.focus import Focus

_RECENT_BARS = 120
_MOST_DOTS = 1_500
_MOST_BARS = 80


def recent(focus: Focus) -> tuple[Chart, Chart]:
    """The same forecasts as prices, where they always look good, and as returns, where they cannot hide."""
    table = focus.findings.table
    as_prices: dict[str, list[Trace]] = {}
    as_returns: dict[str, list[Trace]] = {}
    for column, symbol in enumerate(focus.symbols):
        history = table.panel.histories[symbol]
        rows = slice(max(len(table.origins(symbol)) - 1 - _RECENT_BARS, 0), -1)
        targets = table.origins(symbol)[1:][rows.start :]
        close = table.at_origins(symbol, history.close / history.factor[-1])[rows]
        actual = table.actual_of(symbol, 1)[rows]
        for at, name in enumerate(focus.models):
            forecast = table.models[name][symbol].returns[rows, 0]
            for views, real, predicted in (
                (as_prices, close * (1 + actual), close * (1 + forecast)),
                (as_returns, actual, forecast),
            ):
                outcome = line(f"{symbol}'s outcome", targets, real, {"color": MUTED}, 1.2)
                views[view(at, column)] = [outcome, line(name, targets, predicted, focus.styles[name], 1.8)]
    return (
        Chart(
            "Forecasts as prices",
            "The latest bars. A close fit here proves nothing: yesterday's price, drawn a bar late, fits as well.",
            as_prices,
            {"xaxis": DATES, "yaxis": {"hoverformat": ",.5~g"}},
        ),
        Chart(
            "The same forecasts as returns",
            "This is what gets traded. A lagging copy of the price shows as a flat line, or as moves that come late.",
            as_returns,
            {"xaxis": DATES, "yaxis": PERCENT},
        ),
    )


def scatter(focus: Focus) -> Chart:
    outcomes, views = focus.findings.evaluation.traded_outcomes, {}
    for at, name in enumerate(focus.models):
        forecast = outcomes.of(focus.findings.table.models[name])
        forecast, actual = forecast[~np.isnan(forecast)], outcomes.actual[~np.isnan(forecast)]
        some = slice(None, None, len(actual) // _MOST_DOTS + 1)
        dots = {"size": 4, "opacity": 0.3, "color": focus.styles[name]["color"]}
        means = series.outcomes_by_forecast(actual, forecast) if len(actual) else (actual, actual)
        views[view(at)] = [
            {"mode": "markers", "x": forecast[some], "y": actual[some], "marker": dots, "hoverinfo": "skip"}
            | named(name),
            line("Mean of each tenth", *means, {"color": INK}, 2, mode="lines+markers"),
        ]
    return Chart(
        "Outcomes against forecasts",
        "Each dot is one forecast from the whole test. With skill, the line of means rises from left to right.",
        views,
        {"xaxis": axis("Forecast return", **PERCENT), "yaxis": axis("Outcome", **PERCENT), "hovermode": "closest"},
    )


def error_saved(focus: Focus) -> Chart:
    evaluation = focus.findings.evaluation
    outcomes = evaluation.traded_outcomes
    times = evaluation.backtester.market.times[outcomes.dates]

    def trace(name: str, width: float, opacity: float = 1) -> dict[str, object]:
        saved = series.error_saved(outcomes, outcomes.of(focus.findings.table.models[name]))
        return curve(name, times, saved, focus.styles[name], width, opacity=opacity)

    # The other baselines lose so much that they would flatten everything else.
    rivals = [trace(name, 1, 0.6) for name in ("drift", "ridge") if name in focus.others]
    return Chart(
        "Error saved against the naive forecast",
        "Rises while the model beats “no change”, and ends at its R². Skill climbs steadily; luck comes in one jump.",
        {view(at): [*rivals, trace(name, 2)] for at, name in enumerate(focus.models)},
        {"xaxis": DATES, "yaxis": PERCENT},
    )


def _bars(focus: Focus, name: str, x: object, y: object) -> list[dict[str, object]]:
    return [{"type": "bar", "x": x, "y": y, "marker": {"color": focus.styles[name]["color"]}, **named(name)}]


def by_step(focus: Focus) -> Chart | None:
    findings = focus.findings
    times, outcomes = findings.evaluation.backtester.market.times, findings.evaluation.traded_outcomes
    origins = findings.table.panel.times[[step.first_origin for step in findings.steps]]
    together = -(-len(origins) // _MOST_BARS)
    starts = np.unique(times.searchsorted(origins[::together]))
    if len(starts) < 2:
        return None
    middles = times[np.minimum(starts, len(times) - 1)] + (times[starts[1] - 1] - times[starts[0]]) / 2
    views = {
        view(at): _bars(
            focus,
            name,
            middles,
            series.r_squared_by_step(outcomes, outcomes.of(findings.table.models[name]), starts),
        )
        for at, name in enumerate(focus.models)
    }
    each = "one step of the walk" if together == 1 else f"{together} steps of the walk"
    how = f"Each bar is {each}. "
    how += "Skill shows as mostly positive bars, not as a few tall ones. A gap is a forecast of no change."
    return Chart("R² by step", how, views, {"xaxis": DATES, "yaxis": PERCENT}, height=250)


def by_symbol(focus: Focus) -> Chart | None:
    if len(focus.symbols) < 2 or "by_symbol" not in focus.results(focus.models[0]):
        return None
    views = {}
    for at, name in enumerate(focus.models):
        scores = {symbol: row["r2_oos"] or 0 for symbol, row in focus.results(name)["by_symbol"].items()}
        order = sorted(scores, key=lambda symbol: -scores[symbol])
        views[view(at)] = _bars(focus, name, list(map(plain_text, order)), np.array([scores[one] for one in order]))
    how = "Sorted, best first. Some symbols always come out ahead by chance, so judge the whole row."
    return Chart("R² by symbol", how, views, {"xaxis": {"type": "category"}, "yaxis": PERCENT}, height=270)
