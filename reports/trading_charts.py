"""Charts of what the portfolios did."""

import numpy as np

from outsample.engine.evidence import series
from outsample.engine.evidence.evaluate import PASSIVE
from outsample.reports.chart import DATES, INK, MUTED, PERCENT, Chart, axis, curve, line, named, translucent, view
from outsample.reports.focus import Focus

_LOG_SCALE_FROM = 4
_LEAST_SHOWN = 0.01


def equity(focus: Focus) -> Chart:
    portfolios = focus.findings.evaluation.portfolios
    widths = {**dict.fromkeys(focus.others, 1.0), PASSIVE: 1.5, **dict.fromkeys(reversed(focus.models), 2.2)}
    if len(focus.models) > 3:
        widths |= dict.fromkeys(focus.models[1:], 1.3)
    growth = {name: portfolios[name].equity / portfolios[name].capital for name in widths}
    traces = [
        curve(
            name,
            portfolios[name].times,
            growth[name],
            focus.styles[name],
            width,
            opacity=0.6 if name in focus.others else 1,
        )
        for name, width in widths.items()
    ]
    low, high = max(min(map(np.min, growth.values())), _LEAST_SHOWN), max(map(np.max, growth.values()))
    logarithmic = high > 2 and high / low > _LOG_SCALE_FROM and not any(portfolios[name].ruined for name in widths)
    scale = {}
    if logarithmic:
        steps = (1, 2, 5) if high / low < 1e4 else (1,)
        powers = range(-2, int(np.log10(high)) + 2, 1 + int(np.log10(high)) // 10)
        ticks = [step * 10.0**power for power in powers for step in steps]
        scale = {
            "type": "log",
            "tickvals": ticks,
            "ticktext": [f"{tick:,g}" for tick in ticks],
            "range": [np.log10(low) - 0.03, np.log10(high) + 0.03],
        }
    return Chart(
        "Equity after costs",
        f"What 1 grew to{', on a log scale' * bool(logarithmic)}. "
        "A useful model beats holding, and the faint naive baselines, steadily rather than in one stretch.",
        {view(): traces},
        {"xaxis": DATES, "yaxis": {"tickformat": ",~g", "hoverformat": ",.3f", **scale}},
        height=340,
    )


def drawdown(focus: Focus) -> Chart:
    portfolios = focus.findings.evaluation.portfolios

    def trace(name: str, width: float, **more: object) -> dict[str, object]:
        return curve(name, portfolios[name].times, portfolios[name].drawdown, focus.styles[name], width, **more)

    behind = [*(trace(name, 0.8, opacity=0.45) for name in focus.others), trace(PASSIVE, 1.2)]
    views = {
        view(at): [*behind, trace(name, 1.8, fill="tozeroy", fillcolor=translucent(focus.styles[name]["color"], 0.14))]
        for at, name in enumerate(focus.models)
    }
    how = "How far each portfolio stood below its own running peak. Deep and long troughs are hard to sit through."
    return Chart("Drawdown", how, views, {"xaxis": DATES, "yaxis": PERCENT})


def rolling_sharpe(focus: Focus) -> Chart | None:
    summary, portfolios = focus.findings.summary, focus.findings.evaluation.portfolios
    year = round(summary["bars_per_year"])
    window = min(year, summary["bars"] // 3)
    if window < 10:
        return None

    def trace(name: str, width: float) -> dict[str, object]:
        values = series.rolling_sharpe(portfolios[name], window, summary["bars_per_year"])
        return curve(name, portfolios[name].times[window:], values[window - 1 :], focus.styles[name], width)

    passive = trace(PASSIVE, 1.2)
    return Chart(
        "Rolling Sharpe ratio",
        f"Over the trailing {'year' if window == year else f'{window:,} bars'}. "
        "A line that shadows buy-and-hold is the market's doing, not the model's.",
        {view(at): [passive, trace(name, 1.8)] for at, name in enumerate(focus.models)},
        {"xaxis": DATES, "yaxis": {"hoverformat": ".2f"}},
    )


def costs(focus: Focus) -> Chart | None:
    paid, holding = (
        focus.findings.evaluation.backtester.settings.cost_bps,
        focus.results(PASSIVE)["trading"]["total_return"],
    )
    views = {}
    for at, name in enumerate(focus.models):
        if "evidence" not in focus.results(name):
            return None
        evidence, earned = focus.results(name)["evidence"]["trading"], focus.results(name)["trading"]["total_return"]
        x, y = (np.array(evidence["by_cost"][key], dtype=float) for key in ("cost_bps", "total_return"))
        marks = [("Cost assumed", paid, earned, "circle", focus.styles[name]["color"])]
        if breaks_even := evidence["break_even_cost_bps"]:
            marks.append((f"Breaks even at {breaks_even:.1f} bp", breaks_even, 0, "diamond", INK))
        views[view(at)] = [
            line(PASSIVE, x[[0, -1]], [holding, holding], {"color": MUTED, "dash": "dot"}, 1.2, hoverinfo="skip"),
            line(name, x, y, focus.styles[name], 2),
            *(
                {
                    "mode": "markers",
                    "x": [cost],
                    "y": [result],
                    "marker": {"size": 11, "symbol": shape, "color": colour},
                }
                | named(text)
                for text, cost, result, shape, colour in marks
            ),
        ]
    return Chart(
        "Total return against cost",
        "The steeper the line, the more the result depends on cheap trading. It breaks even where it crosses zero.",
        views,
        {"xaxis": axis("Fee and slippage on each trade, in basis points", hoverformat=".1f"), "yaxis": PERCENT},
    )
