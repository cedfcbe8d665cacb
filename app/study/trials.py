"""What makes a candidate a distinct trial: its model, walk, rule and symbols. Names, costs and new bars do not."""

from typing import Any

import numpy as np

from outsample.engine.base.files import digest
from outsample.engine.evidence.trials import Trial, read_trials
from outsample.engine.forecasts.table import ForecastTable
from outsample.scenario.keys import storable
from outsample.scenario.scenario import Scenario
from outsample.strategies.fingerprint import fingerprint
from outsample.strategies.settings.base import ModelSettings, SelectorSettings
from outsample.strategies.settings.supplied import FileSettings

_BARS_THAT_IDENTIFY = 30
_FORECASTS_THAT_IDENTIFY = 250
_RULE_KEYS = {"threshold_bps", "horizon", "rebalance", "quantile", "full_position"}


def trials_of(scenario: Scenario, table: ForecastTable) -> list[Trial]:
    histories = [table.panel.histories[symbol] for symbol in table.first_origins]
    # Files named prices.csv, and DataFrames with no name, are told apart by their first moves.
    symbols = [(one.symbol, np.sign(np.diff(one.quoted_close[:_BARS_THAT_IDENTIFY])).tolist()) for one in histories]
    rule = fingerprint(scenario.trading.rule), scenario.trading.model_dump(include=_RULE_KEYS)
    rule_name = str(storable(scenario.given.get("trading", {}).get("rule", scenario.trading.rule)))
    return [
        Trial(
            key=digest(_model_key(model, scenario, table), rule, symbols, scenario.data.price),
            model=model.name,
            kind=model.kind,
            rule=rule_name,
            symbols=list(table.first_origins),
            scenario=scenario.name,
        )
        for model in scenario.candidates
    ]


def _model_key(model: ModelSettings, scenario: Scenario, table: ForecastTable) -> Any:
    if isinstance(model, FileSettings):
        returns = np.concatenate([forecast.returns.ravel() for forecast in table.models[model.name].values()])
        return returns[~np.isnan(returns)][:_FORECASTS_THAT_IDENTIFY].round(8).tolist()
    if isinstance(model, SelectorSettings):
        return [_model_key(other, scenario, table) for other in scenario.models if other.name in model.among]
    settings = {key: fingerprint(value) for key, value in model if key not in ("name", "kernel")}
    return settings, scenario.walk.model_dump(exclude={"coverage", "horizon"}), scenario.seed


def earlier_sharpes(scenario: Scenario, trials: list[Trial]) -> list[float]:
    """One entry for each other trial in the workspace."""
    keys = {trial.key for trial in trials}
    return (
        [trial.sharpe for trial in read_trials() if trial.key not in keys]
        if scenario.verdict.count_earlier_trials
        else []
    )
