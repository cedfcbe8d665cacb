"""Charts of forecasts against what followed."""

from typing import Any

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.evidence import running, series
from outsample.reports.chart import CATEGORIES, INK, PERCENT, Chart, Trace, axis, bars, curve, line, named, plain_text
from outsample.reports.curves import Scale, time_chart
from outsample.reports.focus import Focus
from outsample.reports.wording import counted

_MOST_DOTS = 1_500
_MOST_BARS = 80
# Past this, sorting every forecast takes seconds, and the returns by quantile say more.
_MOST_BARS_SCATTERED = 1_000_000


def _forecasts(focus: Focus, name: str) -> Array:
    return focus.findings.evaluation.traded_outcomes.of(focus.findings.table.forecasts[name])


def timing(focus: Focus) -> Chart:
    results = focus.findings.evaluation.results
    scores = {name: found.forecast.timing_by_date for name in focus.models if (found := results[name].evidence)}
    return time_chart(
        "Timing over time",
        "The running sum of how unusual the signal was, times the move that followed. Skill climbs steadily.",
        focus.findings.table.times,
        Scale(1),
        [],
        {name: [curve(name, running.running_sum(own), focus.styles[name], 2)] for name, own in scores.items()},
        height=300,
    )


def scatters(focus: Focus) -> dict[str, Chart]:
    if len(focus.findings.table.panel) > _MOST_BARS_SCATTERED:
        return {}
    scores = [name for name in focus.models if name not in focus.return_models]
    return {
        "scatter": _scatter(focus, focus.return_models, axis("Forecast return", **PERCENT)),
        "score-scatter": _scatter(focus, scores, axis("Score", hoverformat=",.4~g")),
    }


def _scatter(focus: Focus, models: list[str], x_axis: dict[str, Any]) -> Chart:
    outcomes, views = focus.findings.evaluation.traded_outcomes, {}
    for name in models:
        forecast = _forecasts(focus, name)
        forecast, actual = forecast[np.isfinite(forecast)], outcomes.actual[np.isfinite(forecast)]
        some = slice(None, None, len(actual) // _MOST_DOTS + 1)
        dots = {"size": 4, "opacity": 0.3, "color": focus.styles[name]["color"]}
        means = series.outcomes_by_forecast(actual, forecast) if len(actual) else (actual, actual)
        views[name] = [
            {"mode": "markers", "x": forecast[some], "y": actual[some], "marker": dots, "hoverinfo": "skip"}
            | named(name),
            line("Mean of each tenth", *means, {"color": INK}, 2, mode="lines+markers"),
        ]
    y_axis = axis(f"Return over {counted(focus.horizon, 'bar')}", **PERCENT)
    return Chart(
        "Outcomes against forecasts",
        "The dots are a sample of forecasts from the whole test. With skill, the line of means rises to the right.",
        by_model=views,
        layout={"xaxis": x_axis, "yaxis": y_axis, "hovermode": "closest"},
    )


def error_saved(focus: Focus) -> Chart | None:
    if not focus.return_models:
        return None
    outcomes = focus.findings.evaluation.traded_outcomes

    def trace(name: str, width: float, opacity: float = 1) -> Trace:
        saved = series.error_saved(outcomes, _forecasts(focus, name))
        return curve(name, saved, focus.styles[name], width, opacity=opacity)

    # The other baselines lose so much that they would flatten everything else.
    rivals = [name for name in ("drift", "ridge") if name in focus.others]
    return time_chart(
        "Error saved against forecasting no change",
        "Rises while the model beats “no change”, and ends at its R². Skill climbs steadily; luck comes in one jump.",
        focus.findings.table.times[outcomes.dates],
        Scale(3, percent=True),
        [trace(name, 1, 0.6) for name in rivals],
        {name: [trace(name, 2)] for name in focus.return_models},
        height=300,
    )


def by_step(focus: Focus) -> Chart | None:
    if not focus.return_models:
        return None
    findings = focus.findings
    table, outcomes = findings.table, findings.evaluation.traded_outcomes
    origins = table.panel.times[[step.first_origin for step in findings.steps]]
    together = -(-len(origins) // _MOST_BARS)
    starts = np.unique(table.times.searchsorted(origins[::together]))
    starts = starts[starts < len(table.times)]
    if len(starts) < 2:
        return None
    labels = [table.panel.label(time).replace("T", " ") for time in table.times[starts]]
    views = {
        name: [
            bars(
                name,
                labels,
                series.r_squared_by_step(outcomes, _forecasts(focus, name), starts),
                focus.styles[name],
            )
        ]
        for name in focus.return_models
    }
    each = "one step of the walk" if together == 1 else f"{together} steps of the walk"
    how = f"Each bar is {each}, named by its first origin. Skill shows as mostly positive bars, not a few tall ones."
    x_axis = {"type": "category", "tickangle": 0, "nticks": 4}
    return Chart("R² by step", how, by_model=views, layout={"xaxis": x_axis, "yaxis": PERCENT}, height=300)


def by_symbol(focus: Focus) -> Chart | None:
    if len(focus.findings.table.symbols) < 2:
        return None
    views = {}
    for name in [name for name in focus.return_models if name in focus.candidates]:
        scores = {symbol: row["r2_oos"] for symbol, row in focus.results(name)["by_symbol"].items()}
        order = sorted((symbol for symbol in scores if scores[symbol] is not None), key=lambda symbol: -scores[symbol])
        values = np.array([scores[symbol] for symbol in order])
        views[name] = [bars(name, list(map(plain_text, order)), values, focus.styles[name])]
    how = "Sorted, best first. Some symbols always come out ahead by chance, so judge the whole row."
    layout = {"xaxis": CATEGORIES | {"fixedrange": False}, "yaxis": PERCENT}
    return Chart("R² by symbol", how, by_model=views, layout=layout, height=300)
