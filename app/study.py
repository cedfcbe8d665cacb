"""The stages of a run, in order: prices, forecasts, evaluation, findings."""

from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from outsample.engine.errors import InputError
from outsample.engine.evidence.evaluate import Desk, evaluate, make_desk
from outsample.engine.files import digest, plain
from outsample.engine.findings import RESULTS_FORMAT, Findings
from outsample.engine.prices.bar_times import interval_name
from outsample.engine.prices.history import Note, Prices
from outsample.engine.versions import library_versions, processor
from outsample.engine.walk.forecast_file import read_forecasts
from outsample.engine.walk.intervals import with_intervals
from outsample.engine.walk.schedule import Resources
from outsample.engine.walk.selector import select
from outsample.engine.walk.steps import first_origins, plan_steps
from outsample.engine.walk.table import Forecast, ForecastTable
from outsample.engine.walk.walk import Walk, Walked
from outsample.scenario import Scenario
from outsample.scenario_keys import with_paths
from outsample.strategies.baselines import make_formula
from outsample.strategies.catalogue import make_forecaster, model_code_digest
from outsample.strategies.rules import make_rule
from outsample.strategies.settings import FileSettings, FormulaSettings, LearnerSettings, SelectorSettings


def empty_table(scenario: Scenario, prices: Prices, least_test_bars: int = 1) -> ForecastTable:
    origins = first_origins(prices, scenario.walk, least_test_bars)
    return ForecastTable(prices, scenario.data.price, scenario.walk.horizon, origins, {}, scenario.data.calendar)


def walk_forward(
    scenario: Scenario,
    empty: ForecastTable,
    resources: Resources,
    recent_origins: int | None = None,
    exports: bool = False,
) -> tuple[ForecastTable, Walked]:
    """Every model's forecasts. With `recent_origins`, earlier steps are skipped and nothing will be traded."""
    models = {model.name: model for model in scenario.models}
    if recent_origins is None:
        make_trading_desk(scenario, empty)  # a mistake here should not wait for the training
    read = {
        name: read_forecasts(Path(model.path), model.model, model, empty, scenario.trading.horizon)
        for name, model in models.items()
        if isinstance(model, FileSettings)
    }
    walk = Walk(empty.prices, empty.price, empty.first_origins, scenario.walk, scenario.seed, exports, recent_origins)
    walked = walk.run(
        {name: make_forecaster(model) for name, model in models.items() if isinstance(model, LearnerSettings)},
        {name: make_formula(model) for name, model in models.items() if isinstance(model, FormulaSettings)},
        resources,
        meanwhile=lambda: recent_origins or import_module("outsample.engine.trading.simulate"),
    )
    table = replace(empty, models=walked.forecasts | read)
    for name, model in models.items():
        if isinstance(model, SelectorSettings):
            table.models[name] = select(table, list(model.among), scenario.walk, scenario.trading.horizon)
    return replace(table, models={name: table.models[name] for name in models}), walked


def scored_table(scenario: Scenario, table: ForecastTable) -> ForecastTable:
    """The table cut to the bars that every forecast file covers, so that all are scored alike, with intervals."""
    horizon, times = scenario.trading.horizon, table.times
    first, last, notes = times[0], times[-1], []
    for name in [model.name for model in scenario.candidates if isinstance(model, FileSettings)]:
        spans = [_covered(table, symbol, forecast, horizon) for symbol, forecast in table.models[name].items()]
        first, last = max(first, min(span[0] for span in spans)), min(last, max(span[1] for span in spans))
        if skipped := sum(span[2] for span in spans):
            notes.append(Note("", "forecasts", f"{name} skips {skipped:,} origins, which count as no change."))
    if first >= last:
        raise InputError("The forecast files cover different dates, so they cannot be compared. Run them separately.")
    if (first, last) != (times[0], times[-1]):
        span = f"{table.prices.label(first)} to {table.prices.label(last)}"
        notes.append(
            Note("", "forecasts", f"Every model is scored from {span}, which is what the forecast files cover.")
        )
        table = table.between(first, last)
    prices = replace(table.prices, notes=(*table.prices.notes, *notes))
    return with_intervals(replace(table, prices=prices), scenario.walk.coverage)


def _covered(table: ForecastTable, symbol: str, forecast: Forecast, horizon: int) -> tuple[Any, Any, int]:
    """The first origin, the last target, and how many origins between them have no forecast."""
    origins, given = table.origins(symbol), np.flatnonzero(~np.isnan(forecast.returns[:, horizon - 1]))
    return origins[given[0]], origins[min(given[-1] + horizon, len(origins) - 1)], given[-1] - given[0] + 1 - len(given)


def make_trading_desk(scenario: Scenario, table: ForecastTable) -> Desk:
    return make_desk(table, make_rule(scenario.trading, len(table.prices.histories)), scenario.trading)


def conclude(scenario: Scenario, walked_table: ForecastTable, walked: Walked, earlier_sharpes: list[float]) -> Findings:
    table = scored_table(scenario, walked_table)
    desk = make_trading_desk(scenario, table)
    evaluation = evaluate(table, desk, [model.name for model in scenario.candidates], earlier_sharpes, scenario.verdict)
    market, prices = desk.market, table.prices
    about = {
        model.name: {"kind": model.kind, "lookahead_checked": _is_checked(model.name, scenario)}
        for model in scenario.models
    }
    summary = {
        "format": RESULTS_FORMAT,
        "name": scenario.name or _default_name(market.symbols),
        "models": {
            name: {"verdict": None, "reason": None, "kind": name} | about.get(name, {}) | figures
            for name, figures in evaluation.models.items()
        },
        "search": evaluation.search,
        "symbols": market.symbols,
        "interval": interval_name(prices.times),
        "bars_per_year": market.bars_per_year,
        "first_origin": prices.label(market.times[0]),
        "last_bar": prices.label(market.times[-1]),
        "bars": len(market.times) - 1,
        "fill": desk.fill_used,
        "notes": [asdict(note) for note in (*prices.notes, *market.notes, *_trading_notes(evaluation.models, desk))],
        "settings": scenario.effective_settings(),
        "prices": {symbol: history.digest for symbol, history in prices.histories.items()},
        "code": {"outsample": model_code_digest()} | _users_code(scenario),
        "versions": library_versions(),
        "machine": processor(),
    }
    first_origin = int(prices.times.searchsorted(walked_table.times[0]))
    steps = plan_steps(len(prices.times), first_origin, scenario.walk)
    return Findings(plain(summary), scenario.text(), table, steps, walked, evaluation)


def _users_code(scenario: Scenario) -> dict[str, str]:
    """A digest of each Python file that the scenario names."""
    digests = {}

    def note(name: str) -> str:
        if (path := scenario.folder / Path(name).expanduser()).suffix == ".py":
            digests[path.name] = digest(path.read_bytes().splitlines())
        return name

    with_paths(scenario.given, note)
    return digests


def _default_name(symbols: list[str]) -> str:
    return ", ".join(symbols) if len(symbols) <= 4 else f"{len(symbols):,} symbols"


def _is_checked(name: str, scenario: Scenario) -> bool:
    model = next(model for model in scenario.models if model.name == name)
    if isinstance(model, SelectorSettings):
        return all(_is_checked(choice, scenario) for choice in model.among)
    return not isinstance(model, FileSettings)


def _trading_notes(models: dict[str, dict[str, Any]], desk: Desk) -> list[Note]:
    notes = []
    if desk.settings.fill == "same_close":
        notes.append(Note("", "fill", "Orders fill at the very close that made the forecast, which nobody can do."))
    if desk.settings.fill == "next_open" and not desk.market.real_opens[1:][desk.market.live[:-1]].all():
        notes.append(
            Note("", "fill", "Some orders fill at opens that repeat the last close, which flatters the result.")
        )
    for name, model in models.items():
        trading = model["trading"]
        if trading["ruin_date"]:
            notes.append(Note("", "ruin", f"{name} lost all its equity on {trading['ruin_date']}, and stops there."))
        if trading["capped_orders"]:
            shortfall = f"the largest by {trading['largest_shortfall']:.1%} of equity"
            text = f"{name}: cash fell short for {trading['capped_orders']:,} purchases, {shortfall}."
            notes.append(Note("", "capped", f"{text} Its figures use what was really held."))
    return notes
