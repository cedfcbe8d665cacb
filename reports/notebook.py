"""A result or a forecast as a notebook shows it: a small summary, with no script."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from outsample.engine.evidence.evaluate import PASSIVE
from outsample.engine.results.findings import Findings
from outsample.reports import figures, notes, wording
from outsample.reports.curves import extremes
from outsample.reports.focus import focus_on
from outsample.reports.outlook import forecast_table
from outsample.reports.page import environment

_MOST_ROWS = 40
_WIDTH, _HEIGHT = 600, 130


def result_summary(findings: Findings) -> str:
    """The verdicts, the headline figures, the first model's equity beside holding, and the weightiest notes."""
    summary, first = findings.summary, focus_on(findings).models[0]
    portfolios = {name: findings.evaluation.portfolios[name] for name in (PASSIVE, first)}
    logs = {name: np.log(np.maximum(one.equity / one.capital, 0.01)) for name, one in portfolios.items()}
    low, high = min(map(np.min, logs.values())), max(map(np.max, logs.values()))

    def points(name: str) -> str:
        rows = extremes(logs[name], _WIDTH // 2)
        across, down = rows / max(len(logs[name]) - 1, 1), (high - logs[name][rows]) / max(high - low, 1e-9)
        return " ".join(f"{_WIDTH * x:.1f},{_HEIGHT * y:.1f}" for x, y in zip(across, down, strict=True))

    candidates = wording.ranked_candidates(summary)
    return (
        environment()
        .get_template("notebook/result.html")
        .render(
            summary=summary,
            candidates=candidates,
            listed=[*candidates[:_MOST_ROWS], *(name for name in summary["models"] if name not in candidates)],
            columns=figures.headline(summary),
            curves={name: points(name) for name in logs},
            size=(_WIDTH, _HEIGHT),
            notes=[group for group in notes.grouped(summary["notes"]) if group.is_weighty],
        )
    )


def forecast_summary(
    forecasts: pd.DataFrame, candidates: list[str], coverage: float, label: Callable[[pd.Timestamp], str]
) -> str:
    """The first rows of the candidates' forecasts, or of the baselines' if there is no candidate."""
    listed = forecasts[forecasts["model"].isin(candidates)] if candidates else forecasts
    first = listed.iloc[:_MOST_ROWS]
    headings, cells = forecast_table(first, coverage, label)
    rows = [[symbol, *row] for symbol, row in zip(first["symbol"], cells, strict=True)]
    template = environment().get_template("notebook/forecast.html")
    origin = label(forecasts["origin"].max())
    return template.render(headings=["Symbol", *headings], rows=rows, origin=origin, total=len(forecasts))
