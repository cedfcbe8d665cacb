"""The forecast table as rows, a part at a time, so that a whole market's need never be in memory at once."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.prices.sessions import next_times

_KEYS = ["model", "symbol", "origin", "target", "horizon"]
FORECAST_COLUMNS = [*_KEYS, "forecast_price", "forecast_return", "actual_return", "lower_price", "upper_price"]
SEED_COLUMNS = ["model", "symbol", "seed", "origin", "horizon", "forecast_return"]
_ROWS_IN_A_PART = 250_000
_MOST_ROWS_AS_TEXT = 1_000_000


def scored_rows(table: ForecastTable) -> Array:
    """The panel's rows that are listed: members' origins before each symbol's last bar."""
    listed = table.is_origin & table.panel.is_member
    listed[table.panel.offsets[1:] - 1] = False
    return np.flatnonzero(listed)


def forecast_parts(
    table: ForecastTable, models: Iterable[str], rows: Array, held_too: bool = False
) -> Iterator[pd.DataFrame]:
    """A row for each model, origin in `rows` and horizon. Where any model gives scores, a `score` column has them.

    A signal on a schedule has rows only where it is new, unless `held_too`.
    """
    panel, horizons = table.panel, np.arange(1, table.horizon + 1)
    has_scores = any(one.kind == "score" for one in table.forecasts.values())
    coming: dict[int, Array] = {}
    for name in models:
        one = table.forecasts[name]
        for cells, steps in _cells(one.values, rows if one.issued is None or held_too else rows[one.issued[rows]]):
            values, close = one.values[cells, steps], panel.quoted_close[cells]
            nothing = np.full(len(cells), np.nan)
            returns, scores = (values, nothing) if one.kind == "return" else (nothing, values)
            margin = nothing if one.margin is None else one.margin[cells, steps]
            target, later = _targets(table, cells, horizons[steps], coming)
            columns = {
                "target": target,
                "horizon": horizons[steps],
                "forecast_price": close * (1 + returns),
                "forecast_return": returns,
                "actual_return": later / panel.close[cells] - 1,
                "lower_price": np.maximum(close * (1 + returns - margin), 0),
                "upper_price": close * (1 + returns + margin),
            }
            yield pd.DataFrame(_labels(table, name, cells) | columns | ({"score": scores} if has_scores else {}))


def seed_parts(table: ForecastTable, rows: Array) -> Iterator[pd.DataFrame]:
    """Each seed's own forecasts, for the models that average several."""
    has_scores = any(one.kind == "score" and one.seed_count for one in table.forecasts.values())
    for name, one in table.forecasts.items():
        for seed, values in enumerate(() if one.seeds is None else one.seeds):
            for cells, steps in _cells(values, rows):
                own = {"seed": seed, "horizon": steps + 1, "forecast_return": np.nan, "score": np.nan}
                own["forecast_return" if one.kind == "return" else "score"] = values[cells, steps]
                yield pd.DataFrame(_labels(table, name, cells) | own)[SEED_COLUMNS + ["score"] * has_scores]


def joined(parts: Iterable[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """Names are categories in a large frame, and plain text in a small one."""
    if not (frames := list(parts)):
        return pd.DataFrame(columns=columns)
    frame = pd.concat(frames, ignore_index=True)
    return frame if len(frame) > _MOST_ROWS_AS_TEXT else frame.astype({"model": "str", "symbol": "str"})


def forecast_frame(table: ForecastTable, rows: Array | None = None) -> pd.DataFrame:
    return joined(
        forecast_parts(table, table.forecasts, scored_rows(table) if rows is None else rows, rows is not None),
        FORECAST_COLUMNS,
    )


def _cells(values: Array, rows: Array) -> Iterator[tuple[Array, Array]]:
    """The row and the column of each value that is given."""
    size = max(_ROWS_IN_A_PART // values.shape[1], 1)
    for first in range(0, len(rows), size):
        places, steps = np.nonzero(~np.isnan(values[rows[first : first + size]]))
        if len(places):
            yield rows[first + places], steps


def _labels(table: ForecastTable, model: str, cells: Array) -> dict[str, object]:
    panel, models = table.panel, list(table.forecasts)
    return {
        "model": pd.Categorical.from_codes(np.full(len(cells), models.index(model)), models),
        "symbol": pd.Categorical.from_codes(panel.symbol_of[cells], panel.symbols),
        "origin": panel.times.to_numpy()[panel.date[cells]],
    }


def _targets(table: ForecastTable, cells: Array, horizons: Array, coming: dict[int, Array]) -> tuple[Array, Array]:
    """Each target's time and price. Past a symbol's last bar, the time is of a session to come and the price NaN."""
    panel, columns = table.panel, table.panel.symbol_of[cells]
    beyond = cells + horizons - panel.offsets[columns + 1]
    rows = np.where(beyond < 0, cells + horizons, cells)
    times, prices = panel.times.to_numpy()[panel.date[rows]], panel.columns[table.price][rows]
    for at in np.flatnonzero(beyond >= 0):
        if (column := int(columns[at])) not in coming:
            symbol = panel.symbols[column]
            sessions = next_times(symbol, panel.times_of(symbol), symbol in panel.in_utc, table.horizon, table.calendar)
            coming[column] = sessions.to_numpy()
        times[at], prices[at] = coming[column][beyond[at]], np.nan
    return times, prices
