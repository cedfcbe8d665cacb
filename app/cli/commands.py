"""Each command's arguments, and the call behind it."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from outsample.cli import terminal
from outsample.engine.errors import InputError

if TYPE_CHECKING:
    from outsample.engine.comparison import Comparison
    from outsample.scenario import Scenario

app = typer.Typer(
    help="Would this forecast have made money, or does it only look good?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_SOURCE_HELP = "A scenario (.toml), price files or folders, or Yahoo tickers."
Sources = Annotated[list[str] | None, typer.Argument(help=f"{_SOURCE_HELP} None: the demo.", show_default=False)]
Data = Annotated[list[str] | None, typer.Option("--data", help="A file or folder to replace the scenario's prices.")]
Models = Annotated[list[str] | None, typer.Option("--model", help="A kind of model to replace the scenario's.")]
Jobs = Annotated[int | None, typer.Option(min=1, max=1024, help="Worker processes. Default: one a core.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor store finished fits.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask cluster.")]
Refresh = Annotated[bool, typer.Option("--refresh", help="Replace the cached Yahoo prices.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the comparison as a page.")]


def _scenario(sources: list[str] | None, data: list[str] | None = None, models: list[str] | None = None) -> "Scenario":
    from outsample.sources import scenario_and_frames

    return scenario_and_frames(sources or None, data or None, {"models": models} if models else {})[0]


def _prepare_workers(context: typer.Context, scenario: "Scenario", cache: bool, scheduler: str | None) -> None:
    if context.obj:  # this process is the command line's own
        from outsample.cli.head_start import prepare_workers

        prepare_workers(scenario, cache, scheduler)


def _print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


@app.command()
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
    scenario = _scenario(sources, data, model)
    _prepare_workers(context, scenario, not no_cache, scheduler)
    from outsample import api, network_files, result
    from outsample.engine.walk.workers import stop_workers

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


@app.command()
def forecast(
    context: typer.Context,
    sources: Sources = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="Forecast from here. Default: the last bar.")
    ] = None,
    horizon: Annotated[int, typer.Option(min=1, help="How many bars.")] = 4,
    as_json: AsJson = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the chart goes.")] = Path("outsample-forecast"),
    data: Data = None,
    model: Models = None,
    jobs: Jobs = None,
    no_cache: NoCache = False,
    scheduler: Scheduler = None,
    refresh: Refresh = False,
) -> None:
    """Forecast the next bars from any date, trained on nothing later."""
    scenario = _scenario(sources, data, model)
    _prepare_workers(context, scenario, not no_cache, scheduler)
    from outsample import api

    with terminal.progress_bar("Training") as progress:
        outlook = api.forecast(
            scenario,
            as_of=as_of,
            horizon=horizon,
            jobs=jobs,
            cache=not no_cache,
            scheduler=scheduler,
            refresh=refresh,
            progress=progress,
        )
    page = outlook.write(out)
    if as_json:
        _print_json(outlook.rows())
    else:
        terminal.print_outlook(outlook.rows(), [*outlook.candidates, "last_value"], outlook.coverage)
        terminal.say(f"Chart, and every baseline: {page}")


@app.command()
def audit(
    context: typer.Context,
    sources: Sources = None,
    dates: Annotated[int, typer.Option(min=1, max=100, help="How many dates to tamper after.")] = 4,
    data: Data = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Tamper with the future, rerun everything, and prove that the past does not move."""
    scenario = _scenario(sources, data)
    _prepare_workers(context, scenario, False, scheduler)
    from outsample import api

    with terminal.progress_bar("Auditing", "reruns") as progress:
        report = api.audit(scenario, dates=dates, jobs=jobs, scheduler=scheduler, progress=progress)
    terminal.say(f"Passed: no lookahead in {', '.join(report.models)}.", "bold")
    terminal.say("With all later bars scrambled, and then cut off, forecasts and orders were identical up to:")
    for date, place in report.dates.items():
        terminal.say(f"  {date}, {place}")
    if report.unchecked:
        terminal.say(f"Not checked, since they come from files: {', '.join(report.unchecked)}.", "yellow")


@app.command()
def save(
    source: Annotated[str, typer.Argument(help=_SOURCE_HELP)],
    folder: Annotated[Path, typer.Argument(help="Where to freeze it.")],
    data: Data = None,
    jobs: Jobs = None,
) -> None:
    """Freeze a scenario, its prices and its results as a regression test."""
    scenario = _scenario([source], data)
    from outsample.regression.save import save as save_scenario

    with terminal.progress_bar("Saving") as progress:
        found = save_scenario(scenario, folder, jobs=jobs, progress=progress)
    terminal.print_summary(found.summary)
    terminal.say(f"Saved. Replay it with: outsample check {folder}")


@app.command()
def check(
    folders: Annotated[list[Path] | None, typer.Argument(help="Saved scenarios. None: the shipped ones.")] = None,
    update: Annotated[bool, typer.Option("--update", help="Accept what has changed.")] = False,
    html: Html = None,
    jobs: Jobs = None,
) -> None:
    """Replay saved scenarios, and exit 1 if a result has moved."""
    from outsample.regression.check import check_folder, folders_to_check

    comparisons = []
    for folder in folders_to_check(folders):
        with terminal.progress_bar(folder.name) as progress:
            comparisons.append(check_folder(folder, update, jobs, progress))
        terminal.print_comparison(comparisons[-1])
    _finish(comparisons, html)


@app.command()
def compare(before: Path, after: Path, html: Html = None) -> None:
    """Set two output folders side by side, and exit 1 if they differ."""
    from outsample.regression.folders import compare as compare_folders

    comparison = compare_folders(before, after)
    terminal.print_comparison(comparison)
    _finish([comparison], html)


def _finish(comparisons: list["Comparison"], html: Path | None) -> None:
    from outsample.engine.files import write_atomically
    from outsample.reports.comparison import comparison_page

    if html:
        write_atomically(html, comparison_page(comparisons).encode())
        terminal.say(f"Comparison: {html}")
    raise typer.Exit(0 if all(comparison.passed for comparison in comparisons) else 1)


@app.command()
def data(
    sources: Annotated[list[str], typer.Argument(help=_SOURCE_HELP)], as_json: AsJson = False, refresh: Refresh = False
) -> None:
    """Say what was read from price files, without running anything."""
    settings = _scenario(sources).data
    from outsample.engine.prices.describe import describe_prices
    from outsample.engine.prices.load import load_quotes

    described = describe_prices(load_quotes(settings, refresh=refresh), settings)
    if as_json:
        _print_json(described)
    else:
        terminal.print_prices(described)


@app.command()
def init(path: Annotated[Path, typer.Argument(help="The file to write.")] = Path("scenario.toml")) -> None:
    """Write a commented scenario to start from."""
    from outsample.engine.files import write_atomically
    from outsample.sources import shipped

    if path.exists():
        raise InputError(f"{path} already exists. Name another file.")
    # With prices beside it, the scenario runs as it stands.
    if not (prices := path.with_name("AAPL.csv")).exists():
        write_atomically(prices, shipped("prices/AAPL.csv").read_bytes())
    write_atomically(path, shipped("starter.toml").read_bytes())
    terminal.say(f"Wrote {path}, which reads {prices.name}. Edit it, then: outsample run {path}")


@app.command()
def trials(as_json: AsJson = False) -> None:
    """List everything tried in this workspace, which verdicts allow for."""
    from outsample.engine.evidence.trials import read_trials
    from outsample.engine.files import home, plain

    found = plain([vars(trial) for trial in read_trials()])
    if as_json:
        _print_json(found)
    else:
        terminal.print_trials(found, home())


@app.command()
def cache(
    action: Annotated[str, typer.Argument(metavar="[show|clear]")] = "show",
    clear: Annotated[bool, typer.Option("--clear", help="The same as `clear`.")] = False,
) -> None:
    """Show or clear the stored fits and Yahoo prices. The record of trials is never touched."""
    from outsample.engine.walk.store import cache_folder, cache_usage, clear_cache

    if action not in ("show", "clear"):
        raise InputError(f"outsample cache takes show or clear, not {action!r}.")
    if clear or action == "clear":
        clear_cache()
    terminal.say(str(cache_folder()))
    for part, (files, size) in cache_usage().items():
        terminal.say(f"  {part}: {files:,} entries, {size / 1e6:,.1f} MB")
