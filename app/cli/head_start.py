"""Lets the command line's workers share one import of TensorFlow, and begin it early."""

import sys

from outsample.engine.base.files import home
from outsample.engine.walk import workers
from outsample.scenario.scenario import Scenario
from outsample.strategies.settings.networks import NetworkSettings
from outsample.strategies.settings.python import PythonSettings


def prepare_workers(scenario: Scenario, cache: bool, scheduler: str | None) -> None:
    trains_here = not scheduler and any(isinstance(model, NetworkSettings) for model in scenario.candidates)
    if trains_here and sys.platform == "linux":  # forking is not safe elsewhere
        runs_users_models = any(isinstance(model, PythonSettings) for model in scenario.candidates)
        loader = "loading" if runs_users_models else "lean_loading"
        modules = [f"outsample.strategies.networks.{loader}", "outsample.engine.walk.task"]
        workers.fork_after_importing(modules, start_now=not (cache and (home() / "cache" / "fits").exists()))
