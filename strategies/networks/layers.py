"""Keras's LSTM layer with its arithmetic handed to a faster kernel. The weights stay Keras's own."""

from collections.abc import Callable
from typing import Any, TypeAlias

from outsample.strategies.networks.fused_kernel import fused_lstm
from outsample.strategies.networks.runtime import keras, tf
from outsample.strategies.networks.xla_kernel import xla_lstm

# (inputs, weights, hidden, cell, sequences) gives (outputs, last hidden, last cell). Inputs are batch x bars x
# features; weights are Keras's kernel, recurrent kernel and bias, stacked. No gradient flows to or from a cell state.
Kernel: TypeAlias = Callable[[Any, Any, Any, Any, bool], tuple[Any, Any, Any]]
KERNELS: dict[str, Kernel] = {"fused": fused_lstm, "xla": xla_lstm}


class KernelLSTM(keras.layers.LSTM):  # type: ignore[misc]
    def __init__(self, units: int, kernel: str, **options: Any) -> None:
        # Initial weights are drawn for each fit, so Keras need not draw any.
        super().__init__(units, kernel_initializer="zeros", recurrent_initializer="zeros", **options)
        self.run_kernel = KERNELS[kernel]

    def call(self, sequences: Any, initial_state: Any = None, mask: Any = None, training: bool = False) -> Any:
        parts = [self.cell.kernel.value, self.cell.recurrent_kernel.value, self.cell.bias.value[None]]
        zeros = tf.zeros([sequences.shape[0], self.units])
        hidden, cell = (state.value for state in self.states) if self.stateful else (zeros, zeros)
        outputs, *last = self.run_kernel(sequences, tf.concat(parts, 0), hidden, cell, self.return_sequences)
        if self.stateful:
            for state, value in zip(self.states, last, strict=True):
                state.assign(value)
        return outputs


def lstm_layer(units: int, kernel: str, **options: Any) -> Any:
    return keras.layers.LSTM(units, **options) if kernel == "keras" else KernelLSTM(units, kernel, **options)
