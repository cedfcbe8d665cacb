"""An LSTM layer as TensorFlow's fused BlockLSTM op. It needs no compiling, and takes any sequence length."""

from typing import Any

from outsample.strategies.networks.runtime import tf


def fused_lstm(inputs: Any, weights: Any, hidden: Any, cell: Any, sequences: bool) -> tuple[Any, Any, Any]:
    """See `layers.Kernel`."""
    no_peephole = tf.zeros([weights.shape[1] // 4])

    # TensorFlow's registered gradient for the V2 op calls the V1 op, whose gates are in another order.
    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def run(by_time: Any, weights: Any) -> Any:
        shared = {
            "seq_len_max": tf.shape(by_time, tf.int64)[0],
            "x": by_time,
            "w": weights[:-1],
            "b": weights[-1],
            "cs_prev": cell,
            "h_prev": hidden,
            "use_peephole": False,
            **dict.fromkeys(("wci", "wcf", "wco"), no_peephole),
        }
        steps = tf.raw_ops.BlockLSTMV2(cell_clip=-1, **shared)

        def gradient(upstream: Any, _cell: Any) -> Any:
            found = tf.raw_ops.BlockLSTMGradV2(
                cs_grad=tf.zeros_like(upstream), h_grad=upstream, **steps._asdict(), **shared
            )
            return found.x_grad, tf.concat([found.w_grad, found.b_grad[None]], 0)

        return (steps.h, steps.cs[-1]), gradient

    outputs, last_cell = run(tf.transpose(inputs, [1, 0, 2]), weights)
    return tf.transpose(outputs, [1, 0, 2]) if sequences else outputs[-1], outputs[-1], last_cell
