"""Networks as the walk sees them. TensorFlow loads only when a method is called, which happens in a worker."""

from dataclasses import dataclass

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.walk.protocol import Fit, Past
from outsample.strategies.learner import Learner
from outsample.strategies.networks.architecture import Architecture
from outsample.strategies.settings.networks import NetworkSettings

# A stateful network reads this many earlier windows before each forecast, always from a blank state.
WARM_UP_WINDOWS = 60


@dataclass(frozen=True)
class Network(Learner):
    settings: NetworkSettings

    def _shape(self, fit: Fit) -> Architecture:
        features, outputs = len(fit.state["lstm_0/lstm_cell/kernel"]), len(fit.state["forecast/bias"])
        return Architecture.of(self.settings, features, outputs, bool(fit.state["binary"]))

    def fit_seeds(self, past: Past, seeds: list[int], previous: list[Fit] | None) -> list[Fit]:
        from outsample.strategies.networks import trainer

        fits = trainer.train(self.settings, past, seeds, previous)
        return [self._with_attention(fit, past) for fit in fits] if self.settings.attention else fits

    def _with_attention(self, fit: Fit, past: Past) -> Fit:
        from outsample.strategies.networks import inference

        latest = np.resize(past.ends[-self.inputs.batch :], self.inputs.batch)
        windows = past.windows(self.inputs.lookback, latest)
        attention = inference.forward(self._shape(fit), fit.state, windows)[1]
        return Fit(fit.state, fit.diagnostics | {"attention": attention.mean(axis=(0, 1))})

    def predict(self, fit: Fit, windows: Array) -> Array:
        from outsample.strategies.networks import inference

        return inference.forward(self._shape(fit), fit.state, windows)[0]

    def predict_along(self, fit: Fit, sequences: Array) -> Array:
        from outsample.strategies.networks import inference

        return inference.forward(self._shape(fit), fit.state, sequences, every_bar=True)[0]

    def export(self, fits: list[Fit]) -> bytes:
        from outsample.strategies.networks import inference

        return inference.export(self._shape(fits[0]), [fit.state for fit in fits])
