"""Makes each saved scenario under pytest's paths a test. Loaded by every pytest run, so it imports nothing heavy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from outsample.engine.base.errors import OutsampleError


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    beside = ("expected.json", "forecasts.csv")
    if file_path.name == "scenario.toml" and all(file_path.with_name(name).is_file() for name in beside):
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
            comparison = check_folder(self.path.parent)
        except OutsampleError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if not comparison.passed:
            accept = f"To accept the change: outsample check --update {self.path.parent}"
            pytest.fail("\n".join([*comparison_lines(comparison), accept]), pytrace=False)

    def reportinfo(self) -> tuple[Path, Any, str]:
        return self.path, 0, f"saved scenario {self.name}"
