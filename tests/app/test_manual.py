"""Runs each page's examples in order. A block that starts with `# file: NAME` is written out instead."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT

from outsample.engine.settings import data, trading, verdict, walk
from outsample.scenario.sources import shipped
from outsample.strategies.settings.kinds import KINDS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples(page, command):
    shutil.copy(shipped("prices/AAPL.csv"), ".")
    for language, text in BLOCK.findall(page.read_text()):
        if file := re.match(r"# file: (\S+)", text):
            Path(file[1]).write_text(text)
        elif language == "python":
            exec(text, {"__name__": "__main__"})
        else:
            for line in text.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                status, _, errors = command(*arguments)
                assert (program, status) == ("outsample", 0), errors


def test_the_reference_names_every_key():
    tables = [data.DataSettings, walk.WalkSettings, trading.TradingSettings, verdict.VerdictSettings]
    keys = {key for table in (*tables, *KINDS.values()) for key in table.model_fields}
    assert keys <= set(re.findall(r"`(\w+)`", (ROOT / "docs/scenario.md").read_text()))


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
