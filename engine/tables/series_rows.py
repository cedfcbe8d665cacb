"""Dated rows of numbers other than prices: rates, factors, outside series, returns and signals."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from outsample.engine.base import limits
from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.settings.base import Reading
from outsample.engine.tables import columns
from outsample.engine.tables.dates import Stamps, looks_like_date
from outsample.engine.tables.numbers import looks_like_number, number_reader
from outsample.engine.tables.rows import GUARDED_FORMULA, dated_rows, find_date_columns, mostly, peek
from outsample.engine.tables.sources import frame_table, read_table, stem
from outsample.engine.tables.table import Table

Source: TypeAlias = Path | pd.DataFrame | pd.Series

_NUMBERED_PERIOD = re.compile(r"((?:18|19|20|21)\d\d)(?:[-/M]{0,2}(0[1-9]|1[0-2])|[- ]?Q([1-4]))?(?:\.0)?")
_SPELT_MONTH = re.compile(r"\d\d?/\d{4}|[^\W\d_]{3,}\.?[ -]\d\d(?:\d\d)?")
_OTHER_SYMBOL_NAMES = ("asset", "permno", "sid", "secid", "security", "ric", "isin", "tic", "id", "stockid", "assetid")
_HEAD_CHARACTERS = 200_000
_DATE_CELL = r'[ "]*(?:(?:18|19|20)\d\d|\d\d?[-/.]\d\d?[-/.]\d\d)'
_UNNAMED = r'(?P<name> *(?:""|"?(?:yyyy(?:mm)?(?:dd)?|year|quarter)"?)?)[,;\t] *[^,;\s].*\n'
_UNNAMED_HEADER = re.compile(rf"(?im)^{_UNNAMED}(?={_DATE_CELL})")
_DATED_LINE = re.compile(rf"(?m)^{_DATE_CELL}\S*[,;\t]")
_TITLED_HEADER = re.compile(rf'(?m)^(?:[ "]*[A-Za-z].*\n(?:[,;\t \r]*\n)*){{1,5}}{_UNNAMED}')
_ROW_NUMBERS = re.compile(r"|Unnamed: \d+|index")


@dataclass(frozen=True)
class SeriesRows:
    """A table's rows of data, with the time of each."""

    table: Table
    stamps: Stamps
    symbol_column: int | None  # None in a wide table, or one that is about no symbol
    value_columns: list[int]  # the other columns that hold numbers
    numbers: Callable[[int], Array]  # a column's numbers, with NaN for empty cells


def source_table(source: Source, reading: Reading, frame_name: str, keys_go: str) -> Table:
    """The cells of a file, DataFrame or Series. Messages call a frame `frame_name`, and say that keys go `keys_go`."""
    if isinstance(source, Path):
        table = read_table(source, reading)
    else:
        frame = source.to_frame(source.name or "value") if isinstance(source, pd.Series) else source
        table = frame_table(frame, frame_name)
    if table.cells.empty:
        raise InputError(f"{table.source} has no rows.")
    return replace(table, keys_go=keys_go)


def series_rows(table: Table, reading: Reading, date_column: int | None = None) -> SeriesRows:
    """Find the dates, symbols and numbers. A period, such as 202001 or 2020Q1, is dated at its last day."""
    table = _with_names(table)
    date_column = named_column(table, reading, "date") if "date" in reading.columns else date_column
    if date_column is None and not columns.positions_by_role(dict(enumerate(table.names))).get("date"):
        date_column = next((at for at in list(table.cells)[:2] if _holds_dates(table, at)), None)
    date_column, time_column = find_date_columns(table, date_column)
    table = _with_period_ends(table, date_column)
    table, stamps = dated_rows(table, date_column, time_column, reading)
    if _SPELT_MONTH.fullmatch(str(table.cells[date_column].iloc[0]).strip()):
        stamps = Stamps((stamps.clock.astype("datetime64[M]") + 1).astype("datetime64[us]") - np.timedelta64(1, "D"))
    taken = [at for at in (date_column, time_column) if at is not None]
    symbols = symbol_column(table, reading, taken)
    others = [at for at in table.cells if at not in (*taken, symbols) and not _ROW_NUMBERS.fullmatch(table.names[at])]
    values = [at for at in others if _holds_numbers(table, at)]
    dates_and_text = [at for at in table.cells if at not in values]
    return SeriesRows(table, stamps, symbols, values, number_reader(table, dates_and_text, reading.decimal))


def named_column(table: Table, reading: Reading, role: str) -> int | None:
    """The column that the `columns` key gives this role, if it names one."""
    if (name := reading.columns.get(role)) is None:
        return None
    if name not in table.names:
        raise InputError(f"{table.source} has no column {name!r}. It has: {', '.join(table.names[:20])}.")
    return table.names.index(name)


def symbol_column(table: Table, reading: Reading, taken: list[int]) -> int | None:
    """The column that names each row's symbol, among those not `taken`."""
    if "symbol" in reading.columns:
        return named_column(table, reading, "symbol")
    names = {at: name for at, name in enumerate(table.names) if at not in taken}
    named = columns.positions_by_role(names).get("symbol", [])
    named += [at for known in _OTHER_SYMBOL_NAMES for at, name in names.items() if columns.simplified(name) == known]
    # SID and TIC are tickers too: in a wide table their columns hold fractions.
    return next((at for at in named if not mostly(table, at, _is_fraction) and peek(table, at)), None)


def labels_of(table: Table, column: int) -> tuple[Array, list[str]]:
    """A column of labels, such as symbols: each row's position in the list of those that occur, and that list."""
    codes, found = pd.factorize(table.cells[column], use_na_sentinel=False)
    text = pd.Series(found).astype("str").fillna("").str.strip().str.replace(GUARDED_FORMULA, r"\1", regex=True)
    merged, labels = pd.factorize(text.str.replace(r"^(\d+)\.0$", r"\1", regex=True))
    if "" in labels:
        raise table.error(int((merged[codes] == labels.get_loc("")).argmax()), f"{table.name(column)} is empty.")
    limits.refuse_above(len(labels), limits.BARS // 100, f"{table.source}, labels in {table.name(column)}")
    return merged[codes], list(labels)


def _with_names(table: Table) -> Table:
    """Without a header, numbers are named after the file."""
    if table.names:
        return table
    numeric = [at for at in table.cells if _holds_numbers(table, at) and not _holds_dates(table, at)]
    names = {at: stem(Path(table.source)) + (f"_{at + 1}" if len(numeric) > 1 else "") for at in numeric}
    return replace(
        table, names=[names.get(at, "date" if _holds_dates(table, at) else "symbol") for at in table.cells]
    )


def _is_fraction(cell: str) -> bool:
    return looks_like_number(cell) and not re.fullmatch(r"\d+(?:\.0|[A-Z])?", cell)


def _holds_dates(table: Table, column: int) -> bool:
    is_period = isinstance(table.cells[column].dtype, pd.PeriodDtype)
    return is_period or mostly(table, column, looks_like_date if column else _is_date_or_period)


def _is_date_or_period(cell: str) -> bool:
    return looks_like_date(cell) or bool(_NUMBERED_PERIOD.fullmatch(cell))


def _holds_numbers(table: Table, column: int) -> bool:
    """An empty start counts too, since a series may begin late."""
    cells = table.cells[column]
    if pd.api.types.is_numeric_dtype(cells):
        return True
    return not pd.api.types.is_datetime64_any_dtype(cells) and (
        mostly(table, column, looks_like_number) or not peek(table, column)
    )


def first_table(text: str) -> str:
    """Text as French's library supplies it, cut to its first table, with a name for the date column.

    That library puts prose above, stacks tables under titles, and leaves the dates unnamed, as pandas does too.
    """
    if not (header := _UNNAMED_HEADER.search(text, 0, _HEAD_CHARACTERS)):
        return text
    if _DATED_LINE.search(text, 0, header.start()):
        return text
    second = _TITLED_HEADER.search(text, header.end()) if header.start() else None
    blank_lines = "\n" * text.count("\n", 0, header.start())  # so that messages cite the file's own row numbers
    return f"{blank_lines}date{text[header.end('name') : second.start() if second else None]}"


def _with_period_ends(table: Table, column: int) -> Table:
    cells = table.cells[column]
    if isinstance(cells.dtype, pd.PeriodDtype):
        ends = cells.dt.end_time
        # A period of an hour ends at the next hour, and one of a day or more is dated at its last day.
        whole_days = (ends.dropna().dt.hour == 23).all()
        ends = ends.dt.normalize() if whole_days else ends.dt.ceil("s")
    elif mostly(table, column, _NUMBERED_PERIOD.fullmatch):
        codes, spellings = pd.factorize(table.text(column))
        ends = np.array([_last_day(spelling) for spelling in spellings], dtype=object)[codes]
    else:
        return table
    changed = table.cells.copy(deep=False)
    changed[column] = ends
    return replace(table, cells=changed)


def _last_day(spelling: str) -> str:
    if not (match := _NUMBERED_PERIOD.fullmatch(spelling)):
        return spelling
    year, month, quarter = match.groups()
    last_month = int(month) if month else 3 * int(quarter or 4)
    return str((np.datetime64(f"{year}-{last_month:02}") + 1).astype("datetime64[D]") - 1)
