"""The functions behind `outsample.run`, `outsample.forecast` and `outsample.audit`."""

from dataclasses import replace
from typing import Any

from outsample.engine.base.progress import Progress
from outsample.engine.evidence.trials import read_trials, record_trials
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


def run(
    source: Any = None,
    *,
    prices: Any = None,
    jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    refresh: bool = False,
    progress: Progress | None = None,
    **keys: Any,
) -> Result:
    """Walk forward, trade the forecasts and judge them.

    Args:
        source: A scenario (a path, a dict or a `Scenario`); price files, a folder or Yahoo tickers; a DataFrame of
            one symbol's bars, of long rows with a symbol column, or of dates by symbols; or a dict of DataFrames by
            symbol. None runs the demo.
        prices: Files or DataFrames that replace the scenario's own.
        jobs: Worker processes. By default one a core, or as many as fit in memory.
        cache: Whether finished fits are stored in the workspace and read back.
        scheduler: The address of a Dask cluster to train on.
        refresh: Download Yahoo's prices again.
        progress: Is told the work done, and the work in all, as the walk goes on.
        **keys: Scenario keys, such as `walk={"step": 21}`. `models` is a list, or a dict by name, of kinds, tables
            of settings, your own model objects, and DataFrames of signals.

    Returns:
        The verdicts, figures and tables. Nothing is written until `Result.write`.

    Raises:
        InputError: A file, key or model needs mending.
        LeakError: A feature, target, rule or model used a later bar.

    Example:
        result = outsample.run("AAPL.csv", models=["ridge"], trading={"rule": "long_short"})
        result.summary["models"]["ridge"]["verdict"]
    """
    scenario, frames = scenario_and_frames(source, prices, keys)
    loaded = study.load_panel(scenario, load_quotes(scenario.data, frames, refresh))
    findings, table, _ = run_and_record(scenario, loaded, Resources(jobs, cache, scheduler, progress), exports=True)
    return Result(findings, study.settled(scenario, table))


def run_and_record(
    scenario: Scenario, prices: Panel, resources: Resources, exports: bool
) -> tuple[Findings, ForecastTable, list[float]]:
    """The findings, the table as it was walked, and the earlier trials' Sharpe ratios that were allowed for."""
    read_trials()  # a damaged one should not wait for the training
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
    progress: Progress | None = None,
    **keys: Any,
) -> AuditReport:
    """Scramble the future, then cut it off, at several dates, and require that nothing earlier moves.

    Args:
        source: A scenario or prices, as for `run`, which also describes the arguments not named here.
        dates: How many dates to tamper after. Each costs up to two runs, with no cache.

    Raises:
        LeakError: It names the first stage, symbol and date that moved.

    Example:
        outsample.audit("scenario.toml", dates=2).models
    """
    scenario, frames = scenario_and_frames(source, prices, keys)
    return audit_scenario(
        scenario, load_quotes(scenario.data, frames), dates, Resources(jobs, False, scheduler), progress
    )
