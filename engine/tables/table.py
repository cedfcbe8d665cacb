"""A table of cells with named columns, wherever it came from, and the search for its header."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.tables import columns
from outsample.engine.tables.dates import looks_like_date
from outsample.engine.tables.numbers import looks_like_number

HEAD_ROWS = 200
EVENT = r"\d\s*(?:Dividend|Stock Splits?|Capital Gain)\W*$"
_CURRENCIES = {"USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD"}


@dataclass(frozen=True)
class Table:
    source: str
    names: list[str]  # empty where there is no header
    tickers: list[str]  # each column's symbol, where a second header row gives it
    cells: pd.DataFrame  # columns are positions; the index holds the row numbers that messages cite
    delimiter: str = ""
    keys_go: str = "under [data]"  # where a scenario settles what is ambiguous in this table

    def error(self, position: int, message: str) -> InputError:
        return InputError(f"{self.source}, row {self.cells.index[position]}: {message}")

    def name(self, column: int) -> str:
        return self.names[column] if self.names and self.names[column] else f"column {column + 1}"

    def text(self, column: int) -> pd.Series:
        return self.cells[column].astype("str").fillna("").str.strip()

    def rows(self, kept: Array) -> "Table":
        return self if kept.all() else replace(self, cells=self.cells[kept])


@dataclass(frozen=True)
class Header:
    names: list[str]
    tickers: list[str]
    first_data_row: int


def find_header(head: list[list[str]]) -> Header | None:
    """Tell titles, column names, tickers and units from data, in a table's first rows."""
    rows = [[cell.strip() for cell in row] for row in head]
    dated = [any(map(looks_like_date, row)) for row in rows]
    scores = [
        0 if has_date or sum(map(bool, row)) < 2 else sum(map(columns.is_known, set(row)))
        for row, has_date in zip(rows, dated, strict=True)
    ]
    data = [at for at, row in enumerate(rows) if dated[at] and sum(map(is_value, row)) > 1]
    # A header repeated further down, as in joined exports, must not hide the rows above it.
    run_start = next((at for at in data if {at + 1, at + 2} <= set(data)), len(rows))
    scores = scores[: run_start + 1]
    if any(scores):
        best = max(range(len(scores)), key=lambda at: (scores[at], at))
        return _header_at(rows, rows.index(rows[best]))
    if not data:
        return None
    width = Counter(sum(map(bool, rows[at])) for at in data).most_common(1)[0][0]
    first = next(at for at in data if 2 * sum(map(bool, rows[at])) > width or at == run_start)
    above = next((row for row in reversed(rows[:first]) if any(row)), [])
    is_header = len(above) >= width and all(above[1:width])
    return Header(above if is_header else [], [], first)


def is_value(cell: str) -> bool:
    return looks_like_number(cell) or looks_like_date(cell)


def _header_at(rows: list[list[str]], at: int) -> Header:
    first = next(
        (below for below in range(at + 1, len(rows)) if any(map(is_value, rows[below])) and not _labelled(rows[below])),
        len(rows),
    )
    names = rows[at]
    for row in [*rows[at + 1 : first], *rows[max(at - 1, 0) : at]]:
        if tickers := _tickers(row, names):
            return Header(names, tickers, first)
    return Header(names, [], first)


def _labelled(row: list[str]) -> bool:
    return bool(row) and columns.simplified(row[0]) in {"ticker", "tickers", "symbol", "symbols"}


def _tickers(row: list[str], names: list[str]) -> list[str]:
    fields = [name for name in names[1:] if name]
    given = [cell for cell in row[1:] if cell]
    if not given or not any(map(columns.role_of, fields)):
        return []
    if len(set(fields)) < len(fields) or (len(set(fields)) == 1 and len(set(given)) > 1):
        # Spreadsheets merge a ticker's cell across its columns.
        return ["", *pd.Series(row[1:]).replace("", np.nan).ffill().fillna("")]
    one_ticker = len(given) == len(fields) and len(set(given)) == 1 and given[0] not in _CURRENCIES
    spelt_like_one = not row[0] and re.fullmatch(r"[A-Z0-9^.=-]+", given[0])
    return ["", *row[1:]] if one_ticker and (_labelled(row) or spelt_like_one) else []


def make_table(source: str, header: Header, cells: pd.DataFrame, delimiter: str = "") -> Table:
    def fitted(labels: list[str]) -> list[str]:
        return [*labels, *[""] * cells.shape[1]][: cells.shape[1]] if labels else []

    table = Table(source, fitted(header.names), fitted(header.tickers), cells, delimiter)
    if header.names and delimiter:
        for column in range(len(header.names), cells.shape[1]):
            if (filled := (table.text(column) != "").to_numpy()).any():
                raise table.error(int(filled.argmax()), TOO_MANY_CELLS)
    return table


TOO_MANY_CELLS = "there are more cells than column names. Put quotes around numbers and text that hold the separator."
