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
_VALUES_FOR_SCALE = 100_003


def _differing_rows(whole: Array, cut: Array, tolerance: float) -> Array:
    some = whole.ravel()[:: whole.size // _VALUES_FOR_SCALE + 1]
    finite = np.abs(some[np.isfinite(some)])
    scale = np.median(finite) if len(finite) else 0
    same = np.isclose(whole[: len(cut)], cut, rtol=tolerance, atol=tolerance * scale, equal_nan=True)
    return np.flatnonzero(~same.reshape(len(cut), -1).all(axis=1))


def _some(rows: Array) -> list[int]:
    chosen: list[int] = rows[np.linspace(0, len(rows) - 1, _CUTS_OF_A_KIND).astype(int)].tolist() if len(rows) else []
    return chosen


def _cuts(values: Array, has_gap: Array, thorough: bool) -> list[int]:
    """Row counts to cut at. A backward fill shows only at the start, at a gap, or where a value repeats."""
    count = len(values)
    cuts = {count // 2, *(row + 1 for row in _some(np.flatnonzero(has_gap)))}
    if thorough:
        rows = values.reshape(count, -1)
        repeats = ((rows[:-1] == rows[1:]) | np.isnan(rows[:-1])).all(axis=1) & ~np.isnan(rows[:-1]).all(axis=1)
        repeats_next = np.flatnonzero(repeats)
        run_starts = repeats_next[np.diff(repeats_next, prepend=-2) > 1]
        cuts |= {
            *_EARLY_CUTS,
            *np.linspace(0, count - 1, _SPREAD_CUTS + 1).astype(int).tolist(),
            *range(count // 2, count // 2 + _DAYS_IN_A_WEEK),
            *(row + 1 for rows in (run_starts, np.flatnonzero(~repeats) + 1) for row in _some(rows)),
        }
    return sorted(cut for cut in cuts if 0 < cut < count)


def check_ignores_later_rows(
    what: str, compute: Callable[[int], Array], inputs: pd.DataFrame, *, ahead: int = 0, thorough: bool = True
) -> Array:
    """Gives `compute(len(inputs))`, once `compute(n)`, which sees only the first n rows, has given the same start.

    A label may use the `ahead` rows after its own, so that many at the end of each cut are not compared.
    """
    whole = compute(len(inputs))
    if thorough and len(_differing_rows(whole, compute(len(inputs)), 1e-9)):
        raise InputError(f"{what} gives different values for the same bars, so it cannot be checked. Seed it.")
    has_gap = inputs.dropna(axis=1, how="all").isna().any(axis=1).to_numpy()
    for rows in [cut + ahead for cut in _cuts(whole, has_gap, thorough) if cut + ahead < len(inputs)]:
        last = label(inputs.index[rows - 1])
        try:
            with warnings.catch_warnings(action="ignore"):
                cut = compute(rows)
        except Exception as error:
            if rows <= max(len(inputs) // 2, _EARLY_CUTS[-1]) + ahead:
                continue  # code may fairly need some history before it can run at all
            raise LeakError(f"{what} fails when the bars after {last} are cut off.") from error
        if len(moved := _differing_rows(whole, cut[: rows - ahead], 1e-9)):
            mend = f"Look no further than the horizon, {ahead}." if ahead else "Use only that bar and earlier ones."
            raise LeakError(
                f"{what} looks ahead: its value on {label(inputs.index[moved[0]])} changes when the bars after "
                f"{last} are cut off. {mend}"
            )
    return whole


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
