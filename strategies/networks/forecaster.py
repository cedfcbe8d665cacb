"""Networks as the walk sees them. TensorFlow loads only when a method is called, which happens in a worker."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from outsample.engine.arrays import Array, windows_ending_at
from outsample.engine.user_errors import blamed_on
from outsample.engine.walk.protocol import PREDICTION_BATCH, Fit, Past
from outsample.strategies.learner import Learner
from outsample.strategies.settings import NetworkSettings, TrainedSettings

if TYPE_CHECKING:
    from outsample.strategies.networks.builder import Architecture

# A stateful network reads this many earlier windows before each forecast, always from a blank state.
WARM_UP_WINDOWS = 60


@dataclass(frozen=True)
class Network(Learner):
    settings: NetworkSettings

    def _shape(self, fit: Fit) -> "Architecture":
        from outsample.strategies.networks.builder import Architecture

        return Architecture.of(
            self.settings, len(fit.state["lstm_0/lstm_cell/kernel"]), len(fit.state["forecast/bias"])
        )

    def fit(self, past: Past, seed: int, previous: Fit | None) -> Fit:
        from outsample.strategies.networks import inference, trainer

        fit = trainer.train(self.settings, past, seed, previous)
        if not self.settings.attention:
            return fit
        latest = np.resize(past.ends[-PREDICTION_BATCH:], PREDICTION_BATCH)
        windows = windows_ending_at(past.features, latest, self.inputs.lookback)
        attention = inference.forward(self._shape(fit), fit.state, windows)[1]
        return Fit(fit.state, fit.diagnostics | {"attention": attention.mean(axis=(0, 1))})

    def predict(self, fit: Fit, windows: Array) -> Array:
        from outsample.strategies.networks import inference

        return inference.forward(self._shape(fit), fit.state, windows)[0]

    def export(self, fits: list[Fit]) -> bytes:
        from outsample.strategies.networks import inference

        return inference.export(self._shape(fits[0]), [fit.state for fit in fits])


@dataclass(frozen=True)
class KerasModel(Learner):
    build: Callable[[], Any]
    settings: TrainedSettings
    is_factory: bool

    def _fresh(self, features: int, seed: int = 0) -> Any:
        from outsample.strategies.networks import users_keras

        return users_keras.fresh_model(self.build, self.is_factory, seed, (self.inputs.lookback, features))

    @cached_property
    def _for_forecasting(self) -> dict[int, Any]:
        return {}

    def fit(self, past: Past, seed: int, previous: Fit | None) -> Fit:
        from outsample.strategies.networks import users_keras

        with blamed_on("Keras's fit"):
            return users_keras.train(self._fresh(past.features.shape[1], seed), self.settings, past, previous)

    def predict(self, fit: Fit, windows: Array) -> Array:
        from outsample.strategies.networks import users_keras

        with blamed_on("Keras's predict"):
            if (features := windows.shape[2]) not in self._for_forecasting:
                self._for_forecasting[features] = self._fresh(features)
            return users_keras.predict(users_keras.load_weights(self._for_forecasting[features], fit), windows)

    def export(self, fits: list[Fit]) -> bytes:
        from outsample.strategies.networks import inference, users_keras

        with blamed_on("Saving the Keras model"):
            members = [users_keras.load_weights(self._fresh(int(fit.state["features"])), fit) for fit in fits]
            return inference.keras_file(inference.averaged(members))
