"""A user's own Keras model, trained by Keras's `fit` so that its loss and optimiser apply."""

from collections.abc import Callable
from typing import Any

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.walk.protocol import Fit, Past
from outsample.strategies.learner import refuse_diverged, split_for_validation
from outsample.strategies.networks.runtime import keras
from outsample.strategies.settings.base import TrainedSettings


def fresh_model(build: Callable[[], Any], is_factory: bool, seed: int, window_shape: tuple[int, ...]) -> Any:
    keras.utils.clear_session(free_memory=False)
    given = None if is_factory else build()
    keras.utils.set_random_seed(seed)
    # A model object may have been trained already, perhaps on everything, so only its design is used.
    model = build() if given is None else keras.models.clone_model(given)
    if given is not None and given.compiled:
        model.compile_from_config(given.get_compile_config())
    if not model.compiled:
        model.compile("adam", "mse")
    model(np.zeros((1, *_input_shape(model, window_shape)), np.float32))
    return model


def _input_shape(model: Any, window_shape: tuple[int, ...]) -> tuple[int, ...]:
    """A network of dense layers may declare flat rows instead of windows."""
    return (int(np.prod(window_shape)),) if len(getattr(model, "input_shape", ())) == 2 else window_shape


def _fed(model: Any, windows: Array) -> Array:
    return windows.astype(np.float32).reshape(len(windows), *_input_shape(model, windows.shape[1:]))


def load_weights(model: Any, fit: Fit) -> Any:
    model.set_weights([fit.state[str(number)] for number in range(len(model.weights))])
    return model


def train(model: Any, settings: TrainedSettings, past: Past, previous: Fit | None) -> Fit:
    windows = _fed(model, past.windows(settings.lookback))
    if (given := tuple(model(windows[:1]).shape[1:])) != (wanted := past.labels.shape[1:]):
        raise InputError(f"the Keras model gives outputs of shape {given}. End it with Dense({wanted[0]}).")
    training, validation = (
        (windows[np.searchsorted(past.ends, ends)], past.labels[ends])
        for ends in split_for_validation(past, settings.validation)
    )
    callbacks = [keras.callbacks.TerminateOnNaN()]
    if settings.validation:
        callbacks.append(keras.callbacks.EarlyStopping(patience=settings.patience, restore_best_weights=True))
    history = (load_weights(model, previous) if previous else model).fit(
        *training,
        validation_data=validation if settings.validation else None,
        epochs=settings.epochs_for(previous is not None),
        batch_size=settings.batch_size,
        callbacks=callbacks,
        verbose=0,
    )
    losses = history.history["loss"]
    refuse_diverged(losses[-1])
    unknown = [np.nan] * len(losses)
    curves = np.column_stack([losses, history.history.get("val_loss", unknown), unknown])
    kept = callbacks[-1].best_epoch + 1 if settings.validation else len(losses)
    weights = {str(number): values for number, values in enumerate(model.get_weights())}
    return Fit(
        weights | {"features": np.array(past.features.shape[1])}, {"curves": curves, "kept_epoch": np.array(kept)}
    )


def predict(model: Any, windows: Array) -> Array:
    return np.asarray(model(_fed(model, windows), training=False), dtype=float)
