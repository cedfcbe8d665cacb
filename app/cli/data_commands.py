"""The command `data`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from outsample.cli import terminal
from outsample.cli.options import (
    SOURCE_HELP,
    AsJson,
    Refresh,
    print_json,
    scenario_of,
)
from outsample.reports import wording

if TYPE_CHECKING:
    pass


def data(
    sources: Annotated[list[str], typer.Argument(help=SOURCE_HELP)], as_json: AsJson = False, refresh: Refresh = False
) -> None:
    """Say what was read from price files, without running anything."""
    settings = scenario_of(sources).data
    from outsample.engine.prices.describe import describe_prices
    from outsample.engine.prices.load import load_quotes

    described = describe_prices(load_quotes(settings, refresh=refresh), settings)
    if as_json:
        print_json(described)
    else:
        _print_prices(described)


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
    terminal.print_notes(described["notes"])


COMMANDS = (data,)
