"""A table becomes each symbol's quotes: one symbol, a long table or a wide one."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
import pandas as pd

from outsample.engine import limits
from outsample.engine.arrays import Array
from outsample.engine.errors import InputError
from outsample.engine.prices import columns
from outsample.engine.prices.bar_times import bar_times
from outsample.engine.prices.dates import Stamps, looks_like_date, read_stamps
from outsample.engine.prices.numbers import MISSING, looks_like_number, number_reader
from outsample.engine.prices.table import EVENT, Table
from outsample.engine.settings import Reading

_HEADERLESS = ("open", "high", "low", "close", "volume")
_PEEK_ROWS = 50


@dataclass(frozen=True)
class Quotes:
    """One symbol's rows as its source gives them: unsorted, unchecked and unadjusted."""

    symbol: str
    source: str
    frame: pd.DataFrame  # by bar time; columns are named by role, and the user's own keep their names
    rows: Array  # each bar's row number in the source
    dividends: str | None = None  # "included" in the closes or "excluded", where the column names tell
    in_utc: bool = False

    def where(self, kept: Array) -> "Quotes":
        return replace(self, frame=self.frame.iloc[kept], rows=self.rows[kept])


def dated_rows(table: Table, date_column: int, time_column: int | None, reading: Reading) -> tuple[Table, Stamps]:
    """The table without its empty rows, totals, notes and repeated headers, and each remaining row's time."""
    if pd.api.types.is_datetime64_any_dtype(table.cells[date_column]):
        has_date = table.cells[date_column].notna().to_numpy()
    else:
        has_date = table.text(date_column).str.contains("[0-9]").to_numpy(copy=True)
    if not has_date.any():
        raise InputError(f"{table.source} has no rows with a date in {table.name(date_column)}.")
    last = int(np.flatnonzero(has_date)[-1])
    for row in np.flatnonzero(~has_date):
        cells = ["" if pd.isna(cell) else str(cell).strip() for cell in table.cells.iloc[row]]
        is_total = row > last and any(cell and not looks_like_number(cell) for cell in cells)
        if any(map(looks_like_number, cells)) and not is_total:
            raise table.error(int(row), f"there are numbers but no date in {table.name(date_column)}.")
    if not looks_like_date(cell := str(table.cells[date_column].iloc[last])) and len(cell.split()) > 3:
        has_date[last] = False  # a footer such as "Downloaded on 3 May 2024"
    table = table.rows(has_date)
    if table.cells.empty:
        raise InputError(f"{table.source} has no rows with a date in {table.name(date_column)}.")
    return table, read_stamps(table, date_column, time_column, reading.date_order)


def read_quotes(table: Table, default_symbol: str, reading: Reading) -> list[Quotes]:
    limits.refuse_above(len(table.cells), limits.BARS, f"{table.source}, rows")
    if table.cells.empty:
        raise InputError(f"{table.source} has no rows of prices.")
    had_header = bool(table.names)
    table = _with_names(table, reading)
    date_column, time_column = find_date_columns(table)
    table, stamps = dated_rows(_without_event_rows(table, date_column), date_column, time_column, reading)
    taken = [column for column in (date_column, time_column) if column is not None]
    numbers = number_reader(table, taken, reading.decimal)
    names = {at: name for at, name in enumerate(table.names) if at not in taken and name}
    symbol_column = next(iter(columns.positions_by_role(names).get("symbol", [])), None)
    found = []
    for symbol, fields in _fields_by_symbol(table, names, default_symbol, symbol_column is not None).items():
        values = _read_fields(table, fields, numbers)
        if not had_header:
            _check_assumed_order(table, values)
        for name, rows in rows_by_label(table, symbol_column, symbol).items():
            times = bar_times(stamps[rows], reading.timezone)
            frame = pd.DataFrame({role: column[rows] for role, column in values.items()}, index=times)
            in_utc = stamps.offset is not None or reading.timezone is not None
            row_numbers = table.cells.index.to_numpy()[rows]
            found.append(Quotes(name, table.source, frame, row_numbers, _dividend_convention(fields), in_utc))
    if symbol_column is None and not table.tickers:
        _refuse_fields_as_symbols(found)
    return found


def _without_event_rows(table: Table, date_column: int) -> Table:
    """A table copied from a web page has rows such as "0.25 Dividend" among its bars."""
    if not table.delimiter or table.cells.shape[1] < date_column + 3:
        return table
    is_blank = (table.cells.iloc[:, -1].fillna("") == "").to_numpy()
    is_event = np.zeros(len(is_blank), dtype=bool)
    is_event[is_blank] = table.cells[date_column + 1][is_blank].str.contains(EVENT)
    return table.rows(~is_event)


def _refuse_fields_as_symbols(found: list[Quotes]) -> None:
    """With names in an unknown language, one symbol's open, high, low and close would pass for a wide table."""
    if not 2 <= len(found) <= 8:
        return
    series = [quotes.frame["close"].to_numpy() for quotes in found if "close" in quotes.frame]

    def is_range(high: Array, low: Array) -> bool:
        inside = [one for one in series if ((low <= one) & (one <= high)).mean() > 0.95]
        return len(inside) >= 4 and bool(((low < high) & (high < 1.25 * low)).mean() > 0.8)

    names = [quotes.symbol for quotes in found]
    if {"bid", "ask"} <= set(map(columns.simplified, names)) or any(
        is_range(*pair) for pair in permutations(series, 2)
    ):
        raise InputError(
            f"{found[0].source}: the columns {', '.join(names)} look like one symbol's prices, not like symbols. "
            'Name them with columns = { close = "...", open = "..." } under [data].'
        )


def _peek(table: Table, column: int) -> list[str]:
    cells = (str(cell).strip() for cell in table.cells[column].iloc[:_PEEK_ROWS])
    return [cell for cell in cells if cell.lower() not in MISSING]


def _mostly(table: Table, column: int, test: Callable[[str], object]) -> bool:
    cells = _peek(table, column)
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def find_date_columns(table: Table, named: int | None = None) -> tuple[int, int | None]:
    """The column of dates, and the column of clock times if that is separate."""
    roles = columns.positions_by_role(dict(enumerate(table.names)))
    dated = [column for column in list(table.cells)[:3] if _mostly(table, column, looks_like_date)]
    unnamed = [column for column in dated if columns.role_of(table.names[column]) not in columns.NUMBER_ROLES]
    named_dates = roles.get("date", []) if named is None else [named]
    if len(named_dates) > 1 and not table.text(named_dates[0]).equals(table.text(named_dates[1])):
        raise InputError(f"{table.source} has several date columns that differ. Give each symbol a file of its own.")
    # A calendar column such as Day or Month is no date column when a real one stands beside it.
    real = [column for column in named_dates if _mostly(table, column, looks_like_date)]
    options = [*real, *unnamed, *named_dates, *[column for column in dated if column == 0], *roles.get("time", [])]
    if not options:
        raise InputError(
            f"{table.source} has no date column among: {', '.join(table.names[:12])}. "
            'Name it with columns = { date = "..." } under [data].'
        )
    times = [
        column
        for column in roles.get("time", [])
        if column != options[0] and _mostly(table, column, lambda cell: re.fullmatch(r"\d{1,6}|\d\d?:.*", cell))
    ]
    return options[0], next(iter(times), None)


def _with_names(table: Table, reading: Reading) -> Table:
    """Apply the scenario's column names, or the usual order where the file has no header."""
    names = list(table.names)
    if not names:
        usual = iter(_HEADERLESS)
        for column in table.cells:
            if "date" not in names:
                names.append("date" if _mostly(table, column, looks_like_date) else "")
                if not names[-1] and not _mostly(table, column, looks_like_number) and _peek(table, column):
                    names[-1] = "symbol"
            elif names[-1] == "date" and _mostly(table, column, lambda cell: ":" in cell):
                names.append("time")
            else:
                names.append(next(usual, "") if _peek(table, column) else "")
        if "high" not in names:
            names = ["close" if name == "open" else name for name in names]
        elif "close" not in names:
            raise InputError(f"{table.source} has no header, and too few columns to tell them apart. Add a header row.")
    for role, name in reading.columns.items():
        if role not in columns.ROLES:
            raise InputError(f"data.columns has {role!r}, which is not one of: {', '.join(columns.ROLES)}.")
        if name not in table.names:
            raise InputError(f"{table.source} has no column {name!r}. It has: {', '.join(table.names[:20])}.")
        chosen = "stock splits" if role == "splits" else role
        names = [
            chosen if original == name else "" if columns.role_of(current) == role else current
            for original, current in zip(table.names, names, strict=True)
        ]
    return replace(table, names=names)


def _check_assumed_order(table: Table, values: dict[str, Array]) -> None:
    if "high" in values:
        ends = np.stack([values["open"], values["close"]])
        if np.mean((ends > values["high"]) | (ends < values["low"])) > 0.02:
            raise InputError(f"{table.source} has no header and is not open, high, low, close. Add a header row.")


def _fields_by_symbol(
    table: Table, names: dict[int, str], default_symbol: str, is_long: bool
) -> dict[str, dict[int, str]]:
    """Each symbol's columns, by position, with the field name of each."""
    roles = columns.positions_by_role(names) if is_long or not _all_tickers(names) else {}
    has_close = bool({"close", "adj_close"} & set(roles))
    joined = {at: pair for at, name in names.items() if (pair := columns.ticker_and_field(name))}
    if table.tickers:
        pairs = {at: (table.tickers[at], name) for at, name in names.items() if table.tickers[at]}
    elif has_close:
        return {default_symbol: names}
    elif any(columns.role_of(field) == "close" for _, field in joined.values()):
        pairs = joined
    else:
        priced = {at: name for at, name in names.items() if _is_numeric(table, at)}
        fields = set(roles) & set(columns.NUMBER_ROLES)
        if not priced or len(fields) > 1 or "volume" in fields or (fields and len(priced) == 1) or is_long:
            raise InputError(
                f"{table.source} has no close column among: {', '.join(list(names.values())[:12])}. "
                'Name it with columns = { close = "..." } under [data].'
            )
        pairs = {at: (name, "close") for at, name in priced.items()}
    grouped: dict[str, dict[int, str]] = {}
    for at, (symbol, field) in pairs.items():
        grouped.setdefault(symbol, {})[at] = field
    limits.refuse_above(len(grouped), limits.SYMBOLS, f"{table.source}, symbols")
    return grouped


def _all_tickers(names: dict[int, str]) -> bool:
    """LOW, OPEN and NAV are tickers as well as column names. Among other tickers, that is what they are."""
    known = [name for name in names.values() if columns.role_of(name)]
    spelt_like_tickers = all(re.fullmatch(r"[A-Z0-9^.=-]{1,12}", name) for name in names.values())
    return spelt_like_tickers and 2 * len(known) < len(names) and not {"CLOSE", "SYMBOL", "TICKER"} & set(known)


def _is_numeric(table: Table, column: int) -> bool:
    """An empty start counts too, since a symbol may list late."""
    if columns.role_of(table.names[column]) in ("date", "time") and _mostly(table, column, looks_like_date):
        return False
    return _mostly(table, column, looks_like_number) or not _peek(table, column)


def _read_fields(table: Table, fields: dict[int, str], numbers: Callable[[int], Array]) -> dict[str, Array]:
    roles = columns.positions_by_role(fields)
    values: dict[str, Array] = {}
    for role in columns.NUMBER_ROLES:
        for column in roles.get(role, []):
            read = numbers(column)
            if role in values and not np.array_equal(values[role], read, equal_nan=True):
                raise InputError(f"{table.source} has two different columns named {table.name(column)}. Remove one.")
            values[role] = read
    if not {"close", "adj_close"} & set(values):
        raise InputError(f"{table.source} has no close column among: {', '.join(fields.values())}.")
    used = {column for role in (*columns.NUMBER_ROLES, "symbol") for column in roles.get(role, [])}
    for column, name in fields.items():
        if column not in used and name not in values and _is_numeric(table, column):
            try:
                values[name] = numbers(column)
            except InputError:
                continue  # not a column of numbers; a model that asks for it is told so
    return values


def rows_by_label(table: Table, column: int | None, default: str) -> dict[str, Array]:
    """The positions of the rows that bear each label in a column, such as each symbol."""
    if column is None or (labels := table.text(column)).eq("").all():
        return {default: np.arange(len(table.cells))}
    codes, names = pd.factorize(labels.str.replace(GUARDED_FORMULA, r"\1", regex=True))
    if "" in names:
        raise table.error(int((labels == "").to_numpy().argmax()), f"{table.name(column)} is empty.")
    limits.refuse_above(len(names), limits.SYMBOLS, f"{table.source}, symbols")
    by_code = np.argsort(codes, kind="stable")
    return dict(zip(names, np.split(by_code, np.cumsum(np.bincount(codes))[:-1]), strict=True))


# Our CSV files put an apostrophe before text that a spreadsheet would run as a formula.
GUARDED_FORMULA = r"^'([=+\-@])"


def _dividend_convention(fields: dict[int, str]) -> str | None:
    names = set(map(columns.simplified, fields.values()))
    if {"dividends", "stocksplits"} <= names:
        return "included"  # yfinance leaves out Adj Close exactly when it has adjusted the closes
    return "excluded" if names & {"divcash", "dividendamount", "exdividend"} else None
