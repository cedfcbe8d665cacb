"""Whether a result rests on a doubtful price."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from outsample.engine.base.errors import InputError
from outsample.engine.base.notes import Note
from outsample.engine.evidence.results import PASSIVE
from outsample.engine.panel.panel import Panel
from outsample.engine.panel.repairs import Doubt
from outsample.engine.prices.bars import RANGE
from outsample.engine.prices.notes import named_doubts
from outsample.engine.results.findings import Findings

# Figures count as the same while they differ by less than this many standard errors. A price before the test only
# reshuffles forecasts, so it gets more room than one that is itself a gain or a loss.
_IN_THE_TEST, _BEFORE_THE_TEST = 0.25, 0.5
# However noisy a result is, final wealth may move by no more than about a fifth, as a logarithm.
_MOST_WEALTH, _LEAST_WEALTH = 0.2, 0.02
_DRAWDOWN = 0.05
_LEAST_SKILL = 0.002
# In a market this large one symbol's forecasts hardly count, and what was held of it tells the whole effect.
_MARKET = 50
_SLIGHT_WEALTH, _SLIGHT_VARIANCE = 0.05, 0.02
_HOW_TO_RULE = "`outsample data` with --draft corrections.csv writes a file in which to rule on"


def weigh_doubts(findings: Findings, conclude_on: Callable[[Panel], Findings]) -> Findings:
    """Judge the study again with every doubtful price taken as an error, and compare.

    Parameters
    ----------
    findings : the study on the prices as given.
    conclude_on : judges it again on a panel that has the same rows, with other prices in some.

    Returns
    -------
    The findings with a note, if the verdicts and headline figures are the same either way. Otherwise each candidate
    that is affected is `suspect`. A study with no candidate has no verdict to carry that, and raises `InputError`.
    """
    panel = findings.table.panel
    if not panel.doubts:
        return findings
    rows = {doubt: row for doubt in panel.doubts if (row := _row_that_counts(findings, doubt)) is not None}
    in_test = [doubt for doubt in rows if doubt.date > findings.table.times[0]]
    if not rows or (len(findings.table.symbols) >= _MARKET and _are_slight(findings, {d: rows[d] for d in in_test})):
        return _with_note(findings, "They bear too little on the test to move its results.")
    given, other = findings.summary, conclude_on(_other_reading(panel, rows)).summary
    years, room = given["bars"] / given["bars_per_year"], _IN_THE_TEST if in_test else _BEFORE_THE_TEST
    changes = {
        name: f"{name}'s {change}"
        for name, figures in other["models"].items()
        if name in _headline_models(findings) and (change := _change(given["models"][name], figures, years, room))
    }
    if not changes:
        return _with_note(findings, "The verdicts and headline figures are much the same if they are errors.")
    doubts = in_test or list(rows)
    prices, them = ("a doubtful price", "it") if len(doubts) == 1 else ("doubtful prices", "them")

    def reason(change: str) -> str:
        return (
            f"The result rests on {prices}: {named_doubts(doubts)}. With {them} put right, {change}. "
            f"{_HOW_TO_RULE} {them}."
        )

    if not (candidates := _candidates(findings)):
        raise InputError(reason(next(iter(changes.values()))))
    evaluation = findings.evaluation
    for name in candidates:
        if (change := changes.get(name) or changes.get(PASSIVE)) and evaluation.results[name].verdict != "suspect":
            evaluation = evaluation.overruled(name, "doubtful_price", reason(change))
    return _with_note(replace(findings, evaluation=evaluation), "The results depend on whether they are.")


def _candidates(findings: Findings) -> list[str]:
    return [name for name, result in findings.evaluation.results.items() if result.candidate]


def _headline_models(findings: Findings) -> list[str]:
    candidates = _candidates(findings)
    return [*candidates, PASSIVE] if candidates else list(findings.evaluation.results)


def _with_note(findings: Findings, outcome: str) -> Findings:
    notes = [
        Note(note.symbol, note.kind, f"{note.text} {outcome}") if note.kind == "doubtful" else note
        for note in findings.notes
    ]
    return replace(findings, notes=tuple(notes))


def _row_that_counts(findings: Findings, doubt: Doubt) -> int | None:
    """The doubt's row, unless its symbol is not in the test, or is no member from the bar before it onwards."""
    panel = findings.table.panel
    if doubt.symbol not in findings.table.first_origins:
        return None
    span = panel.spans[doubt.symbol]
    row = span.start + int(panel.times_of(doubt.symbol).searchsorted(doubt.date))
    return row if span.start < row < span.stop and panel.is_member[row - 1 : span.stop].any() else None


def _are_slight(findings: Findings, rows: dict[Doubt, int]) -> bool:
    """Whether the doubtful moves are a trifle of every headline model's profit, and of all moves in the test."""
    if not rows:
        return True
    table, at = findings.table, np.array(list(rows.values()))
    panel, scales = table.panel, np.array([doubt.scale for doubt in rows])
    growth = panel.close[at] / panel.close[at - 1]
    bars = table.times.searchsorted([doubt.date for doubt in rows])
    columns = [table.symbols.index(doubt.symbol) for doubt in rows]
    for name in _headline_models(findings):
        held = np.abs(findings.evaluation.portfolios[name].exposure[bars - 1, columns])
        if (held * np.abs(growth * (scales - 1))).sum() > _SLIGHT_WEALTH:
            return False
    tested = panel.returns[panel.is_member & (panel.date > panel.times.searchsorted(table.times[0]))]
    return bool(((growth - 1) ** 2 * panel.is_member[at - 1]).sum() < _SLIGHT_VARIANCE * np.nansum(tested**2))


def _other_reading(panel: Panel, rows: dict[Doubt, int]) -> Panel:
    scale = np.ones(len(panel))
    for doubt, row in rows.items():
        scale[row : panel.spans[doubt.symbol].stop] *= doubt.scale
    prices = {name: panel.columns[name] * scale for name in (*RANGE, "close")}
    return replace(panel, columns=panel.columns | prices, doubts=())


def _change(given: dict[str, Any], other: dict[str, Any], years: float, room: float) -> str | None:
    """In words, the first of a model's verdict and headline figures that is not much the same."""
    if given["verdict"] != other["verdict"]:
        return f"verdict is {other['verdict']}, not {given['verdict']}"
    one, two = given["trading"], other["trading"]
    wealth, other_wealth = (math.log(max(1 + (figures["total_return"] or 0), 1e-3)) for figures in (one, two))
    allowed = max(room * (one["volatility"] or 0) * math.sqrt(years), _LEAST_WEALTH)
    if room == _IN_THE_TEST:
        allowed = min(allowed, max(_MOST_WEALTH, 0.05 * abs(wealth)))
    if abs(wealth - other_wealth) > allowed:
        return f"total return is {two['total_return']:+,.0%}, not {one['total_return']:+,.0%}"
    skill = [(figures["forecast"] or {}).get("r2_oos") for figures in (given, other)]
    ranking = [(figures.get("cross_section") or {}).get("rank_ic") for figures in (given, other)]
    for what, (first, second), allowed, form in (
        ("Sharpe ratio", (one["sharpe"], two["sharpe"]), room / math.sqrt(years), ".2f"),
        ("deepest drawdown", (one["max_drawdown"], two["max_drawdown"]), _DRAWDOWN * room / _IN_THE_TEST, ".0%"),
        ("R²", skill, max(room * abs(skill[0] or 0), _LEAST_SKILL * (room / _IN_THE_TEST) ** 2), ".2%"),
        ("rank IC", ranking, max(room * abs(ranking[0] or 0), _LEAST_SKILL), ".3f"),
    ):
        if first is not None and second is not None and abs(first - second) > allowed:
            return f"{what} is {second:{form}}, not {first:{form}}"
    return None
