"""A user's own model becomes a forecaster."""

import inspect
import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import digest
from outsample.engine.base.user_errors import blamed_on
from outsample.engine.walk.protocol import Forecaster, Inputs
from outsample.strategies.fingerprint import fingerprint
from outsample.strategies.keras_model import KerasModel
from outsample.strategies.own_forecaster import OwnForecaster
from outsample.strategies.regressor import Regressor
from outsample.strategies.settings.python import PythonSettings
from outsample.strategies.user_code import load_function, portable


def _build(pickled: bytes, is_factory: bool) -> Any:
    thing = pickle.loads(pickled)
    return thing() if is_factory else thing


def make_users_model(settings: PythonSettings, inputs: Inputs, our_identity: str) -> Forecaster:
    factory = load_function(settings.factory) if isinstance(settings.factory, str) else settings.factory
    source = factory or settings.model
    # The fingerprint cannot see every change, such as one in a library, so caching still needs the user's word.
    identity = None if settings.version is None else digest(our_identity, fingerprint(source))
    with blamed_on(f"Model {settings.name}'s factory"):
        sample = factory() if factory else settings.model
    if not (hasattr(sample, "fit") and hasattr(sample, "predict")):
        raise InputError(
            f"Model {settings.name} is a {type(sample).__name__}, with no fit and predict. "
            "It must be a scikit-learn regressor, a Keras model or a forecaster."
        )
    build = partial(_build, portable(source), factory is not None)
    if hasattr(sample, "count_params"):
        training = settings.model_copy(update={"features": (), "factory": None, "model": None})
        return KerasModel(inputs, identity, "in_a_worker", False, build, training, factory is not None)
    if _takes_labels(sample.fit):
        return Regressor(inputs, identity, "in_parallel", False, build)
    if "scaler" not in settings.model_fields_set:
        inputs = replace(inputs, scaler="none")
    return OwnForecaster(inputs, identity and digest(identity, inputs.scaler), "in_parallel", False, build)


def _takes_labels(fit: Callable[..., object]) -> bool:
    parameters = inspect.signature(fit).parameters.values()
    return len(parameters) > 1 or any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters)
