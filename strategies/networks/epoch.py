"""One epoch of Adam and its validation as a single TensorFlow call, traced once for all the fits of a worker."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.strategies.networks.builder import Architecture, build
from outsample.strategies.networks.runtime import keras, tf

TRAINING, VALIDATION = 1, 2
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-7  # Keras's defaults


class State(NamedTuple):
    weights: Any  # every trainable variable, end to end, so that Adam is a few vector operations
    mean: Any
    variance: Any
    updates: Any
    others: Any  # batch statistics, dropout seeds and carried states


class Rows(NamedTuple):
    """The past, by bar. Windows are cut from it a batch at a time, so they are never all in memory."""

    features: Any
    labels: Any
    roles: Any  # TRAINING, VALIDATION, or 0 for a bar with no label
    validation_ends: Any
    validation_count: Any


class Epoch:
    def __init__(self, shape: Architecture, kernel: str, batch: int, validates: bool) -> None:
        self.shape, self.batch, self.validates = shape, batch, validates
        self.model = build(shape, kernel, batch, training=True)
        self.sizes = [int(np.prod(variable.shape)) for variable in self.model.trainable_variables]
        # Keras leaves a stateful layer's states out of the model's variables.
        carried = [state for layer in self.model.layers for state in getattr(layer, "states", None) or ()]
        self.others = [*self.model.non_trainable_variables, *carried]
        self.jit_compile = kernel == "xla"
        self.traces: dict[int, Any] = {}

    def __call__(
        self, state: State, rows: Rows, ends: Array, count: int, rate: float, decay: float
    ) -> tuple[State, list[float]]:
        """Train on the windows that end at `ends[:count]`, in that order. Gives training and validation loss."""
        # Flat tensors into a ready trace: matching nested arguments would take longer than a small network's epoch.
        numbers = np.array([count, rate, decay], dtype=float)
        tensors = [*state[:-1], *state.others, *rows, tf.constant(ends), tf.constant(numbers)]
        if len(ends) not in self.traces:
            function = tf.function(self._flat_run, jit_compile=self.jit_compile, autograph=False)
            self.traces[len(ends)] = function.get_concrete_function(*tensors)
        losses, *flat = self.traces[len(ends)](*tensors)
        return _state_of(flat), losses.numpy().tolist()

    def _flat_run(self, *tensors: Any) -> list[Any]:
        *flat, ends, numbers = tensors
        state, rows = _state_of(flat[: -len(Rows._fields)]), Rows(*flat[-len(Rows._fields) :])
        rate, decay = tf.unstack(tf.cast(numbers[1:], tf.float32))
        state, losses = self._run(state, rows, ends, tf.cast(numbers[0], tf.int32), rate, decay)
        return [losses, *state[:-1], *state.others]

    def _loss(self, weights: Any, others: Any, rows: Rows, ends: Any, count: Any, index: Any, role: int) -> Any:
        """The summed squared error of batch number `index`, and how many labels it has."""
        places = index * self.batch + tf.range(self.batch)
        bars = tf.gather(ends, places)[:, None] + tf.range(1 - self.shape.lookback, 1)
        parts = zip(self.model.trainable_variables, tf.split(weights, self.sizes), strict=True)
        values = [(variable, tf.reshape(part, variable.shape)) for variable, part in parts]
        with keras.StatelessScope([*values, *zip(self.others, others, strict=True)]) as scope:
            forecast = self.model(tf.gather(rows.features, bars), training=role == TRAINING)
        others = [scope.get_current_value(variable) for variable in self.others]
        if not self.shape.every_bar:
            bars, forecast = bars[:, -1:], forecast[:, None]
        # The last batch is filled up with windows that do not count.
        counts = tf.cast((tf.gather(rows.roles, bars) == role) & (places < count)[:, None], tf.float32)
        errors = tf.reduce_mean(tf.square(forecast - tf.gather(rows.labels, bars)), axis=2)
        return tf.reduce_sum(errors * counts), tf.reduce_sum(counts), [tf.convert_to_tensor(other) for other in others]

    def _run(self, state: State, rows: Rows, ends: Any, count: Any, rate: Any, decay: Any) -> tuple[State, Any]:
        def train(index: Any, state: State, total: Any, labels: Any) -> Any:
            with tf.GradientTape() as tape:
                tape.watch(state.weights)
                error, size, others = self._loss(state.weights, state.others, rows, ends, count, index, TRAINING)
                loss = error / tf.maximum(size, 1)
            return (
                index + 1,
                _adam(state, tape.gradient(loss, state.weights), rate, decay, others),
                total + error,
                labels + size,
            )

        def validate(index: Any, others: Any, total: Any, labels: Any) -> Any:
            error, size, others = self._loss(
                state.weights, others, rows, rows.validation_ends, rows.validation_count, index, VALIDATION
            )
            return index + 1, others, total + error, labels + size

        def over_batches(body: Any, carried: Any, count: Any) -> tuple[Any, Any]:
            _, carried, total, labels = tf.while_loop(
                lambda index, *_: index * self.batch < count, body, (0, carried, 0.0, 0.0), parallel_iterations=1
            )
            return carried, total / tf.maximum(labels, 1)

        variables = zip(self.others, state.others, strict=True)
        fresh = [tf.zeros_like(value) if variable.name == "rnn_state" else value for variable, value in variables]
        state, loss = over_batches(train, state._replace(others=fresh), count)
        validation_loss = over_batches(validate, state.others, rows.validation_count)[1] if self.validates else loss
        return state, tf.stack([loss, validation_loss])


def _state_of(flat: list[Any]) -> State:
    return State._make([*flat[:4], flat[4:]])


def _adam(state: State, gradient: Any, rate: Any, decay: Any, others: Any) -> State:
    updates = state.updates + 1
    mean = state.mean + (gradient - state.mean) * (1 - _BETA_1)
    variance = state.variance + (tf.square(gradient) - state.variance) * (1 - _BETA_2)
    step = rate * tf.sqrt(1 - _BETA_2**updates) / (1 - _BETA_1**updates)
    weights = state.weights * (1 - rate * decay) - step * mean / (tf.sqrt(variance) + _EPSILON)
    return State(weights, mean, variance, updates, others)


compiled_epoch = lru_cache(maxsize=16)(Epoch)
