"""Adam over many batches, and their validation, as a single TensorFlow call, traced once for all a worker's fits."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from outsample.strategies.networks.architecture import Architecture
from outsample.strategies.networks.batches import Chunk
from outsample.strategies.networks.builder import build_for_training
from outsample.strategies.networks.runtime import keras, tf
from outsample.strategies.networks.xla_options import forget_programs

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-7  # Keras's defaults


class State(NamedTuple):
    weights: Any  # every trainable variable, end to end, so that Adam is a few vector operations
    mean: Any
    variance: Any
    updates: Any
    others: Any  # batch statistics, dropout seeds and carried states


class Epoch:
    def __init__(self, shape: Architecture, kernel: str, batch: int, validates: bool) -> None:
        self.shape, self.validates = shape, validates
        self.model = build_for_training(shape, kernel, batch)
        self.sizes = [int(np.prod(variable.shape)) for variable in self.model.trainable_variables]
        # Keras leaves a stateful layer's states out of the model's variables.
        carried = [state for layer in self.model.layers for state in getattr(layer, "states", None) or ()]
        self.others = [*self.model.non_trainable_variables, *carried]
        self.jit_compile = kernel == "xla"
        self.trace: Any = None

    def __call__(self, state: State, chunks: Iterable[Chunk], rate: float, decay: float) -> tuple[State, float, float]:
        """The state after the chunks, with their mean training loss and mean validation loss."""
        variables = zip(self.others, state.others, strict=True)
        flat = [*state[:-1], *(tf.zeros_like(now) if one.name == "rnn_state" else now for one, now in variables)]
        sums = np.zeros((2, 2))
        for chunk in chunks:
            numbers = np.array([chunk.training, chunk.validation, rate, decay], np.float32)
            tensors = [*flat, *map(tf.constant, (chunk.windows, chunk.labels, chunk.offsets, numbers))]
            found, *flat = self._call(tensors) if self.trace else self._first_call(tensors)
            sums += found.numpy()
        loss, validation_loss = sums[:, 0] / np.maximum(sums[:, 1], 1)
        return _state_of(flat), loss, validation_loss if self.validates else loss

    def _call(self, tensors: list[Any]) -> Any:
        """Straight to the graph: checking the arguments would take as long as a small network's epoch."""
        return self.trace.inference_fn.call_flat(*tensors, *self.trace.captured_inputs)

    def _first_call(self, tensors: list[Any]) -> Any:
        def traced() -> Any:
            function = tf.function(self._flat_run, jit_compile=self.jit_compile, autograph=False)
            self.trace = function.get_concrete_function(*tensors)
            return self._call(tensors)

        try:
            return traced()
        except tf.errors.OpError:  # one damaged file in XLA's cache would otherwise stop every later run
            forget_programs()
            return traced()

    def _loss(self, weights: Any, others: Any, batch: list[Any], training: bool) -> tuple[Any, Any, list[Any]]:
        """A batch's summed loss, how many labels it has, and the other variables after it."""
        windows, labels, offsets = batch
        parts = zip(self.model.trainable_variables, tf.split(weights, self.sizes), strict=True)
        values = [(variable, tf.reshape(part, variable.shape)) for variable, part in parts]
        with keras.StatelessScope([*values, *zip(self.others, others, strict=True)]) as scope:
            output = tf.reshape(self.model(windows, training=training), labels.shape) + offsets
        others = [tf.convert_to_tensor(scope.get_current_value(variable)) for variable in self.others]
        unknown = tf.math.is_nan(labels)
        labels, counts = tf.where(unknown, 0.0, labels), tf.cast(~unknown, tf.float32) / self.shape.outputs
        errors = tf.nn.softplus(output) - labels * output if self.shape.binary else tf.square(output - labels)
        return tf.reduce_sum(errors * counts), tf.reduce_sum(counts), others

    def _flat_run(self, *tensors: Any) -> list[Any]:
        *flat, windows, labels, offsets, numbers = tensors
        training, validation, rate, decay = tf.unstack(numbers)

        def train(batch: list[Any], state: State) -> tuple[Any, Any, State]:
            with tf.GradientTape() as tape:
                tape.watch(state.weights)
                error, size, others = self._loss(state.weights, state.others, batch, training=True)
                loss = error / tf.maximum(size, 1)
            return error, size, _adam(state, tape.gradient(loss, state.weights), rate, decay, others)

        def validate(batch: list[Any], others: list[Any]) -> tuple[Any, Any, list[Any]]:
            return self._loss(state.weights, others, batch, training=False)

        def over_batches(step: Any, carried: Any, first: Any, stop: Any) -> tuple[Any, Any]:
            def body(index: Any, carried: Any, sums: Any) -> Any:
                error, size, carried = step([tf.gather(rows, index) for rows in (windows, labels, offsets)], carried)
                return index + 1, carried, sums + tf.stack([error, size])

            first, stop = tf.cast(first, tf.int32), tf.cast(stop, tf.int32)
            start = first, carried, tf.zeros(2)
            return tf.while_loop(lambda index, *_: index < stop, body, start, parallel_iterations=1)[1:]  # type: ignore[no-any-return]

        state, trained = over_batches(train, _state_of(flat), 0, training)
        others, validated = state.others, tf.zeros(2)
        if self.validates:
            others, validated = over_batches(validate, others, training, training + validation)
        return [tf.stack([trained, validated]), *state[:-1], *others]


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
