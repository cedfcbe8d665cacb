"""Runs each page's examples in order, and holds the output that it shows to the real one.

A block that starts with `# file: NAME` is written out instead. A `text` block straight after an example is its output,
in which `...` stands for anything, and `~` marks a network's figure, which differs a little between processors.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT

from outsample.engine.settings import data, series, trading, verdict, walk
from outsample.scenario.scenario import Floors
from outsample.scenario.sources import shipped
from outsample.strategies.settings.kinds import KINDS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(sh|python|toml|csv)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


def shows(shown, printed):
    """Line breaks, spacing and the length of a table's rule do not count."""

    def words(text):
        return " ".join(re.sub("─+", "─", text).split())

    pattern = ".*".join(re.escape(words(part)).join([" ?", " ?"]) for part in shown.split("..."))
    match = re.fullmatch(re.sub(r"\\~(\\[-+])?[\d\\.]*\d", r"([-+]?[\\d.]+)", pattern), words(printed))
    roughly = [float(number) for number in re.findall(r"~([-+]?[\d.]*\d)", shown)]
    return bool(match) and [float(number) for number in match.groups()] == pytest.approx(roughly, rel=0.3)


def test_shown_output_must_be_the_real_one():
    assert shows("a: 1.5%\n...\nend", "a:   1.5%\nmore\nlines\nend\n")
    assert not shows("a: 1.5%\n...\nend", "a: 1.6%\nend")
    assert [shows("a ~-1.5%", f"a {number}%") for number in (-1.6, 1.5, -3)] == [True, False, False]
    assert not shows("a: 1.5%", "a: 1.5%\nmore")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples(page, command, capsys):
    shutil.copy(shipped("prices/AAPL.csv"), ".")
    names = {"__name__": "__main__"}
    for language, text, shown in EXAMPLE.findall(page.read_text()):
        printed = ""
        if file := re.match(r"# file: (\S+)\n", text):
            Path(file[1]).write_text(text[file.end() :] if language == "csv" else text)
        elif language == "python":
            exec(text, names)
            printed = capsys.readouterr().out
        else:
            for line in text.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                status, output, errors = command(*arguments)
                expected = re.search(r"#.*exits (?:with )?(\d)", line)
                assert (program, status) == ("outsample", int(expected[1]) if expected else 0), output + errors
                printed += output + "".join(re.findall(r"(?ms)^error: .*", errors))
        assert not shown or shows(shown, printed), f"{text}printed:\n{printed}"


@pytest.mark.parametrize(
    ("heading", "tables"),
    [
        ("[data]", [data.DataSettings]),
        ("[[data.series]]", [series.SeriesSettings]),
        ("[walk]", [walk.WalkSettings]),
        ("[[models]]", KINDS.values()),
        ("[trading]", [trading.TradingSettings]),
        ("[verdict]", [verdict.VerdictSettings]),
        ("[floors.NAME]", [Floors]),
    ],
)
def test_each_table_of_the_reference_has_a_row_for_each_of_its_keys_and_no_other(heading, tables):
    section = (ROOT / "docs/scenario.md").read_text().split(f"## `{heading}`")[1].split("\n## ")[0]
    listed = {key for cell in re.findall(r"(?m)^\| (`.*?) \|", section) for key in re.findall(r"`(\w+)`", cell)}
    assert listed - {"grid"} == {key for table in tables for key in table.model_fields}


def test_links_lead_to_a_page_and_a_heading():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
                assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings], (
                    page.name,
                    anchor,
                )
