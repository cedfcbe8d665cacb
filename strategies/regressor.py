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
_MOST_CLASSES = 20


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
class _Output:
    estimator: Carried  # of None for a classifier that has seen only one class, which most refuse to learn from
    classes: Array | None  # for a classifier, the label that each class stands for


@dataclass(frozen=True)
class _Fitted:
    outputs: list[_Output]
    binary: bool


@dataclass(frozen=True)
class Regressor(Learner):
    build: Callable[[], Any]
    classifies: bool

    def fit(self, past: Past, seed: int, previous: Fit | None) -> Fit:
        # In order of time across symbols, so that a model's own validation split is by time too.
        ends = past.ends[past.times[past.ends].argsort(kind="stable")]
        earlier = previous.state.outputs if previous else [None] * past.labels.shape[1]
        with seeded(seed), blamed_on("fit"):
            outputs = [self._fitted(past, ends, past.labels[ends, at], seed, one) for at, one in enumerate(earlier)]
        return Fit(_Fitted(outputs, past.binary))

    def _fitted(self, past: Past, ends: Array, labels: Array, seed: int, earlier: _Output | None) -> _Output:
        classes = np.unique(labels) if self.classifies else None
        if classes is not None and len(classes) > _MOST_CLASSES:
            raise InputError(
                f"a classifier needs a target of at most {_MOST_CLASSES} classes. "
                'Set target = "direction" or "beats_median", or use a regressor.'
            )
        if earlier and hasattr(earlier.estimator.model, "partial_fit") and _knows(earlier, labels):
            estimator = _ready_to_continue(earlier.estimator)
            estimator.partial_fit(self._rows(past, ends), _coded(labels, earlier.classes))
            return _Output(Carried(estimator), earlier.classes)
        if classes is not None and len(classes) == 1:
            return _Output(Carried(None), classes)
        estimator = unfitted(self.build(), seed)
        estimator.fit(self._rows(past, ends), _coded(labels, classes))
        return _Output(Carried(estimator), classes)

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
            columns = [_expected_label(one, rows.copy()) for one in fit.state.outputs]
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


def _knows(output: _Output, labels: Array) -> bool:
    return output.classes is None or bool(np.isin(labels, output.classes).all())


def _coded(labels: Array, classes: Array | None) -> Array:
    return labels.astype(float) if classes is None else classes.searchsorted(labels)


def _expected_label(output: _Output, rows: Array) -> Any:
    """For classes of 0 and 1, it is the chance of 1."""
    from scipy.special import softmax

    model, classes = output.estimator.model, output.classes
    if classes is None:
        return model.predict(rows)
    if model is None:
        return np.full(len(rows), classes[0])
    if hasattr(model, "predict_proba"):
        chances = np.asarray(model.predict_proba(rows)).reshape(len(rows), -1)
        return (np.c_[1 - chances, chances] if chances.shape[1] == 1 else chances) @ classes
    if hasattr(model, "decision_function"):
        margins = np.asarray(model.decision_function(rows)).reshape(len(rows), -1)
        return softmax(np.c_[0 * margins, margins] if margins.shape[1] == 1 else margins, axis=1) @ classes
    return classes[np.asarray(model.predict(rows), dtype=int)]
