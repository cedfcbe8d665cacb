"""The one trainer: epochs, early stopping and the learning rate's schedule."""

from typing import Any

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.walk.protocol import Fit, Past
from outsample.strategies.learner import refuse_diverged, split_for_validation
from outsample.strategies.networks.architecture import Architecture
from outsample.strategies.networks.batches import Batches
from outsample.strategies.networks.builder import initial_value
from outsample.strategies.networks.epoch import Epoch, State, compiled_epoch
from outsample.strategies.networks.linear_path import fit_linear_path
from outsample.strategies.networks.runtime import GPUS, tf
from outsample.strategies.settings.networks import NetworkSettings

_FINETUNE_RATE = 0.1


def training_kernel(settings: NetworkSettings) -> str:
    """Decided by the settings alone, since the kernels round differently."""
    if settings.kernel != "auto":
        return settings.kernel
    return "keras" if GPUS else "xla"


def train(settings: NetworkSettings, past: Past, seeds: list[int], previous: list[Fit] | None = None) -> list[Fit]:
    """A fit for each seed, from nothing or from its fit in `previous`. The seeds share the linear path."""
    shape = Architecture.of(settings, past.features.shape[1], past.labels.shape[1], past.binary)
    epoch = compiled_epoch(shape, training_kernel(settings), settings.batch_size, settings.validation > 0)
    shared, offsets = {"binary": np.array(past.binary)}, np.broadcast_to(np.float32(0), past.labels.shape)
    if shape.linear_lags:
        linear = fit_linear_path(past, shape.linear_lags)
        shared |= {"linear/kernel": linear.slopes, "linear/bias": linear.intercept}
        offsets = linear.along(past.features)
    batches = Batches(past, offsets, *split_for_validation(past, settings.validation), shape, settings.batch_size)
    fits = [
        _descend(settings, epoch, batches, np.random.default_rng(seed), previous[at] if previous else None)
        for at, seed in enumerate(seeds)
    ]
    return [Fit(fit.state | shared, fit.diagnostics) for fit in fits]


def _descend(
    settings: NetworkSettings, epoch: Epoch, batches: Batches, random: np.random.Generator, previous: Fit | None
) -> Fit:
    def run(state: State, ends: Array, rate: float) -> tuple[State, float, float]:
        state, loss, watched = epoch(state, batches.chunks(ends), rate, settings.weight_decay)
        refuse_diverged(loss + watched)
        return state, loss, watched

    start = state = best = _initial_state(epoch, random, previous)
    rate = settings.learning_rate * (_FINETUNE_RATE if previous else 1)
    # Where the starting point is a forecast in its own right, it stands unless validation improves on it.
    defends_start = epoch.validates and (previous or epoch.shape.every_bar)
    least = run(state, batches.training[:0], 0)[2] if defends_start else np.inf
    # The best of many epochs always gains a little by chance. The margin is in labels' worth of loss, as in AIC.
    to_beat = least * (1 - settings.min_gain / max(batches.validation_labels, 1))
    most_windows = settings.steps_per_epoch and settings.steps_per_epoch * settings.batch_size
    best_epoch, reduced_at, curves = 0, 0, []
    for number in range(1, settings.epochs_for(previous is not None) + 1):
        state, loss, watched = run(state, batches.drawn(random)[:most_windows], rate)
        curves.append((loss, watched if epoch.validates else np.nan, rate))
        if watched < least:
            best, least, best_epoch = state, watched, number
        if epoch.validates and number - best_epoch >= settings.patience:
            break
        if number - max(best_epoch, reduced_at) >= settings.plateau_patience:
            rate, reduced_at = rate * settings.plateau_factor, number
        if number % settings.decay_every == 0:
            rate *= settings.decay
    if not epoch.validates:
        best, best_epoch = state, len(curves)
    elif defends_start and least > to_beat:
        best, best_epoch = start, 0
    return Fit(_named_weights(epoch, best), {"curves": np.array(curves), "kept_epoch": np.array(best_epoch)})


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
