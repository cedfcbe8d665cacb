"""Our kernels and trainer against Keras's own layers and `fit`."""

import numpy as np
import pytest

from outsample.engine.walk.protocol import Fit, Past
from outsample.strategies.networks import trainer
from outsample.strategies.networks.architecture import Architecture
from outsample.strategies.networks.builder import build_for_training, initial_value
from outsample.strategies.networks.epoch import compiled_epoch
from outsample.strategies.networks.layers import HashedDropout, lstm_layer, self_attention_layer
from outsample.strategies.networks.runtime import keras, tf
from outsample.strategies.settings.networks import NetworkSettings

RANDOM = np.random.default_rng(0)


def assert_same_outputs_and_gradients(ours, stock, inputs, compiled):
    stock(inputs), ours.build(keras.tree.map_structure(lambda tensor: tensor.shape, inputs))
    ours.set_weights(weights := [RANDOM.normal(0, 0.5, weight.shape) for weight in stock.weights])
    stock.set_weights(weights)
    upstream = RANDOM.normal(size=stock(inputs).shape).astype("float32")
    source = inputs[0] if isinstance(inputs, list) else inputs

    def both(layer, source):
        with tf.GradientTape() as tape:
            tape.watch(source)
            outputs = layer([source, source] if isinstance(inputs, list) else source)
            loss = tf.reduce_sum(outputs * upstream)
        return [outputs, *tape.gradient(loss, [source, *layer.trainable_weights])]

    found = tf.function(lambda source: both(ours, source), jit_compile=compiled, autograph=False)(source)
    for mine, reference in zip(found, both(stock, source), strict=True):
        np.testing.assert_allclose(mine, reference, rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize(("bars", "sequences"), [(22, True), (13, False), (3, True)])
@pytest.mark.parametrize("kernel", ["fused", "xla"])
def test_lstm_kernels_match_keras(kernel, bars, sequences):
    inputs = tf.constant(RANDOM.normal(size=(5, bars, 3)), tf.float32)
    ours, stock = lstm_layer(7, kernel, return_sequences=sequences), keras.layers.LSTM(7, return_sequences=sequences)
    assert_same_outputs_and_gradients(ours, stock, inputs, kernel == "xla")


def test_attention_matches_keras():
    sequence = tf.constant(RANDOM.uniform(-1, 1, (4, 9, 6)), tf.float32)
    assert_same_outputs_and_gradients(
        self_attention_layer("xla"), keras.layers.AdditiveAttention(), [sequence] * 2, True
    )


def test_dropout_drops_its_share_independently_at_each_call():
    layer, ones = HashedDropout(0.3, seed=1), tf.ones([200, 200])
    first, second = (layer(ones, training=True).numpy() for _ in range(2))
    assert (first == 0).mean() == pytest.approx(0.3, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.02)
    for other in (second, np.roll(first, 1, 0), np.roll(first, 1, 1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.02
    assert (layer(ones).numpy() == 1).all()


def past_of(series, lookback):
    ends = np.arange(lookback - 1, len(series) - 1)
    times = np.arange(len(series)).astype("datetime64[D]")
    return Past(series[:, None], np.append(series[1:], np.nan)[:, None], ends, times, {}, ("x",))


@pytest.mark.parametrize("kernel", ["fused", "xla", "keras"])
@pytest.mark.parametrize("kind", ["stateful_lstm", "compact_lstm"])
def test_training_matches_keras_fit(kind, kernel):
    """Windows in time order, or one part-filled batch, leave shuffling no say."""
    batch = 1 if kind == "stateful_lstm" else 32
    settings = NetworkSettings(kind=kind, units=[5, 4], lookback=3, finetune_epochs=4, learning_rate=0.1, kernel=kernel)
    past, shape = past_of(RANDOM.normal(size=20), 3), Architecture.of(settings, 1, 1)
    stock = build_for_training(shape, "keras", 1 if batch == 1 else None)
    start = {variable.path: initial_value(variable, shape, RANDOM) for variable in stock.trainable_weights}
    for variable in stock.trainable_weights:
        variable.assign(start[variable.path])
    stock.compile(keras.optimizers.Adam(0.01), "mse")  # fine-tuning runs at a tenth of the rate
    losses = []
    for _ in range(4):
        for layer in stock.layers[1:3]:
            layer.reset_states()
        history = stock.fit(past.windows(3), past.labels[past.ends], batch, shuffle=False, verbose=0)
        losses += history.history["loss"]
    fit = trainer.train(settings, past, [0], [Fit(start)])[0]
    np.testing.assert_allclose(fit.diagnostics["curves"][:, 0], losses, rtol=1e-4)
    for variable in stock.trainable_weights:
        np.testing.assert_allclose(fit.state[variable.path], variable, atol=2e-4)


def small(**settings):
    return NetworkSettings(
        **{"kind": "compact_lstm", "units": 8, "dense": [], "lookback": 4, "kernel": "fused"} | settings
    )


def test_early_stopping_restores_the_best_weights():
    past = past_of(np.random.default_rng(1).normal(size=120), 4)
    fit = trainer.train(small(epochs=200, validation=0.3, patience=6, learning_rate=0.03), past, [0])[0]
    curves, kept = fit.diagnostics["curves"], int(fit.diagnostics["kept_epoch"])
    assert (kept, len(curves)) == (curves[:, 1].argmin() + 1, kept + 6)
    stopped_there = trainer.train(small(epochs=kept, validation=0.3, patience=6, learning_rate=0.03), past, [0])[0]
    np.testing.assert_equal(fit.state, stopped_there.state)


def test_the_rate_decays_and_falls_on_a_plateau():
    past = past_of(np.random.default_rng(1).normal(size=120), 4)
    decayed = trainer.train(small(epochs=5, decay=0.5, decay_every=2), past, [0])[0]
    assert decayed.diagnostics["curves"][:, 2].tolist() == [1e-3, 1e-3, 5e-4, 5e-4, 2.5e-4]
    settings = small(epochs=200, validation=0.3, patience=5, plateau_factor=0.1, plateau_patience=3, learning_rate=0.03)
    rates = trainer.train(settings, past, [0])[0].diagnostics["curves"][-5:, 2]
    assert (rates / rates[0]).tolist() == pytest.approx([1, 1, 1, 0.1, 0.1])


def test_two_hundred_fits_on_a_growing_past_trace_once_and_hold_no_memory():
    import psutil

    series, settings, used = RANDOM.normal(size=400), small(epochs=1, units=9), []
    epoch, traces = compiled_epoch(Architecture.of(settings, 1, 1), "fused", 32, False), set()
    for bars in range(150, 350):
        trainer.train(settings, past_of(series[:bars], 4), [bars])
        traces.add(epoch.trace)
        used.append(psutil.Process().memory_info().rss)
    assert len(traces) == 1
    assert None not in traces
    assert used[-1] - used[20] < 10e6
