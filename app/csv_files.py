"""CSV as we write it: ISO dates, every digit, and text that a spreadsheet will not run."""

import csv
import io
import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from outsample.engine.errors import InputError
from outsample.engine.prices.bar_times import iso
from outsample.engine.prices.quotes import GUARDED_FORMULA


def as_text(text: str) -> str:
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def csv_bytes(frame: pd.DataFrame, intraday: bool) -> bytes:
    columns, needs_quotes = [], False
    for _, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            columns.append(pa.array(column.to_numpy(), from_pandas=True))
            continue
        codes, values = pd.factorize(column)
        texts = iso(values, intraday) if pd.api.types.is_datetime64_dtype(column) else [as_text(str(v)) for v in values]
        needs_quotes |= any(mark in "".join(texts) for mark in ',"\r\n')
        columns.append(pa.array(texts, pa.large_string()).take(pa.array(codes, mask=codes < 0)))
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(as_text(str(name)) for name in frame)
    body = io.BytesIO()
    body.write(header.getvalue().encode())
    options = pa.csv.WriteOptions(include_header=False, quoting_style="needed" if needs_quotes else "none")
    pa.csv.write_csv(pa.table(columns, names=[str(at) for at in range(len(columns))]), body, options)
    return body.getvalue()


def read_own_csv(path: Path, index: list[str]) -> pd.DataFrame:
    """A file that `csv_bytes` wrote, back to the same bits."""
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
