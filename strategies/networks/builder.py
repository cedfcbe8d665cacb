"""The one network builder. Every preset, for training, forecasting and saving, comes from here."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.strategies.networks.layers import dropout_layer, lstm_layer, self_attention_layer
from outsample.strategies.networks.runtime import keras
from outsample.strategies.settings.networks import NetworkSettings

_ATTENTION_DROPOUT = 0.2
# With Keras's 0.99, the running statistics need some 900 batches to settle, and early stopping quits before that.
_MOMENTUM = 0.9


@dataclass(frozen=True)
class Architecture:
    """All that decides a network's graph. Models that differ only in how they train share one."""

    units: tuple[int, ...]
    dropout: tuple[float, ...]
    dense: tuple[int, ...]
    attention: bool
    stateful: bool
    every_bar: bool
    lookback: int
    features: int
    outputs: int

    @classmethod
    def of(cls, settings: NetworkSettings, features: int, outputs: int) -> "Architecture":
        rates = settings.dropout or (0,)
        dropout = tuple(rates[min(layer, len(rates) - 1)] for layer in range(len(settings.units)))
        traits = settings.attention, settings.stateful, settings.loss_on == "every_bar"
        return cls(settings.units, dropout, settings.dense, *traits, settings.lookback, features, outputs)


def build(shape: Architecture, kernel: str, batch: int | None, training: bool, with_attention: bool = False) -> Any:
    """For forecasting, a stateful network takes its successive windows joined into one sequence."""
    bars = None if shape.stateful and not training else shape.lookback
    flow = inputs = keras.Input(batch_shape=(batch, bars, shape.features), name="windows")
    keeps_bars = shape.attention or (shape.every_bar and training)
    for layer, (units, rate) in enumerate(zip(shape.units, shape.dropout, strict=True)):
        options = {"return_sequences": keeps_bars or layer < len(shape.units) - 1, "name": f"lstm_{layer}"}
        flow = lstm_layer(units, kernel, stateful=shape.stateful and training, **options)(flow)
        if rate:
            flow = dropout_layer(rate, kernel)(flow)
    attention = None
    if shape.attention:
        context, attention = self_attention_layer(kernel)([flow, flow], return_attention_scores=True)
        flow = keras.layers.Flatten()(keras.layers.Multiply()([flow, context]))
        flow = keras.layers.BatchNormalization(momentum=_MOMENTUM, name="normalise")(
            dropout_layer(_ATTENTION_DROPOUT, kernel)(flow)
        )
    for layer, units in enumerate(shape.dense):
        flow = keras.layers.Dense(units, name=f"dense_{layer}")(flow)
    forecast = keras.layers.Dense(shape.outputs, name="forecast")(flow)
    return keras.Model(inputs, [forecast, attention] if with_attention else forecast)


def initial_value(variable: Any, shape: Architecture, random: np.random.Generator) -> Array:
    """Keras's default initial values, drawn with NumPy: quickly, and from this fit's own seed."""
    size = tuple(variable.shape)
    if variable.name == "seed_generator_state":
        return np.array([random.integers(2**30), 0], dtype=variable.dtype)
    if variable.name == "recurrent_kernel":
        basis, triangle = np.linalg.qr(random.standard_normal(size[::-1]))
        value = (basis * np.sign(np.diag(triangle))).T
    elif variable.path == "forecast/kernel" and shape.every_bar:
        value = np.zeros(size)  # a forecast of no change, which training has to beat on validation
    elif variable.name in ("kernel", "scale"):
        limit = np.sqrt(6 / (size[0] + size[-1]))
        value = random.uniform(-limit, limit, size)
    elif variable.name == "bias" and variable.path.startswith("lstm"):
        value = np.repeat([0, 1, 0, 0], size[0] // 4)  # the forget gate starts open
    else:
        value = np.full(size, variable.name in ("gamma", "moving_variance"))
    return np.asarray(value, dtype=np.float32)
