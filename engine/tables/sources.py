"""Delimited text, workbooks, Parquet files and DataFrames become a `Table`."""

import bz2
import csv
import gzip
import io
import itertools
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from python_calamine import CalamineError, load_workbook

from outsample.engine.base import limits
from outsample.engine.base.errors import InputError
from outsample.engine.settings.base import Reading
from outsample.engine.tables import columns
from outsample.engine.tables.dates import looks_like_date
from outsample.engine.tables.table import EVENT, HEAD_ROWS, TOO_MANY_CELLS, Table, find_header, is_value, make_table

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "cp1252", "cp1251", "gb18030"]
_DELIMITERS = ",;\t| "
_HEAD_CHARACTERS = 1_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_DAMAGE = (OSError, EOFError, csv.Error, zlib.error, lzma.LZMAError, zipfile.BadZipFile, CalamineError)


def _only_member(path: Path) -> Any:
    archive = zipfile.ZipFile(path)
    members = [entry for entry in archive.infolist() if not entry.is_dir() and "__MACOSX" not in entry.filename]
    if len(members) != 1:
        raise InputError(f"{path} holds {len(members)} files. Unpack it and name the folder.")
    return archive.open(members[0])


_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": lambda path: pa.input_stream(str(path), compression="zstd"),
}
SUFFIXES = (".csv", ".tsv", ".txt", *_WORKBOOKS, *_PARQUET, *_UNPACKERS)


def stem(path: Path) -> str:
    """The file's name without its endings; BRK.B.csv.gz gives BRK.B."""
    while path.suffix.lower() in SUFFIXES:
        path = Path(path.stem)
    return path.name


def read_table(path: Path, reading: Reading, tidy: Callable[[str], str] = str) -> Table:
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path; in a scenario it is relative to the scenario file.")
    limits.refuse_above(path.stat().st_size, limits.FILE_BYTES, f"{path}, size in bytes")
    suffix = path.suffix.lower()
    try:
        if suffix in _PARQUET:
            return frame_table(pd.read_parquet(path), str(path))
        if suffix in _WORKBOOKS:
            return _workbook_table(path, reading.sheet)
        return _text_table(tidy(_read_text(path)), str(path))
    except (*_DAMAGE, pa.ArrowException, RuntimeError) as error:
        raise InputError(f"{path} cannot be read: {error}. Export it again.") from error


def frame_table(frame: pd.DataFrame, source: str) -> Table:
    """Rows are cited by their position, counted from 1."""
    labels = [[str(label) for label in frame.columns.get_level_values(level)] for level in range(frame.columns.nlevels)]
    labels.sort(key=lambda level: -sum(map(columns.is_known, set(level))))
    names, tickers = labels[0], labels[1] if len(labels) > 1 else []
    values = [frame.iloc[:, position].array for position in range(frame.shape[1])]
    for level in reversed(range(frame.index.nlevels)):
        index = frame.index.get_level_values(level)
        if index.name is not None or not pd.api.types.is_integer_dtype(index):
            is_symbol = frame.index.nlevels > 1 and len(index) and not looks_like_date(str(index[0]))
            names = [str(index.name or ("symbol" if is_symbol else "")), *names]
            tickers = ["", *tickers] if tickers else []
            values = [index.array, *values]
    return Table(source, names, tickers, pd.DataFrame(dict(enumerate(values)), index=np.arange(1, len(frame) + 1)))


def _read_text(path: Path) -> str:
    content = bytearray()
    unpack = _UNPACKERS.get(path.suffix.lower())
    with unpack(path) if unpack else path.open("rb") as stream:
        while block := stream.read(1 << 24):
            content += block
            limits.refuse_above(len(content), limits.FILE_BYTES, f"{path}, unpacked size in bytes")
    text = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None:
        raise InputError(f"{path} is not text. Save it as CSV in UTF-8, xlsx or Parquet.")
    return unicodedata.normalize("NFKC", str(text))


def _no_table(source: object) -> InputError:
    return InputError(
        f"{source} holds no table of dates and numbers. It needs at least a date and a value in each row."
    )


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    return [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in lines]


def _text_table(text: str, source: str) -> Table:
    lines = list(itertools.islice(io.StringIO(text[:_HEAD_CHARACTERS], newline=""), HEAD_ROWS))
    sample = lines[-20:] + lines[:20]
    delimiter = max(_DELIMITERS, key=lambda mark: sum(is_value(cell) for row in _split(sample, mark) for cell in row))
    head = _split(lines, delimiter)
    header = find_header(head)
    if header is None or header.first_data_row >= len(head):
        raise _no_table(source)
    skipped = header.first_data_row
    width = Counter(len(row) for row in head[skipped:] if any(map(is_value, row))).most_common(1)[0][0]
    body = text[sum(map(len, lines[:skipped])) :]
    if delimiter == " ":
        body = re.sub(r"(?m)^ +|(?<= ) +", "", body)
    elif any(f'{delimiter} "' in line for line in lines):
        body = body.replace(f'{delimiter} "', f'{delimiter}"')
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number + skipped] = row.text
        return "skip"

    positions = [str(position) for position in range(width)]
    cells = pa.csv.read_csv(
        io.BytesIO(body.encode()),
        pa.csv.ReadOptions(column_names=positions, use_threads=False, block_size=1 << 22),
        pa.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=set_aside),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.large_string())),
    ).to_pandas()
    cells.columns = range(width)
    numbers = np.arange(len(cells) + len(ragged)) + skipped + 1
    cells.index = np.delete(numbers, np.array(list(ragged), dtype=int) - skipped - 1)
    if mended := _mend_ragged(ragged, delimiter, width, source):
        cells = pd.concat([cells, pd.DataFrame.from_dict(mended, orient="index", dtype="str")]).sort_index()
    return make_table(source, header, cells, delimiter)


def _mend_ragged(ragged: dict[int, str], delimiter: str, width: int, source: str) -> dict[int, list[str]]:
    """Notes and footers are dropped. A row of data with too few or too many cells cannot be trusted."""
    mended = {}
    for number, line in ragged.items():
        if len(line.strip().splitlines()) > 1:
            raise InputError(f"{source}, row {number}: a quote is opened and not closed on this row.")
        row = _split([line], delimiter)[0]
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


def _workbook_table(path: Path, sheet: str | None) -> Table:
    workbook = load_workbook(str(path))
    if sheet is not None and sheet not in workbook.sheet_names:
        raise InputError(f"{path} has no sheet {sheet!r}. It has: {', '.join(workbook.sheet_names)}.")
    tables = {}
    for name in [sheet] if sheet else workbook.sheet_names:
        rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        header = find_header([[str(cell).removesuffix(".0") for cell in row] for row in rows[:HEAD_ROWS]])
        if header and header.first_data_row < len(rows):
            numbers = np.arange(header.first_data_row, len(rows)) + 1
            cells = pd.DataFrame(rows[header.first_data_row :], index=numbers, dtype=object)
            tables[name] = make_table(str(path), header, cells)
    if len(tables) > 1:
        tables = {name: table for name, table in tables.items() if len(table.cells) > 2} or tables
    if len(tables) > 1:
        raise InputError(
            f'{path} has tables on the sheets {", ".join(tables)}. Choose with sheet = "..." under [data].'
        )
    if not tables:
        raise _no_table(path)
    return next(iter(tables.values()))
