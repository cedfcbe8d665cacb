"""The command `forecast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from outsample.cli import terminal
from outsample.cli.options import (
    AsJson,
    Data,
    Jobs,
    Models,
    NoCache,
    Refresh,
    Scheduler,
    Sources,
    print_json,
    scenario_of,
    start_workers_early,
)
from outsample.reports import wording

if TYPE_CHECKING:
    pass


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
    scenario = scenario_of(sources, data, model)
    start_workers_early(context, scenario, not no_cache, scheduler)
    from outsample.api import forecasting as api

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
        print_json(outlook.rows())
    else:
        _print_outlook(outlook.rows(), [*outlook.candidates, "last_value"], outlook.coverage)
        terminal.say(f"Chart, and every baseline: {page}")


def _print_outlook(rows: list[dict[str, Any]], models: list[str], coverage: float) -> None:
    for symbol, origin in dict.fromkeys((row["symbol"], row["origin"]) for row in rows):
        terminal.say(f"{symbol} from {origin}", "bold")
        terminal.print_table(
            ["Model", "For", "Forecast", "Return", f"{coverage:.0%} from", "to", "Followed"],
            (
                (
                    "",
                    [
                        *(row["model"], row["target"], wording.price(row["forecast_price"])),
                        wording.fine_percent(row["forecast_return"]),
                        *(wording.price(row[key]) for key in ("lower_price", "upper_price", "actual_price")),
                    ],
                )
                for row in rows
                if row["symbol"] == symbol and row["model"] in models
            ),
        )


COMMANDS = (forecast,)
