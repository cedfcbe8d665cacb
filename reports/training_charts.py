"""Charts of how the models were trained."""

from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.walk.walk import POOLED, Training
from outsample.reports.chart import DATES, INK, MUTED, Chart, axis, line, named, view
from outsample.reports.focus import Focus

_MOST_STEPS = 48
_MOST_EPOCH_POINTS = 150
_TRAINING_NAMES = {"retrain": "Trained on", "finetune": "Fine-tuned on", "rescale": "Scaler refitted on"}
_TRAINING_COLOURS = {
    "retrain": "rgba(128,134,145,.75)",
    "finetune": "rgba(128,134,145,.45)",
    "rescale": "rgba(128,134,145,.22)",
}


def timeline(focus: Focus) -> Chart:
    steps, times = focus.findings.steps, focus.findings.table.panel.times
    numbers = np.unique(np.linspace(0, len(steps) - 1, _MOST_STEPS).astype(int))

    def spans(name: str, chosen: list[int], starts: list[int], stops: list[int], colour: str) -> dict[str, Any]:
        first, last = times[starts], times[np.minimum(stops, len(times) - 1)]
        return named(name) | {
            "type": "bar",
            "orientation": "h",
            "marker": {"color": colour},
            "hoverinfo": "skip",
            "y": [str(at + 1) for at in chosen],
            "base": first,
            "x": np.asarray((last - first) / pd.Timedelta("1ms")),
        }

    traces = []
    for action, name in _TRAINING_NAMES.items():
        if chosen := [at for at in numbers if steps[at].action == action]:
            bounds = [steps[at].train_from for at in chosen], [steps[at].first_origin for at in chosen]
            traces.append(spans(name, chosen, *bounds, _TRAINING_COLOURS[action]))
    tested = [steps[at].first_origin for at in numbers], [steps[at].last_origin + 1 for at in numbers]
    traces.append(spans("Tested on", list(numbers), *tested, INK))
    rows = {"type": "category", "categoryarray": [str(at + 1) for at in numbers], "autorange": "reversed", "nticks": 8}
    shown = f" {len(numbers)} of the {len(steps):,} steps are shown." if len(numbers) < len(steps) else ""
    return Chart(
        "Training and test spans",
        f"Each row is a step. It is tested only on bars that come after everything it learnt from.{shown}",
        {view(): traces},
        {"xaxis": DATES, "yaxis": axis("Step", showgrid=False, **rows), "barmode": "overlay", "bargap": 0.25},
        height=int(np.clip(90 + 14 * len(numbers), 130, 320)),
    )


def _last_trainings(focus: Focus) -> dict[str, Training]:
    """The last retrain for each view that has one."""
    last = {(one.model, one.symbol): one for one in focus.findings.walked.trainings if one.action == "retrain"}
    found = {}
    for at, name in enumerate(focus.models):
        for column, symbol in [(None, POOLED), *enumerate(focus.symbols)]:
            if (name, symbol) in last:
                found[view(at, column)] = last[name, symbol]
    return found


def losses(focus: Focus) -> Chart | None:
    views = {}
    for key, training in _last_trainings(focus).items():
        traces, style = [], focus.styles[training.model]
        for fit in training.diagnostics[:3]:
            curves, kept = fit["curves"], int(fit["kept_epoch"])
            rows = np.unique([*range(0, len(curves), len(curves) // _MOST_EPOCH_POINTS + 1), max(kept - 1, 0)])
            traces.append(line("Training", rows + 1, curves[rows, 0], {"color": MUTED}, 1.2))
            if not np.isnan(curves[0, 1]):
                traces.append(line("Validation", rows + 1, curves[rows, 1], {"color": style["color"]}, 1.6))
                if kept:
                    mark = {
                        "mode": "markers",
                        "x": [kept],
                        "y": [curves[kept - 1, 1]],
                        "marker": {"color": INK, "size": 8},
                    }
                    traces.append(mark | named("Weights kept"))
        views[key] = traces
    how = (
        "The last retrain, a line for each seed. Validation that rises while training falls is overfitting. "
        "With no dot on a validation line, no epoch beat the starting forecast."
    )
    layout = {"xaxis": axis("Epoch"), "yaxis": {"type": "log", "tickformat": ".3~g"}, "hovermode": "closest"}
    return Chart("Loss curves", how, views, layout) if views else None


def attention(focus: Focus) -> Chart | None:
    views, headroom = {}, 0.0
    for key, training in _last_trainings(focus).items():
        if (weights := training.diagnostics[0].get("attention")) is not None:
            ages, even = np.arange(len(weights))[::-1], 1 / len(weights)
            headroom = 1.5 * even
            views[key] = [
                line("Even attention", ages[[0, -1]], [even, even], {"color": MUTED, "dash": "dot"}, 1.2),
                line(training.model, ages, weights, focus.styles[training.model], 2),
            ]
    how = "The weight that the last network gives each bar of its window. Near the dotted line, it singles out nothing."
    layout = {
        "xaxis": axis("Bars before the origin", autorange="reversed"),
        "yaxis": {"tickformat": ".2%", "rangemode": "tozero", "autorangeoptions": {"include": headroom}},
    }
    return Chart("Attention weights", how, views, layout) if views else None
