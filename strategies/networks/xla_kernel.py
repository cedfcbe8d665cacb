"""An LSTM layer with its own backward pass, laid out for XLA on a processor.

Buffers are bars x rows x batch. With the batch innermost, each gate is one contiguous block that vectorises whatever
the number of units. A bar's input, the last output and a row of ones lie together, so each bar is one matrix product.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from outsample.strategies.networks.runtime import tf, xla

# The weights' gradient is one product for this many bars: large enough to be efficient, small enough to stay in cache.
_MOST_BARS_IN_A_PRODUCT = 10
_MOST_VALUES_UNROLLED = 1_000


class _Trace(NamedTuple):
    """What the forward pass leaves for the backward one."""

    stacked: Any  # each bar's input, previous output and 1
    activations: Any  # tanh of the four gates
    cells: Any


def loop(count: int, body: Callable[..., Any], state: Any, unrolled: bool = False) -> Any:
    """`body(index, *state)` gives the next state."""
    if unrolled or count == 1:
        for index in range(count):
            state = body(index, *state)
        return state
    return tf.while_loop(lambda at, *_: at < count, lambda at, *rest: (at + 1, *body(at, *rest)), (0, *state))[1:]


def _get(buffer: Any, bar: Any, row: int, rows: int) -> Any:
    return xla.dynamic_slice(buffer, tf.stack([bar, row, 0]), [1, rows, buffer.shape[2]])[0]


def _put(buffer: Any, bar: Any, row: int, block: Any) -> Any:
    return xla.dynamic_update_slice(buffer, block[None], tf.stack([bar, row, 0]))


def _barrier(tensor: Any) -> Any:
    """Stops XLA folding a transpose into a product, which sends it to a routine half as fast."""
    return xla.optimization_barrier(tensor)[0]


def _gates(activations: Any, bar: Any) -> tuple[Any, Any, Any, Any]:
    units = activations.shape[1] // 4
    admit, keep, candidate, emit = (_get(activations, bar, gate * units, units) for gate in range(4))
    return 0.5 * admit + 0.5, 0.5 * keep + 0.5, candidate, 0.5 * emit + 0.5


def _is_tiny(bars: int, units: int, batch: int) -> bool:
    """A loop's own overhead then outweighs its arithmetic."""
    return bars <= 4 and bars * units * batch <= _MOST_VALUES_UNROLLED


def _forward(inputs: Any, weights: Any, hidden: Any, cell: Any) -> _Trace:
    bars, features, batch = inputs.shape
    units, width = hidden.shape[1], weights.shape[0]
    # sigmoid(z) = tanh(z / 2) / 2 + 1/2, so one tanh serves all four gates.
    halved = tf.transpose(weights) * np.array([0.5, 0.5, 1, 0.5], np.float32).repeat(units)[:, None]

    def step(bar: Any, stacked: Any, activations: Any, cells: Any) -> Any:
        activations = _put(activations, bar, 0, tf.tanh(halved @ _get(stacked, bar, 0, width)))
        admit, keep, candidate, emit = _gates(activations, bar)
        cells = _put(cells, bar + 1, 0, keep * _get(cells, bar, 0, units) + admit * candidate)
        return _put(stacked, bar + 1, features, emit * tf.tanh(_get(cells, bar + 1, 0, units))), activations, cells

    def starting_with(state: Any) -> Any:
        return tf.pad(tf.transpose(state)[None], [[0, bars], [0, 0], [0, 0]])

    padded = tf.pad(inputs, [[0, 1], [0, 0], [0, 0]])
    stacked = tf.concat([padded, starting_with(hidden), tf.ones([bars + 1, 1, batch])], 1)
    # Every entry is overwritten. Zeros would be shared between layers, and so copied.
    blank = tf.broadcast_to(weights[0, 0], [bars, 4 * units, batch])
    return _Trace(*loop(bars, step, (stacked, blank, starting_with(cell)), _is_tiny(bars, units, batch)))


def _backward(trace: _Trace, weights: Any, upstream: Any) -> tuple[Any, Any]:
    """The gradients of the inputs and of the weights. `upstream` is for every output, or for the last alone."""
    bars, rows, batch = trace.activations.shape
    units, width, sequences = rows // 4, weights.shape[0], upstream.shape.rank == 3
    features = width - units - 1
    group = max(size for size in range(1, _MOST_BARS_IN_A_PRODUCT + 1) if bars % size == 0)
    unbiased = weights[:-1]

    def group_step(groups_done: Any, d_weights: Any, *state: Any) -> Any:
        first = bars - group * (groups_done + 1)

        def step(done: Any, d_stacked: Any, d_cell: Any, d_inputs: Any, d_group: Any) -> Any:
            place = group - 1 - done
            bar = first + place
            admit, keep, candidate, emit = _gates(trace.activations, bar)
            d_output = d_stacked[features:] + (_get(upstream, bar, 0, units) if sequences else 0)
            squashed = tf.tanh(_get(trace.cells, bar + 1, 0, units))
            d_cell += d_output * emit * (1 - squashed * squashed)
            d_admit = d_cell * candidate * admit * (1 - admit)
            d_keep = d_cell * _get(trace.cells, bar, 0, units) * keep * (1 - keep)
            d_candidate = d_cell * admit * (1 - candidate * candidate)
            d_gates = tf.concat([d_admit, d_keep, d_candidate, d_output * squashed * emit * (1 - emit)], 0)
            d_stacked = unbiased @ d_gates
            d_group = xla.dynamic_update_slice(d_group, d_gates, tf.stack([0, place * batch]))
            return d_stacked, d_cell * keep, _put(d_inputs, bar, 0, d_stacked[:features]), d_group

        state = loop(group, step, state, _is_tiny(bars, units, batch))
        seen = xla.dynamic_slice(trace.stacked, tf.stack([first, 0, 0]), [group, width, batch])
        seen = tf.reshape(tf.transpose(seen, [1, 0, 2]), [width, group * batch])
        return d_weights + _barrier(tf.matmul(state[-1], _barrier(seen), transpose_b=True)), *state

    zero = tf.zeros([units, batch])
    d_last = tf.pad(zero if sequences else upstream, [[features, 0], [0, 0]])
    start = (d_last, zero, tf.zeros([bars, features, batch]), tf.zeros([rows, group * batch]))
    d_weights, _, _, d_inputs, _ = loop(bars // group, group_step, (tf.zeros([rows, width]), *start))
    return d_inputs, tf.transpose(d_weights)


def xla_lstm(inputs: Any, weights: Any, hidden: Any, cell: Any, sequences: bool) -> tuple[Any, Any, Any]:
    """See `layers.Kernel`."""

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def run(by_time: Any, weights: Any) -> Any:
        trace = _forward(by_time, weights, hidden, cell)
        outputs = trace.stacked[slice(1, None) if sequences else -1, by_time.shape[1] : -1]
        return (outputs, trace.cells[-1]), lambda upstream, _cell: _backward(trace, weights, upstream)

    outputs, last_cell = run(tf.transpose(inputs, [1, 2, 0]), weights)
    last = tf.transpose(outputs[-1] if sequences else outputs)
    return tf.transpose(outputs, [2, 0, 1]) if sequences else last, last, tf.transpose(last_cell)
