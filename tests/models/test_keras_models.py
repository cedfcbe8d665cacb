"""Keras models as people write them."""

import pickle
import random
from pathlib import Path

import numpy as np
import pytest
from models.model_pairs import Gain, Pinball, Subclassed, layers, network, power_loss
from simulated import sine_wave
from support import forecasts_of

import outsample
from outsample.engine.walk.protocol import Past
from outsample.strategies.catalogue import make_forecaster
from outsample.strategies.networks.runtime import keras, tf
from outsample.strategies.networks.users_keras import UsersNetwork
from outsample.strategies.settings.python import PythonSettings

WINDOWS = np.random.default_rng(0).normal(size=(4, 5, 1)).astype("float32")
SHIFT = 0.5


class Offset(keras.Layer):
    def __init__(self, start):
        super().__init__()
        self.offset = self.add_weight(shape=(), initializer=keras.initializers.Constant(start))

    def call(self, inputs):
        return inputs + self.offset


class Attention(keras.Layer):
    def __init__(self, squash, axes=(1,), **options):
        super().__init__(**options)
        self.squash, self.axes, self.kernel = squash, axes, None

    def build(self, shape):
        self.kernel = self.add_weight(shape=(shape[-1], 1))

    def call(self, inputs):
        return keras.ops.sum(inputs * keras.ops.softmax(self.squash(inputs @ self.kernel), 1), self.axes)


class Stacked(keras.Model):
    def __init__(self, encoder, widths):
        super().__init__()
        self.encoder, self.blocks = encoder, []
        for width in widths:
            self.blocks.append(layers.Dense(width))

    def call(self, windows):
        hidden = self.encoder(windows)
        for block in self.blocks:
            hidden = block(hidden)
        return hidden


class Wired(keras.Model):
    def __init__(self, units):
        windows = keras.Input((5, 1))
        super().__init__(windows, layers.Dense(1)(layers.SimpleRNN(units)(windows)))


class Listed(keras.Sequential):
    def __init__(self, **options):
        super().__init__([layers.Flatten(), layers.Dense(1)], **options)


class Penalty(keras.Regularizer):
    def __init__(self, size):
        self.size = size

    def __call__(self, weights):
        return self.size * keras.ops.sum(weights**4)


class Forgetful(Gain):
    def get_config(self):
        return {}


class Unsavable(Gain):
    def save_own_variables(self, store):
        raise NotImplementedError


def times(factor):
    def scaled(inputs):
        return inputs * factor

    return scaled


def residual():
    windows, shared = keras.Input((5, 1)), layers.Dense(1, tf.nn.leaky_relu)
    hidden = layers.Lambda(lambda x: tf.abs(x) + SHIFT)(shared(shared(windows)) + windows)
    model = keras.Model(windows, layers.Dense(1)(Attention(keras.ops.tanh)(hidden)))
    model.compile(keras.optimizers.Adam(0.05), Pinball(0.6))
    return model


DESIGNS = {
    "own layers": lambda: network(Gain(3), Offset(0.2), loss=power_loss(1.5)),
    "closures of one name": lambda: network(layers.Lambda(times(2)), layers.TimeDistributed(layers.Lambda(times(5)))),
    "activation": lambda: network(layers.Dense(2, lambda x: x * SHIFT), loss=lambda a, b: tf.abs(a - b)),
    "regulariser": lambda: network(layers.Dense(2, kernel_regularizer=Penalty(3))),
    "functional": residual,
    "functional subclass": lambda: Wired(2),
    "sequential subclass": Listed,
    "subclass": lambda: Subclassed(3),
    "subclass given layers": lambda: Stacked(layers.GRU(2), [3, 1]),
}


@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.parametrize("was_called", [False, True])
def test_the_copy_that_is_trained_computes_what_the_original_does(name, was_called):
    original = DESIGNS[name]()
    if was_called:
        original(WINDOWS)
    copy = make_forecaster(PythonSettings(kind="python", model=original)).build()
    expected = original(WINDOWS)
    assert not np.allclose(copy(WINDOWS), expected)
    copy.set_weights(original.get_weights())
    np.testing.assert_array_equal(copy(WINDOWS), expected)
    if original.compiled:
        losses = [model.compute_loss(WINDOWS, np.ones((4, 1)), model(WINDOWS)) for model in (copy, original)]
        assert float(losses[0]) == float(losses[1])


def test_a_copy_that_would_differ_is_refused():
    with pytest.raises(outsample.InputError, match=r"pass a function that builds it.*does not restore gain = 3"):
        make_forecaster(PythonSettings(kind="python", model=network(Forgetful(3))))


def stateful():
    model = keras.Sequential([keras.Input((5, 1), batch_size=8), layers.SimpleRNN(4, stateful=True), layers.Dense(1)])
    model.compile(keras.optimizers.Adam(0.03), "mse")
    return model


def test_a_stateful_forecast_reads_the_windows_before_it_from_a_cleared_state():
    network = UsersNetwork.fresh(stateful, PythonSettings(kind="python", factory=stateful), features=1, seed=0)
    bars = np.random.default_rng(1).normal(size=(8, 8, 1)).astype("float32")
    ours = network.predict(np.concatenate([bars[:3], bars]))[3:]
    network.model.layers[0].reset_state()
    expected = [network.model(bars[:, start : start + 5]) for start in range(4)][-1]
    np.testing.assert_allclose(ours, expected, atol=1e-6)
    assert not np.allclose(network.predict(bars[:, -5:]), expected, atol=1e-4)


def test_first_weights_depend_on_the_seed_alone_whoever_else_draws_random_numbers():
    def first_weights(seed, draws):
        def build():
            random.choices("ab", k=draws)
            return network()

        return UsersNetwork.fresh(build, PythonSettings(kind="python", factory=build), 1, seed).model.get_weights()[0]

    np.testing.assert_array_equal(first_weights(0, 0), first_weights(0, 3))
    assert not np.array_equal(first_weights(0, 0), first_weights(1, 0))


def classifier(last, loss):
    model = keras.Sequential([layers.Flatten(), last])
    model.compile(keras.optimizers.Adam(0.1), loss)
    return model


class Wrapper:
    def fit(self, rows, labels):
        self.network = network(Gain(2), loss=Pinball())
        self.network.set_weights([np.full((5, 1), 0.1), np.zeros(1)])

    def predict(self, rows):
        return self.network(rows[:, :, None])


def test_a_fit_that_holds_a_network_can_return_from_a_worker():
    past = Past(np.ones((9, 1)), np.ones((9, 1)), np.arange(5, 9), np.arange(9), {}, ("return",))
    forecaster = make_forecaster(PythonSettings(kind="python", factory=Wrapper))
    fit = pickle.loads(pickle.dumps(forecaster.fit(past, 0, None)))
    np.testing.assert_allclose(forecaster.predict(fit, WINDOWS), 0.2 * WINDOWS.sum(axis=1), rtol=1e-5)


def test_they_learn_in_workers_and_are_saved():
    subclassed = Subclassed(4)
    subclassed.compile(keras.optimizers.Adam(0.05), power_loss(2))
    two_logits = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    models = {
        "functional": {
            "model": network(
                layers.Lambda(lambda x: tf.tanh(x)), Gain(2), optimizer=keras.optimizers.Adam(0.05), loss=Pinball()
            )
        },
        "subclassed": {"model": subclassed, "seeds": 2},
        "stateful": {"model": stateful()},
        "sigmoid": {"model": classifier(layers.Dense(1, "sigmoid"), "binary_crossentropy")},
        "logits": {"factory": lambda: classifier(layers.Dense(2), two_logits)},
    }
    models["unsavable"] = {"factory": lambda: network(Unsavable(2), optimizer=keras.optimizers.Adam(0.05))}
    bars = sine_wave(0, 300)
    result = outsample.run(
        bars, models={name: one | {"epochs": 8} for name, one in models.items()}, walk={"train": 240}, jobs=1
    )
    following = bars["close"].pct_change().shift(-1).to_numpy()[239:-1]
    for name in models:
        forecasts = result.findings.table.forecasts[name]
        values = forecasts.at(1)[239:-1]
        assert np.corrcoef(values, following)[0, 1] > 0.7, name
        assert forecasts.kind == ("score" if name in ("sigmoid", "logits") else "return")
        assert forecasts.kind == "return" or 0 < values.min() < 0.2 < 0.8 < values.max() < 1
        assert result.summary["models"][name]["lookahead_checked"]
    result.write("out")
    assert {path.parent.name for path in Path("out/networks").glob("*/*.keras")} == set(models) - {"unsavable"}
    notes = [note.text for note in result.findings.notes if note.kind == "networks"]
    assert notes == ["Keras cannot save unsavable, so it is not in networks/."]
    assert keras.saving.load_model("out/networks/sigmoid/asset.keras")(WINDOWS).shape == (4, 1)


def test_a_cluster_without_the_users_files_gives_the_local_forecasts(tmp_path, request):
    distributed = pytest.importorskip("distributed")
    Path("widths.py").write_text("WIDTH = 3\n")
    Path("mine.py").write_text(
        "import keras\n"
        "class Doubled(keras.Layer):\n    def call(self, inputs): return 2 * inputs\n"
        "def build():\n    from widths import WIDTH\n"
        "    layers = keras.layers\n"
        "    return keras.Sequential([Doubled(), layers.Flatten(), layers.Dense(WIDTH), layers.Dense(1)])\n"
    )
    models = {"file": {"factory": "mine.py:build", "epochs": 1}, "object": {"model": residual(), "epochs": 1}}
    keys = {"models": models, "walk": {"train": 100, "step": "all"}, "jobs": 1}
    cluster = distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, local_directory=tmp_path
    )
    with cluster:
        away = outsample.run(sine_wave(0, 130), scheduler=cluster.scheduler_address, **keys)
    request.getfixturevalue("networks_here")
    here = outsample.run(sine_wave(0, 130), **keys)
    for name in models:
        np.testing.assert_allclose(forecasts_of(away, name), forecasts_of(here, name), 1e-4, 1e-8, err_msg=name)
