"""Charts of how well a signal ranks a market's symbols."""

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.evidence import running
from outsample.engine.evidence.cross_section import CrossSection
from outsample.reports.chart import CATEGORIES, CHOSEN, MUTED, Chart, Trace, axis, bars, curve
from outsample.reports.curves import Scale, time_chart
from outsample.reports.focus import Focus

_YEAR = pd.Timedelta(days=365)
_RIVAL = "reversal"


def selection_charts(focus: Focus) -> dict[str, Chart]:
    results, times = focus.findings.evaluation.results, focus.findings.table.times
    ranked = {
        name: found for name in (*focus.models, _RIVAL) if name in results and (found := results[name].cross_section)
    }
    own = {name: ranked[name] for name in focus.models if name in ranked}
    in_full = {name: found for name, found in own.items() if found.quantile_returns}
    span = min(_YEAR, (times[-1] - times[0]) / 3)
    trailing = f"The mean over the trailing {'year' if span == _YEAR else 'third of the test'}."

    def trailing_mean(found: CrossSection, values: Array) -> Array:
        return running.trailing_mean(found.by_date, values, times, span)

    def rank_ic(name: str, width: float) -> Trace:
        return curve(name, trailing_mean(ranked[name], ranked[name].by_date.rank_ic), focus.styles[name], width)

    def churn(found: CrossSection) -> list[Trace]:
        outer = found.by_date.quantile_turnover[:, [0, -1]].mean(axis=1)
        return [
            curve("Persistence", trailing_mean(found, found.by_date.persistence), {"color": MUTED}),
            curve("Share replaced", trailing_mean(found, outer), CHOSEN, 2),
        ]

    return {
        "rank-ic": time_chart(
            "Rank IC over time",
            f"{trailing} A real signal stays above zero; a line that sinks towards zero is an edge that has faded.",
            times,
            Scale(4),
            [rank_ic(_RIVAL, 1)] if _RIVAL in ranked and _RIVAL in focus.others else [],
            {name: [rank_ic(name, 2)] for name in own},
            {"rangemode": "tozero"},
        ),
        "spread": time_chart(
            "Best quantile less worst",
            "The sum of the differences in return so far, before costs. Steady skill gives a straight line.",
            times,
            Scale(2, percent=True),
            [],
            {
                name: [curve(name, running.spread_so_far(one.by_date, times), CHOSEN, 2)]
                for name, one in in_full.items()
            },
        ),
        "quantiles": _quantiles(in_full),
        "decay": _decay(in_full),
        "churn": time_chart(
            "Turnover and persistence of the signal",
            f"{trailing} The more of the outer quantiles is replaced at each signal, the more it costs to trade.",
            times,
            Scale(3),
            [],
            {name: churn(found) for name, found in in_full.items()},
            {"rangemode": "tozero"},
            height=240,
        ),
    }


def _quantiles(ranked: dict[str, CrossSection]) -> Chart:
    views = {}
    for name, found in ranked.items():
        labels = ["Worst", *map(str, range(2, len(found.quantile_returns))), "Best"]
        views[name] = [bars(name, labels, np.array(found.quantile_returns), CHOSEN)]
    return Chart(
        "Returns by quantile",
        "The mean return from a signal to its outcome, before costs. With skill the bars rise in order.",
        by_model=views,
        layout={"xaxis": axis("Quantile of the signal", **CATEGORIES), "yaxis": Scale(3, percent=True).axis},
        height=280,
    )


def _decay(ranked: dict[str, CrossSection]) -> Chart:
    return Chart(
        "Decay",
        "The rank IC with the return over ever longer spans. A signal that decays slowly can be traded less often.",
        by_model={
            name: [bars(name, list(map(str, found.decay)), np.array(list(found.decay.values())), CHOSEN)]
            for name, found in ranked.items()
        },
        layout={"xaxis": axis("Bars from the signal", **CATEGORIES), "yaxis": Scale(4).axis},
        height=280,
    )
