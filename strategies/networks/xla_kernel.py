"""An LSTM layer with its own backward pass, laid out for XLA on a processor.

Buffers are bars x rows x batch. With the batch innermost, each gate is one contiguous block that vectorises whatever
the number of units. A bar's input, the last output and a row of ones lie together, so each bar is one matrix product.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from outsample.strategies.networks.runtime import tf, xla

_MOST_BARS_UNROLLED = 4


def _loop(bars: int, body: Callable[..., Any], state: tuple[Any, ...]) -> Any:
    if bars <= _MOST_BARS_UNROLLED:
        for bar in range(bars):
            state = body(bar, *state)
        return state
    return tf.while_loop(lambda bar, *_: bar < bars, lambda bar, *rest: (bar + 1, *body(bar, *rest)), (0, *state))[1:]


def _get(buffer: Any, bar: Any, row: int, rows: int) -> Any:
    return xla.dynamic_slice(buffer, tf.stack([bar, row, 0]), [1, rows, buffer.shape[2]])[0]


def _put(buffer: Any, bar: Any, row: int, block: Any) -> Any:
    return xla.dynamic_update_slice(buffer, block[None], tf.stack([bar, row, 0]))


def _barrier(tensor: Any) -> Any:
    """Stops XLA folding a transpose into a product, which sends it to a routine half as fast."""
    return xla.optimization_barrier(tensor)[0]


def xla_lstm(inputs: Any, weights: Any, hidden: Any, cell: Any, sequences: bool) -> tuple[Any, Any, Any]:
    """See `layers.Kernel`."""
    batch, bars, features = inputs.shape
    units = hidden.shape[1]
    width = features + units + 1

    def gates(activations: Any, bar: Any) -> tuple[Any, Any, Any, Any]:
        admit, keep, candidate, emit = (_get(activations, bar, gate * units, units) for gate in range(4))
        return 0.5 * admit + 0.5, 0.5 * keep + 0.5, candidate, 0.5 * emit + 0.5

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def run(by_time: Any, weights: Any) -> Any:
        # sigmoid(z) = tanh(z / 2) / 2 + 1/2, so one tanh serves all four gates.
        halved = tf.transpose(weights) * np.repeat(np.float32([0.5, 0.5, 1, 0.5]), units)[:, None]

        def forward(bar: Any, stacked: Any, activations: Any, cells: Any) -> Any:
            activations = _put(activations, bar, 0, tf.tanh(halved @ _get(stacked, bar, 0, width)))
            admit, keep, candidate, emit = gates(activations, bar)
            cells = _put(cells, bar + 1, 0, keep * _get(cells, bar, 0, units) + admit * candidate)
            output = emit * tf.tanh(_get(cells, bar + 1, 0, units))
            return _put(stacked, bar + 1, features, output), activations, cells

        def starting_with(state: Any) -> Any:
            return tf.pad(tf.transpose(state)[None], [[0, bars], [0, 0], [0, 0]])

        padded = tf.pad(by_time, [[0, 1], [0, 0], [0, 0]])
        stacked = tf.concat([padded, starting_with(hidden), tf.ones([bars + 1, 1, batch])], 1)
        stacked, activations, cells = _loop(
            bars, forward, (stacked, tf.zeros([bars, 4 * units, batch]), starting_with(cell))
        )

        def gradient(upstream: Any, _cell: Any) -> Any:
            def backward(done: Any, d_output: Any, d_cell: Any, d_gates: Any, d_inputs: Any) -> Any:
                bar = bars - 1 - done
                admit, keep, candidate, emit = gates(activations, bar)
                d_output = d_output[features:] + (_get(upstream, bar, 0, units) if sequences else 0)
                squashed = tf.tanh(_get(cells, bar + 1, 0, units))
                d_cell += d_output * emit * (1 - squashed * squashed)
                blocks = [
                    d_cell * candidate * admit * (1 - admit),
                    d_cell * _get(cells, bar, 0, units) * keep * (1 - keep),
                    d_cell * admit * (1 - candidate * candidate),
                    d_output * squashed * emit * (1 - emit),
                ]
                d_bar = tf.concat(blocks, 0)
                d_stacked = weights[:-1] @ d_bar
                d_gates = xla.dynamic_update_slice(d_gates, d_bar, tf.stack([0, bar * batch]))
                return d_stacked, d_cell * keep, d_gates, _put(d_inputs, bar, 0, d_stacked[:features])

            zero = tf.zeros([units, batch])
            d_last = tf.pad(zero if sequences else upstream, [[features, 0], [0, 0]])
            state = (d_last, zero, tf.zeros([4 * units, bars * batch]), tf.zeros_like(by_time))
            _, _, d_gates, d_inputs = _loop(bars, backward, state)
            # The weights' gradient waits for the loop's end, where it is one large product.
            seen = tf.reshape(tf.transpose(stacked[:-1], [0, 2, 1]), [bars * batch, width])
            return d_inputs, tf.transpose(_barrier(d_gates @ _barrier(seen)))

        return (stacked[1:, features:-1] if sequences else stacked[-1, features:-1], cells[-1]), gradient

    outputs, last_cell = run(tf.transpose(inputs, [1, 2, 0]), weights)
    last = tf.transpose(outputs[-1] if sequences else outputs)
    return tf.transpose(outputs, [2, 0, 1]) if sequences else last, last, tf.transpose(last_cell)
