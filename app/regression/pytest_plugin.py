"""Makes each saved scenario under pytest's paths a test. Loaded by every pytest run, so it imports nothing heavy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from outsample.engine.base.errors import OutsampleError
from outsample.output.recognition import SAVED_FILES, is_saved_scenario

_WORSE = "outsample_worse"


def pytest_addoption(parser: pytest.Parser) -> None:
    meaning = "Fail a saved scenario only if its results are worse, not whenever they change."
    parser.getgroup("outsample").addoption("--outsample-worse", action="store_true", help=meaning)
    parser.addini(_WORSE, meaning, type="bool", default=False)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name not in SAVED_FILES:
        return None
    first = next((name for name in SAVED_FILES if file_path.with_name(name).is_file()), None)
    if file_path.name == first and is_saved_scenario(file_path.parent):
        return SavedScenario.from_parent(parent, path=file_path)
    return None


class SavedScenario(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield Replay.from_parent(self, name=self.path.parent.name)


class Replay(pytest.Item):
    def runtest(self) -> None:
        from outsample.regression.check import check_folder
        from outsample.reports.comparison import comparison_lines

        try:
            comparison = check_folder(
                self.path.parent, worse=self.config.getoption(_WORSE) or self.config.getini(_WORSE)
            )
        except OutsampleError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        lines = "\n".join(comparison_lines(comparison))
        if not comparison.passed:
            pytest.fail(f"{lines}\nTo accept the change: outsample check --update {self.path.parent}", pytrace=False)
        self.add_report_section("call", "outsample", lines)

    def reportinfo(self) -> tuple[Path, Any, str]:
        return self.path, 0, f"saved scenario {self.name}"
