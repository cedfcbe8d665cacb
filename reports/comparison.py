"""Two results side by side, as a page and as lines for a terminal."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.results.comparison import ABSOLUTE, RELATIVE, Comparison, ModelPair, PairedTest
from outsample.reports import wording
from outsample.reports.chart import CHOSEN, MUTED, Chart, curve
from outsample.reports.curves import Scale, growth_axis, time_chart
from outsample.reports.figures import FIGURES, Figure
from outsample.reports.page import render

OUTCOMES = {
    "worse": "worse",
    "better": "better",
    "changed": "changed, but not clearly better or worse",
    "same": "the same",
}
_MEASURES = {
    "r2": FIGURES["r2_oos"],
    "correlation": Figure("Correlation with outcomes", "", FIGURES["rank_ic"].write),
    "rank_ic": FIGURES["rank_ic"],
    "sharpe": Figure("Sharpe ratio", "", wording.number),
}
_MAIN = (
    *("total_return", "cagr", "sharpe", "max_drawdown", "max_drawdown_date", "turnover", "costs_paid"),
    *("alpha", "information_ratio", "rank_ic", "r2_oos", "hit_rate", "rmse", "mae"),
)
_MOST_PAIRS = 12


@dataclass(frozen=True)
class Moved:
    """A figure before and after, as written."""

    heading: str
    before: str
    after: str
    direction: str = ""  # "better" or "worse" where more or less of the figure is plainly so


@dataclass(frozen=True)
class SideBySide:
    pair: ModelPair
    moved: list[Moved]
    unmoved: list[Moved]

    @property
    def name(self) -> str:
        return self.pair.after if self.pair.before == self.pair.after else f"{self.pair.before} -> {self.pair.after}"


def _apart(write: Callable[[Any], str], before: Any, after: Any) -> tuple[str, str]:
    """Both values, with more digits if the usual ones would make them look alike."""
    if write(before) != write(after):
        return write(before), write(after)
    is_percent = write(before).endswith("%")
    decimals = max(math.ceil(-math.log10(abs(after - before) * (100 if is_percent else 1))), 0) + 1
    style = f",.{decimals}{'%' if is_percent else 'f'}"
    return format(before, style), format(after, style)


def side_by_side(comparison: Comparison, pair: ModelPair) -> SideBySide:
    (old, new), names = comparison.summaries, (pair.before, pair.after)
    moved: list[Moved] = []
    unmoved: list[Moved] = []
    verdicts = [side["models"][name].get("verdict") for side, name in zip((old, new), names, strict=True)]
    if any(verdicts):
        written = (wording.VERDICTS.get(verdict, wording.UNDEFINED) for verdict in verdicts)
        (unmoved if verdicts[0] == verdicts[1] else moved).append(Moved("Verdict", *written))
    for figure in (FIGURES[key] for key in _MAIN):
        before, after = figure.value(old, pair.before), figure.value(new, pair.after)
        if not all(isinstance(value, int | float) for value in (before, after)):
            if before is not None or after is not None:
                row = Moved(figure.heading, figure.write(before), figure.write(after))
                (unmoved if before == after else moved).append(row)
        elif math.isclose(before, after, rel_tol=RELATIVE, abs_tol=ABSOLUTE):
            unmoved.append(Moved(figure.heading, figure.write(before), figure.write(after)))
        else:
            direction = ("", "better", "worse")[int(np.sign(figure.better * (after - before)))]
            moved.append(Moved(figure.heading, *_apart(figure.write, before, after), direction))
    return SideBySide(pair, moved, unmoved)


def pairs_that_differ(comparison: Comparison) -> list[SideBySide]:
    """Candidates, the harmed ones first. Where no candidate moved, the baselines that did."""
    pairs = sorted(comparison.pairs, key=lambda pair: list(OUTCOMES).index(pair.outcome))
    changed = list(dict.fromkeys(change.model for change in comparison.figures))
    sides = [side_by_side(comparison, pair) for pair in pairs]
    sides = [one for one in sides if one.moved or one.pair.tests or one.pair.before != one.pair.after]
    others = [side_by_side(comparison, ModelPair(name, name)) for name in changed]
    return sides or [one for one in others if one.moved]


def paired_test_cells(test: PairedTest) -> list[str]:
    """The measure, before, after, what was found, and the fall that the test would catch."""
    figure = _MEASURES[test.measure]
    found = "no clear change" if test.outcome == "same" else test.outcome
    return [figure.heading, figure.write(test.before), figure.write(test.after), found, figure.write(test.detectable)]


def comparison_lines(comparison: Comparison) -> list[str]:
    """For a terminal or a test report."""
    lines = [*comparison.differences, *comparison.allowed, *comparison.context, *comparison.tests]
    sides = pairs_that_differ(comparison)
    for one in sides[:_MOST_PAIRS]:
        for measure, before, after, found, fall in map(paired_test_cells, one.pair.tests):
            lines.append(f"{one.name}: {measure} {before} -> {after}, {found}; the test would catch a fall of {fall}.")
        lines += [f"{one.name}: {row.heading} {row.before} -> {row.after}" for row in one.moved]
    if comparison.figures:
        lines.append(f"{wording.counted(len(comparison.figures), 'figure')} moved in all; --html lists them.")
    return lines


def _curves(comparison: Comparison, pair: ModelPair) -> Chart | None:
    (old, new), (old_summary, new_summary) = comparison.equity, comparison.summaries
    if pair.before not in old or pair.after not in new or old.empty or new.empty:
        return None
    capitals = [side["settings"]["trading"]["capital"] for side in (old_summary, new_summary)]
    before, after = (old[pair.before] / capitals[0]).align(new[pair.after] / capitals[1])
    traces = [
        curve(f"Before: {pair.before}", before.to_numpy(), {"color": MUTED}, 1.5),
        curve(f"After: {pair.after}", after.to_numpy(), CHOSEN, 1.8),
    ]
    scale = growth_axis([trace["y"] for trace in traces])
    how = f"What 1 grew to, after costs{', on a log scale' * bool(scale)}."
    return time_chart("Equity before and after", how, pd.DatetimeIndex(before.index), Scale(4), traces, None, scale)


def comparison_page(comparisons: list[Comparison]) -> str:
    """What got worse comes first."""
    ordered = sorted(comparisons, key=lambda one: (one.passed, list(OUTCOMES).index(one.outcome)))
    sides = [pairs_that_differ(comparison) for comparison in ordered]
    charts = {
        f"equity-{number}-{at}": _curves(comparison, one.pair)
        for number, comparison in enumerate(ordered)
        for at, one in enumerate(sides[number][:_MOST_PAIRS])
    }
    context = {"comparisons": ordered, "sides": sides, "outcomes": OUTCOMES, "paired_test_cells": paired_test_cells}
    return render("comparison.html", charts, {}, {}, **context)
