"""The functions behind `outsample.run`, `outsample.forecast` and `outsample.audit`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from outsample.engine.evidence.trials import record_trials
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.panel.panel import Panel
from outsample.engine.prices.load import load_quotes
from outsample.engine.results.findings import Findings
from outsample.engine.walk.schedule import Resources
from outsample.output.result import Result
from outsample.scenario.scenario import Scenario
from outsample.scenario.sources import scenario_and_frames
from outsample.study import stages as study
from outsample.study.audit import AuditReport, audit_scenario
from outsample.study.trials import earlier_sharpes, trials_of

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
    loaded = study.load_panel(scenario, load_quotes(scenario.data, frames, refresh))
    findings, table, _ = run_and_record(scenario, loaded, Resources(jobs, cache, scheduler, progress), exports=True)
    return Result(findings, study.settled(scenario, table))


def run_and_record(
    scenario: Scenario, prices: Panel, resources: Resources, exports: bool
) -> tuple[Findings, ForecastTable, list[float]]:
    """The findings, the table as it was walked, and the earlier trials' Sharpe ratios that were allowed for."""
    table, walked = study.walk_forward(scenario, study.empty_table(scenario, prices), resources, exports=exports)
    scenario = study.settled(scenario, table)
    trials = trials_of(scenario, table)
    earlier = earlier_sharpes(scenario, trials)
    findings = study.conclude(scenario, table, walked, earlier)
    sharpes = {name: model["trading"]["sharpe"] for name, model in findings.summary["models"].items()}
    record_trials([replace(trial, sharpe=sharpes[trial.model]) for trial in trials])
    return findings, table, earlier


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
