"""What the commands print. Users' text is never read as markup or as control codes."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from outsample.engine.base.progress import listener
from outsample.reports import figures, wording
from outsample.reports.notes import grouped

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_TONES = {"suspect": "bold red", "edge": "bold green", "skill_only": "bold cyan", "inconclusive": "bold yellow"}
_MOST_REASONS = 5
_MOST_OF_A_KIND = 3
# With the line that names the rest, the notes fit a screen of 80 by 24.
_NOTE_ROWS, _SCREEN_WIDTH = 18, 80
_UNWRAPPED_WIDTH = 160


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, highlight=False)
    if not console.is_terminal:
        console.width = _UNWRAPPED_WIDTH
    return console


def _printable(words: str) -> str:
    escaped = _CONTROL.sub(lambda code: code[0].encode("unicode_escape").decode(), words)
    encoding = Console().encoding
    return escaped.encode(encoding, "replace").decode(encoding)


def _text(words: str, style: str = "") -> Text:
    return Text(_printable(words), style)


def say(words: str, style: str = "") -> None:
    console = _console()
    # Prose wraps at words in a terminal. In a log it stays on one line, where it can be searched.
    console.print(_text(words, style), soft_wrap=not console.is_terminal)


def print_error(message: str) -> None:
    _console(stderr=True).print(_text("error: ", "bold red") + _text(message), soft_wrap=True)


def print_table(headings: Iterable[str], rows: Iterable[tuple[str, list[str]]], left: int = 1) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    console, rows, headings = _console(), list(rows), list(headings)
    widths = [max(map(len, column)) for column in zip(headings, *(cells for _, cells in rows), strict=False)]
    is_tight = sum(widths) + 2 * len(widths) > console.width
    for at, heading in enumerate(headings):
        # Where room is short, names and headings fold, and figures never do.
        least = max(map(len, [*heading.split(), *(cells[at] for _, cells in rows)]), default=0)
        width = least if is_tight and at >= left else None
        table.add_column(_text(heading), justify="left" if at < left else "right", overflow="fold", width=width)
    for style, cells in rows:
        table.add_row(*map(_text, cells), style=style)
    console.print(table)


@contextmanager
def progress_bar(what: str) -> Iterator[Callable[[int, int], None]]:
    """Shows every stage that reports its progress meanwhile. It gives the callback for a stage named `what`."""
    from outsample.cli.progress import StageDisplay

    console = Console(stderr=True, highlight=False)
    display = StageDisplay(console)

    def update(stage: str, done: int, total: int) -> None:
        display.update(_printable(stage), done, total)

    token = listener.set(update)
    try:
        with display.live if console.is_interactive else nullcontext():
            yield partial(update, what)
    finally:
        listener.reset(token)


def print_summary(summary: dict[str, Any]) -> None:
    models, candidates = summary["models"], wording.ranked_candidates(summary)
    for note in summary["notes"]:
        if note["kind"] == "live":
            say(note["text"], "bold")
    for name in candidates[:_MOST_REASONS]:
        model = models[name]
        say(f"{name}: {model['verdict']}", _TONES.get(model["verdict"], "bold"))
        say(f"{model['reason']} {wording.unchecked(model)}".rstrip())
    if candidates:
        detectable = wording.number(models[candidates[0]]["detectable_information_ratio"])
        say(f"{wording.trials_sentence(summary)} The smallest detectable information ratio is {detectable}.\n", "dim")
    say(f"{summary['name']}", "bold")
    say(f"Out of sample from {summary['first_origin']} to {summary['last_bar']}, after costs.")
    with_verdicts, columns = len(candidates) > _MOST_REASONS, figures.headline(summary)
    if with_verdicts:  # a grid's names need the room
        columns = [figure for figure in columns if figure != figures.FIGURES["max_drawdown_date"]]
    print_table(
        ["Model", *["Verdict"] * with_verdicts, *(figure.heading for figure in columns)],
        (
            (
                "bold" if model["candidate"] else "",
                [name, *[model["verdict"] or ""] * with_verdicts, *(figure.text(summary, name) for figure in columns)],
            )
            for name, model in models.items()
        ),
    )
    print_notes([note for note in summary["notes"] if note["kind"] not in ("live", "adjusted")], "The report has")


def print_notes(notes: list[dict[str, str]], where_else: str = "--json has") -> None:
    """As many notes as fit one screen: the first of every kind, the weightiest kinds first, before any second."""
    groups = grouped(notes)
    lines, rows = [group.lines for group in groups], 0
    shown = [0] * len(groups)
    for turn, at in ((turn, at) for turn in range(_MOST_OF_A_KIND) for at in range(len(groups))):
        if turn == shown[at] < len(lines[at]):
            has_heading = turn == 0 and len(lines[at]) > 1
            needed = len(textwrap.wrap(f"  {lines[at][turn]}", _SCREEN_WIDTH)) + has_heading
            if rows + needed <= _NOTE_ROWS or not rows:
                rows, shown[at] = rows + needed, turn + 1
    for group, own, count in zip(groups, lines, shown, strict=True):
        style = "yellow" if group.is_weighty else "dim"
        is_sample = 0 < count < len(own)
        if is_sample:
            say(f"{group.heading} ({group.extent}), such as:", style)
        for line in own[:count]:
            say(f"  {line}" if is_sample else line, style)
    if unseen := sum(map(len, lines)) - sum(shown):
        kinds = ", ".join(group.heading.lower() for group, count in zip(groups, shown, strict=True) if not count)
        say(f"{where_else} {wording.counted(unseen, 'more note')}{f', also on: {kinds}' * bool(kinds)}.", "dim")
