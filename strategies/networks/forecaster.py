"""Networks as the walk sees them. TensorFlow loads only when a method is called, which happens in a worker."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from outsample.engine.base.arrays import Array, windows_ending_at
from outsample.engine.walk.protocol import PREDICTION_BATCH, Fit, Past
from outsample.strategies.learner import Learner
from outsample.strategies.settings.networks import NetworkSettings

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
