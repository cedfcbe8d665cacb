"""The search for a table's header among its first rows."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from outsample.engine.tables import columns
from outsample.engine.tables.dates import looks_like_date
from outsample.engine.tables.numbers import looks_like_number
from outsample.engine.tables.table import Table

HEAD_ROWS = 200
TOO_MANY_CELLS = "there are more cells than column names. Put quotes around numbers and text that hold the separator."
_CURRENCIES = {"USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD"}


@dataclass(frozen=True)
class Header:
    names: list[str]
    tickers: list[str]
    first_data_row: int


def find_header(head: list[list[str]]) -> Header | None:
    """Tell titles, column names, tickers and units from data, in a table's first rows."""
    rows: list[list[str]] = []
    dated: list[bool] = []
    data: list[int] = []
    for at, row in enumerate(head):
        rows.append([cell.strip() for cell in row])
        dated.append(any(map(looks_like_date, rows[-1])))
        if dated[-1] and len(list(islice(filter(is_value, rows[-1]), 2))) > 1:
            data.append(at)
        # Rows of data below a known name settle it, which saves most of the time that a short file takes.
        if data[-3:] == [at - 2, at - 1, at] and any(
            columns.is_known(cell) for row in rows[: data[-3]] for cell in row
        ):
            break
    scores = [
        0 if has_date or sum(map(bool, row)) < 2 else sum(map(columns.is_known, set(row)))
        for row, has_date in zip(rows, dated, strict=True)
    ]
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
