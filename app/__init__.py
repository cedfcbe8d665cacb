"""Outsample: would this forecast have made money, or does it only look good?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from outsample.engine.base.errors import InputError, LeakError, OutsampleError

if TYPE_CHECKING:
    from outsample.api.forecasting import forecast
    from outsample.api.reviewing import review
    from outsample.api.running import audit, run
    from outsample.output.result import Result
    from outsample.regression.check import check
    from outsample.regression.folders import compare
    from outsample.regression.save import save
    from outsample.scenario.scenario import Scenario

# Loaded on first use, so that `outsample --help` does not wait for pandas.
_MODULES = {
    **dict.fromkeys(("audit", "run"), "api.running"),
    "forecast": "api.forecasting",
    "review": "api.reviewing",
    "check": "regression.check",
    "compare": "regression.folders",
    "save": "regression.save",
    "Result": "output.result",
    "Scenario": "scenario.scenario",
}
__all__ = [
    "InputError",
    "LeakError",
    "OutsampleError",
    "Result",
    "Scenario",
    "audit",
    "check",
    "compare",
    "forecast",
    "review",
    "run",
    "save",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'outsample' has no attribute {name!r}")
    return getattr(import_module(f"outsample.{_MODULES[name]}"), name)
