"""The checked and adjusted prices that every later stage reads."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array, shifted

_VOLATILITY_HALF_LIFE = 20
_LEAST_VOLATILITY = 1e-6


@dataclass(frozen=True)
class History:
    symbol: str
    bars: pd.DataFrame  # open, high, low, close, volume and the user's columns, adjusted forward from the first bar
    factor: Array  # adjusted price over quoted price
    quoted: pd.DataFrame  # the source's own numbers, sorted and checked
    in_utc: bool = False

    @property
    def times(self) -> pd.DatetimeIndex:
        return self.bars.index

    @cached_property
    def close(self) -> Array:
        return np.asarray(self.bars["close"])

    @cached_property
    def quoted_close(self) -> Array:
        return np.asarray(self.quoted["close"])

    @cached_property
    def returns(self) -> Array:
        change: Array = self.close / shifted(self.close, 1) - 1
        return change

    @cached_property
    def volatility(self) -> Array:
        """The trailing size of a bar's return, as known at each close."""
        squares = pd.Series(self.returns**2)
        recent = squares.ewm(halflife=_VOLATILITY_HALF_LIFE).mean()
        # After a stretch of stale prices, the next ordinary move must not look enormous.
        floor = squares.expanding().mean() / 25
        return np.asarray(np.sqrt(np.maximum(recent, floor)).clip(lower=_LEAST_VOLATILITY))

    @property
    def bar_hashes(self) -> Array:
        """A number for each bar that changes with its date or any of its quotes. Our own, so it never varies."""
        bits = np.nan_to_num(self.quoted.to_numpy(dtype=float), nan=-1).view(np.uint64)
        hashes: Array = self.times.as_unit("us").asi8.astype(np.uint64)
        for column in bits.T:
            hashes = (hashes ^ column) * np.uint64(0x9E3779B97F4A7C15)
            hashes ^= hashes >> np.uint64(32)
        return hashes

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.bar_hashes.tobytes()).hexdigest()[:16]

    def future_returns(self, price: str, horizon: int) -> Array:
        """From each bar's close to `price`, `horizon` bars later. NaN where that bar is not in the data."""
        change: Array = shifted(np.asarray(self.bars[price]), -horizon) / self.close - 1
        return change
