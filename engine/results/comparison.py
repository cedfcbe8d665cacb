"""What differs between two results: their inputs, their tables by date, and their figures."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array

# Far above rounding between processors, and far below anything that a reader would notice.
RELATIVE, ABSOLUTE = 1e-7, 1e-9
_WORDING = ("reason",)
Outcome = Literal["better", "worse", "changed", "same"]
Measure = Literal["r2", "correlation", "rank_ic", "sharpe"]


@dataclass(frozen=True)
class FigureChange:
    model: str
    figure: str
    before: Any
    after: Any


@dataclass(frozen=True)
class PairedTest:
    """One measure of a model, before and after, on the same dates. Higher is better."""

    measure: Measure
    before: float
    after: float
    error: float  # the standard error of after - before, or the noise between seeds if that is larger
    detectable: float  # the fall that this test would catch nine times in ten
    outcome: Outcome  # "same" means no clear change


@dataclass(frozen=True)
class ModelPair:
    """A candidate and its successor, which may have another name. With no tests, nothing about it changed."""

    before: str
    after: str
    tests: tuple[PairedTest, ...] = ()

    @property
    def outcome(self) -> Outcome:
        return _overall([test.outcome for test in self.tests])


@dataclass(frozen=True)
class Comparison:
    """What `check` and `compare` return. `passed` answers the question that was asked; `outcome` is for a reader."""

    title: str
    differences: list[str]  # any one fails the comparison; inputs first, then stages in the order that data flows
    context: list[str]  # changes that may explain a difference but are not one, such as a library's version
    figures: list[FigureChange]
    equity: tuple[pd.DataFrame, pd.DataFrame] = field(repr=False)
    summaries: tuple[dict[str, Any], dict[str, Any]] = field(repr=False)  # results.json, before and after
    tests: list[str] = field(default_factory=list)
    pairs: list[ModelPair] = field(default_factory=list)
    # Differences that do not fail it: those that `update` accepted, or any when the question is "is it worse?".
    allowed: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.differences

    @property
    def outcome(self) -> Outcome:
        """It is "same" if nothing moved, and "changed" if the paired tests cannot tell better from worse."""
        found = _overall([pair.outcome for pair in self.pairs])
        return found if found in ("better", "worse") else "changed" if self.differences or self.allowed else "same"


def _overall(outcomes: list[Outcome]) -> Outcome:
    return "worse" if "worse" in outcomes else "better" if "better" in outcomes else "changed" if outcomes else "same"


def paired_names(before: dict[str, Any], after: dict[str, Any]) -> list[tuple[str, str]]:
    """Candidates of the same name, then those that are left on each side, in order."""
    old, new = ([name for name, model in side["models"].items() if model["candidate"]] for side in (before, after))
    renamed = zip([name for name in old if name not in new], [name for name in new if name not in old], strict=False)
    return [*((name, name) for name in old if name in new), *renamed]


def flattened(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value inside, under a key such as "trading.drawdowns.0.depth"."""
    if isinstance(value, dict | list):
        for key, item in _children(value, path):
            yield from flattened(item, key)
    else:
        yield path, value


def _children(value: dict[str, Any] | list[Any], path: str) -> Iterator[tuple[str, Any]]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield f"{path}.{key}" if path else str(key), item


def _same(before: Any, after: Any) -> bool:
    if isinstance(before, int | float) and isinstance(after, int | float):
        return math.isclose(before, after, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
    return bool(before == after)


def changed_values(before: dict[str, Any], after: dict[str, Any]) -> dict[str, str]:
    """A phrase for each key whose value differs."""
    old, new = dict(flattened(before)), dict(flattened(after))
    return {
        key: f"{key} from {old.get(key, 'nothing')} to {new.get(key, 'nothing')}"
        for key in old | new
        if not _same(old.get(key), new.get(key))
    }


def changed_context(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    code = [name for name in before["code"] | after["code"] if before["code"].get(name) != after["code"].get(name)]
    lines = [f"Model code changed: {', '.join(code)}."] if code else []
    for part, heading in (("versions", "Libraries"), ("machine", "The machine")):
        if changes := changed_values(before[part], after[part]):
            lines.append(f"{heading} changed: {'; '.join(changes.values())}.")
    return lines


def changed_figures(
    before: dict[str, Any], after: dict[str, Any], left_out: tuple[str, ...] = ()
) -> list[FigureChange]:
    """Figures that moved or vanished, but for those whose keys begin with one of `left_out`.

    One that only `after` has is no change, so that a later release may add some.
    """
    changes = []
    for name in [name for name in before["models"] if name in after["models"]]:
        old, new = dict(_figures(before["models"][name])), dict(_figures(after["models"][name]))
        compared = [key for key in old if not key.startswith((*_WORDING, *left_out))]
        changes += [
            FigureChange(name, key, old[key], new.get(key)) for key in compared if not _same(old[key], new.get(key))
        ]
    return changes


def _figures(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """With the size of each list, and of each table by year, symbol or the like, whose keys are data and not names."""
    if isinstance(value, list) or (isinstance(value, dict) and path.rpartition(".")[2].startswith("by_")):
        yield f"{path}.count", len(value)
    if isinstance(value, dict | list):
        for key, item in _children(value, path):
            yield from _figures(item, key)
    else:
        yield path, value


def moved(before: Array | pd.Series, after: Array | pd.Series) -> Array:
    """Which values differ by more than rounding."""
    differs: Array = ~np.isclose(before, after, rtol=RELATIVE, atol=ABSOLUTE, equal_nan=True)
    return differs


def first_moved(before: pd.Series, after: pd.Series) -> Any:
    """The earliest label whose value differs or is on one side only, or None."""
    before, after = before.align(after, join="outer")
    return before.index[differs].min() if (differs := moved(before, after)).any() else None
