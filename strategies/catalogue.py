"""A model's settings become a forecaster."""

from pathlib import Path

from outsample.engine import walk
from outsample.engine.base.files import digest
from outsample.engine.base.versions import code_digest, library_versions, processor
from outsample.engine.walk.protocol import Feature, Forecaster, Inputs
from outsample.strategies.networks.making import make_network
from outsample.strategies.ridge import Ridge
from outsample.strategies.settings.base import LearnerSettings, RidgeSettings
from outsample.strategies.settings.networks import NetworkSettings
from outsample.strategies.settings.python import PythonSettings
from outsample.strategies.user_code import load_function
from outsample.strategies.users_models import make_users_model


def model_code_digest() -> str:
    """Our own code that a forecast depends on."""
    engine = Path(walk.__file__).parents[1]
    return code_digest(*(engine / room for room in ("base", "panel", "dataset", "walk")), Path(__file__).parent)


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
        return make_network(settings.model_copy(update={"features": (), "name": ""}), inputs, identity)
    assert isinstance(settings, PythonSettings)
    return make_users_model(settings, inputs, identity)
