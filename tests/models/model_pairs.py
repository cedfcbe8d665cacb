"""Pairs of models that differ in one nested detail. Each function takes 0 or 1. As a script, it prints identities."""

import json
import sys
from functools import partial

import numpy as np
from lightgbm import LGBMRegressor
from sklearn import compose, ensemble, model_selection, svm
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from outsample.strategies.catalogue import make_forecaster
from outsample.strategies.networks.runtime import keras
from outsample.strategies.settings.python import PythonSettings

layers = keras.layers


class Shrunk:
    def __init__(self, **options):
        self.options = options

    def fit(self, rows, labels):
        self.chosen = [word for word in self.options if word in {"by", "towards", "words"}]

    def predict(self, rows):
        return rows[:, -1] * self.options.get("by", 1)


def with_method(factor):
    class Scaled(Ridge):
        @property
        def factor(self):
            return factor

    return Scaled()


class Gain(keras.Layer):
    def __init__(self, gain=1):
        super().__init__()
        self.gain = gain

    def call(self, inputs):
        return inputs * self.gain


class Pinball(keras.Loss):
    def __init__(self, level=0.5):
        super().__init__()
        self.level = level

    def call(self, actual, forecast):
        return keras.ops.maximum(self.level * (actual - forecast), (self.level - 1) * (actual - forecast))


class Subclassed(keras.Model):
    def __init__(self, units=7):
        super().__init__()
        self.hidden, self.last = layers.Dense(units, "tanh"), layers.Dense(1)

    def call(self, windows):
        return self.last(self.hidden(windows[:, -1]))


def power_loss(power):
    def loss(actual, forecast):
        return keras.ops.abs(actual - forecast) ** power

    return loss


def network(*hidden, optimizer="adam", loss="mse"):
    model = keras.Sequential([keras.Input((5, 1)), *hidden, layers.Flatten(), layers.Dense(1)])
    model.compile(optimizer, loss)
    return model


def wired(skips):
    windows = keras.Input((5, 1))
    first = layers.Dense(1)(windows)
    second = layers.Dense(1)(first)
    return keras.Model(windows, layers.Dense(1)(layers.Flatten()(second + (windows if skips else first))))


def searched(**options):
    return model_selection.GridSearchCV(Ridge(), **{"param_grid": {"alpha": [1, 2]}} | options)


PAIRS = {
    "voter": lambda n: ensemble.VotingRegressor([("one", Ridge(1 + n))]),
    "voter's kind": lambda n: ensemble.VotingRegressor([("one", (Ridge, Lasso)[n]())]),
    "votes": lambda n: ensemble.VotingRegressor([("a", Ridge()), ("b", Lasso())], weights=np.array([1, 1 + n])),
    "stacked": lambda n: ensemble.StackingRegressor([("one", DecisionTreeRegressor(max_depth=2 + n))]),
    "stacker": lambda n: ensemble.StackingRegressor([("one", Ridge())], final_estimator=Ridge(1 + n)),
    "bagged": lambda n: ensemble.BaggingRegressor(make_pipeline(PolynomialFeatures(2 + n), Ridge())),
    "kernel": lambda n: GaussianProcessRegressor(kernels.RBF(1 + n) + kernels.WhiteKernel()),
    "kernel's kind": lambda n: GaussianProcessRegressor((kernels.RBF, kernels.Matern)[n]()),
    "own kernel": lambda n: svm.SVR(kernel=lambda a, b: (a @ b.T) ** (1 + n)),
    "grid": lambda n: searched(param_grid={"alpha": [1, 2 + n]}),
    "splits": lambda n: searched(cv=model_selection.TimeSeriesSplit(gap=n)),
    "ufunc": lambda n: make_pipeline(FunctionTransformer((np.tanh, np.sin)[n]), Ridge()),
    "lambda": lambda n: make_pipeline(FunctionTransformer((lambda x: x + 1, lambda x: x - 1)[n]), Ridge()),
    "partial": lambda n: make_pipeline(FunctionTransformer(partial(np.round, decimals=n)), Ridge()),
    "union": lambda n: make_pipeline(make_union(StandardScaler(with_mean=bool(n))), Ridge()),
    "columns": lambda n: make_pipeline(compose.make_column_transformer(("passthrough", slice(n, 3))), Ridge()),
    "target": lambda n: compose.TransformedTargetRegressor(Ridge(), transformer=StandardScaler(with_std=bool(n))),
    "class weights": lambda n: LogisticRegression(class_weight={0: 1, 1: 1 + n}),
    "lightgbm": lambda n: LGBMRegressor(max_bin=63 + n),
    "own dict": lambda n: Shrunk(by=1 + n),
    "own set": lambda n: Shrunk(words={"alpha", "beta", "gamma", "de"[n]}),
    "own array": lambda n: Shrunk(towards=np.arange(5000) == 2500 + n),
    "own property": with_method,
    "bidirectional": lambda n: network(layers.Bidirectional((layers.LSTM, layers.GRU)[n](2))),
    "distributed": lambda n: network(layers.TimeDistributed(layers.Dense(2, ("relu", "tanh")[n]))),
    "cell": lambda n: network(layers.RNN(layers.GRUCell(2, dropout=n / 10))),
    "regulariser": lambda n: network(layers.Dense(2, kernel_regularizer=keras.regularizers.L2(1 + n))),
    "initialiser": lambda n: network(layers.Dense(2, kernel_initializer=keras.initializers.RandomNormal(0, 1 + n))),
    "dtype": lambda n: network(layers.Dense(2, dtype=("float32", "float16")[n])),
    "inner model": lambda n: network(keras.Sequential([layers.Dense(2, use_bias=bool(n))])),
    "wiring": wired,
    "loss": lambda n: network(loss=("mse", "mae")[n]),
    "loss's setting": lambda n: network(loss=keras.losses.Huber(1.0 + n)),
    "loss's closure": lambda n: network(loss=power_loss(1 + n)),
    "own loss": lambda n: network(loss=Pinball(0.4 + n / 5)),
    "optimiser": lambda n: network(optimizer=("adam", "sgd")[n]),
    "rate": lambda n: network(optimizer=keras.optimizers.Adam(0.01 + n)),
    "schedule": lambda n: network(optimizer=keras.optimizers.SGD(keras.optimizers.schedules.CosineDecay(0.1, 9 + n))),
    "Lambda": lambda n: network(layers.Lambda(lambda x: x * n), layers.Lambda(lambda x: keras.ops.tanh(x))),
    "own layer": lambda n: network(Gain(1 + n)),
    "subclass": lambda n: Subclassed(2 + n),
}


def identity(**source):
    return make_forecaster(PythonSettings(kind="python", version="1", **source)).identity


def identities(order):
    """Of each pair as objects, and of its first as a factory."""
    return {
        name: [
            identity(model=PAIRS[name](0)),
            identity(model=PAIRS[name](1)),
            identity(factory=partial(PAIRS[name], 0)),
        ]
        for name in list(PAIRS)[::order]
    }


if __name__ == "__main__":
    json.dump(identities(order=-1), sys.stdout)
