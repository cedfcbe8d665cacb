"""What differs between two results: their inputs, their tables by date, and their figures."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

# Far above rounding between processors, and far below anything that a reader would notice.
RELATIVE, ABSOLUTE = 1e-7, 1e-9
_WORDING = ("reason",)


@dataclass(frozen=True)
class FigureChange:
    model: str
    figure: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Comparison:
    title: str
    differences: list[str]  # any one fails the comparison; inputs first, then stages in the order that data flows
    context: list[str]  # changes that may explain a difference but are not one, such as a library's version
    figures: list[FigureChange]
    equity: tuple[pd.DataFrame, pd.DataFrame] = field(repr=False)
    tests: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.differences


def _flattened(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, value


def _same(before: Any, after: Any) -> bool:
    if isinstance(before, int | float) and isinstance(after, int | float):
        return math.isclose(before, after, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
    return bool(before == after)


def changed_values(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    old, new = dict(_flattened(before)), dict(_flattened(after))
    return [
        f"{key} from {old.get(key, 'nothing')} to {new.get(key, 'nothing')}"
        for key in old | new
        if not _same(old.get(key), new.get(key))
    ]


def changed_settings(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    old, new = before["settings"], after["settings"]
    shared = [name for name in old["models"] if name in new["models"]]
    changes = [f"model {name} removed" for name in old["models"] if name not in shared]
    changes += [f"model {name} added" for name in new["models"] if name not in shared]
    changes += changed_values(
        *({**side, "models": {name: side["models"][name] for name in shared}} for side in (old, new))
    )
    return [f"Settings changed: {'; '.join(changes)}."] if changes else []


def changed_context(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    code = [name for name in before["code"] | after["code"] if before["code"].get(name) != after["code"].get(name)]
    lines = [f"Model code changed: {', '.join(code)}."] if code else []
    for part, heading in (("versions", "Libraries"), ("machine", "The machine")):
        if changes := changed_values(before[part], after[part]):
            lines.append(f"{heading} changed: {'; '.join(changes)}.")
    return lines


def changed_figures(before: dict[str, Any], after: dict[str, Any]) -> list[FigureChange]:
    """Only figures that both results have, so that a later release may add some."""
    changes = []
    for name in [name for name in before["models"] if name in after["models"]]:
        old, new = dict(_flattened(before["models"][name])), dict(_flattened(after["models"][name]))
        moved = [key for key in old if key in new and key not in _WORDING and not _same(old[key], new[key])]
        changes += [FigureChange(name, key, old[key], new[key]) for key in moved]
    return changes


def first_moved(before: pd.Series, after: pd.Series) -> Any:
    """The earliest label whose value differs or is on one side only, or None."""
    before, after = before.align(after, join="outer")
    moved = ~np.isclose(before, after, rtol=RELATIVE, atol=ABSOLUTE, equal_nan=True)
    return before.index[moved].min() if moved.any() else None
