"""Signals and forecasts as people hold them, long or wide, become each symbol's dated values."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.dataset.formulas import finite
from outsample.engine.forecasts.live_rows import live_rows
from outsample.engine.panel.matching import no_symbol_matches, on_panel_clock, some, symbol_positions
from outsample.engine.panel.panel import Panel
from outsample.engine.settings.base import Reading
from outsample.engine.tables.columns import role_of, simplified
from outsample.engine.tables.series import distinct_rows
from outsample.engine.tables.series_rows import (
    SeriesRows,
    Source,
    holds_dates,
    labels_of,
    named_column,
    series_rows,
    source_table,
)
from outsample.engine.tables.table import Table

KEYS_GO = "in its [[models]] table"
Holds = Literal["forecast_return", "forecast_price", "score"]

_FORECASTS: dict[str, Holds] = {"forecastreturn": "forecast_return", "forecastprice": "forecast_price"}
# An earlier name wins. A longer name that holds one of these words, such as momentum_score, comes after all.
_SCORE_NAMES = (
    *("score", "signal", "factor", "alpha", "zscore", "probability", "proba", "prob", "prediction", "pred", "ypred"),
    *("yhat", "forecast", "rank", "percentile", "position", "weight"),
)
_ROLES = ("date", "symbol", "score")


@dataclass(frozen=True)
class Dated:
    """One symbol's V values, oldest first, none missing."""

    at: Array  # [V] positions in the signal's `times`
    values: Array  # [V]


@dataclass(frozen=True)
class Signal:
    """What a file or frame says about the symbols of a panel."""

    source: str
    column: str  # empty for a wide table
    holds: Holds
    times: pd.DatetimeIndex  # [U] each distinct time, in order, as the panel counts time
    are_dates: bool  # rather than moments within a day
    first_rows: Array  # [U] a row that bears each time, for messages
    by_horizon: dict[int | None, dict[int, Dated]]  # then by position in the panel's symbols; None if none is given
    neutral: float | Literal["auto", "none"]  # "auto" unless the table says
    notes: tuple[str, ...]


def read_signal(
    source: Source, model: str | None, reading: Reading, panel: Panel, frame_name: str, count_late: bool = False
) -> Signal:
    """Read a long or wide table. `model` picks the rows of one model, where it has a `model` column.

    Messages call a frame `frame_name`. `count_late` keeps a live record's entries that came too late to be live.
    """
    table = source_table(source, reading, frame_name, KEYS_GO)
    if unknown := [role for role in reading.columns if role not in _ROLES]:
        raise InputError(f"{table.source}: columns has {unknown[0]!r}, which is not one of: {', '.join(_ROLES)}.")
    at = {simplified(name): column for column, name in reversed(list(enumerate(table.names)))}
    if set(_FORECASTS) & set(at) and "origin" not in at and not reading.columns:
        # Beside a forecast, a column called Date could be the day on which it was made or the day that it is for.
        raise InputError(
            f"{table.source} needs the columns origin (the bar on whose close the forecast was made) and "
            f"forecast_return or forecast_price. It has: {', '.join(table.names[:12])}."
        )
    live = live_rows(_rows_of_model(table, at.get("model"), model), count_late)
    if not any(holds_dates(table, column) for column in table.cells) and "date" not in reading.columns:
        raise InputError(
            f"{table.source} has no column of dates among: {some(table.names, 12)}. Each value needs the date by "
            "which it was known. A ranking that never changes needs one date, and holds from then on."
        )
    written = series_rows(live.table, reading, at.get("origin"), finite=False)
    # A ratio whose divisor was zero is no value.
    rows = replace(written, numbers=lambda column: finite(written.numbers(column)))
    numeric = [column for column in rows.value_columns if column not in (at.get("horizon"), at.get("model"))]
    codes, instants = pd.factorize(rows.instants, sort=True)
    first = np.empty(len(instants), int)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    times, are_dates = on_panel_clock(rows.stamps[first], reading.timezone, panel, table.source, KEYS_GO)
    first_rows = rows.table.cells.index.to_numpy()[first]
    signal = Signal(table.source, "", "score", times, are_dates, first_rows, {}, live.neutral, live.notes)
    names = [table.names[column] for column in numeric]
    if rows.symbol_column is None and "score" not in reading.columns and _is_wide(names, panel):
        return _wide(signal, rows, numeric, codes.astype(np.int32), panel)
    column, values = _value_column(rows, numeric, reading)
    holds = "score" if "score" in reading.columns else _FORECASTS.get(simplified(table.names[column]), "score")
    if holds == "forecast_price" and (wrong := values <= 0).any():
        raise rows.table.error(int(wrong.argmax()), "forecast_price must be above zero.")
    signal = replace(signal, column=table.names[column], holds=holds)
    return _long(signal, rows, values, at.get("horizon"), codes.astype(np.int32), panel)


def _rows_of_model(table: Table, column: int | None, model: str | None) -> Table:
    if column is None:
        if model is not None:
            raise InputError(f"{table.source} has no model column to pick {model!r} from.")
        return table
    table = table.rows(~table.text(column).isin(["", table.names[column]]).to_numpy())
    codes, names = labels_of(table, column)
    if len(names) != 1 if model is None else model not in names:
        raise InputError(f'{table.source} holds the models {some(names, 20)}. Pick one with model = "...".')
    return table.rows(codes == (0 if model is None else names.index(model)))


def _is_wide(names: list[str], panel: Panel) -> bool:
    if (symbol_positions(names, panel.symbols) >= 0).any():
        return True
    return len(panel.symbols) > 1 and len(names) > 1 and not any(simplified(name) in _FORECASTS for name in names)


def _wide(signal: Signal, rows: SeriesRows, columns: list[int], codes: Array, panel: Panel) -> Signal:
    names = [rows.table.names[column] for column in columns]
    positions, notes = _matched(names, panel, signal.source)
    if len(repeated := pd.Index(positions)[pd.Index(positions).duplicated() & (positions >= 0)]):
        raise InputError(f"{signal.source} has two columns for {panel.symbols[repeated[0]]}. Remove one.")
    read = {int(at): rows.numbers(column) for at, column in zip(positions, columns, strict=True) if at >= 0}
    order = distinct_rows(rows.table, rows.instants, None, list(read.values()))
    given = {symbol: order[~np.isnan(values[order])] for symbol, values in read.items()}
    by_symbol = {symbol: Dated(codes[kept], read[symbol][kept]) for symbol, kept in given.items() if len(kept)}
    return replace(signal, by_horizon={None: by_symbol}, notes=signal.notes + notes)


def _value_column(rows: SeriesRows, numeric: list[int], reading: Reading) -> tuple[int, Array]:
    table = rows.table
    if (named := named_column(table, reading, "score")) is not None:
        return named, rows.numbers(named)
    names = {column: table.names[column] for column in numeric}
    known = [
        at for word in (*_FORECASTS, *_SCORE_NAMES) for at, name in enumerate(table.names) if simplified(name) == word
    ]
    # Our own table has a column for forecasts and one for scores, and each model fills one of them.
    for column in known:
        if not np.isnan(values := rows.numbers(column)).all():
            return column, values
    hinted = [at for at, name in names.items() if set(re.findall("[a-z]+", name.lower())) & set(_SCORE_NAMES)]
    if len(options := known[:1] or hinted or numeric) != 1:
        raise InputError(
            f"{table.source} needs one column of numbers to judge, and has: {', '.join(table.names[:12])}. "
            f'Call it score, or name it with columns = {{ score = "..." }} {KEYS_GO}.'
        )
    if role_of(names[options[0]]) in ("close", "adj_close") and simplified(names[options[0]]) != "value":
        raise InputError(
            f"{table.source} seems to hold prices, in {names[options[0]]}. Call forecasts of the price "
            "forecast_price, beside a column origin, and call a signal score."
        )
    return options[0], rows.numbers(options[0])


def _long(signal: Signal, rows: SeriesRows, values: Array, horizon: int | None, codes: Array, panel: Panel) -> Signal:
    table = rows.table
    if rows.symbol_column is None and len(panel.symbols) > 1:
        raise InputError(
            f"{table.source} does not say which symbol each value is for. It needs a column called symbol, or "
            f'columns = {{ symbol = "..." }} {KEYS_GO}, or a column for each symbol. It has: {some(table.names, 12)}.'
        )
    owners, notes = np.zeros(len(values), np.int64), tuple[str, ...]()
    if rows.symbol_column is not None:
        labels, names = labels_of(table, rows.symbol_column)
        if len(names) > 1 or len(panel.symbols) > 1:
            positions, notes = _matched(names, panel, table.source)
            owners = positions[labels].astype(np.int64)
    horizons = np.zeros(len(values)) if horizon is None else rows.numbers(horizon)
    if horizon is not None and (wrong := ~((horizons >= 1) & (horizons < 1e6)) | (horizons % 1 != 0)).any():
        raise table.error(int(wrong.argmax()), "the horizon must be a whole number of bars, from 1.")
    used = (owners >= 0) & ~np.isnan(values)
    groups = (horizons.astype(np.int64) * len(panel.symbols) + owners)[used]
    codes, values = codes[used], values[used]
    order = distinct_rows(table.rows(used), rows.instants[used], groups, [values])
    by_horizon: dict[int | None, dict[int, Dated]] = {}
    for own in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []:
        bars_ahead, symbol = divmod(int(groups[own[0]]), len(panel.symbols))
        by_horizon.setdefault(bars_ahead or None, {})[symbol] = Dated(codes[own], values[own])
    return replace(signal, by_horizon=by_horizon, notes=signal.notes + notes)


def _matched(names: list[str], panel: Panel, source: str) -> tuple[Array, tuple[str, ...]]:
    positions = symbol_positions(names, panel.symbols)
    if (positions < 0).all():
        raise no_symbol_matches(source, names, panel.symbols)
    unpriced = [name for name, at in zip(names, positions, strict=True) if at < 0]
    return positions, (f"has values for symbols without prices, which are ignored: {some(unpriced)}.",) * bool(unpriced)
