"""What the commands print. Users' text is never read as markup or as control codes."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from outsample.reports import wording

if TYPE_CHECKING:
    pass

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_TONES = {"suspect": "bold red", "edge": "bold green", "skill_only": "bold cyan", "inconclusive": "bold yellow"}
_SUMMARY_FIGURES = ("total_return", "sharpe", "max_drawdown", "max_drawdown_date", "r2_oos", "hit_rate")
_MOST_REASONS = 5
_MOST_NOTES = 6
_UNWRAPPED_WIDTH = 160


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, highlight=False)
    if not console.is_terminal:
        console.width = _UNWRAPPED_WIDTH
    return console


def _text(words: str, style: str = "") -> Text:
    printable = _CONTROL.sub(lambda code: code[0].encode("unicode_escape").decode(), words)
    encoding = Console().encoding
    return Text(printable.encode(encoding, "replace").decode(encoding), style)


def say(words: str, style: str = "") -> None:
    console = _console()
    # Prose wraps at words in a terminal. In a log it stays on one line, where it can be searched.
    console.print(_text(words, style), soft_wrap=not console.is_terminal)


def print_error(message: str) -> None:
    _console(stderr=True).print(_text("error: ", "bold red") + _text(message), soft_wrap=True)


def print_table(headings: Iterable[str], rows: Iterable[tuple[str, list[str]]], left: int = 1) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for at, heading in enumerate(headings):
        table.add_column(_text(heading), justify="left" if at < left else "right", overflow="fold")
    for style, cells in rows:
        table.add_row(*map(_text, cells), style=style)
    _console().print(table)


@contextmanager
def progress_bar(what: str, unit: str = "steps") -> Iterator[Callable[[int, int], None]]:
    from rich import progress

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), unit, progress.TimeRemainingColumn(), "left"
    title = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(title, *columns, console=Console(stderr=True), refresh_per_second=4) as bar:
        task = bar.add_task(_text(what).plain, total=None, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)


def print_summary(summary: dict[str, Any]) -> None:
    models, candidates = summary["models"], wording.ranked_candidates(summary)
    for name in candidates[:_MOST_REASONS]:
        model = models[name]
        say(f"{name}: {model['verdict']}", _TONES.get(model["verdict"], "bold"))
        say(model["reason"] + ("" if model["lookahead_checked"] else f" {wording.UNCHECKED}"))
    if candidates:
        detectable = wording.number(models[candidates[0]]["detectable_information_ratio"])
        say(f"{wording.trials_sentence(summary)} The smallest detectable information ratio is {detectable}.\n", "dim")
    say(f"{summary['name']}", "bold")
    say(f"Out of sample from {summary['first_origin']} to {summary['last_bar']}, after costs.")
    with_verdicts = len(candidates) > _MOST_REASONS
    print_table(
        ["Model", *["Verdict"] * with_verdicts, *(wording.COLUMNS[key][0] for key in _SUMMARY_FIGURES)],
        (
            (
                "bold" if model["candidate"] else "",
                [
                    name,
                    *[model["verdict"] or ""] * with_verdicts,
                    *(wording.figure(model, key) for key in _SUMMARY_FIGURES),
                ],
            )
            for name, model in models.items()
        ),
    )
    notes = [note for note in summary["notes"] if note["kind"] != "adjusted"]
    # What changes the meaning of the figures comes before remarks on the data.
    notes.sort(key=lambda note: note["kind"] not in ("left_out", "ruin", "fill", "forecasts", "delisted"))
    print_notes(notes[:_MOST_NOTES])
    if len(notes) > _MOST_NOTES:
        say(f"{len(notes) - _MOST_NOTES:,} more notes are in the report.", "dim")


def print_notes(notes: list[dict[str, str]]) -> None:
    for note in notes:
        say(f"{note['symbol']}{': ' * bool(note['symbol'])}{note['text']}", "dim")
