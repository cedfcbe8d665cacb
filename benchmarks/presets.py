"""Each preset's training speed on one core: our two kernels, and the same network under Keras's `fit`.

python benchmarks/presets.py [PRESET ...]
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from measure import heading, row

from outsample.engine.walk.protocol import Past
from outsample.strategies.learner import split_for_validation
from outsample.strategies.networks import trainer
from outsample.strategies.networks.architecture import Architecture
from outsample.strategies.networks.builder import build_for_training
from outsample.strategies.networks.runtime import keras
from outsample.strategies.settings.networks import NetworkSettings

# Training windows, as in each tutorial but for the slowest, and the epochs to time.
WORK = {
    "lstm": (2000, 20),
    "attention_lstm": (750, 2),
    "stacked_lstm": (650, 6),
    "stateful_lstm": (225, 5),
    "wide_lstm": (160, 1),
    "compact_lstm": (1114, 2),
}


def seconds_an_epoch(train: Callable[[int], object], epochs: int) -> float:
    """Processor seconds for each further epoch, so that tracing, compiling and a fit's own start do not count."""
    train(1)
    times = []
    for count in (1, 1 + epochs):
        start = time.process_time()
        train(count)
        times.append(time.process_time() - start)
    return (times[1] - times[0]) / epochs


def ours(settings: NetworkSettings, past: Past, epochs: int) -> object:
    return trainer.train(settings.model_copy(update={"epochs": epochs, "patience": epochs + 1}), past, [0])


def under_keras(settings: NetworkSettings, past: Past) -> Callable[[int], object]:
    shape = Architecture.of(settings, 1, 1)
    model = build_for_training(shape, "keras", 1 if shape.stateful else None)
    model.compile(keras.optimizers.Adam(settings.learning_rate), "mse")
    parts = []
    for ends in split_for_validation(past, settings.validation):
        bars = ends[:: shape.lookback if shape.every_bar else 1, None] + np.arange(1 - shape.lookback, 1)
        parts.append((past.features[bars], past.labels[bars if shape.every_bar else bars[:, -1]]))
    options = {
        "validation_data": parts[1] if settings.validation else None,
        "shuffle": not shape.stateful,
        "verbose": 0,
    }
    return lambda epochs: model.fit(*parts[0], settings.batch_size, epochs, **options)


def main() -> None:
    heading("Preset", "Keras `fit`, ms an epoch", "Fused kernel, times faster", "XLA kernel, times faster")
    for kind in sys.argv[1:] or WORK:
        windows, epochs = WORK[kind]
        settings = NetworkSettings.model_validate({"kind": kind})
        series = np.random.default_rng(0).random((windows + settings.lookback, 1))
        ends = np.arange(windows) + settings.lookback - 1
        past = Past(series, np.roll(series, -1), ends, np.arange(len(series)).astype("datetime64[D]"), {}, ("x",))
        stock = seconds_an_epoch(under_keras(settings, past), epochs)
        fused, xla = (
            seconds_an_epoch(partial(ours, settings.model_copy(update={"kernel": kernel}), past), more * epochs)
            for kernel, more in (("fused", 1), ("xla", 3))
        )
        row(f"`{kind}`", f"{stock * 1e3:,.0f}", f"{stock / fused:.1f}", f"{stock / xla:.1f}")


if __name__ == "__main__":
    main()
