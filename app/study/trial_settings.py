"""Which settings make a trial. Any that is not at its default does, unless it is listed here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from outsample.engine.base.files import digest
from outsample.engine.base.references import reference_in
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.panel.panel import Panel
from outsample.engine.settings.base import Reading
from outsample.engine.trading.fills import fill_used
from outsample.engine.trading.market import Market
from outsample.scenario.keys import storable, with_paths
from outsample.scenario.scenario import Scenario
from outsample.strategies.fingerprint import fingerprint
from outsample.strategies.settings.base import LearnerSettings, ModelSettings, SelectorSettings
from outsample.strategies.settings.python import PythonSettings
from outsample.strategies.settings.supplied import FileSettings
from outsample.strategies.user_code import load_function

_COSTS = {
    *("fee_bps", "slippage_bps", "borrow_bps", "impact", "max_participation", "capital"),
    *("risk_free", "risk_free_units", "risk_free_bps", "cash_bps", "financing_bps"),
}
# These say where the prices are and how to read them. What was read counts in their place.
_SOURCES = {
    *("files", "tickers", "symbols", "members", "series", "start", "end", "interval", "calendar", "splits", "values"),
    *Reading.model_fields,
}
_SIGNAL_SOURCES = {"path", "frame", "model", "neutral", "best", *Reading.model_fields}
_ONLY_REPORTED = {"coverage", "min_edge", "count_earlier_trials", "factors"}
_LABELS = {"name", "kernel"}
# These make a trial only if they change the forecasts.
_VARIANTS = {"features", "panel_features", "seeds", "version"}


@dataclass(frozen=True)
class TrialSettings:
    settings: str
    variant: str
    decide_forecasts: bool  # whether these two and the prices do, with no input of the user's own


def shared_settings(scenario: Scenario, table: ForecastTable) -> str:
    """A digest of what all of a scenario's candidates have in common."""
    trading = _chosen(scenario.trading, _COSTS)
    if "fill" in trading and trading["fill"] == fill_used(Market(table), "auto"):
        del trading["fill"]
    return digest(trading, _chosen(scenario.data, _SOURCES), _chosen(scenario.verdict, _ONLY_REPORTED))


def trial_settings(model: ModelSettings, scenario: Scenario, panel: Panel) -> TrialSettings:
    if isinstance(model, FileSettings):
        return TrialSettings(digest(_chosen(model, _LABELS | _SIGNAL_SOURCES)), "", False)
    if isinstance(model, SelectorSettings):
        among = [trial_settings(other, scenario, panel) for other in scenario.models if other.name in model.among]
        choosing = _chosen(model, {*_LABELS, "among"}), _chosen(scenario.walk, _ONLY_REPORTED)
        return TrialSettings(
            digest(choosing, [one.settings for one in among]),
            digest([one.variant for one in among]),
            all(one.decide_forecasts for one in among),
        )
    own = _chosen(model, _LABELS)
    if not isinstance(model, LearnerSettings):
        return TrialSettings(digest(own), digest(scenario.walk.train), True)
    # `train` is left to the forecasts too, since a date and a number of bars can mean the same.
    walk = _chosen(scenario.walk, {*_ONLY_REPORTED, "horizon", "train"})
    variants = {key: own.pop(key) for key in _VARIANTS & own.keys()}
    variant = digest(variants, scenario.seed, scenario.walk.horizon, scenario.walk.train)
    return TrialSettings(digest(own, walk), variant, _needs_only_prices(model, panel))


def _needs_only_prices(model: LearnerSettings, panel: Panel) -> bool:
    if isinstance(model, PythonSettings) or panel.series or model.panel_features:
        return False
    own_columns = panel.columns.keys() - {"open", "high", "low", "close"}
    # A column's name may stand inside a feature's, such as that of its rank.
    return all(
        isinstance(one, str) and not reference_in(one) and not any(column in one for column in own_columns)
        for one in (*model.features, model.target)
    )


def _chosen(table: BaseModel, ignored: Collection[str]) -> dict[str, Any]:
    """The settings that are not at their defaults, so that one which a later release adds changes no digest."""
    defaults = {key: field.get_default(call_default_factory=True) for key, field in type(table).model_fields.items()}
    if isinstance(table, ModelSettings):
        defaults |= table.preset(table.kind)
    values = {key: _comparable(value) for key, value in table if key not in ignored}
    chosen = {key: value for key, value in values.items() if value != _comparable(defaults[key])}
    return with_paths(chosen, lambda path: Path(path).name)


def _comparable(value: Any) -> Any:
    """One spelling for each value: 8, 8.0 and [8] are alike, and code counts by what it does."""
    if isinstance(value, BaseModel):
        return _chosen(value, ())
    if isinstance(value, Mapping):
        return {str(key): _comparable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return _comparable(value[0]) if len(value) == 1 else [_comparable(item) for item in value]
    if isinstance(value, int | float):
        return float(value)
    if reference_in(value):
        value = load_function(value)
    return (fingerprint(value) or storable(value)) if callable(value) or hasattr(value, "fit") else storable(value)
