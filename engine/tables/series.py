"""Series by date, as FRED and Kenneth French's library supply them or as any table holds them."""

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.settings.base import Reading
from outsample.engine.tables.bar_times import bar_times, label
from outsample.engine.tables.series_rows import SeriesRows, Source, as_source, series_rows, source_table
from outsample.engine.tables.table import Table

_MISSING, _MISSING_IF_ALONE = -99.99, -999


def read_series(source: Source | str, reading: Reading, keys_go: str = "under [data]") -> pd.DataFrame:
    """Read a table of dates and numbers.

    Prose above the table is skipped, and of stacked tables the first is read. A period, such as 192607 or 2020Q1, is
    dated at its last day. Cells that hold ".", -99.99 or French's -999 are missing.

    Args:
        source: a CSV file (zipped or not), workbook or Parquet file, or a DataFrame or Series.
        reading: answers for what is ambiguous in this file, such as the order of day and month.
        keys_go: where messages tell the user to put those answers.

    Returns:
        [dates, columns] floats as written (percent stays percent), oldest first, each date once, NaN where missing.

    Example:
        >>> read_series("F-F_Research_Data_Factors.CSV", Reading()).loc["1926-07-31", "Mkt-RF"]
        2.96
    """
    table = source_table(as_source(source), reading, "The DataFrame", keys_go)
    rows = series_rows(table, reading)
    times, values = bar_times(rows.stamps, reading.timezone), series_values(rows)
    kept = distinct_rows(rows.table, times, None, list(values.values()))
    return pd.DataFrame({name: column[kept] for name, column in values.items()}, times[kept])


def series_values(rows: SeriesRows) -> dict[str, Array]:
    """Each column that holds any number, by name, with NaN for the usual marks of a missing value."""
    values: dict[str, Array] = {}
    for column in rows.value_columns:
        name, numbers = rows.table.names[column], rows.numbers(column)
        missing = numbers == _MISSING
        if (numbers[numbers < _MISSING] == _MISSING_IF_ALONE).all():
            missing |= numbers == _MISSING_IF_ALONE
        if name in values:
            raise InputError(f"{rows.table.source} has two columns named {name}. Rename or remove one.")
        if not (missing | np.isnan(numbers)).all():
            values[name] = np.where(missing, np.nan, numbers)
    if not values:
        raise InputError(f"{rows.table.source} has no column of numbers among: {', '.join(rows.table.names[:12])}.")
    return values


def distinct_rows(table: Table, times: pd.DatetimeIndex, groups: Array | None, values: list[Array]) -> Array:
    """The rows' positions by group, such as a symbol, and then by time. A repeated row is dropped, if it agrees."""
    stamps = times.to_numpy()
    order = np.argsort(stamps, kind="stable") if groups is None else np.lexsort((stamps, groups))
    repeats = np.diff(stamps[order]) == np.timedelta64(0, "us")
    if groups is not None:
        repeats &= np.diff(groups[order]) == 0
    first, second = order[:-1][repeats], order[1:][repeats]
    for column in values:
        if not (same := np.isclose(column[first], column[second], rtol=1e-9, atol=0, equal_nan=True)).all():
            one, other = (table.cells.index[rows[same.argmin()]] for rows in (first, second))
            raise InputError(
                f"{table.source}, rows {one} and {other}: there are two different values for "
                f"{label(times[first[same.argmin()]])}. Delete the wrong one."
            )
    kept: Array = np.delete(order, np.flatnonzero(repeats) + 1)
    return kept
