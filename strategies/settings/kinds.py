"""Each kind of model, and the table that it takes."""

from outsample.strategies.settings.base import (
    FormulaSettings,
    ModelSettings,
    MomentumSettings,
    ReversalSettings,
    RidgeSettings,
    SelectorSettings,
    WindowFormulaSettings,
)
from outsample.strategies.settings.networks import PRESETS, NetworkSettings
from outsample.strategies.settings.python import PythonSettings
from outsample.strategies.settings.supplied import FileSettings

BASELINES = ("last_value", "drift", "momentum", "moving_average", "ridge")
PANEL_BASELINES = ("reversal",)
KINDS: dict[str, type[ModelSettings]] = {
    **dict.fromkeys(PRESETS, NetworkSettings),
    **dict.fromkeys(("last_value", "drift"), FormulaSettings),
    "momentum": MomentumSettings,
    "moving_average": WindowFormulaSettings,
    "reversal": ReversalSettings,
    "ridge": RidgeSettings,
    "python": PythonSettings,
    "file": FileSettings,
    "selector": SelectorSettings,
}
