"""An LSTM layer with its own backward pass, laid out for XLA on a processor.

A buffer has a line for each bar, which holds rows x batch laid flat. Each gate is then one long run of values, which
vectorises whatever the sizes. A bar's input, the last output and a row of ones lie together, so each bar is one matrix
product.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from outsample.strategies.networks.runtime import tf, xla

# The weights' gradient is one product for this many bars: large enough to be efficient, small enough to stay in cache.
_MOST_BARS_IN_A_PRODUCT = 10
_MOST_VALUES_UNROLLED = 1_000
_LANES = 16  # a product is quickest where its columns fill whole vector registers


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


def _get(buffer: Any, bar: Any, start: int, size: int) -> Any:
    return xla.dynamic_slice(buffer, tf.stack([bar, start]), [1, size])[0]


def _put(buffer: Any, bar: Any, start: int, block: Any) -> Any:
    return xla.dynamic_update_slice(buffer, block[None], tf.stack([bar, start]))


def _product(matrix: Any, block: Any) -> Any:
    """`block` and the result are rows x batch, laid flat."""
    return tf.reshape(matrix @ tf.reshape(block, [matrix.shape[1], -1]), [-1])


def _barrier(tensor: Any) -> Any:
    """Stops XLA folding a transpose into a product, which sends it to a routine half as fast."""
    return xla.optimization_barrier(tensor)[0]


def _gates(activations: Any, bar: Any) -> tuple[Any, Any, Any, Any]:
    size = activations.shape[1] // 4
    admit, keep, candidate, emit = (_get(activations, bar, gate * size, size) for gate in range(4))
    return 0.5 * admit + 0.5, 0.5 * keep + 0.5, candidate, 0.5 * emit + 0.5


def _is_tiny(bars: int, size: int) -> bool:
    """A loop's own overhead then outweighs its arithmetic."""
    return bars <= 4 and bars * size <= _MOST_VALUES_UNROLLED


def _forward(inputs: Any, weights: Any, hidden: Any, cell: Any) -> _Trace:
    (bars, fed), (batch, units) = inputs.shape, hidden.shape
    size = units * batch
    # sigmoid(z) = tanh(z / 2) / 2 + 1/2, so one tanh serves all four gates.
    halved = tf.transpose(weights) * np.array([0.5, 0.5, 1, 0.5], np.float32).repeat(units)[:, None]

    def step(bar: Any, stacked: Any, activations: Any, cells: Any) -> Any:
        activations = _put(activations, bar, 0, tf.tanh(_product(halved, _get(stacked, bar, 0, stacked.shape[1]))))
        admit, keep, candidate, emit = _gates(activations, bar)
        cells = _put(cells, bar + 1, 0, keep * _get(cells, bar, 0, size) + admit * candidate)
        return _put(stacked, bar + 1, fed, emit * tf.tanh(_get(cells, bar + 1, 0, size))), activations, cells

    def starting_with(state: Any) -> Any:
        return tf.pad(tf.reshape(tf.transpose(state), [1, size]), [[0, bars], [0, 0]])

    stacked = tf.concat([tf.pad(inputs, [[0, 1], [0, 0]]), starting_with(hidden), tf.ones([bars + 1, batch])], 1)
    # Every entry is overwritten. Zeros would be shared between layers, and so copied.
    blank = tf.broadcast_to(weights[0, 0], [bars, 4 * size])
    return _Trace(*loop(bars, step, (stacked, blank, starting_with(cell)), _is_tiny(bars, size)))


def _backward(trace: _Trace, weights: Any, upstream: Any) -> tuple[Any, Any]:
    """The gradients of the inputs and of the weights. `upstream` is for every output, or for the last alone."""
    (width, rows), bars, size = weights.shape, trace.activations.shape[0], trace.cells.shape[1]
    batch, sequences = 4 * size // rows, upstream.shape.rank == 2
    fed = (width - 1) * batch - size
    group = max(count for count in range(1, _MOST_BARS_IN_A_PRODUCT + 1) if bars % count == 0)
    unbiased = weights[:-1]
    spare = -width % _LANES if width > 2 * _LANES else 0

    def group_step(groups_done: Any, d_weights: Any, *state: Any) -> Any:
        first = bars - group * (groups_done + 1)

        def step(done: Any, d_stacked: Any, d_cell: Any, d_inputs: Any, d_group: Any) -> Any:
            place = group - 1 - done
            bar = first + place
            admit, keep, candidate, emit = _gates(trace.activations, bar)
            d_output = d_stacked[fed:] + (_get(upstream, bar, 0, size) if sequences else 0)
            squashed = tf.tanh(_get(trace.cells, bar + 1, 0, size))
            d_cell += d_output * emit * (1 - squashed * squashed)
            d_admit = d_cell * candidate * admit * (1 - admit)
            d_keep = d_cell * _get(trace.cells, bar, 0, size) * keep * (1 - keep)
            d_candidate = d_cell * admit * (1 - candidate * candidate)
            d_emit = d_output * squashed * emit * (1 - emit)
            d_gates = tf.concat([tf.reshape(gate, [-1, batch]) for gate in (d_admit, d_keep, d_candidate, d_emit)], 0)
            d_stacked = _product(unbiased, d_gates)
            d_group = xla.dynamic_update_slice(d_group, d_gates, tf.stack([0, place * batch]))
            return d_stacked, d_cell * keep, _put(d_inputs, bar, 0, d_stacked[:fed]), d_group

        state = loop(group, step, state, _is_tiny(bars, size))
        seen = xla.dynamic_slice(trace.stacked, tf.stack([first, 0]), [group, width * batch])
        seen = tf.reshape(tf.transpose(tf.reshape(seen, [group, width, batch]), [1, 0, 2]), [width, group * batch])
        seen = tf.pad(seen, [[0, spare], [0, 0]])
        return d_weights + _barrier(tf.matmul(state[-1], _barrier(seen), transpose_b=True)), *state

    zero = tf.zeros([size])
    d_last = tf.pad(zero if sequences else upstream, [[fed, 0]])
    start = (d_last, zero, tf.zeros([bars, fed]), tf.zeros([rows, group * batch]))
    d_weights, _, _, d_inputs, _ = loop(bars // group, group_step, (tf.zeros([rows, width + spare]), *start))
    return d_inputs, tf.transpose(d_weights[:, :width])


def xla_lstm(inputs: Any, weights: Any, hidden: Any, cell: Any, sequences: bool) -> tuple[Any, Any, Any]:
    """See `layers.Kernel`."""
    batch, bars, _ = inputs.shape

    def by_window(state: Any) -> Any:
        return tf.transpose(tf.reshape(state, [-1, batch]))

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def run(by_time: Any, weights: Any) -> Any:
        trace = _forward(by_time, weights, hidden, cell)
        outputs = trace.stacked[slice(1, None) if sequences else -1, by_time.shape[1] : -batch]
        return (outputs, trace.cells[-1]), lambda upstream, _cell: _backward(trace, weights, upstream)

    outputs, last_cell = run(tf.reshape(tf.transpose(inputs, [1, 2, 0]), [bars, -1]), weights)
    last = by_window(outputs[-1] if sequences else outputs)
    outputs = tf.transpose(tf.reshape(outputs, [bars, -1, batch]), [2, 0, 1]) if sequences else last
    return outputs, last, by_window(last_cell)
