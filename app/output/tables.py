"""CSV as we write it: ISO dates, every digit, and text that a spreadsheet will not run."""

import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from outsample.engine.base.errors import InputError
from outsample.engine.tables.bar_times import iso
from outsample.engine.tables.rows import GUARDED_FORMULA

_BLOCK_ROWS = 50_000
_THREADS = 4


def as_text(text: str) -> str:
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def write_csv(frame: pd.DataFrame, path: Path, intraday: bool) -> None:
    """In blocks, on several threads, since turning numbers into digits is most of the time that output takes."""
    columns, needs_quotes = [], False
    for _, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            columns.append(pa.array(column.to_numpy(), from_pandas=True))
            continue
        codes, values = pd.factorize(column)
        texts = iso(values, intraday) if pd.api.types.is_datetime64_dtype(column) else [as_text(str(v)) for v in values]
        needs_quotes |= bool(re.search(r'[,"\r\n]', "".join(texts)))
        columns.append(pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), pa.array(texts, pa.string())))
    table = pa.table(columns, names=[str(at) for at in range(len(columns))])
    options = pa.csv.WriteOptions(include_header=False, quoting_style="needed" if needs_quotes else "none")

    def block(start: int) -> Any:
        stream = pa.BufferOutputStream()
        pa.csv.write_csv(table.slice(start, _BLOCK_ROWS), stream, options)
        return stream.getvalue()

    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(as_text(str(name)) for name in frame)
    starts = range(0, len(table), _BLOCK_ROWS)
    with path.open("wb") as file, ThreadPoolExecutor(_THREADS) as threads:
        file.write(header.getvalue().encode())
        for first in range(0, len(starts), _THREADS):
            file.writelines(threads.map(block, starts[first : first + _THREADS]))


def read_own_csv(path: Path, index: list[str]) -> pd.DataFrame:
    """A file that `write_csv` wrote, back to the same bits."""
    labels = [name for name in index if name in ("model", "symbol")]
    try:
        frame = pd.read_csv(
            path,
            dtype=dict.fromkeys(labels, "str"),
            keep_default_na=False,
            na_values=[""],
        )
        for name in labels:
            frame[name] = frame[name].str.replace(GUARDED_FORMULA, r"\1", regex=True)
        for name in {"date", "origin"} & set(index):
            frame[name] = pd.to_datetime(frame[name], format="ISO8601")
        frame = frame.set_index(index).select_dtypes("number").astype(float)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is missing or damaged: {error}. Restore it.") from error
    return frame.rename(columns=lambda name: re.sub(GUARDED_FORMULA, r"\1", name))
