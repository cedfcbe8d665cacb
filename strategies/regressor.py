"""Anything with scikit-learn's fit(X, y) and predict(X), our own `ridge` included."""

import copy
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.base.user_errors import blamed_on
from outsample.engine.walk.protocol import Fit, Past
from outsample.strategies.learner import Learner


def seed_globals(seed: int) -> None:
    """For users' code that draws from the shared generators."""
    random.seed(seed)
    np.random.seed(seed)


def _rows(windows: Array) -> Array:
    return windows.reshape(len(windows), -1)


@dataclass(frozen=True)
class Regressor(Learner):
    build: Callable[[], Any]

    def fit(self, past: Past, seed: int, previous: Fit | None) -> Fit:
        rows = _rows(past.windows(self.inputs.lookback))
        seed_globals(seed)
        estimators = []
        with blamed_on("fit"):
            for output, labels in enumerate(past.labels[past.ends].T):
                if previous and hasattr(previous.state[output], "partial_fit"):
                    estimator = copy.deepcopy(previous.state[output])
                    estimator.partial_fit(rows.copy(), labels)
                else:
                    estimator = self._fresh(seed)
                    estimator.fit(rows.copy(), labels)
                estimators.append(estimator)
        return Fit(estimators)

    def predict(self, fit: Fit, windows: Array) -> Array:
        seed_globals(0)
        with blamed_on("predict"):
            columns = [estimator.predict(_rows(windows).copy()) for estimator in fit.state]
            return np.column_stack([np.asarray(column, dtype=float).reshape(len(windows)) for column in columns])

    def _fresh(self, seed: int) -> Any:
        from sklearn.base import clone

        estimator = self.build()
        if not hasattr(estimator, "get_params"):
            return estimator
        # A clone forgets any fit that the object had before it was handed over, which may have seen everything.
        estimator = clone(estimator)
        unseeded = [
            name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None
        ]
        return estimator.set_params(**dict.fromkeys(unseeded, seed)) if unseeded else estimator
