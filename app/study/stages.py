"""The stages of a run, in order: prices, forecasts, evaluation, findings."""

from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from outsample.engine.base.files import digest, plain
from outsample.engine.base.versions import library_versions, processor
from outsample.engine.evidence.evaluate import evaluate
from outsample.engine.forecasts.intervals import with_intervals
from outsample.engine.forecasts.selector import select
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.panel.outside import with_outside_data
from outsample.engine.panel.panel import Panel
from outsample.engine.prices.prepare import prepare_prices
from outsample.engine.prices.quotes import Quotes
from outsample.engine.results.findings import RESULTS_FORMAT, Findings
from outsample.engine.tables.bar_times import interval_name
from outsample.engine.trading.backtester import Backtester, make_backtester, trading_notes
from outsample.engine.walk.schedule import Resources
from outsample.engine.walk.steps import first_origins, plan_steps
from outsample.engine.walk.walk import Walk, Walked
from outsample.scenario.keys import with_paths
from outsample.scenario.scenario import Scenario
from outsample.strategies.baselines import make_formula
from outsample.strategies.catalogue import make_forecaster, model_code_digest
from outsample.strategies.rules import make_rule
from outsample.strategies.settings.base import FormulaSettings, LearnerSettings, SelectorSettings
from outsample.strategies.settings.supplied import FileSettings
from outsample.study.supplied import cut_to_supplied, read_supplied


def load_panel(scenario: Scenario, quotes: list[Quotes]) -> Panel:
    """The quotes checked, repaired and adjusted, with membership and outside series."""
    return with_outside_data(prepare_prices(quotes, scenario.data), scenario.data)


def empty_table(scenario: Scenario, prices: Panel, least_test_bars: int = 1) -> ForecastTable:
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
        backtester_for(scenario, empty)  # a mistake here should not wait for the training
    read = read_supplied(scenario, empty)
    walk = Walk(empty.panel, empty.price, empty.first_origins, scenario.walk, scenario.seed, exports, recent_origins)
    walked = walk.run(
        {name: make_forecaster(model) for name, model in models.items() if isinstance(model, LearnerSettings)},
        {name: make_formula(model) for name, model in models.items() if isinstance(model, FormulaSettings)},
        resources,
        meanwhile=lambda: recent_origins or import_module("outsample.engine.trading.simulate"),
    )
    table = empty.with_forecasts({name: empty.joined(one) for name, one in walked.forecasts.items()} | read)
    for name, model in models.items():
        if isinstance(model, SelectorSettings):
            table.forecasts[name] = select(table, list(model.among), scenario.walk, scenario.trading.horizon)
    return table.with_forecasts({name: table.forecasts[name] for name in models}), walked


def scored_table(scenario: Scenario, table: ForecastTable) -> ForecastTable:
    """The table as it is judged: cut to what supplied forecasts cover, with intervals."""
    return with_intervals(cut_to_supplied(scenario, table), scenario.walk.coverage)


def backtester_for(scenario: Scenario, table: ForecastTable) -> Backtester:
    return make_backtester(table, make_rule(scenario.trading, len(table.panel.histories)), scenario.trading)


def conclude(scenario: Scenario, walked_table: ForecastTable, walked: Walked, earlier_sharpes: list[float]) -> Findings:
    table = scored_table(scenario, walked_table)
    backtester = backtester_for(scenario, table)
    evaluation = evaluate(
        table, backtester, [model.name for model in scenario.candidates], earlier_sharpes, scenario.verdict
    )
    market, prices = backtester.market, table.panel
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
        "fill": backtester.fill_used,
        "notes": [
            asdict(note) for note in (*prices.notes, *market.notes, *trading_notes(evaluation.models, backtester))
        ],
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
