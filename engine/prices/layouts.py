"""Which columns of a table belong to which symbol, and what each holds."""

import re
from dataclasses import replace

import numpy as np

from outsample.engine.base import limits
from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.settings.base import Reading
from outsample.engine.tables import columns
from outsample.engine.tables.dates import looks_like_date
from outsample.engine.tables.numbers import looks_like_number
from outsample.engine.tables.rows import mostly, peek
from outsample.engine.tables.table import Table

_HEADERLESS = ("open", "high", "low", "close", "volume")


def with_names(table: Table, reading: Reading) -> Table:
    """Apply the scenario's column names, or the usual order where the file has no header."""
    names = list(table.names)
    if not names:
        usual = iter(_HEADERLESS)
        for column in table.cells:
            if "date" not in names:
                names.append("date" if mostly(table, column, looks_like_date) else "")
                if not names[-1] and not mostly(table, column, looks_like_number) and peek(table, column):
                    names[-1] = "symbol"
            elif names[-1] == "date" and mostly(table, column, lambda cell: ":" in cell):
                names.append("time")
            else:
                names.append(next(usual, "") if peek(table, column) else "")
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


def check_assumed_order(table: Table, values: dict[str, Array]) -> None:
    if "high" in values:
        ends = np.stack([values["open"], values["close"]])
        if np.mean((ends > values["high"]) | (ends < values["low"])) > 0.02:
            raise InputError(f"{table.source} has no header and is not open, high, low, close. Add a header row.")


def fields_by_symbol(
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
        priced = {at: name for at, name in names.items() if is_numeric(table, at)}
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


def is_numeric(table: Table, column: int) -> bool:
    """An empty start counts too, since a symbol may list late."""
    if columns.role_of(table.names[column]) in ("date", "time") and mostly(table, column, looks_like_date):
        return False
    return mostly(table, column, looks_like_number) or not peek(table, column)
