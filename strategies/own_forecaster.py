"""A user's forecaster: an object with fit(past) and predict(windows)."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.base.user_errors import blamed_on
from outsample.engine.walk.protocol import Fit, Past
from outsample.strategies.learner import Learner
from outsample.strategies.regressor import seed_globals


@dataclass(frozen=True)
class OwnForecaster(Learner):
    build: Callable[[], Any]

    def fit(self, past: Past, seed: int, previous: Fit | None) -> Fit:
        index = pd.DatetimeIndex(past.times, name="date")
        frame = pd.DataFrame(past.features, index, list(past.feature_names), copy=True)
        if self.inputs.pooled:
            frame = pd.concat({symbol: frame.iloc[rows] for symbol, rows in past.symbols.items()}, names=["symbol"])
        seed_globals(seed)
        with blamed_on("fit"):
            forecaster = copy.deepcopy(previous.state[0]) if previous else self.build()
            forecaster.fit(frame)
        return Fit((forecaster, past.labels.shape[1]))

    def predict(self, fit: Fit, windows: Array) -> Array:
        forecaster, outputs = fit.state
        seed_globals(0)
        with blamed_on("predict"):
            # A copy, so that nothing it keeps from one batch can reach another.
            labels = np.asarray(copy.deepcopy(forecaster).predict(windows), dtype=float)
        if labels.size != len(windows) * outputs or labels.shape[:1] != (len(windows),):
            raise InputError(
                f"predict must return {len(windows)} rows of {outputs}, but returned shape {labels.shape}."
            )
        return labels.reshape(len(windows), outputs)
