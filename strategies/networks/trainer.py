"""The one trainer: epochs, early stopping and the learning rate's schedule."""

from typing import Any

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.walk.protocol import Fit, Past
from outsample.strategies.learner import refuse_diverged, split_for_validation
from outsample.strategies.networks.builder import Architecture, initial_value
from outsample.strategies.networks.epoch import TRAINING, VALIDATION, Epoch, Rows, State, compiled_epoch
from outsample.strategies.networks.runtime import GPUS, tf
from outsample.strategies.settings.networks import NetworkSettings

_FINETUNE_RATE = 0.1
_LEAST_CAPACITY = 1 << 13
# The best of many epochs always gains a little by chance. This is in labels' worth of validation loss, as in AIC.
_LEAST_GAIN = 2


def training_kernel(settings: NetworkSettings) -> str:
    """Decided by the settings alone, since the kernels round differently."""
    if settings.kernel != "auto":
        return settings.kernel
    return "keras" if GPUS else "xla"


def train(settings: NetworkSettings, past: Past, seed: int, previous: Fit | None) -> Fit:
    shape = Architecture.of(settings, past.features.shape[1], past.labels.shape[1])
    epoch = compiled_epoch(shape, training_kernel(settings), settings.batch_size, settings.validation > 0)
    random = np.random.default_rng(seed)
    training, validation = split_for_validation(past, settings.validation)
    # XLA compiles for each size, so a growing past is padded to one of a few.
    capacity = _LEAST_CAPACITY
    while capacity < len(past.features) + settings.batch_size:
        capacity *= 4
    rows = _rows(past, training, validation, shape, capacity)
    tiles = _tiles(training, shape.lookback) if shape.every_bar else None

    schedule = np.zeros(capacity, np.int32)

    def run(state: State, ends: Array, rate: float) -> tuple[State, float, float]:
        schedule[: len(ends)] = ends
        schedule[len(ends) : len(ends) + settings.batch_size] = np.resize(ends, settings.batch_size)
        state, (loss, watched) = epoch(state, rows, schedule, len(ends), rate, settings.weight_decay)
        refuse_diverged(loss + watched)
        return state, loss, watched

    start = state = best = _initial_state(epoch, random, previous)
    rate = settings.learning_rate * (_FINETUNE_RATE if previous else 1)
    # Where the starting point is a forecast in its own right, it stands unless validation improves on it.
    defends_start = len(validation) and (previous or shape.every_bar)
    least = run(state, training[:0], 0)[2] if defends_start else np.inf
    to_beat = least * (1 - _LEAST_GAIN / max(len(validation), 1))
    best_epoch, reduced_at, curves = 0, 0, []
    for number in range(1, settings.epochs_for(previous is not None) + 1):
        ends = tiles[random.integers(len(tiles))] if tiles else training
        state, loss, watched = run(state, ends if shape.stateful else random.permutation(ends), rate)
        curves.append((loss, watched if len(validation) else np.nan, rate))
        if watched < least:
            best, least, best_epoch = state, watched, number
        if len(validation) and number - best_epoch >= settings.patience:
            break
        if number - max(best_epoch, reduced_at) >= settings.plateau_patience:
            rate, reduced_at = rate * settings.plateau_factor, number
        if number % settings.decay_every == 0:
            rate *= settings.decay
    if not len(validation):
        best, best_epoch = state, len(curves)
    elif least > to_beat:
        best, best_epoch = start, 0
    return Fit(_named_weights(epoch, best), {"curves": np.array(curves), "kept_epoch": np.array(best_epoch)})


def _tiles(ends: Array, lookback: int) -> list[Array]:
    """With a loss on every bar, windows need not overlap. These are the ways to lay them end to end."""
    # Each run's last window is in every tiling, or its newest bars would be left out.
    is_last = np.diff(ends, append=-1) != 1
    phases = ends % lookback
    return [ends[(phases == phase) | is_last] for phase in range(lookback)]


def _rows(past: Past, training: Array, validation: Array, shape: Architecture, capacity: int) -> Rows:
    def padded(values: Array, kind: Any) -> Any:
        room = np.zeros((capacity, *values.shape[1:]), kind)
        with np.errstate(over="ignore"):
            room[: len(values)] = np.nan_to_num(values)
        return tf.constant(room)

    roles = np.zeros(len(past.features))
    roles[training], roles[validation] = TRAINING, VALIDATION
    if shape.every_bar and len(validation):
        last_of_run = np.flatnonzero(np.diff(validation, append=-1) != 1)
        run_ends = validation[last_of_run[np.searchsorted(last_of_run, np.arange(len(validation)))]]
        validation = validation[(run_ends - validation) % shape.lookback == 0]
    ends = np.resize(validation if len(validation) else training, capacity)
    floats = padded(past.features, np.float32), padded(past.labels, np.float32)
    return Rows(*floats, padded(roles, np.int32), padded(ends, np.int32), tf.constant(len(validation)))


def _initial_state(epoch: Epoch, random: np.random.Generator, previous: Fit | None) -> State:
    def value(variable: Any) -> Array:
        if previous and variable.path in previous.state:
            return np.asarray(previous.state[variable.path])
        return initial_value(variable, epoch.shape, random)

    weights = tf.constant(np.concatenate([value(variable).ravel() for variable in epoch.model.trainable_variables]))
    others = [tf.constant(value(variable)) for variable in epoch.others]
    zeros = tf.constant(np.zeros(weights.shape, np.float32))
    return State(weights, zeros, zeros, tf.constant(0.0), others)


def _named_weights(epoch: Epoch, state: State) -> dict[str, Array]:
    parts = zip(epoch.model.trainable_variables, np.split(state.weights.numpy(), np.cumsum(epoch.sizes)), strict=False)
    others = zip(epoch.others, state.others, strict=True)
    return {variable.path: values.reshape(variable.shape) for variable, values in parts} | {
        variable.path: values.numpy() for variable, values in others if variable.name.startswith("moving_")
    }
