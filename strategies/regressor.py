"""Anything with scikit-learn's fit(X, y) and predict(X): a regressor or a classifier."""

import copy
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.base.user_errors import blamed_on
from outsample.engine.walk.protocol import Fit, Past
from outsample.strategies.learner import Learner
from outsample.strategies.portable import Carried

_WINDOWS_AT_A_TIME = 16_384


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """For users' code that draws from the shared generators. The caller's own draws go on as they would have."""
    pythons, numpys = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)


def is_classifier(estimator: Any) -> bool:
    is_tagged = hasattr(estimator, "__sklearn_tags__") and hasattr(estimator, "get_params")
    kind = estimator.__sklearn_tags__().estimator_type if is_tagged else None
    return hasattr(estimator, "predict_proba") if kind is None else bool(kind == "classifier")


def require_two_classes(is_binary: bool) -> None:
    if not is_binary:
        raise InputError(
            'a classifier needs a target of two classes. Set target = "direction" or "beats_median", '
            "or use a regressor."
        )


def unfitted(estimator: Any, seed: int) -> Any:
    """A clone, which forgets any earlier fit, with a seed wherever the user gave none."""
    from sklearn.base import clone

    if not hasattr(estimator, "get_params"):
        return estimator
    estimator = clone(estimator)
    parameters = estimator.get_params()
    for part in (estimator, *parameters.values()):
        if any(base.__name__ == "LGBMModel" for base in type(part).__mro__):
            _tame_lightgbm(part)
    unseeded = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
    return estimator.set_params(**dict.fromkeys(unseeded, seed)) if unseeded else estimator


def _tame_lightgbm(model: Any) -> None:
    """Left alone it prints at each fit, takes every core in each worker, and picks its method by timing two."""
    given = model.get_params()
    model.set_params(n_jobs=1)
    if not given.keys() & {"verbose", "verbosity"}:
        model.set_params(verbose=-1)
    if not given.keys() & {"force_row_wise", "force_col_wise"}:
        model.set_params(force_col_wise=True)


@dataclass(frozen=True)
class _OneClass:
    """Stands in for a classifier that has seen only one class, which most refuse to learn from."""

    label: float

    def predict(self, rows: Array) -> Array:
        return np.full(len(rows), self.label)


@dataclass(frozen=True)
class _Fitted:
    estimators: list[Carried]  # one for each output
    binary: bool


@dataclass(frozen=True)
class Regressor(Learner):
    build: Callable[[], Any]
    classifies: bool

    def fit(self, past: Past, seed: int, previous: Fit | None) -> Fit:
        if self.classifies:
            require_two_classes(past.binary)
        # In order of time across symbols, so that a model's own validation split is by time too.
        ends = past.ends[past.times[past.ends].argsort(kind="stable")]
        estimators = []
        with seeded(seed), blamed_on("fit"):
            for output in range(past.labels.shape[1]):
                labels = past.labels[ends, output].astype(int if self.classifies else float)
                earlier = previous.state.estimators[output] if previous else None
                if earlier and hasattr(earlier.model, "partial_fit"):
                    estimator = _ready_to_continue(earlier)
                    estimator.partial_fit(self._rows(past, ends), labels)
                elif self.classifies and labels.min() == labels.max():
                    estimator = _OneClass(float(labels[0]))
                else:
                    estimator = unfitted(self.build(), seed)
                    estimator.fit(self._rows(past, ends), labels)
                estimators.append(Carried(estimator))
        return Fit(_Fitted(estimators, past.binary))

    def _rows(self, past: Past, ends: Array) -> Array:
        """A flattened window for each end. Each estimator gets its own, since it may keep or overwrite them."""
        rows = np.empty((len(ends), self.inputs.lookback, past.features.shape[1]), past.features.dtype)
        for first in range(0, len(ends), _WINDOWS_AT_A_TIME):
            part = slice(first, first + _WINDOWS_AT_A_TIME)
            rows[part] = past.windows(self.inputs.lookback, ends[part])
        return rows.reshape(len(ends), -1)

    def predict(self, fit: Fit, windows: Array) -> Array:
        rows = windows.reshape(len(windows), -1)
        with seeded(0), blamed_on("predict"):
            columns = [
                _chance_of_one(one.model, rows.copy()) if self.classifies else one.model.predict(rows.copy())
                for one in fit.state.estimators
            ]
            labels = np.column_stack([np.asarray(column, dtype=float).reshape(len(rows)) for column in columns])
        return labels.clip(0, 1) if fit.state.binary else labels


def _ready_to_continue(fitted: Carried) -> Any:
    """A copy for `partial_fit`, which makes a single pass and so refuses early stopping."""
    estimator = copy.deepcopy(fitted).model
    if getattr(estimator, "early_stopping", False):
        estimator.early_stopping = False
        if getattr(estimator, "best_loss_", 0) is None:  # a perceptron that stopped early has not tracked it
            estimator.best_loss_ = np.inf
    return estimator


def _chance_of_one(classifier: Any, rows: Array) -> Any:
    from scipy.special import expit

    if hasattr(classifier, "predict_proba"):
        return np.asarray(classifier.predict_proba(rows)).reshape(len(rows), -1)[:, -1]
    if hasattr(classifier, "decision_function"):
        return expit(classifier.decision_function(rows))
    return classifier.predict(rows)
