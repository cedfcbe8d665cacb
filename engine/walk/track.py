"""One symbol's bars as one model sees them: features, and the means to make labels and to read them back."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.base.errors import InputError
from outsample.engine.dataset.features import MOST_VOLATILITIES, feature_name, feature_values, settled_volatility
from outsample.engine.prices.history import History
from outsample.engine.walk.protocol import Inputs, Target


@dataclass(frozen=True)
class Track:
    symbol: str
    target: Target
    feeds_back: bool  # the only feature is the target's own series, so a forecast can be the next input
    feature_names: tuple[str, ...]
    times: Array
    features: Array
    price: Array
    close: Array
    unit: Array  # the return that a label of 1 stands for
    first_whole_row: int
    first_origin: int  # past the end for a symbol that only lends its bars to a pooled model

    def between(self, start: int, stop: int) -> "Track":
        rows = slice(start, stop)
        return replace(
            self,
            times=self.times[rows],
            features=self.features[rows],
            price=self.price[rows],
            close=self.close[rows],
            unit=self.unit[rows],
            first_whole_row=max(self.first_whole_row - start, 0),
            first_origin=self.first_origin - start,
        )

    def rows_until(self, time: np.datetime64) -> int:
        return int(self.times.searchsorted(time, side="right"))

    def rows_before(self, time: np.datetime64) -> int:
        return int(self.times.searchsorted(time))

    def labels(self, horizon: int) -> Array:
        """What followed each bar. A track that is cut at an origin cannot give a label from beyond it."""
        later = shifted(self.price, -horizon)
        if self.target in ("price", "difference"):
            return later if self.target == "price" else later - self.price
        change: Array = (later / self.close - 1) / (self.unit * np.sqrt(horizon))
        return change.clip(-MOST_VOLATILITIES, MOST_VOLATILITIES) if self.target == "scaled_return" else change

    def returns_from(self, labels: Array, origins: Array) -> Array:
        """Forecast labels (origins x horizons) as returns from each origin's close."""
        price, close, unit = (column[origins, None] for column in (self.price, self.close, self.unit))
        returns: Array
        if self.target == "price":
            returns = labels / close - 1
        elif self.target == "difference":
            returns = (price + (labels.cumsum(axis=1) if self.feeds_back else labels)) / close - 1
        elif self.feeds_back:
            returns = np.cumprod(1 + labels * unit, axis=1) - 1
        else:
            returns = labels * unit * np.sqrt(np.arange(1, labels.shape[1] + 1))
        return returns

    def digests(self, row_counts: Iterable[int]) -> dict[int, str]:
        """A name for the content of the first n rows, for each n, in one pass."""
        content = np.column_stack([self.times.astype("int64"), self.features, self.price, self.close, self.unit])
        content[np.isnan(content)] = np.nan  # NaNs come with either sign
        running, done, digests = hashlib.sha256(), 0, {}
        for count in sorted(set(row_counts)):
            running.update(content[done:count].tobytes())
            digests[count], done = running.hexdigest(), count
        return digests


def make_track(model: str, history: History, inputs: Inputs, price: str, first_origin: int | None) -> Track:
    own_series = price if inputs.target == "price" else inputs.target
    features = inputs.features or (own_series,)
    columns = np.column_stack([feature_values(feature, history, price) for feature in features])
    names = tuple(map(feature_name, features))
    bars = len(columns)
    missing = np.isnan(columns).sum(axis=0)
    if first_origin is not None and missing.max() + inputs.lookback > first_origin + 1:
        mend = f"raise walk.train to more than {missing.max() + inputs.lookback + 10}, or lower the lookback"
        if missing.max() == bars:
            mend = f"{names[missing.argmax()]} has no values"
        raise InputError(f"Too few bars: model {model} has no whole window of {history.symbol} to train on; {mend}.")
    return Track(
        symbol=history.symbol,
        target=inputs.target,
        feeds_back=features == (own_series,) and (price == "close" or inputs.target in ("price", "difference")),
        feature_names=names,
        times=history.times.to_numpy("datetime64[us]"),
        features=columns,
        price=np.asarray(history.bars[price].ffill()),
        close=history.close,
        unit=settled_volatility(history) if inputs.target == "scaled_return" else np.ones(bars),
        first_whole_row=int(missing.max()),
        first_origin=bars if first_origin is None else first_origin,
    )
