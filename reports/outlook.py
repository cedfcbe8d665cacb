"""The page of a forecast from one date."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.panel.panel import Panel
from outsample.reports import candles, wording
from outsample.reports.chart import CHOSEN, Chart
from outsample.reports.encoding import ChosenRows, PerChoice
from outsample.reports.page import render
from outsample.reports.windows import Windows, bars_for_each

_MOST_MODELS = 24
_MOST_ROWS = 100_000


def forecast_table(
    forecasts: pd.DataFrame, coverage: float, label: Callable[[pd.Timestamp], str]
) -> tuple[list[str], list[list[str]]]:
    """The headings, and the cells of each row. A column that would be empty is left out."""
    columns: dict[str, tuple[str, Callable[[Any], str]]] = {
        "model": ("Model", str),
        "target": ("For", lambda time: wording.moment(label(time))),
        "score": ("Score", wording.score),
        "forecast_price": ("Forecast", wording.price),
        "forecast_return": ("Return", wording.fine_percent),
        "lower_price": (f"{coverage:.0%} from", wording.price),
        "upper_price": (f"{coverage:.0%} to", wording.price),
        "actual_price": ("Followed", wording.price),
    }
    given = {key: column for key, column in columns.items() if key in forecasts and forecasts[key].notna().any()}
    cells = [list(map(write, forecasts[key].tolist())) for key, (_, write) in given.items()]
    return [heading for heading, _ in given.values()], list(map(list, zip(*cells, strict=True)))


def outlook_page(
    forecasts: pd.DataFrame,
    candidates: list[str],
    coverage: float,
    past: Panel,
    whole: Panel,
    positions: pd.DataFrame | None = None,
    orders: pd.DataFrame | None = None,
    notes: Sequence[str] = (),
) -> str:
    """`forecasts` were made on `past`, and `whole` also has any bars that followed.

    `positions` has model, symbol and weight. `orders` has model, symbol, side, shares, price, value, held and wanted.
    """
    given = list(forecasts["model"].unique())
    models = sorted(given, key=lambda name: (name not in candidates, name != "ridge"))[:_MOST_MODELS]
    forecasts = forecasts.astype({"model": "str", "symbol": "str"})
    origins = forecasts.groupby("symbol")["origin"].first()
    # Past what a page can hold, baselines go first, and then the furthest bars.
    listed = forecasts[forecasts["model"].isin(candidates or models[:1])] if len(forecasts) > _MOST_ROWS else forecasts
    listed = listed[listed["horizon"] <= max(listed["horizon"].max() * _MOST_ROWS // len(listed), 1)]
    headings, cells = forecast_table(listed, coverage, past.label)
    rows_of = listed.groupby("symbol").indices
    offered = models if len(listed) == len(forecasts) else [name for name in models if name in set(listed["model"])]
    return render(
        "outlook.html",
        {"candles": _chart(listed, origins, offered, coverage, whole)},
        {"model": offered, "symbol": list(origins.index)},
        {"forecasts": ChosenRows([[cells[at] for at in rows_of.get(symbol, ())] for symbol in origins.index])},
        headings=headings,
        positions=_by_model(positions if positions is None else positions[positions["weight"] != 0], "weight"),
        orders=_by_model(orders, "value"),
        traded=set() if positions is None else set(positions["model"]),
        has_holdings=orders is not None,
        notes=notes,
        first=past.label(origins.min()),
        last=past.label(origins.max()),
        is_whole=len(listed) == len(forecasts),
    )


def _by_model(rows: pd.DataFrame | None, size: str) -> dict[str, list[dict[str, Any]]]:
    """Each model's rows, the largest first, and longs before shorts of the same size."""
    if rows is None:
        return {}
    ordered = rows.iloc[np.lexsort((-np.sign(rows[size]), -rows[size].abs().astype(np.float32)))]
    return {str(name): own.to_dict("records") for name, own in ordered.groupby("model", observed=True)}


def _chart(forecasts: pd.DataFrame, origins: pd.Series, models: list[str], coverage: float, whole: Panel) -> Chart:
    columns = pd.Index(whole.symbols).get_indexer(origins.index)
    rows = whole.row[whole.times.get_indexer(origins), columns].astype(np.int64)
    horizon = int(forecasts["horizon"].max())
    count = min(bars_for_each(len(rows), 1), candles.MOST_CANDLES)
    before = Windows(np.maximum(rows + 1 - count, whole.offsets[columns]), rows + 1)
    after = Windows(rows + 1, np.minimum(rows + 1 + horizon, whole.offsets[columns + 1]))
    cells = (origins.index.get_indexer(forecasts["symbol"]), forecasts["horizon"].to_numpy() - 1)

    def grid(key: str, model: str) -> Array:
        own, values = (forecasts["model"] == model).to_numpy(), np.full((len(rows), horizon), np.nan)
        values[cells[0][own], cells[1][own]] = forecasts[key].to_numpy()[own]
        return values

    colour, parts = CHOSEN["color"], ("forecast_price", "lower_price", "upper_price")
    views = {
        name: candles.forecast_traces(name, colour, whole.quoted_close[rows], *(grid(key, name) for key in parts))
        for name in models
    }
    targets = forecasts.drop_duplicates(["symbol", "horizon"])
    dates = pd.DataFrame(
        {
            "option": np.append(before.spread(np.arange(len(rows))), origins.index.get_indexer(targets["symbol"])),
            "date": whole.times[whole.date[before.rows]].append(pd.DatetimeIndex(targets["target"])),
        }
    ).sort_values(["option", "date"])
    named = PerChoice(pd.DatetimeIndex(dates["date"]), np.bincount(dates["option"], minlength=len(rows)))
    shared = candles.candle_traces(whole, before, rows, "Price")
    shared += candles.candle_traces(whole, after, rows, "What followed", 0.45)
    how = (
        f"The line is the chosen model's forecast, and the band is its {coverage:.0%} prediction interval. A model "
        "that gives scores has neither. Faint bars are what really followed, where that is known."
    )
    return Chart("The next bars", how, shared, views, candles.candle_layout(named, before.starts - rows), 400)
