"""Columns of text become numbers: decimal commas, thousands marks, currency signs, K and M."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outsample.engine.base.arrays import Array
from outsample.engine.tables.table import Table, is_text

MISSING = (
    *("", ".", "-", "--", "–", "—", "na", "n/a", "nan", "nat", "nd", "null", "none", "<na>"),
    *("#n/a", "#n/a n/a", "#value!", "#div/0!", "#ref!", "#num!", "#name?", "#nv", "#n/d"),
)
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|JPY|CHF|zł|kr)"
_IGNORED = f"{_CURRENCY}|[ \u00a0\u202f'’]"
_MULTIPLES = {"K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12, "%": 0.01}
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?[KMBTkmb%]?")
_SAMPLE_ROWS = 2_000
_FIRST_ROWS = 50


def _forms(point: str, group: str) -> tuple[str, str]:
    """Patterns for a valid number with this decimal mark, and for one that is valid with no other."""
    point, group = re.escape(point), re.escape(group)
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"
    valid = rf"[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"
    telling = (
        rf"{point}(?:\d{{1,2}}|\d{{4,}})(?:\D*$|[eE])|(?:^[-+]?0?|\d{{4}}|{group}\d{{3}}){point}\d|{group}\d+{group}"
    )
    return valid.replace(r"\d", "[0-9]"), telling


_FORMS = {".": _forms(".", ","), ",": _forms(",", ".")}


def looks_like_number(cell: str) -> bool:
    return len(cell) < 50 and bool(_NUMBER.fullmatch(re.sub(_IGNORED, "", cell)))


def _bare(text: pd.Series) -> pd.Series:
    return (
        text.str.replace(_IGNORED, "", regex=True)
        .str.replace("−", "-")
        .str.replace("Mio.", "M")
        .str.replace("Mrd.", "B")
    )


def _sample(cells: pd.Series) -> pd.Series:
    """Some of the column's cells that hold numbers as text."""
    spread = cells.iloc[:: max(len(cells) // _SAMPLE_ROWS, 1)]
    if spread.dtype == object:
        spread = spread[[isinstance(cell, str) for cell in spread]]
    elif not is_text(spread):
        spread = spread.iloc[:0]
    bare = _bare(spread.astype("str").dropna())
    return bare[bare.str.fullmatch(_NUMBER.pattern)]


def _marks_shown(sample: pd.Series) -> list[str]:
    """The decimal marks that the sample proves, commonest first."""
    counts = {mark: int(sample.str.contains(telling).sum()) for mark, (_, telling) in _FORMS.items()}
    return sorted((mark for mark in counts if counts[mark]), key=lambda mark: -counts[mark])


def number_reader(
    table: Table, date_columns: list[int], decimal: str | None, finite: bool = True
) -> Callable[[int], Array]:
    """A function from a column's position to its numbers, with NaN for empty cells."""

    @cache
    def marks_in_the_table() -> list[str]:
        return _marks_shown(pd.concat([_sample(table.cells[at]) for at in table.cells if at not in date_columns]))

    def decimal_mark(column: int) -> str:
        first = " ".join(map(str, table.cells[column].iloc[:_FIRST_ROWS].tolist()))
        if table.delimiter and "," not in first and re.search(r"\.\d\d? |\.\d{4}", first):
            return "."  # the usual case, settled at a glance
        sample = _sample(table.cells[column])
        if shown := _marks_shown(sample):
            return shown[0]
        marked = sample[sample.str.contains("[.,]")]
        if marked.empty:
            return "."
        if len(shown := marks_in_the_table()) == 1:
            return shown[0]
        if table.delimiter != ";" and sample.str.contains(".", regex=False).all():
            return "."
        raise table.error(
            table.cells.index.get_loc(marked.index[0]),
            f"{marked.iloc[0]!r} in {table.name(column)} may have a decimal mark or a thousands mark. "
            f'Say which marks decimals with decimal = "." or decimal = "," {table.keys_go}.',
        )

    def read(column: int) -> Array:
        cells = table.cells[column]
        if pd.api.types.is_numeric_dtype(cells):
            values: Array = cells.to_numpy(dtype=float, na_value=np.nan)
        else:
            values = _parse(table, column, decimal or decimal_mark(column))
        if finite and np.isinf(values).any():
            raise table.error(int(np.isinf(values).argmax()), f"{table.name(column)} is infinite. Correct the cell.")
        return values

    return read


def _to_floats(text: pd.Series) -> Array:
    # Arrow rounds correctly, so a number that was written in full reads back to the same bits.
    return np.array(pc.cast(pa.array(text), pa.float64()).to_numpy(zero_copy_only=False))


def _parse(table: Table, column: int, point: str) -> Array:
    cells = table.cells[column]
    if point == "." and is_text(cells):
        try:
            return _to_floats(cells)
        except pa.ArrowException:
            pass
    text = table.text(column)
    if cells.dtype == object and not is_text(cells):
        # A workbook's number cells have no marks to settle, whatever its text cells use.
        text = text.where([isinstance(cell, str) for cell in cells], text.str.replace(".", point))
    present = ~text.str.lower().isin(MISSING)
    is_infinite = text.str.lower().isin(("inf", "-inf"))
    bare = _bare(text)
    multiple = bare.str.slice(-1).str.upper().map(_MULTIPLES).astype(float)
    bare = bare.where(multiple.isna(), bare.str.slice(0, -1))
    wrong = (present & ~is_infinite & ~bare.str.fullmatch(_FORMS[point][0])).to_numpy()
    if wrong.any():
        row = int(wrong.argmax())
        raise table.error(row, f"{text.iloc[row][:40]!r} in {table.name(column)} is not a number. Correct or empty it.")
    digits = bare.str.replace("," if point == "." else ".", "").str.replace(",", ".")
    values: Array = _to_floats(digits.where(present)) * multiple.fillna(1).to_numpy()
    return values
