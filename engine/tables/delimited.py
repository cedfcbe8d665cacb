"""Delimited text becomes a `Table`."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from outsample.engine.base.errors import InputError
from outsample.engine.settings.base import Reading
from outsample.engine.tables import columns
from outsample.engine.tables.dates import looks_like_date
from outsample.engine.tables.header import HEAD_ROWS, TOO_MANY_CELLS, Header, find_header, is_value, make_table
from outsample.engine.tables.numbers import MISSING
from outsample.engine.tables.table import EVENT, Table, no_table, to_frame

DELIMITERS = ",;\t| "
_SAMPLE_ROWS = 20
_PLAIN_NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
_SHOWS_A_POINT = re.compile(r"\.(?:\d\d?|\d{4,})$")
_EMPTY = sorted({form(word) for word in MISSING for form in (str.lower, str.upper, str.title)} | {"NaN"})
_WIDE = 20


@dataclass(frozen=True)
class _Layout:
    header: Header
    delimiter: str
    width: int
    body_starts: int  # in characters
    has_spaced_quotes: bool
    numbers: frozenset[int]  # the columns that seem to hold nothing but plain numbers


def delimited_table(blocks: Callable[[], Iterable[str]], source: str, reading: Reading) -> Table:
    """`blocks` gives the text in pieces that end where lines do, and may be called twice."""
    pieces = iter(blocks())
    first = next(pieces, "")
    layout = _find_layout(first, source, reading)
    try:
        return _read(itertools.chain([first], pieces), layout, source)
    except pa.ArrowInvalid:
        if not layout.numbers:
            raise
    # Further down, one of those columns holds something else. As text, it can be read or its row named.
    return _read(blocks(), replace(layout, numbers=frozenset()), source)


def split_lines(lines: list[str], delimiter: str) -> list[list[str]]:
    return [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in lines]


def _find_layout(text: str, source: str, reading: Reading) -> _Layout:
    lines = [line[0] for line in itertools.islice(re.finditer(r"[^\r\n]*(?:\r\n?|\n)|.+", text), HEAD_ROWS)]
    sample = [line[:1000] for line in lines[-_SAMPLE_ROWS:] + lines[:_SAMPLE_ROWS]]
    marks = [mark for mark in DELIMITERS if any(mark in line for line in sample)] or [","]
    if len(marks) > 1:
        marks.sort(key=lambda mark: -sum(is_value(cell) for row in split_lines(sample, mark) for cell in row))
    delimiter = marks[0]
    head = split_lines(lines, delimiter)
    header = find_header(head)
    if header is None or header.first_data_row >= len(head):
        raise no_table(source)
    body = head[header.first_data_row :]
    lengths = [len(row) for row in body]
    if len(set(lengths)) > 1:
        lengths = [len(row) for row in body if any(map(is_value, row))]
    width = Counter(lengths).most_common(1)[0][0]
    numbers = _plain_columns([row for row in body[:_SAMPLE_ROWS] if len(row) == width], header.names, reading)
    has_spaced_quotes = any(f'{delimiter} "' in line for line in lines)
    return _Layout(header, delimiter, width, sum(map(len, lines[: header.first_data_row])), has_spaced_quotes, numbers)


def _plain_columns(rows: list[list[str]], names: list[str], reading: Reading) -> frozenset[int]:
    """Parsing these straight to floats takes half the time and a third of the memory. Dates and codes stay text."""
    if reading.decimal == ",":
        return frozenset()
    plain, has_point = set(), False
    for at, (name, cells) in enumerate(zip(names, zip(*rows, strict=True), strict=False)):
        filled = [cell for cell in cells if cell]
        is_quote = columns.role_of(name) in columns.NUMBER_ROLES
        is_label = not at or not name or name in reading.columns.values() or (columns.is_known(name) and not is_quote)
        if not is_label and all(map(_PLAIN_NUMBER.fullmatch, filled)):
            shows = any(map(_SHOWS_A_POINT.search, filled))
            has_point |= shows
            if shows or is_quote or (not filled and len(names) > _WIDE):
                plain.add(at)
    return frozenset(plain if has_point else ())


def _read(blocks: Iterable[str], layout: _Layout, source: str) -> Table:
    delimiter, width, skipped = layout.delimiter, layout.width, layout.header.first_data_row
    types = {str(at): pa.float64() if at in layout.numbers else pa.large_string() for at in range(width)}
    roles = [columns.role_of(name) for name in layout.header.names[:width]]
    repetitive = [at for at, role in enumerate(roles) if role in ("date", "symbol")]
    ragged: dict[int, str] = {}
    parts: list[pa.Table] = []
    done = skipped

    def set_aside(row: Any) -> str:
        ragged[row.number + done] = row.text
        return "skip"

    for block in blocks:
        body = block if parts else block[layout.body_starts :]
        if delimiter == " ":
            body = re.sub(r"(?m)^ +|(?<= ) +", "", body)
        elif layout.has_spaced_quotes:
            body = body.replace(f'{delimiter} "', f'{delimiter}"')
        content, ragged_before = body.encode(), len(ragged)
        part = pa.csv.read_csv(
            pa.BufferReader(content),
            pa.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(content) + 1),
            pa.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=set_aside),
            pa.csv.ConvertOptions(column_types=types, null_values=_EMPTY),
        )
        done += len(part) + len(ragged) - ragged_before
        parts.append(part)
    whole = pa.concat_tables(parts)
    is_large = len(parts) > 2 and not ragged
    parts.clear()
    for at in repetitive if is_large else ():
        whole = whole.set_column(at, str(at), whole[at].dictionary_encode())
    cells = to_frame(whole)
    cells.columns = range(width)
    cells.index = pd.RangeIndex(skipped + 1, done + 1).delete(np.array(list(ragged), dtype=int) - skipped - 1)
    if mended := _mend_ragged(ragged, delimiter, width, source):
        if layout.numbers:
            raise pa.ArrowInvalid("rows were mended as text")
        cells = pd.concat([cells, pd.DataFrame.from_dict(mended, orient="index", dtype="str")]).sort_index()
    return make_table(source, layout.header, cells, delimiter)


def _mend_ragged(ragged: dict[int, str], delimiter: str, width: int, source: str) -> dict[int, list[str]]:
    """Notes and footers are dropped. A row of data with too few or too many cells cannot be trusted."""
    mended = {}
    for number, line in ragged.items():
        if len(line.strip().splitlines()) > 1:
            raise InputError(f"{source}, row {number}: a quote is opened and not closed on this row.")
        row = split_lines([line], delimiter)[0]
        starts_with_date = bool(re.match(r"\W*\d+[-/.]\w+[-/.]\d", line))
        if not (starts_with_date or (any(map(looks_like_date, row)) and sum(map(is_value, row)) > 1)):
            if sum(map(is_value, row)) > 1 and is_value(row[0]):
                raise InputError(f"{source}, row {number}: {len(row)} cells where other rows have {width}.")
            continue
        if (len(row) == 1 and looks_like_date(row[0])) or re.search(EVENT, line):
            continue
        if len(row) < width:
            raise InputError(f"{source}, row {number}: {len(row)} cells where other rows have {width}. Is it cut off?")
        if any(cell.strip() for cell in row[width:]):
            raise InputError(f"{source}, row {number}: {TOO_MANY_CELLS}")
        mended[number] = row[:width]
    return mended
