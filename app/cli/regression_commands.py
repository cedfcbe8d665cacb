"""The commands `save`, `check` and `compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from outsample.cli import terminal
from outsample.cli.options import SOURCE_HELP, Data, Html, Jobs, scenario_of

if TYPE_CHECKING:
    from outsample.engine.results.comparison import Comparison


def save(
    source: Annotated[str, typer.Argument(help=SOURCE_HELP)],
    folder: Annotated[Path, typer.Argument(help="Where to freeze it.")],
    data: Data = None,
    jobs: Jobs = None,
) -> None:
    """Freeze a scenario, its prices and its results as a regression test."""
    scenario = scenario_of([source], data)
    from outsample.regression.save import save as save_scenario

    with terminal.progress_bar("Saving") as progress:
        found = save_scenario(scenario, folder, jobs=jobs, progress=progress)
    terminal.print_summary(found.summary)
    terminal.say(f"Saved. Replay it with: outsample check {folder}")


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
        _print_comparison(comparisons[-1])
    _finish(comparisons, html)


def compare(before: Path, after: Path, html: Html = None) -> None:
    """Set two output folders side by side, and exit 1 if they differ."""
    from outsample.regression.folders import compare as compare_folders

    comparison = compare_folders(before, after)
    _print_comparison(comparison)
    _finish([comparison], html)


def _finish(comparisons: list["Comparison"], html: Path | None) -> None:
    from outsample.engine.base.files import write_atomically
    from outsample.reports.comparison import comparison_page

    if html:
        write_atomically(html, comparison_page(comparisons).encode())
        terminal.say(f"Comparison: {html}")
    raise typer.Exit(0 if all(comparison.passed for comparison in comparisons) else 1)


def _print_comparison(comparison: "Comparison") -> None:
    from outsample.reports.comparison import comparison_lines

    terminal.say(
        f"{comparison.title}: {'same' if comparison.passed else 'DIFFERENT'}",
        "green" if comparison.passed else "bold red",
    )
    for line in comparison_lines(comparison):
        terminal.say(f"  {line}")


COMMANDS = (save, check, compare)
