"""A scikit-learn scaler fitted on one symbol's past, kept as plain offsets and spreads."""

from dataclasses import dataclass

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.walk.track import Track


@dataclass(frozen=True)
class Scaling:
    """scaled = (raw - offset) / spread. The last entry is the label's; the others are the features'."""

    offset: Array
    spread: Array

    def features(self, raw: Array) -> Array:
        scaled: Array = (raw - self.offset[:-1]) / self.spread[:-1]
        return scaled

    def labels(self, raw: Array) -> Array:
        scaled: Array = (raw - self.offset[-1]) / self.spread[-1]
        return scaled


def fit_scaling(past: Track, scaler: str) -> Scaling:
    on_prices = past.target in ("price", "difference")
    columns = np.column_stack([past.features, past.price if on_prices else past.labels(1)])
    if scaler == "none":
        return Scaling(np.zeros(columns.shape[1]), np.ones(columns.shape[1]))
    offset, spread = _fitted(scaler, columns)
    if past.target != "price":
        offset[-1] = 0  # an output of zero must mean "no change"
    if on_prices and "difference" in past.feature_names:
        column = past.feature_names.index("difference")
        offset[column], spread[column] = 0, spread[-1]  # differences of the scaled price
    return Scaling(offset, spread)


def _fitted(scaler: str, columns: Array) -> tuple[Array, Array]:
    from sklearn import config_context, preprocessing

    # Checking the input costs more than the fit, and a walk may fit a scaler at every bar.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        columns = np.asfortranarray(columns)
        if scaler == "minmax":
            fitted = preprocessing.MinMaxScaler().fit(columns)
            return fitted.data_min_, 1 / fitted.scale_
        if scaler == "robust":
            fitted = preprocessing.RobustScaler().fit(columns)
            return fitted.center_, fitted.scale_
        fitted = preprocessing.StandardScaler().fit(columns)
        return fitted.mean_, fitted.scale_
