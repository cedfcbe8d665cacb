"""Charts of how the models were trained."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.walk.walk import POOLED, Training
from outsample.reports.assumptions import most_bars_trained_on
from outsample.reports.chart import DATES, INK, MUTED, Chart, axis, line, marks, named
from outsample.reports.encoding import PerChoice
from outsample.reports.focus import Focus

_MOST_STEPS = 48
_MOST_SEEDS = 3
# Of a loss curve or of attention weights: for one network, and over all networks.
_MOST_POINTS, _MOST_POINTS_IN_ALL = 150, 20_000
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

    def traces(most_bars: int) -> list[dict[str, Any]]:
        drawn = []
        for action, name in _TRAINING_NAMES.items():
            if chosen := [at for at in numbers if steps[at].action == action]:
                stops = [steps[at].first_origin for at in chosen]
                starts = [max(steps[at].train_from, steps[at].first_origin + 1 - most_bars) for at in chosen]
                drawn.append(spans(name, chosen, starts, stops, _TRAINING_COLOURS[action]))
        tested = [steps[at].first_origin for at in numbers], [steps[at].last_origin + 1 for at in numbers]
        return [*drawn, spans("Tested on", list(numbers), *tested, INK)]

    limits = most_bars_trained_on(focus.findings)
    trained = [name for name in focus.models if focus.results(name)["kind"] != "file"]
    rows = {"type": "category", "categoryarray": [str(at + 1) for at in numbers], "autorange": "reversed", "nticks": 8}
    shown = f" {len(numbers)} of the {len(steps):,} steps are shown." if len(numbers) < len(steps) else ""
    return Chart(
        "Training and test spans",
        f"Each row is a step. It is tested only on bars that come after everything it learnt from.{shown}",
        [],
        {name: traces(limits.get(name, len(times))) for name in trained},
        {"xaxis": DATES, "yaxis": axis("Step", showgrid=False, **rows), "barmode": "overlay", "bargap": 0.25},
        height=int(np.clip(90 + 14 * len(numbers), 130, 320)),
    )


def _last_trainings(focus: Focus) -> dict[str, dict[str, Training]]:
    """By model and symbol, the last retrain."""
    last: dict[str, dict[str, Training]] = {}
    for one in focus.findings.walked.trainings:
        if one.action == "retrain" and one.model in focus.models:
            last.setdefault(one.model, {})[one.symbol] = one
    return last


def trains_each_symbol(focus: Focus) -> bool:
    """Whether the choice of symbol changes these charts."""
    return any(POOLED not in own for own in _last_trainings(focus).values())


def _points(focus: Focus, trainings: dict[str, Training], read: Callable[[Training], Array]) -> list[Array | PerChoice]:
    """The x and y of a trace, from the [points, 2] that `read` gives for the pooled network or for each symbol's."""
    if POOLED in trainings:
        return list(read(trainings[POOLED]).T)
    pieces = [read(trainings[one]) if one in trainings else np.empty((0, 2)) for one in focus.findings.table.symbols]
    lengths = np.array([len(piece) for piece in pieces])
    return [PerChoice(values, lengths) for values in np.concatenate(pieces).T]


def _stride(length: int, last: dict[str, dict[str, Training]]) -> int:
    networks = sum(map(len, last.values()))
    return length // int(np.clip(_MOST_POINTS_IN_ALL // networks, 5, _MOST_POINTS)) + 1


def losses(focus: Focus) -> Chart:
    last = _last_trainings(focus)

    def loss(training: Training, column: int) -> Array:
        """One line for all seeds, with a gap after each."""
        pieces = []
        for fit in training.diagnostics[:_MOST_SEEDS]:
            curves, kept = fit["curves"], max(int(fit["kept_epoch"]) - 1, 0)
            rows = np.unique([*range(0, len(curves), _stride(len(curves), last)), kept, len(curves) - 1])
            pieces += [np.column_stack([rows + 1, curves[rows, column]]), np.full((1, 2), np.nan)]
        return np.concatenate(pieces)

    def kept(training: Training) -> Array:
        epochs = [(int(fit["kept_epoch"]), fit["curves"]) for fit in training.diagnostics[:_MOST_SEEDS]]
        return np.array([(epoch, curves[epoch - 1, 1]) for epoch, curves in epochs if epoch]).reshape(-1, 2)

    views = {}
    for name, own in last.items():
        train, check = (_points(focus, own, partial(loss, column=column)) for column in (0, 1))
        dots = _points(focus, own, kept)
        views[name] = [
            line("Training", train[0], train[1], {"color": MUTED}, 1.2),
            line("Validation", check[0], check[1], focus.styles[name]),
            marks("Weights kept", dots[0], dots[1], INK, size=8),
        ]
    how = (
        "The last retrain, a line for each seed. Validation that rises while training falls is overfitting. "
        "With no dot on a validation line, no epoch beat the starting forecast."
    )
    layout = {"xaxis": axis("Epoch"), "yaxis": {"type": "log", "tickformat": ".4~g"}, "hovermode": "closest"}
    return Chart("Loss curves", how, by_model=views, layout=layout)


def attention(focus: Focus) -> Chart:
    last = _last_trainings(focus)

    def weights(training: Training) -> Array:
        by_age = training.diagnostics[0]["attention"][::-1]
        return np.column_stack([np.arange(len(by_age)), by_age])[:: _stride(len(by_age), last)]

    views = {}
    for name, own in last.items():
        if (some := next(iter(own.values())).diagnostics[0].get("attention")) is not None:
            ages, shares = _points(focus, own, weights)
            views[name] = [
                line("Even attention", [0, len(some) - 1], [1 / len(some)] * 2, {"color": MUTED, "dash": "dot"}, 1.2),
                line(name, ages, shares, focus.styles[name], 2),
            ]
    how = "The weight that the last network gives each bar of its window. Near the dotted line, it singles out nothing."
    layout = {
        "xaxis": axis("Bars before the origin", autorange="reversed"),
        "yaxis": {"tickformat": ".2%", "rangemode": "tozero"},
        "hovermode": "closest",
    }
    return Chart("Attention weights", how, by_model=views, layout=layout)
