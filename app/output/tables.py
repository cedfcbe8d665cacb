"""Tables as we write them: CSV or, above a million rows, Parquet.

CSV has ISO dates, every digit, and text that a spreadsheet will not run.
"""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from outsample.engine.base.errors import InputError
from outsample.engine.tables.bar_times import iso

MOST_CSV_ROWS = 1_000_000
ENDINGS = (".csv", ".parquet")
_BLOCK_ROWS = 50_000
_THREADS = 4
_LABEL_TYPES = {
    **dict.fromkeys(("model", "symbol"), pa.dictionary(pa.int32(), pa.string())),
    **dict.fromkeys(("date", "origin"), pa.timestamp("us")),
    **dict.fromkeys(("horizon", "seed"), pa.int16()),
}


def as_text(text: str) -> str:
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def write_table(
    parts: Iterable[pd.DataFrame], stem: Path, columns: list[str], intraday: bool, rounded: Collection[str] = ()
) -> None:
    """Write the parts as one table, holding about a million rows at a time.

    `columns` head a table with no parts. In Parquet, the `rounded` columns keep seven digits.
    """
    remaining, held = iter(parts), []
    for part in remaining:
        held.append(part)
        if sum(map(len, held)) > MOST_CSV_ROWS:
            write_parquet(chain(held, remaining), stem.with_suffix(".parquet"), rounded)
            return
    frame = pd.concat(held, ignore_index=True) if held else pd.DataFrame(columns=columns)
    write_csv(frame, stem.with_suffix(".csv"), intraday)


def write_parquet(parts: Iterable[pd.DataFrame], path: Path, rounded: Collection[str] = ()) -> None:
    tables = (pa.Table.from_pandas(part, preserve_index=False, nthreads=1) for part in parts)
    first = next(tables)
    narrow = dict.fromkeys(rounded, pa.float32()) | dict.fromkeys(("horizon", "seed"), pa.int16())
    schema = pa.schema([(field.name, narrow.get(field.name, field.type)) for field in first.schema])
    floats = [field.name for field in schema if pa.types.is_floating(field.type)]
    labels = [name for name in schema.names if name not in floats]
    # Splitting floats into planes of bytes is what lets them compress at all.
    options = {"use_dictionary": labels, "use_byte_stream_split": floats, "write_statistics": labels}
    with pa.parquet.ParquetWriter(path, schema, compression="zstd", **options) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(schema))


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


def table_path(stem: Path) -> Path:
    """The table's file, whichever kind it is."""
    return parquet if (parquet := stem.with_suffix(".parquet")).exists() else stem.with_suffix(".csv")


def read_own_table(stem: Path, labels: list[str]) -> pd.DataFrame:
    """A table that we wrote, back to the same bits. It must have the `labels`, and its other columns are numbers."""
    path = table_path(stem)
    with _explained_damage(path):
        frame = pa.parquet.read_table(path).to_pandas() if path.suffix == ".parquet" else _read_csv(path)
        return _checked(frame, labels, [name for name in frame if name not in labels])


def model_reader(stem: Path, labels: list[str], numbers: list[str]) -> Callable[[str], pd.DataFrame]:
    """Reads one model's rows at a time. Any of the `numbers` that the table lacks is NaN."""
    path = table_path(stem)
    if path.suffix == ".csv":
        with _explained_damage(path):
            whole = _checked(_read_csv(path), ["model", *labels], numbers)
        return lambda model: whole[whole["model"] == model]

    def read(model: str) -> pd.DataFrame:
        with _explained_damage(path):
            columns = [name for name in pa.parquet.read_schema(path).names if name in (*labels, *numbers)]
            rows = pa.parquet.read_table(path, columns=columns, filters=[("model", "=", model)])
            return _checked(rows.to_pandas(), labels, numbers)

    return read


def damaged_table(stem: Path, fault: str) -> InputError:
    return InputError(f"{table_path(stem)} is damaged: {fault}. Restore it.")


def _checked(frame: pd.DataFrame, labels: list[str], numbers: list[str]) -> pd.DataFrame:
    for name in labels:
        if name not in frame or frame[name].isna().any():
            raise ValueError(f"the column {name} is missing or has empty cells")
    return frame.reindex(columns=[*labels, *numbers]).astype(dict.fromkeys(numbers, float))


@contextmanager
def _explained_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. Restore it.") from error
    except (OSError, ValueError, TypeError, pa.ArrowException) as error:
        raise damaged_table(path, str(error)[:200].rstrip(".")) from error


def _read_csv(path: Path) -> pd.DataFrame:
    if not (content := path.read_bytes()).endswith(b"\n"):
        raise ValueError("it is cut off")
    table = pa.csv.read_csv(
        pa.BufferReader(content),
        parse_options=pa.csv.ParseOptions(newlines_in_values=True),
        convert_options=pa.csv.ConvertOptions(column_types=_LABEL_TYPES, null_values=[""]),
    )
    frame = table.rename_columns(list(map(_unguarded, table.column_names))).to_pandas()
    return frame.assign(
        **{name: frame[name].cat.rename_categories(_unguarded) for name in frame.select_dtypes("category")}
    )


def _unguarded(text: str) -> str:
    return text[1:] if as_text(text[1:]) == text else text
