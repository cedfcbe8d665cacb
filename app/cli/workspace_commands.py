"""The commands `trials` and `cache`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from outsample.cli import terminal
from outsample.cli.options import (
    AsJson,
    print_json,
)
from outsample.engine.base.errors import InputError
from outsample.reports import wording

if TYPE_CHECKING:
    pass


def trials(as_json: AsJson = False) -> None:
    """List everything tried in this workspace, which verdicts allow for."""
    from outsample.engine.base.files import home, plain
    from outsample.engine.evidence.trials import read_trials

    found = plain([vars(trial) for trial in read_trials()])
    if as_json:
        print_json(found)
    else:
        _print_trials(found, home())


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


def _print_trials(trials: list[dict[str, Any]], workspace: Path) -> None:
    terminal.say(f"{wording.counted(len(trials), 'trial')} in {workspace}")
    rows = [
        [
            one["first_run"][:10],
            one["model"],
            one["rule"],
            ", ".join(one["symbols"])[:40],
            wording.number(one["sharpe"]),
        ]
        for one in trials
    ]
    if rows:
        terminal.print_table(["First run", "Model", "Rule", "Symbols", "Sharpe"], (("", row) for row in rows), left=4)


COMMANDS = (trials, cache)
