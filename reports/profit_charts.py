"""Charts of where a portfolio's profit came from, and of how much money it could hold."""

import numpy as np

from outsample.engine.evidence import running
from outsample.reports import wording
from outsample.reports.chart import CATEGORIES, CHOSEN, LOSS, PERCENT, Chart, axis, bars, curve, plain_text
from outsample.reports.curves import Scale, time_chart
from outsample.reports.focus import Focus

_SHORTS = {"color": LOSS}
_SYMBOLS_AT_EACH_END = 8


def sides(focus: Focus) -> Chart:
    evaluation = focus.findings.evaluation
    return time_chart(
        "The two sides",
        "Each side's part of the returns so far, summed, after costs. In a rising market even good shorts may lose.",
        focus.findings.table.times[1:],
        Scale(1, percent=True),
        [],
        {
            name: [
                curve("Shorts", running.running_sum(profit.short_returns), _SHORTS),
                curve("Longs", running.running_sum(profit.long_returns), CHOSEN),
            ]
            for name in focus.models
            if (profit := evaluation.results[name].profit) and evaluation.portfolios[name].short_exposure.any()
        },
    )


def exposure(focus: Focus) -> Chart | None:
    evaluation = focus.findings.evaluation
    if len(focus.findings.table.symbols) == 1 and evaluation.backtester.settings.target_volatility is None:
        return None
    views = {}
    for name in focus.candidates:
        portfolio = evaluation.portfolios[name]
        shorts = [curve("Shorts", -portfolio.short_exposure, _SHORTS, 1)] if portfolio.short_exposure.any() else []
        views[name] = [*shorts, curve("Longs", portfolio.long_exposure, CHOSEN, 1)]
    how = "The positions held at each close, as a share of equity."
    scale = Scale(1, percent=True)
    return time_chart("Exposure", how, focus.findings.table.times, scale, [], views, {"rangemode": "tozero"})


def by_symbol(focus: Focus) -> Chart | None:
    if (count := len(focus.findings.table.symbols)) < 2:
        return None
    ends, views = _SYMBOLS_AT_EACH_END, {}
    for name in focus.models:
        if profit := focus.findings.evaluation.results[name].profit:
            order = sorted(profit.by_symbol, key=profit.by_symbol.__getitem__)
            shown = order if count <= 2 * ends else [*order[:ends], *order[-ends:]]
            money = np.array([profit.by_symbol[symbol] for symbol in shown])
            views[name] = [bars(name, money, list(map(plain_text, shown)), CHOSEN, orientation="h")]
    some = f" The best and the worst {ends} of {count:,}." if count > 2 * ends else ""
    layout = {
        "xaxis": {"hoverformat": ",.0f", "fixedrange": True, "showgrid": True},
        "yaxis": CATEGORIES | {"dtick": 1, "showgrid": False},
        "hovermode": "y unified",
    }
    how = f"After costs.{some} A profit that rests on a few symbols may be luck."
    return Chart("Profit by symbol", how, by_model=views, layout=layout, height=80 + 18 * min(count, 2 * ends))


def capacity(focus: Focus) -> Chart:
    views = {}
    for name in focus.models:
        if found := focus.findings.evaluation.results[name].capacity:
            sizes = [wording.money(one.capital) for one in found.by_capital]
            views[name] = [bars(name, sizes, np.array([one.alpha for one in found.by_capital]), CHOSEN)]
    return Chart(
        "Capacity",
        "Alpha a year with the capital held at each size, after the impact of its own orders. The scale ends at -100%.",
        by_model=views,
        layout={"xaxis": axis("Capital", **CATEGORIES), "yaxis": PERCENT | {"autorangeoptions": {"clipmin": -1}}},
    )
