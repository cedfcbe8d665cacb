"""Ridge."""

from dataclasses import dataclass

from outsample.engine.base.arrays import Array
from outsample.engine.walk.protocol import Fit, Past
from outsample.strategies.learner import Learner


@dataclass(frozen=True)
class Ridge(Learner):
    alpha: float

    def fit(self, past: Past, seed: int, previous: Fit | None) -> Fit:
        from sklearn import config_context
        from sklearn.linear_model import ridge_regression

        rows, labels = past.windows(self.inputs.lookback).reshape(len(past.ends), -1), past.labels[past.ends]
        row_mean, label_mean = rows.mean(axis=0), labels.mean(axis=0)
        # The function behind Ridge.fit, without the checks that cost several times the fit itself.
        with config_context(assume_finite=True, skip_parameter_validation=True):
            slopes = ridge_regression(rows - row_mean, labels - label_mean, self.alpha, check_input=False)
        slopes = slopes.reshape(labels.shape[1], -1).T
        return Fit({"slopes": slopes, "intercept": label_mean - row_mean @ slopes})

    def predict(self, fit: Fit, windows: Array) -> Array:
        labels: Array = windows.reshape(len(windows), -1) @ fit.state["slopes"] + fit.state["intercept"]
        return labels
