"""Trained weights forecast, show their attention, or become a file that plain Keras loads."""

import tempfile
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.strategies.networks.architecture import Architecture
from outsample.strategies.networks.builder import build_for_forecasts
from outsample.strategies.networks.runtime import GPUS, keras, tf


@lru_cache(maxsize=16)
def _traced(shape: Architecture, every_bar: bool) -> Callable[[dict[str, Array], Array], list[Any]]:
    model = build_for_forecasts(shape, "keras" if GPUS else "fused", None, every_bar, shape.attention)

    def call(weights: dict[str, Any], windows: Any) -> Any:
        trainable, others = (
            [weights.get(variable.path, tf.zeros(variable.shape, variable.dtype)) for variable in variables]
            for variables in (model.trainable_variables, model.non_trainable_variables)
        )
        return tf.nest.flatten(model.stateless_call(trainable, others, windows, training=False)[0])

    traced: Callable[[dict[str, Array], Array], list[Any]] = tf.function(call, autograph=False)
    return traced


def forward(shape: Architecture, weights: dict[str, Array], windows: Array, every_bar: bool = False) -> list[Array]:
    """The forecasts and, for an attention network, its weights: rows x bars attending x bars attended to."""
    if shape.stateful:
        # Carrying the state from each window into the next is the same as reading them as one sequence.
        starts = np.arange(windows.shape[1] - shape.lookback + 1)
        windows = np.nan_to_num(windows[:, (starts[:, None] + np.arange(shape.lookback)).ravel()])
    return [output.numpy().astype(float) for output in _traced(shape, every_bar)(weights, windows.astype(np.float32))]


@lru_cache(maxsize=4)
def _plain_ensemble(shape: Architecture, count: int) -> tuple[Any, list[Any]]:
    members = [build_for_forecasts(shape, "keras", None) for _ in range(count)]
    return averaged(members), members


def averaged(members: list[Any]) -> Any:
    if len(members) == 1:
        return members[0]
    for number, member in enumerate(members):
        member.name = f"seed_{number}"
    windows = keras.Input(members[0].input_shape[1:], name="windows")
    return keras.Model(windows, keras.layers.Average()([member(windows) for member in members]))


def export(shape: Architecture, seeds: list[dict[str, Array]]) -> bytes:
    ensemble, members = _plain_ensemble(shape, len(seeds))
    for member, weights in zip(members, seeds, strict=True):
        member.set_weights([weights[variable.path] for variable in member.weights])
    return keras_file(ensemble)


def keras_file(model: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "network.keras"))
        return path.read_bytes()
