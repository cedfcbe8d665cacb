"""Forecasts made elsewhere, read with the same reader as prices."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.forecasts.table import Forecast, ForecastTable
from outsample.engine.prices.history import History
from outsample.engine.settings.base import Reading
from outsample.engine.tables.bar_times import bar_times, label
from outsample.engine.tables.columns import simplified
from outsample.engine.tables.numbers import number_reader
from outsample.engine.tables.rows import dated_rows, find_date_columns, rows_by_label
from outsample.engine.tables.sources import read_table
from outsample.engine.tables.table import Table

_MOST_STRAY_ORIGINS = 0.02


def read_forecasts(
    path: Path, model: str | None, reading: Reading, like: ForecastTable, traded_horizon: int
) -> dict[str, Forecast]:
    """The file's forecasts at the origins of `like`, with NaN where it has none."""
    table = replace(read_table(path, reading), keys_go="in its [[models]] table")
    at = {simplified(name): column for column, name in reversed(list(enumerate(table.names)))}
    value = next((name for name in ("forecastreturn", "forecastprice") if name in at), None)
    if value is None or "origin" not in at:
        # A column called Date could be the day of the forecast or the day that it is for: a one-bar leak.
        raise InputError(
            f"{path} needs the columns origin (the bar on whose close the forecast was made) and forecast_return or "
            f"forecast_price. It has: {', '.join(table.names[:12]) or 'no header'}."
        )
    origin, clock = find_date_columns(table, at["origin"])
    table, stamps = dated_rows(table, origin, clock, reading)
    chosen = _rows_of_model(table, at.get("model"), model)
    table, stamps = table.rows(chosen), stamps[chosen]
    numbers = number_reader(table, [origin, at.get("target", origin)], reading.decimal)
    values = numbers(at[value])
    horizons = numbers(at["horizon"]) if "horizon" in at else np.ones(len(values))
    if (wrong := ~(horizons >= 1) | (horizons % 1 != 0)).any():
        raise table.error(int(wrong.argmax()), "the horizon must be a whole number of bars, from 1.")
    if value == "forecastprice" and (wrong := values <= 0).any():
        raise table.error(int(wrong.argmax()), "forecast_price must be above zero.")
    by_symbol = rows_by_label(table, at.get("symbol", at.get("ticker")), "")
    if len(by_symbol) == 1 and len(like.panel.histories) == 1:
        by_symbol = dict(zip(like.panel.histories, by_symbol.values(), strict=True))
    forecasts = {}
    for symbol, first in like.first_origins.items():
        if symbol not in by_symbol:
            raise InputError(f"{path} has no forecasts for {symbol}. It needs a symbol column that names each symbol.")
        history, rows = like.panel.histories[symbol], by_symbol[symbol]
        times = bar_times(stamps[rows], reading.timezone, like.panel.intraday)
        bars = _bars_of(table, rows, times, history)
        used = (bars >= 0) & (horizons[rows] <= like.horizon) & ~np.isnan(values[rows])
        returns = values[rows] / history.quoted_close[bars] - 1 if value == "forecastprice" else values[rows]
        grid = np.full((len(history.times), like.horizon), np.nan)
        cells = bars[used], horizons[rows][used].astype(int) - 1
        grid[cells] = returns[used]
        if (conflict := grid[cells] != returns[used]).any():
            raise table.error(int(rows[used][conflict.argmax()]), "another row gives this origin a different forecast.")
        _check_plausible(path, symbol, grid[first:, traded_horizon - 1], like.origins(symbol), traded_horizon)
        forecasts[symbol] = Forecast(grid[first:])
    return forecasts


def _rows_of_model(table: Table, column: int | None, model: str | None) -> Array:
    if column is None and model is not None:
        raise InputError(f"{table.source} has no model column to pick {model!r} from.")
    rows = rows_by_label(table, column, "")
    if len(rows) > 1 if model is None else model not in rows:
        raise InputError(f'{table.source} holds the models {", ".join(list(rows)[:20])}. Pick one with model = "...".')
    return np.isin(np.arange(len(table.cells)), rows[model] if model else next(iter(rows.values())))


def _bars_of(table: Table, rows: Array, times: pd.DatetimeIndex, history: History) -> Array:
    bars: Array = history.times.get_indexer(times)
    inside = (times >= history.times[0]) & (times <= history.times[-1])
    if (stray := inside & (bars < 0)).sum() > _MOST_STRAY_ORIGINS * inside.sum():
        raise table.error(
            int(rows[stray.argmax()]),
            f"origin {label(times[stray.argmax()])} is not a bar of {history.symbol}, nor are {stray.sum() - 1} more. "
            "An origin is the bar on whose close the forecast was made.",
        )
    return bars


def _check_plausible(path: Path, symbol: str, returns: Array, origins: pd.DatetimeIndex, horizon: int) -> None:
    if np.isnan(returns[:-1] if len(returns) > 1 else returns).all():
        raise InputError(
            f"{path} has no forecasts of {symbol} at horizon {horizon} from {label(origins[0])} to "
            f"{label(origins[-1])}. Check walk.train and trading.horizon."
        )
    if (size := np.nanmedian(np.abs(returns))) > 10:
        raise InputError(
            f"{path} forecasts moves of about {size:.0%} a bar for {symbol}. Returns are fractions (0.01 is 1%), and "
            "prices are in the units quoted at the origin."
        )
