"""Lets the command line's workers share one import of TensorFlow, and begin it early."""

import sys

from outsample.engine.base.files import home
from outsample.engine.walk import workers
from outsample.scenario.scenario import Scenario
from outsample.strategies.settings.networks import NetworkSettings

_SHARED_MODULES = ["outsample.engine.walk.task", "outsample.strategies.networks.loading"]


def prepare_workers(scenario: Scenario, cache: bool, scheduler: str | None) -> None:
    trains_here = not scheduler and any(isinstance(model, NetworkSettings) for model in scenario.candidates)
    if trains_here and sys.platform == "linux":  # forking is not safe elsewhere
        workers.fork_after_importing(_SHARED_MODULES, start_now=not (cache and (home() / "cache" / "fits").exists()))
