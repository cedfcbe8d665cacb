"""The cheap lookahead check that every run applies to users' code: cut off the future, and the past must not move."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError, LeakError
from outsample.engine.tables.bar_times import label

_EARLY_CUTS = (2, 3, 5, 9, 17, 33, 65)
_SPREAD_CUTS = 6
_CUTS_OF_A_KIND = 5
_DAYS_IN_A_WEEK = 7


def _differing_rows(whole: Array, cut: Array, tolerance: float) -> Array:
    finite = np.abs(whole[np.isfinite(whole)])
    scale = np.median(finite) if len(finite) else 0
    same = np.isclose(whole[: len(cut)], cut, rtol=tolerance, atol=tolerance * scale, equal_nan=True)
    return np.flatnonzero(~same.reshape(len(cut), -1).all(axis=1))


def _some(rows: Array) -> list[int]:
    chosen: list[int] = rows[np.linspace(0, len(rows) - 1, _CUTS_OF_A_KIND).astype(int)].tolist() if len(rows) else []
    return chosen


def _cuts(values: Array, has_gap: Array) -> list[int]:
    """Row counts to cut at. A backward fill shows only at the start, at a gap, or where a value repeats."""
    count = len(values)
    rows = values.reshape(count, -1)
    repeats_next = np.flatnonzero((rows[:-1] == rows[1:]).all(axis=1))
    run_starts = repeats_next[np.diff(repeats_next, prepend=-2) > 1]
    changes = np.flatnonzero((rows[:-1] != rows[1:]).any(axis=1)) + 1
    cuts = {
        *_EARLY_CUTS,
        *np.linspace(0, count - 1, _SPREAD_CUTS + 1).astype(int).tolist(),
        *range(count // 2, count // 2 + _DAYS_IN_A_WEEK),
        *(row + 1 for rows in (run_starts, changes, np.flatnonzero(has_gap)) for row in _some(rows)),
    }
    return sorted(cut for cut in cuts if 0 < cut < count)


def check_ignores_later_rows(what: str, compute: Callable[[int], Array], inputs: pd.DataFrame) -> None:
    """`compute(n)` sees only the first n rows of `inputs`, and must give the first n rows of the whole answer."""
    whole = compute(len(inputs))
    if len(_differing_rows(whole, compute(len(inputs)), 1e-9)):
        raise InputError(f"{what} gives different values for the same bars, so it cannot be checked. Seed it.")
    has_gap = inputs.dropna(axis=1, how="all").isna().any(axis=1).to_numpy()
    for rows in _cuts(whole, has_gap):
        try:
            with warnings.catch_warnings(action="ignore"):
                cut = compute(rows)
        except Exception as error:
            if rows <= max(len(inputs) // 2, _EARLY_CUTS[-1]):
                continue  # code may fairly need some history before it can run at all
            raise LeakError(f"{what} fails when the bars after {label(inputs.index[rows - 1])} are cut off.") from error
        if len(moved := _differing_rows(whole, cut, 1e-9)):
            raise LeakError(
                f"{what} looks ahead: its value on {label(inputs.index[moved[0]])} changes when the bars after "
                f"{label(inputs.index[rows - 1])} are cut off. Use only that bar and earlier ones."
            )


def check_rows_stand_alone(model: str, predict: Callable[[Array], Array], windows: Array, origins: Array) -> None:
    """In a batch, each window holds the answer to the one before. A forecast must not change without later windows."""
    whole = predict(windows)
    for rows in sorted({1, len(windows) // 2, len(windows) - 1} - {0, len(windows)}):
        if len(moved := _differing_rows(whole, predict(windows[:rows]), 1e-6)):
            if len(_differing_rows(whole, predict(windows), 1e-6)):
                raise InputError("predict gives different forecasts for the same windows. Seed it inside predict.")
            raise LeakError(
                f"Model {model} looks ahead: its forecast from {label(pd.Timestamp(origins[moved[0]]))} changes when "
                "later windows leave the batch. Predict each row from its own window alone."
            )
