"""The command `data`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from outsample.cli import terminal
from outsample.cli.options import (
    SOURCE_HELP,
    AsJson,
    Refresh,
    print_json,
    scenario_of,
)
from outsample.engine.base.errors import InputError
from outsample.engine.base.files import explained_write_errors
from outsample.reports import wording

_MOST_LISTED = 20
Draft = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a corrections file for the doubtful prices.")]


def data(
    sources: Annotated[list[str], typer.Argument(help=SOURCE_HELP)],
    as_json: AsJson = False,
    refresh: Refresh = False,
    draft: Draft = None,
) -> None:
    """Say what was read from price files, what was repaired and what is doubtful, without running anything."""
    settings = scenario_of(sources).data
    from outsample.engine.prices.describe import describe_prices
    from outsample.engine.prices.load import load_quotes
    from outsample.engine.prices.prepare import prepare_prices

    if draft and draft.exists():
        raise InputError(f"{draft} already exists, and may hold your rulings. Give --draft a new name.")
    quotes = load_quotes(settings, refresh=refresh)
    # Nothing is traded, so bars of different lengths may be listed together.
    panel = prepare_prices(quotes, settings, same_interval=False)
    described = describe_prices(panel, quotes, settings)
    if draft:
        from outsample.engine.prices.corrections import corrections_draft
        from outsample.output.tables import write_csv

        with explained_write_errors(draft):
            write_csv(corrections_draft(panel, settings), draft, panel.intraday)
    if as_json:
        print_json(described)
    else:
        _print_prices(described)
        _print_records(described, draft)


def _print_prices(described: dict[str, Any]) -> None:
    terminal.print_table(
        ["Symbol", "Rows", "Bars", "From", "To", "First close", "Last close", "Deepest drawdown", "On"],
        (
            (
                "",
                [
                    *(symbol, f"{one['rows']:,}", one["interval"], one["first_date"], one["last_date"]),
                    *(wording.price(one["first_close"]), wording.price(one["last_close"])),
                    *(wording.fine_percent(one["max_drawdown"]), one["max_drawdown_date"]),
                ],
            )
            for symbol, one in described["symbols"].items()
        ),
    )
    for columns in dict.fromkeys(", ".join(one["columns"]) for one in described["symbols"].values()):
        terminal.say(f"Columns read: {columns}.", "dim")
    terminal.print_notes([note for note in described["notes"] if note["kind"] not in ("repaired", "doubtful")])


def _print_records(described: dict[str, Any], draft: Path | None) -> None:
    for key, title, text in (("repairs", "Repairs", "action"), ("doubts", "Doubtful prices", "text")):
        if records := described[key]:
            terminal.say(f"{title}: {len(records):,}", "bold")
            for one in records[:_MOST_LISTED]:
                terminal.say(f"  {one['symbol']} {one['date']} {one['kind']}: {one[text]}")
            if len(records) > _MOST_LISTED:
                terminal.say(f"  --json lists the other {len(records) - _MOST_LISTED:,}.", "dim")
    if draft:
        terminal.say(f'Fill in the rulings in {draft}, and put corrections = "{draft.as_posix()}" under [data].')
    elif described["doubts"]:
        terminal.say("--draft corrections.csv writes a file in which to rule on them.", "dim")


COMMANDS = (data,)
