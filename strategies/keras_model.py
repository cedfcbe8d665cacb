"""A user's Keras model as the walk sees it. TensorFlow loads only when a method is called, in a worker."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from outsample.engine.base.arrays import Array
from outsample.engine.base.user_errors import blamed_on
from outsample.engine.walk.protocol import Fit, Past
from outsample.strategies.learner import Learner
from outsample.strategies.settings.base import TrainedSettings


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
