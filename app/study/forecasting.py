"""The first half of a study: quotes become a panel, and every model forecasts it."""

from dataclasses import replace

import numpy as np

from outsample.engine.base.errors import InputError
from outsample.engine.forecasts.selector import select
from outsample.engine.forecasts.table import Forecasts, ForecastTable
from outsample.engine.panel.panel import Panel
from outsample.engine.walk.schedule import Resources
from outsample.engine.walk.steps import earliest_origins, first_origins
from outsample.engine.walk.walk import Walk, Walked
from outsample.scenario.scenario import Scenario
from outsample.strategies.baselines import make_formula
from outsample.strategies.catalogue import make_forecaster, make_solver
from outsample.strategies.settings.base import FormulaSettings, ModelSettings, RidgeSettings, SelectorSettings
from outsample.strategies.settings.networks import NetworkSettings
from outsample.strategies.settings.python import PythonSettings
from outsample.strategies.settings.supplied import FileSettings
from outsample.study.supplied import read_supplied


def trains_nothing(scenario: Scenario) -> bool:
    kinds = {type(model) for model in scenario.candidates} - {SelectorSettings}
    return kinds == {FileSettings} and "train" not in scenario.walk.model_fields_set


def empty_table(scenario: Scenario, panel: Panel, least_test_bars: int = 1) -> ForecastTable:
    """The origins to forecast, and whatever forecasts the scenario supplies for them."""
    price = scenario.data.price
    origins = (
        earliest_origins(panel) if trains_nothing(scenario) else first_origins(panel, scenario.walk, least_test_bars)
    )
    table = ForecastTable(panel, price, scenario.walk.horizon, origins, {}, scenario.data.calendar)
    if price != "close":
        priced = panel.filled(panel.columns[price])
        if lacking := [symbol for symbol in origins if not priced[table.origin_rows(symbol).start] > 0]:
            raise InputError(f'data.price is "{price}", but {lacking[0]} has none up to its first origin.')
    return table.with_forecasts(read_supplied(scenario, table))


def settled(scenario: Scenario, table: ForecastTable) -> Scenario:
    """The scenario with the defaults that depend on its market, and on what its supplied files hold."""
    supplied = [model.name for model in scenario.candidates if isinstance(model, FileSettings)]
    if scenario.market:
        return scenario
    scores = [table.forecasts[name].at(1) for name in supplied if table.forecasts[name].kind == "score"]
    scored = max((np.logical_or.reduceat(~np.isnan(one), table.panel.offsets[:-1]).sum() for one in scores), default=0)
    return scenario.for_market(len(table.panel.symbols), int(scored))


def forecast_all(
    scenario: Scenario, empty: ForecastTable, resources: Resources, recent_origins: int | None, exports: bool
) -> tuple[ForecastTable, Walked]:
    walk = replace(_walk(scenario, empty, resources), exports=exports, recent_origins=recent_origins)
    forecasters = {
        model.name: make_forecaster(model)
        for model in scenario.models
        if isinstance(model, NetworkSettings | PythonSettings)
    }
    trained, walked = walk.trained(forecasters)
    return _completed(scenario, scenario.models, walk, empty.forecasts | trained), walked


def forecast_again(scenario: Scenario, table: ForecastTable, panel: Panel, names: set[str]) -> ForecastTable:
    """The named models on other prices for the same rows. Those that took training keep their forecasts."""
    models = tuple(model for model in scenario.models if model.name in names)
    kept = {
        model.name: table.forecasts[model.name]
        for model in models
        if not isinstance(model, FormulaSettings | RidgeSettings)
    }
    return _completed(scenario, models, _walk(scenario, replace(table, panel=panel), Resources(cache=False)), kept)


def _walk(scenario: Scenario, table: ForecastTable, resources: Resources) -> Walk:
    origins = table.first_origins
    if trains_nothing(scenario):
        # The test starts with the signals. The `ridge` baseline joins it once it has had its usual bars to train on.
        spans, train = table.panel.spans, scenario.walk.train
        assert isinstance(train, int)
        origins = {s: max(first, train - 1) for s, first in origins.items() if spans[s].stop - spans[s].start >= train}
    return Walk(table, origins, scenario.walk, scenario.seed, resources)


def _completed(
    scenario: Scenario, models: tuple[ModelSettings, ...], walk: Walk, ready: dict[str, Forecasts]
) -> ForecastTable:
    found = dict(ready)
    for model in models:
        if isinstance(model, FormulaSettings):
            found[model.name] = walk.applied(make_formula(model))
        elif isinstance(model, RidgeSettings):
            found[model.name] = walk.solved(model.name, make_solver(model))
    table = walk.table.with_forecasts(found)
    for model in models:
        if isinstance(model, SelectorSettings) and model.name not in found:
            found[model.name] = select(
                table, list(model.among), scenario.walk, scenario.trading.horizon, scenario.trading.rule == "rank"
            )
    return table.with_forecasts({model.name: found[model.name] for model in models})
