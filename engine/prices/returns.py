"""Files of returns become quotes, by compounding."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from outsample.engine.base import limits
from outsample.engine.base.errors import InputError
from outsample.engine.prices.quotes import Quotes
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables.bar_times import bar_times, bars_per_year, label
from outsample.engine.tables.columns import NUMBER_ROLES, simplified
from outsample.engine.tables.rows import rows_by_label
from outsample.engine.tables.series import distinct_rows, series_values
from outsample.engine.tables.series_rows import SeriesRows, Source, named_column, series_rows, source_table
from outsample.engine.tables.sources import stem
from outsample.engine.tables.symbols import symbol_key
from outsample.engine.tables.table import Table

_RETURN_NAMES = ("return", "returns", "ret", "totalreturn", "dlyret", "mthret", "pctchange")
_FIRST_PRICE = 100
_LEAST_RETURNS_TO_JUDGE_UNITS = 20
_LARGEST_USUAL_FRACTION = 0.25
_LEAST_YEARLY_VOLATILITY = 0.01


def read_returns(paths: list[Path], frames: Mapping[str, pd.DataFrame] | None, settings: DataSettings) -> list[Quotes]:
    """Each symbol's returns, compounded from 100 into closes.

    In a wide table each column is a symbol. Where a column is called `return` or is named by `columns.close`, it
    alone holds returns, and the other columns stay as features. `excess_over` names a column to subtract.

    Args:
        paths: the files, which are used where `frames` is None.
        frames: DataFrames by the name of their symbol, which is used where they give none.
        settings: the [data] table.
    """
    sources: list[tuple[str, Source]] = [(stem(path), path) for path in paths] if frames is None else [*frames.items()]
    parts: dict[str, list[Quotes]] = {}
    for name, source in sources:
        rows = series_rows(source_table(source, settings, "The DataFrame", "under [data]"), settings)
        found = list(_returns_by_symbol(rows, name, settings))
        _check_units(found, settings)
        for quotes in found:
            parts.setdefault(symbol_key(quotes.symbol), []).append(quotes)
    return [_compounded(group) for group in parts.values()]


def _returns_by_symbol(rows: SeriesRows, default_symbol: str, settings: DataSettings) -> Iterator[Quotes]:
    """Quotes whose `close` still holds returns, as fractions."""
    table, columns = rows.table, series_values(rows)
    excess_over = settings.excess_over
    if excess_over is not None and excess_over not in columns:
        raise InputError(f"data.excess_over is {excess_over!r}, but {table.source} has: {', '.join([*columns][:20])}.")
    others = [name for name in columns if name != excess_over]
    chosen = _return_column(rows, others, settings)
    if not others:
        raise InputError(f"{table.source} has no returns besides {excess_over}.")
    limits.refuse_above(len(others), limits.SYMBOLS, f"{table.source}, columns")
    features = {
        "volume" if simplified(name) == "volume" else name: values
        for name, values in columns.items()
        if chosen not in (None, name) and (name == "volume" or name not in NUMBER_ROLES)
    }
    in_utc = rows.stamps.offset is not None or settings.timezone is not None
    for name in [chosen] if chosen else others:
        returns = columns[name] - (0 if excess_over is None else columns[excess_over])
        returns = returns / (100 if settings.values == "returns_percent" and not _has_percent_signs(table, name) else 1)
        symbol = default_symbol if simplified(name) in (*_RETURN_NAMES, "value", "close") else name
        for owner, own in rows_by_label(table, rows.symbol_column, symbol).items():
            times = bar_times(rows.stamps[own], settings.timezone)
            frame = pd.DataFrame({key: values[own] for key, values in ({"close": returns} | features).items()}, times)
            if excess_over is not None:
                _refuse_gaps_in_the_rate(frame["close"].isna() & ~np.isnan(columns[name][own]), table, excess_over)
            yield Quotes(owner, table.source, frame, table.cells.index.to_numpy()[own], "included", in_utc)


def _return_column(rows: SeriesRows, names: list[str], settings: DataSettings) -> str | None:
    """The one column that holds returns, or None where each is a symbol."""
    table = rows.table
    if (named := named_column(table, settings, "close")) is not None:
        if table.names[named] not in names:
            raise InputError(f"{table.source} has no returns in {table.names[named]}.")
        return table.names[named]
    chosen = next((name for known in _RETURN_NAMES for name in names if simplified(name) == known), None)
    if chosen is None and rows.symbol_column is not None and len(names) > 1:
        raise InputError(
            f"{table.source} has no column called return among: {', '.join(names[:12])}. "
            'Name it with columns = { close = "..." } under [data].'
        )
    return chosen


def _has_percent_signs(table: Table, name: str) -> bool:
    """A cell such as 1.5% is read as 0.015 already."""
    column = table.names.index(name)
    return not pd.api.types.is_numeric_dtype(table.cells[column]) and bool(table.text(column).str.endswith("%").any())


def _refuse_gaps_in_the_rate(lacking: pd.Series, table: Table, rate: str) -> None:
    """Leaving out such a row would skip a return that was earned."""
    if lacking.any():
        raise InputError(
            f"{table.source}: {rate} is missing on {label(lacking.idxmax())} and {lacking.sum() - 1:,} more dates "
            "that have a return, so data.excess_over cannot be subtracted there. Fill those cells, or delete the rows."
        )


def _check_units(found: list[Quotes], settings: DataSettings) -> None:
    returns = [quotes.frame["close"].dropna().sort_index() for quotes in found]
    returns = [one for one in returns if len(one) >= _LEAST_RETURNS_TO_JUDGE_UNITS and one.index[0] < one.index[-1]]
    if not returns:
        return
    start = f"{found[0].source} is read with data.values = {settings.values!r}, but"
    if all(one.min() > 0 for one in returns):
        raise InputError(
            f"{start} every value is above zero, as prices, yields or 1 + return would be. "
            "For prices, leave out data.values."
        )
    usual = np.median([one.abs().median() for one in returns])
    if settings.values == "returns" and usual > _LARGEST_USUAL_FRACTION:
        raise InputError(f'{start} a usual value, {usual:.2g}, would be a move of {usual:.0%}. Use "returns_percent".')
    volatility = np.quantile([one.std() * np.sqrt(bars_per_year(one.index)) for one in returns], 0.75)
    if settings.values == "returns_percent" and volatility < _LEAST_YEARLY_VOLATILITY:
        raise InputError(
            f'{start} then its volatility is only {volatility:.2%} a year. If 0.01 means 1%, use "returns". '
            "If the returns really are so steady, divide them by 100 first."
        )


def _compounded(parts: list[Quotes]) -> Quotes:
    """Files that name the same symbol are parts of one history."""
    source = " and ".join(dict.fromkeys(part.source for part in parts))
    frame, rows = pd.concat([part.frame for part in parts]), np.concatenate([part.rows for part in parts])
    kept = distinct_rows(
        Table(source, [], [], pd.DataFrame(index=rows)), frame.index, None, [frame["close"].to_numpy()]
    )
    frame, rows = frame.iloc[kept], rows[kept]
    if (impossible := (frame["close"] < -1).to_numpy()).any():
        at = impossible.argmax()
        raise InputError(
            f"{source}, row {rows[at]}: {parts[0].symbol} returns {frame['close'].iloc[at]:.0%} on "
            f"{label(frame.index[at])}, which is more than all. If the file is in percent, set "
            'values = "returns_percent" under [data]. Otherwise correct the cell.'
        )
    closes = _FIRST_PRICE * (1 + frame["close"]).cumprod()
    return replace(parts[0], source=source, frame=frame.assign(close=closes), rows=rows)
