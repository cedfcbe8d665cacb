"""A model's settings become a forecaster."""

from pathlib import Path
from typing import Any

from outsample.engine import walk
from outsample.engine.base.files import digest
from outsample.engine.base.references import reference_in
from outsample.engine.base.versions import code_digest, library_versions, processor
from outsample.engine.dataset.inputs import Inputs, PanelFunction
from outsample.engine.walk.protocol import Forecaster, Solver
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


def _loaded(named: Any) -> Any:
    return load_function(named) if reference_in(named) else named


def inputs_of(settings: LearnerSettings) -> Inputs:
    of_the_panel = (PanelFunction(_loaded(feature)) for feature in settings.panel_features)
    return Inputs(
        lookback=settings.lookback,
        target=_loaded(settings.target),
        scaler=settings.scaler,
        features=(*map(_loaded, settings.features), *of_the_panel),
        pooled=settings.pooled,
        seeds=settings.seeds,
        max_train=settings.max_train,
    )


def _without_functions(settings: LearnerSettings) -> LearnerSettings:
    """Features and users' labels count by their values, which are in every key of the cache already."""
    target = "own" if callable(settings.target) or reference_in(settings.target) else settings.target
    return settings.model_copy(update={"name": "", "features": (), "panel_features": (), "target": target})


def _identity(settings: LearnerSettings) -> str:
    described = _without_functions(settings).model_dump(exclude={"factory", "model"})
    return digest(described, model_code_digest(), library_versions(), processor())


def make_solver(settings: RidgeSettings) -> Solver:
    return Ridge(inputs_of(settings), _identity(settings), settings.alpha)


def make_forecaster(settings: NetworkSettings | PythonSettings) -> Forecaster:
    if isinstance(bare := _without_functions(settings), NetworkSettings):
        return make_network(bare, inputs_of(settings), _identity(settings))
    assert isinstance(settings, PythonSettings)
    return make_users_model(settings, inputs_of(settings), _identity(settings))
