"""Which rows of a table hold data, when each is for, and whose it is. Prices and forecast files share this."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from outsample.engine.base import limits
from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.settings.base import Reading
from outsample.engine.tables import columns
from outsample.engine.tables.dates import Stamps, looks_like_date, read_stamps
from outsample.engine.tables.numbers import MISSING, looks_like_number
from outsample.engine.tables.table import EVENT, Table, is_text

_PEEK_ROWS = 50
# Our CSV files put an apostrophe before text that a spreadsheet would run as a formula.
GUARDED_FORMULA = r"^'([=+\-@])"


def dated_rows(table: Table, date_column: int, time_column: int | None, reading: Reading) -> tuple[Table, Stamps]:
    """The table without its empty rows, totals, notes and repeated headers, and each remaining row's time."""
    if pd.api.types.is_datetime64_any_dtype(table.cells[date_column]):
        has_date = table.cells[date_column].notna().to_numpy()
    else:
        places, distinct = table.distinct(date_column)
        has_date = distinct.text(date_column).str.contains("[0-9]").to_numpy(copy=True)[places]
    if not has_date.any():
        raise InputError(f"{table.source} has no rows with a date in {table.name(date_column)}.")
    last = len(has_date) - 1 - int(has_date[::-1].argmax())
    for row in np.flatnonzero(~has_date):
        cells = ["" if pd.isna(cell) else str(cell).strip() for cell in table.cells.iloc[row]]
        is_total = row > last and any(cell and not looks_like_number(cell) for cell in cells)
        if any(map(looks_like_number, cells)) and not is_total:
            raise table.error(int(row), f"there are numbers but no date in {table.name(date_column)}.")
    if not looks_like_date(cell := str(table.cells[date_column].iloc[last])) and len(cell.split()) > 3:
        has_date[last] = False  # a footer such as "Downloaded on 3 May 2024"
    table = table.rows(has_date)
    if table.cells.empty:
        raise InputError(f"{table.source} has no rows with a date in {table.name(date_column)}.")
    return table, read_stamps(table, date_column, time_column, reading.date_order)


def without_event_rows(table: Table, date_column: int) -> Table:
    """A table copied from a web page has rows such as "0.25 Dividend" among its bars."""
    if not table.delimiter or table.cells.shape[1] < date_column + 3:
        return table
    if not is_text(table.cells[date_column + 1]):
        return table
    last = table.cells.iloc[:, -1]
    is_blank = (last.isna() | (last == "")).to_numpy()
    is_event = np.zeros(len(is_blank), dtype=bool)
    is_event[is_blank] = table.cells[date_column + 1][is_blank].str.contains(EVENT)
    return table.rows(~is_event)


def peek(table: Table, column: int) -> list[str]:
    cells = (str(cell).strip() for cell in table.cells[column].array[:_PEEK_ROWS].tolist())
    return [cell for cell in cells if cell.lower() not in MISSING]


def mostly(table: Table, column: int, test: Callable[[str], object]) -> bool:
    cells, passed = peek(table, column), 0
    for tried, cell in enumerate(cells, 1):
        passed += bool(test(cell))
        if 2 * passed > len(cells) or 2 * (tried - passed) >= len(cells):
            break
    return 2 * passed > len(cells)


def find_date_columns(table: Table, named: int | None = None) -> tuple[int, int | None]:
    """The column of dates, and the column of clock times if that is separate."""
    roles = columns.positions_by_role(dict(enumerate(table.names)))
    is_dated = cache(lambda column: mostly(table, column, looks_like_date))
    first = list(table.cells)[:3]
    unnamed = [at for at in first if columns.role_of(table.names[at]) not in columns.NUMBER_ROLES and is_dated(at)]
    named_dates = roles.get("date", []) if named is None else [named]
    if len(named_dates) > 1 and not table.text(named_dates[0]).equals(table.text(named_dates[1])):
        raise InputError(f"{table.source} has several date columns that differ. Give each symbol a file of its own.")
    # A calendar column such as Day or Month is no date column when a real one stands beside it.
    real = [column for column in named_dates if is_dated(column)]
    options = [*real, *unnamed, *named_dates, *filter(is_dated, first[:1]), *roles.get("time", [])]
    if not options:
        raise InputError(
            f"{table.source} has no date column among: {', '.join(table.names[:12])}. "
            'Name it with columns = { date = "..." } under [data].'
        )
    times = [
        column
        for column in roles.get("time", [])
        if column != options[0] and mostly(table, column, lambda cell: re.fullmatch(r"\d{1,6}|\d\d?:.*", cell))
    ]
    return options[0], next(iter(times), None)


def rows_by_label(table: Table, column: int | None, default: str) -> dict[str, Array]:
    """The positions of the rows that bear each label in a column, such as each symbol."""
    if column is None:
        return {default: np.arange(len(table.cells))}
    places, distinct = table.distinct(column)
    if (labels := distinct.text(column)).eq("").all():
        return {default: np.arange(len(table.cells))}
    codes, names = pd.factorize(labels.str.replace(GUARDED_FORMULA, r"\1", regex=True))
    if "" in names:
        raise distinct.error(int((labels == "").to_numpy().argmax()), f"{table.name(column)} is empty.")
    limits.refuse_above(len(names), limits.SYMBOLS, f"{table.source}, symbols")
    codes = codes.astype(np.int16)[places]  # NumPy sorts so small a type in linear time
    by_code = np.argsort(codes, kind="stable")
    return dict(zip(names, np.split(by_code, np.cumsum(np.bincount(codes))[:-1]), strict=True))
