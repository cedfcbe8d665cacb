"""The commands `run`, `audit` and `init`."""

from pathlib import Path
from typing import Annotated

import typer

from outsample.cli import terminal
from outsample.cli.options import (
    Data,
    Jobs,
    Models,
    NoCache,
    Refresh,
    Scheduler,
    Sources,
    scenario_of,
    start_workers_early,
)
from outsample.engine.base.errors import InputError


def run(
    context: typer.Context,
    sources: Sources = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output folder.")] = Path("outsample-output"),
    data: Data = None,
    model: Models = None,
    jobs: Jobs = None,
    no_cache: NoCache = False,
    scheduler: Scheduler = None,
    refresh: Refresh = False,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Also write TensorBoard logs.")] = False,
) -> None:
    """Walk forward, trade the forecasts, judge them and write the report."""
    scenario = scenario_of(sources, data, model)
    start_workers_early(context, scenario, not no_cache, scheduler)
    from outsample.api import running as api
    from outsample.engine.walk.workers import stop_workers
    from outsample.output import networks as network_files
    from outsample.output import result

    result.check_output_folder(out, scenario)
    if tensorboard:
        network_files.check_tensorboard()
    with terminal.progress_bar("Walking forward") as progress:
        found = api.run(
            scenario, jobs=jobs, cache=not no_cache, scheduler=scheduler, refresh=refresh, progress=progress
        )
        if context.obj:
            stop_workers()  # their memory is better spent on the output
        report = found.write(out, tensorboard)
    terminal.print_summary(found.summary)
    walked = found.findings.walked
    if walked.fits_reused:
        terminal.say(f"Fits: {walked.fits_trained:,} trained, {walked.fits_reused:,} from the cache.", "dim")
    terminal.say(f"Report: {report}")


def audit(
    context: typer.Context,
    sources: Sources = None,
    dates: Annotated[int, typer.Option(min=1, max=100, help="How many dates to tamper after.")] = 4,
    data: Data = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Tamper with the future, rerun everything, and prove that the past does not move."""
    scenario = scenario_of(sources, data)
    start_workers_early(context, scenario, False, scheduler)
    from outsample.api import running as api

    with terminal.progress_bar("Auditing") as progress:
        report = api.audit(scenario, dates=dates, jobs=jobs, scheduler=scheduler, progress=progress)
    terminal.say(f"Passed: no lookahead in {', '.join(report.models)}.", "bold")
    terminal.say("With all later bars scrambled, and then cut off, forecasts and orders were identical up to:")
    for date, place in report.dates.items():
        terminal.say(f"  {date}, {place}")
    if report.unchecked:
        terminal.say(f"Not checked, since they were made or fitted elsewhere: {', '.join(report.unchecked)}.", "yellow")


def init(path: Annotated[Path, typer.Argument(help="The file to write.")] = Path("scenario.toml")) -> None:
    """Write a commented scenario to start from."""
    from outsample.engine.base.files import write_atomically
    from outsample.scenario.sources import shipped

    if path.exists():
        raise InputError(f"{path} already exists. Name another file.")
    # With prices beside it, the scenario runs as it stands.
    if not (prices := path.with_name("AAPL.csv")).exists():
        write_atomically(prices, shipped("prices/AAPL.csv").read_bytes())
    write_atomically(path, shipped("starter.toml").read_bytes())
    terminal.say(f"Wrote {path}, which reads {prices.name}. Edit it, then: outsample run {path}")


COMMANDS = (run, audit, init)
