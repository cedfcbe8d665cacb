"""The functions behind `outsample.run`, `outsample.forecast` and `outsample.audit`."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import Any

from outsample import study
from outsample.audit_run import AuditReport, audit_scenario
from outsample.engine.errors import InputError
from outsample.engine.evidence.trials import record_trials
from outsample.engine.findings import Findings
from outsample.engine.prices.history import Prices
from outsample.engine.prices.load import load_quotes
from outsample.engine.prices.prepare import prepare_prices
from outsample.engine.walk.schedule import Resources
from outsample.engine.walk.table import ForecastTable
from outsample.outlook import Outlook, make_outlook
from outsample.result import Result
from outsample.scenario import Scenario
from outsample.sources import scenario_and_frames
from outsample.trial_keys import earlier_sharpes, trials_of

Progress = Callable[[int, int], None] | None


def run(
    source: Any = None,
    *,
    prices: Any = None,
    jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    refresh: bool = False,
    progress: Progress = None,
    **keys: Any,
) -> Result:
    """Walk forward, trade the forecasts and judge them.

    `source` is a scenario (a path, a dict or a `Scenario`), price files, tickers or a DataFrame; none runs the demo.
    `prices` replaces a scenario's own. Other keywords are scenario keys, such as `walk={"step": 21}` or
    `models=[Ridge(), "lstm"]`.
    """
    scenario, frames = scenario_and_frames(source, prices, keys)
    loaded = prepare_prices(load_quotes(scenario.data, frames, refresh), scenario.data)
    findings, _, _ = run_and_record(scenario, loaded, Resources(jobs, cache, scheduler, progress), exports=True)
    return Result(findings, scenario)


def run_and_record(
    scenario: Scenario, prices: Prices, resources: Resources, exports: bool
) -> tuple[Findings, ForecastTable, list[float]]:
    """The findings, the table as it was walked, and the earlier trials' Sharpe ratios that were allowed for."""
    table, walked = study.walk_forward(scenario, study.empty_table(scenario, prices), resources, exports=exports)
    trials = trials_of(scenario, table)
    earlier = earlier_sharpes(scenario, trials)
    findings = study.conclude(scenario, table, walked, earlier)
    sharpes = {name: model["trading"]["sharpe"] for name, model in findings.evaluation.models.items()}
    record_trials([replace(trial, sharpe=sharpes[trial.model]) for trial in trials])
    return findings, table, earlier


def forecast(
    source: Any = None,
    *,
    as_of: str | date | None = None,
    horizon: int = 4,
    prices: Any = None,
    jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    refresh: bool = False,
    progress: Progress = None,
    **keys: Any,
) -> Outlook:
    """The next `horizon` bars after the last bar on or before `as_of`, trained on nothing later. See `run`."""
    scenario, frames = scenario_and_frames(source, prices, keys)
    if not isinstance(horizon, int) or horizon < 1:
        raise InputError(f"The horizon is {horizon!r}: expected a whole number of bars, from 1.")
    scenario = scenario.changed(walk={"horizon": horizon}, trading={"horizon": min(scenario.trading.horizon, horizon)})
    quotes = load_quotes(scenario.data, frames, refresh)
    return make_outlook(scenario, quotes, as_of, Resources(jobs, cache, scheduler, progress))


def audit(
    source: Any = None,
    *,
    dates: int = 4,
    prices: Any = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
    **keys: Any,
) -> AuditReport:
    """Scramble, and cut off, the future at several dates. Raises `LeakError` if anything earlier moves. See `run`."""
    scenario, frames = scenario_and_frames(source, prices, keys)
    return audit_scenario(
        scenario, load_quotes(scenario.data, frames), dates, Resources(jobs, False, scheduler), progress
    )
