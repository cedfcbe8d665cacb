"""Membership given as snapshots: on each of some dates, who the members are."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.settings.base import Reading
from outsample.engine.tables.columns import simplified
from outsample.engine.tables.rows import mostly
from outsample.engine.tables.series_rows import SeriesRows, labels_of, series_rows
from outsample.engine.tables.table import Table

_TRUTHS = {"true": "1", "false": "0"}
_FLAG = re.compile(r"(is)?(member|membership|in|inindex|inuniverse|included|active|flag)")
_SEPARATOR = "[,;|]"
_AROUND_A_SYMBOL = " '\"[]{}"  # a Python list, as a CSV file holds it


@dataclass(frozen=True)
class Snapshots:
    days: Array  # [K] in order
    names: list[str]  # [N]
    member: Array  # [K, N]


def read_snapshots(table: Table, reading: Reading) -> Snapshots:
    """A row for each date and member, a list of members for each date, or a true-or-false column for each symbol."""
    rows = series_rows(_with_plain_cells(table), reading)
    at, days = pd.factorize(rows.stamps.clock.astype("datetime64[D]").astype(np.int64), sort=True)
    symbols = rows.symbol_column
    if symbols is None and not rows.value_columns and len(rows.table.cells.columns) == 2:
        symbols = next((column for column in (0, 1) if mostly(rows.table, column, _starts_with_a_name)), None)
    names, member = _wide(rows, at) if symbols is None else _long(rows, at, symbols)
    if not member.any():
        raise InputError(f"{table.source} has no member on any date.")
    return Snapshots(days.astype("datetime64[D]").astype("datetime64[us]"), names, member)


def _starts_with_a_name(cell: str) -> bool:
    return bool(re.search(_SEPARATOR, cell)) or cell.lstrip(_AROUND_A_SYMBOL)[:1].isalpha()


def _with_plain_cells(table: Table) -> Table:
    """Lists become text, and the words true and false become numbers."""
    cells = table.cells.copy(deep=False)
    for column in cells:
        if cells[column].dtype == object and pd.api.types.is_list_like(cells[column].iloc[0]):
            cells[column] = [",".join(map(str, cell)) + "," for cell in cells[column]]
        elif not pd.api.types.is_numeric_dtype(cells[column]) and mostly(table, column, _is_truth):
            cells[column] = table.text(column).str.lower().replace(_TRUTHS)
    return replace(table, cells=cells)


def _is_truth(cell: str) -> bool:
    return cell.lower() in (*_TRUTHS, "0")


def _wide(rows: SeriesRows, at: Array) -> tuple[list[str], Array]:
    member = np.zeros((at.max() + 1, len(rows.value_columns)), bool)
    for place, column in enumerate(rows.value_columns):
        member[at[rows.numbers(column) > 0], place] = True
    return [rows.table.names[column] for column in rows.value_columns], member


def _long(rows: SeriesRows, at: Array, symbols: int) -> tuple[list[str], Array]:
    codes, cells = labels_of(rows.table, symbols)
    flags = [column for column in rows.value_columns if _FLAG.fullmatch(simplified(rows.table.names[column]))]
    flags = flags or rows.value_columns
    is_in = rows.numbers(flags[0]) != 0 if len(flags) == 1 else np.ones(len(at), bool)
    listed = np.zeros((at.max() + 1, len(cells)), bool)
    listed[at, codes] = True
    # With one row a date, a space separates symbols. Otherwise it is part of one, as in "BRK B".
    separator = _SEPARATOR if len(listed) < len(at) or any(re.search(_SEPARATOR, cell) for cell in cells) else " "
    if not any(re.search(separator, cell) for cell in cells):
        if (listed[1:] & listed[:-1]).sum() < listed[1:].sum() / 2 or len(listed) == len(at) > 1:
            raise InputError(
                f"{rows.table.source} seems to list changes, since few symbols recur from one date to the next. "
                "Give every member on each date, or the columns symbol, start and end."
            )
        listed[at[~is_in], codes[~is_in]] = False
        return cells, listed
    lists = [[name.strip(_AROUND_A_SYMBOL) for name in re.split(separator, cell)] for cell in cells]
    names = pd.Index(sorted(set().union(*lists) - {""}))
    member = np.zeros((len(listed), len(names)), bool)
    for day, code in zip(at, codes, strict=True):
        member[day] |= names.isin(lists[code])
    return list(names), member
