"""What each release corrected, so that `check` can tell a user that a change is ours and not theirs."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from outsample.engine.results.findings import Findings
from outsample.regression.differences import Difference, Stage
from outsample.scenario.market_defaults import LARGE_PANEL
from outsample.strategies.settings.networks import PRESETS

Summary = dict[str, Any]


@dataclass(frozen=True)
class Correction:
    release: str
    stages: tuple[Stage, ...]  # where it shows. Trading and statistics are replayed from the saved forecasts
    # From the saved summary and the replay: the models whose results it reaches, or whether it reaches them all.
    reaches: Callable[[Summary, Findings], Collection[str] | bool]
    text: str
    redefined: tuple[str, ...] = ()  # figures that have meant something else since, and so are not compared


def _of_kinds(findings: Findings, *kinds: str) -> list[str]:
    """With the selectors that may follow them."""
    names = [name for name, kind in findings.provenance.kinds.items() if kind in kinds]
    models = findings.provenance.settings["models"]
    return [*names, *(name for name, model in models.items() if set(model.get("among", ())) & set(names))]


def _is_large(findings: Findings) -> bool:
    return len(findings.table.panel.symbols) >= LARGE_PANEL


def _has_wild_bar(_: Summary, findings: Findings) -> bool:
    panel = findings.table.panel
    return not np.array_equal(panel.tamed_returns, panel.returns, equal_nan=True)


def _has_features_without_closes(before: Summary, findings: Findings) -> list[str]:
    has_empty_rows = any(note.kind == "empty" for note in findings.notes)
    return [name for name, model in before["settings"]["models"].items() if has_empty_rows and model.get("features")]


def _has_untradable_bar(_: Summary, findings: Findings) -> bool:
    table = findings.table
    return bool((table.is_origin & ~(table.panel.can_buy & table.panel.can_sell)).any())


def _starts_elsewhere(before: Summary, findings: Findings) -> bool:
    return isinstance(before["settings"]["walk"].get("train"), str) and bool((findings.table.row[0] < 0).any())


def _can_drift(_: Summary, findings: Findings) -> list[str]:
    """All or nothing in one symbol keeps its weight by itself."""
    portfolios = findings.evaluation.portfolios
    return [name for name, one in portfolios.items() if not np.isin(one.orders.target, (0, 1)).all()]


def _lacked_cash(before: Summary, findings: Findings) -> list[str]:
    several = len(findings.table.symbols) > 1
    return [name for name, model in before["models"].items() if several and model["trading"].get("capped_orders")]


def _has_ties(before: Summary, findings: Findings) -> list[str]:
    if before["settings"]["trading"].get("rule") != "rank":
        return []
    table, horizon = findings.table, before["settings"]["trading"]["horizon"]
    ordered = ((name, np.sort(table.wide(one.at(horizon)))) for name, one in table.forecasts.items())
    return [name for name, values in ordered if (values[:, 1:] == values[:, :-1]).any()]


def _has_gaps(_: Summary, findings: Findings) -> bool:
    return bool((findings.table.row < 0).any())


def _ruined(_: Summary, findings: Findings) -> list[str]:
    return [name for name, portfolio in findings.evaluation.portfolios.items() if portfolio.ruined]


def _unchecked(before: Summary, findings: Findings) -> list[str]:
    return [name for name in findings.provenance.unchecked if before["models"].get(name, {}).get("lookahead_checked")]


def _new_verdicts(before: Summary, findings: Findings) -> list[str]:
    old, new = before["models"], findings.evaluation.results
    return [name for name in old if name in new and old[name]["verdict"] != new[name].verdict]


_EVERYWHERE: tuple[Stage, ...] = ("forecasts", "trading", "statistics")
CORRECTIONS = (
    Correction(
        "0.2.0",
        _EVERYWHERE,
        lambda _, findings: bool(findings.table.panel.repairs),
        "errors in the prices are repaired before the walk. `outsample run` lists them in repairs.csv.",
    ),
    Correction(
        "0.2.0",
        _EVERYWHERE,
        lambda _, findings: any(note.kind == "restamped" for note in findings.notes),
        "weekly and monthly bars that are stamped on different days are aligned.",
    ),
    Correction("0.2.0", ("forecasts",), _has_features_without_closes, "a row with no close keeps its features."),
    Correction(
        "0.2.0",
        ("statistics",),
        lambda _, findings: bool(findings.table.panel.doubts),
        "no verdict may rest on a doubtful price. Rule on those in a corrections file.",
    ),
    Correction("0.2.0", _EVERYWHERE, _has_wild_bar, "volatility and the return feature recover from a wild bar."),
    Correction(
        "0.2.0",
        _EVERYWHERE,
        _starts_elsewhere,
        "with a dated `train`, a symbol that has no bar on that date starts at its next bar.",
    ),
    Correction(
        "0.2.0",
        ("forecasts",),
        lambda _, findings: not _is_large(findings) and _of_kinds(findings, "lstm"),
        "the default `lstm` is a new network. `linear_lags = 0` and `min_gain = 2` give the old design.",
    ),
    Correction(
        "0.2.0",
        _EVERYWHERE,
        lambda _, findings: _is_large(findings) and bool(_of_kinds(findings, "lstm")),
        f"on {LARGE_PANEL} symbols or more, `lstm` is pooled, learns a ranking and is traded as one.",
    ),
    Correction(
        "0.2.0",
        ("forecasts",),
        lambda _, findings: _of_kinds(findings, *PRESETS, "python"),
        "seeds do not depend on symbols' names, and pooled rows come in order of time. `--worse` allows for that.",
    ),
    Correction(
        "0.2.0",
        ("forecasts",),
        lambda before, findings: (
            before["settings"]["trading"].get("rule") == "rank" and _of_kinds(findings, "selector")
        ),
        "under the `rank` rule, a selector makes one choice for all symbols, by rank IC.",
    ),
    Correction(
        "0.2.0",
        _EVERYWHERE,
        lambda _, findings: bool(_of_kinds(findings, "file")),
        "supplied forecasts are judged on their own schedule and dates, and need no training span (set `train`).",
    ),
    Correction("0.2.0", ("trading",), _can_drift, "each decision restores the target weights."),
    Correction("0.2.0", ("trading",), _lacked_cash, "an order that lacked cash is sent again while it is wanted."),
    Correction(
        "0.2.0",
        ("trading", "statistics"),
        _has_untradable_bar,
        "orders do not fill on halted, stale or limit-locked bars, and are sent again.",
    ),
    Correction("0.2.0", ("trading",), _has_ties, "under the `rank` rule, tied symbols are in or out together."),
    Correction("0.2.0", ("trading",), _ruined, "an account is ruined at any open at which its equity is gone."),
    Correction("0.2.0", ("statistics",), _unchecked, "a model that arrives fitted is not vouched for."),
    Correction(
        "0.2.0",
        ("trading",),
        _has_gaps,
        "buy_and_hold restores equal shares as symbols join and leave, and a rule drops a symbol with no recent bar.",
    ),
    Correction(
        "0.2.0",
        ("statistics",),
        _new_verdicts,
        "skill is tested as timing or selection, in place of a positive R², and the verdicts have new conditions.",
        ("decided_by", "years_needed", "evidence.forecast.p_value", "evidence.leak", "search.overfitting_probability"),
    ),
    Correction(
        "0.2.0",
        ("statistics",),
        lambda before, _: before["settings"]["trading"]["horizon"] > 1,
        "tests of forecasts over several bars allow in full for their overlap.",
    ),
)


def redefined_figures(before: Summary, after: Summary) -> tuple[str, ...]:
    return tuple(key for one in _between(before, after) for key in one.redefined)


def not_compared(before: Summary, after: Summary) -> Iterator[str]:
    for one in _between(before, after):
        if one.redefined:
            yield f"Not compared, since Outsample {one.release} gave them new meanings: {', '.join(one.redefined)}."


def explanations(before: Summary, findings: Findings, differences: list[Difference]) -> Iterator[str]:
    """A sentence for each correction that applies to this study, and to a model and a stage that differ."""
    for one in _between(before, findings.summary):
        found = [difference for difference in differences if difference.stage in one.stages]
        reached = bool(found) and one.reaches(before, findings)
        if reached if isinstance(reached, bool) else any(set(reached) & set(each.models) for each in found):
            yield f"Outsample {one.release} changed this result: {one.text}"


def _between(before: Summary, after: Summary) -> list[Correction]:
    first, last = sorted(_numbers(side["versions"]["outsample"]) for side in (before, after))
    return [one for one in CORRECTIONS if first < _numbers(one.release) <= last]


def _numbers(release: str) -> list[int]:
    return [int(part) for part in release.split(".") if part.isdecimal()]
