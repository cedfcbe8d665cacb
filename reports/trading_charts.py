"""Charts of what the portfolios did."""

import numpy as np

from outsample.engine.evidence import running, series
from outsample.engine.evidence.evaluate import PASSIVE
from outsample.reports.chart import (
    CATEGORIES,
    CHOSEN,
    INK,
    MUTED,
    PERCENT,
    Chart,
    Trace,
    axis,
    bars,
    curve,
    line,
    marks,
    plain_text,
    translucent,
)
from outsample.reports.curves import Scale, growth_axis, time_chart
from outsample.reports.focus import Focus


def equity(focus: Focus) -> Chart:
    portfolios = focus.findings.evaluation.portfolios
    growth = {
        name: portfolios[name].equity / portfolios[name].capital for name in (*focus.others, PASSIVE, *focus.models)
    }

    def trace(name: str, width: float, **more: float) -> Trace:
        return curve(name, growth[name], focus.styles[name], width, **more)

    behind = [*(trace(name, 1, opacity=0.6) for name in focus.others), trace(PASSIVE, 1.5)]
    if benchmark := focus.findings.evaluation.benchmark:
        style = {"color": MUTED, "dash": "dot"}
        behind.append(curve(f"{benchmark.name}, the benchmark", running.growth(benchmark.returns), style))
    ruined = any(portfolios[name].ruined for name in (PASSIVE, *focus.models))
    scale = {} if ruined else growth_axis([growth[name] for name in (PASSIVE, *focus.models)])
    return time_chart(
        "Equity after costs",
        f"What 1 grew to{', on a log scale' * bool(scale)}. "
        f"A useful model beats holding{', and the faint baselines,' * bool(focus.others)} steadily rather than in one "
        "stretch.",
        focus.findings.table.times,
        Scale(4),
        behind,
        {name: [trace(name, 2.2)] for name in focus.models},
        scale,
        height=320,
    )


def drawdown(focus: Focus) -> Chart:
    portfolios = focus.findings.evaluation.portfolios

    def trace(name: str, width: float, **more: str) -> Trace:
        return curve(name, portfolios[name].drawdown, focus.styles[name], width, **more)

    return time_chart(
        "Drawdown",
        "How far each portfolio stood below its own running peak. Deep and long troughs are hard to sit through.",
        focus.findings.table.times,
        Scale(2, percent=True),
        [trace(PASSIVE, 1.2)],
        {
            name: [trace(name, 1.8, fill="tozeroy", fillcolor=translucent(focus.styles[name]["color"], 0.14))]
            for name in focus.models
        },
    )


def rolling_sharpe(focus: Focus) -> Chart | None:
    summary, portfolios = focus.findings.summary, focus.findings.evaluation.portfolios
    year = round(summary["bars_per_year"])
    window = min(year, summary["bars"] // 3)
    if window < 10:
        return None

    def trace(name: str, width: float) -> Trace:
        values = series.rolling_sharpe(portfolios[name], window, summary["bars_per_year"])
        return curve(name, values[window - 1 :], focus.styles[name], width)

    return time_chart(
        "Rolling Sharpe ratio",
        f"Over the trailing {'year' if window == year else f'{window:,} bars'}. "
        "A line that shadows holding is the market's doing, not the model's.",
        focus.findings.table.times[window:],
        Scale(2),
        [trace(PASSIVE, 1.2)],
        {name: [trace(name, 1.8)] for name in focus.models},
    )


def costs(focus: Focus) -> Chart:
    paid = focus.findings.evaluation.backtester.settings.cost_bps
    holding, views = focus.results(PASSIVE)["trading"]["total_return"], {}
    for name in focus.candidates:
        evidence, earned = focus.results(name)["evidence"]["trading"], focus.results(name)["trading"]["total_return"]
        x, y = (np.array(evidence["by_cost"][key], dtype=float) for key in ("cost_bps", "total_return"))
        views[name] = [
            line(PASSIVE, x[[0, -1]], [holding, holding], {"color": MUTED, "dash": "dot"}, 1.2, hoverinfo="skip"),
            line(name, x, y, focus.styles[name], 2),
            marks("Cost assumed", [paid], [earned], focus.styles[name]["color"], size=11),
        ]
        if breaks_even := evidence["break_even_cost_bps"]:
            views[name].append(marks(f"Breaks even at {breaks_even:.1f} bp", [breaks_even], [0], INK, "diamond", 11))
    x_axis = axis("Fee and slippage on each trade, in basis points", hoverformat=".1f")
    return Chart(
        "Total return against cost",
        "The steeper the line, the more the result depends on cheap trading. It breaks even where it crosses zero.",
        by_model=views,
        layout={"xaxis": x_axis, "yaxis": PERCENT, "hovermode": "closest"},
    )


def loadings(focus: Focus) -> Chart:
    results = focus.findings.evaluation.results
    found = {name: factors.loadings for name in focus.models if (factors := results[name].factors)}
    return Chart(
        "Factor loadings",
        "A large loading is a return that an index fund on that factor would give more cheaply.",
        by_model={
            name: [bars(name, list(map(plain_text, own)), np.array(list(own.values())), CHOSEN)]
            for name, own in found.items()
        },
        layout={"xaxis": CATEGORIES, "yaxis": Scale(2).axis},
        height=250,
    )
