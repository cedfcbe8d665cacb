"""The forecast table: the waist of the engine. Nothing after it knows about models."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from outsample.engine.arrays import Array
from outsample.engine.prices.history import History, Prices
from outsample.engine.prices.sessions import next_times

COLUMNS = ["model", "symbol", "origin", "target", "horizon", "forecast_price", "forecast_return", "actual_return"]


@dataclass(frozen=True)
class Forecast:
    """One model on one symbol. Rows are the bars from the first origin to the last bar; columns are horizons."""

    returns: Array  # NaN where a forecast file has no row
    seeds: Array | None = None  # seeds x origins x horizons, where `returns` is their average
    margin: Array | None = None  # half the prediction interval, as a return

    def rows(self, kept: slice) -> "Forecast":
        seeds = None if self.seeds is None else self.seeds[:, kept]
        return Forecast(self.returns[kept], seeds, None if self.margin is None else self.margin[kept])


@dataclass(frozen=True)
class ForecastTable:
    prices: Prices
    price: str  # the column that is forecast
    horizon: int
    first_origins: dict[str, int]
    models: dict[str, dict[str, Forecast]]
    calendar: str | None = None

    def origins(self, symbol: str) -> pd.DatetimeIndex:
        return self.prices.histories[symbol].times[self.first_origins[symbol] :]

    def at_origins(self, symbol: str, by_bar: Array) -> Array:
        return by_bar[self.first_origins[symbol] :]

    def actual(self, symbol: str, horizon: int) -> Array:
        return self.at_origins(symbol, self.prices.histories[symbol].future_returns(self.price, horizon))

    @property
    def times(self) -> pd.DatetimeIndex:
        """The scored bars: every symbol's, from the earliest origin on."""
        times = self.prices.times
        return times[times >= min(self.origins(symbol)[0] for symbol in self.first_origins)]

    def between(self, first: pd.Timestamp, last: pd.Timestamp) -> "ForecastTable":
        """Only the origins from `first`, and the bars up to `last`."""
        histories, origins, kept = {}, {}, {}
        for symbol, history in self.prices.histories.items():
            if stop := int(history.times.searchsorted(last, side="right")):
                parts = history.bars.iloc[:stop], history.factor[:stop], history.quoted.iloc[:stop]
                histories[symbol] = History(symbol, *parts, history.in_utc)
            if symbol in self.first_origins:
                origin = max(self.first_origins[symbol], int(history.times.searchsorted(first)))
                if origin < stop:
                    origins[symbol] = origin
                    kept[symbol] = slice(origin - self.first_origins[symbol], stop - self.first_origins[symbol])
        models = {
            name: {symbol: forecasts[symbol].rows(rows) for symbol, rows in kept.items()}
            for name, forecasts in self.models.items()
        }
        return replace(self, prices=Prices(histories, self.prices.notes), first_origins=origins, models=models)

    def frame(self, last_origin_only: bool = False) -> pd.DataFrame:
        """A row for each forecast made before the last bar, or for those made at it."""
        shared = {symbol: self._shared_columns(symbol, last_origin_only) for symbol in self.first_origins}
        kept = slice(-1, None) if last_origin_only else slice(None, -1)
        parts = []
        for name, forecasts in self.models.items():
            for symbol, forecast in forecasts.items():
                returns = forecast.returns[kept].ravel()
                margin = np.nan if forecast.margin is None else forecast.margin[kept].ravel()
                close = shared[symbol]["close"]
                columns = shared[symbol] | {
                    "forecast_price": close * (1 + returns),
                    "forecast_return": returns,
                    "lower_price": np.maximum(close * (1 + returns - margin), 0),
                    "upper_price": close * (1 + returns + margin),
                }
                given = ~np.isnan(returns)
                parts.append((name, symbol, {key: column[given] for key, column in columns.items()}))
        return _stacked(parts, [*COLUMNS, "lower_price", "upper_price"])

    def seed_frame(self) -> pd.DataFrame:
        """Each seed's own forecasts, for the models that average several."""
        parts = []
        for symbol in self.first_origins:
            averaged = {name: seeds for name, by in self.models.items() if (seeds := by[symbol].seeds) is not None}
            shared = self._shared_columns(symbol, last_origin_only=False) if averaged else {}
            for name, seeds in averaged.items():
                for seed, returns in enumerate(seeds[:, :-1]):
                    own = {"seed": np.full(returns.size, seed), "forecast_return": returns.ravel()}
                    parts.append((name, symbol, shared | own))
        return _stacked(parts, ["model", "symbol", "seed", "origin", "horizon", "forecast_return"])

    def _shared_columns(self, symbol: str, last_origin_only: bool) -> dict[str, Array]:
        history = self.prices.histories[symbol]
        bars, horizons = len(history.times), np.arange(1, self.horizon + 1)
        origins = np.arange(bars - 1, bars) if last_origin_only else np.arange(self.first_origins[symbol], bars - 1)
        times = history.times
        if last_origin_only or self.horizon > 1:
            times = times.append(next_times(history, self.horizon, self.calendar))
        actual = np.column_stack([history.future_returns(self.price, horizon) for horizon in horizons.tolist()])
        return {
            "origin": times.to_numpy()[origins].repeat(self.horizon),
            "target": times.to_numpy()[(origins[:, None] + horizons).ravel()],
            "horizon": np.tile(horizons, len(origins)),
            "actual_return": actual[origins].ravel(),
            "close": history.quoted_close[origins].repeat(self.horizon),
        }


def _stacked(parts: list[tuple[str, str, dict[str, Array]]], names: list[str]) -> pd.DataFrame:
    if not parts:
        return pd.DataFrame(columns=names)
    lengths = [len(columns["origin"]) for _, _, columns in parts]
    labels = {
        key: pd.array([part[at] for part in parts], dtype="str").repeat(lengths)
        for at, key in enumerate(("model", "symbol"))
    }
    values = {key: np.concatenate([columns[key] for _, _, columns in parts]) for key in names if key not in labels}
    return pd.DataFrame(labels | values, copy=False)
