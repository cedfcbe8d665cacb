"""A model's settings become a forecaster."""

import inspect
import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from outsample.engine import walk
from outsample.engine.errors import InputError
from outsample.engine.files import digest
from outsample.engine.user_errors import blamed_on
from outsample.engine.versions import code_digest, library_versions, processor
from outsample.engine.walk.protocol import Feature, Forecaster, Inputs
from outsample.strategies.fingerprint import fingerprint
from outsample.strategies.networks.forecaster import WARM_UP_WINDOWS, KerasModel, Network
from outsample.strategies.own_forecaster import OwnForecaster
from outsample.strategies.regressor import Regressor, Ridge
from outsample.strategies.settings import LearnerSettings, NetworkSettings, PythonSettings, RidgeSettings
from outsample.strategies.user_code import load_function, portable


def model_code_digest() -> str:
    """Our own code that a forecast depends on."""
    return code_digest(Path(walk.__file__).parent, Path(__file__).parent)


def load_features(settings: LearnerSettings) -> tuple[Feature, ...]:
    return tuple(
        load_function(feature) if isinstance(feature, str) and ".py:" in feature else feature
        for feature in settings.features
    )


def make_forecaster(settings: LearnerSettings) -> Forecaster:
    features = load_features(settings)
    inputs = Inputs(settings.lookback, settings.target, settings.scaler, features, settings.pooled, settings.seeds)
    # Features count by their values, which are in every key already.
    described = settings.model_dump(exclude={"name", "features", "factory", "model"})
    identity = digest(described, model_code_digest(), library_versions(), processor())
    if isinstance(settings, RidgeSettings):
        return Ridge(inputs, None, "anywhere", True, settings.alpha)  # quicker to fit again than to read back
    if isinstance(settings, NetworkSettings):
        inputs = replace(inputs, warm_up=WARM_UP_WINDOWS if settings.stateful else 0)
        return Network(inputs, identity, "in_a_worker", True, settings.model_copy(update={"features": (), "name": ""}))
    assert isinstance(settings, PythonSettings)
    return _users_model(settings, inputs, identity)


def _build(pickled: bytes, is_factory: bool) -> Any:
    thing = pickle.loads(pickled)
    return thing() if is_factory else thing


def _users_model(settings: PythonSettings, inputs: Inputs, our_identity: str) -> Forecaster:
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
