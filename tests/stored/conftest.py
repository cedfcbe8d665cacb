import shutil
from pathlib import Path

import pytest

# These are opened by the tests beside them. Some are meant to differ, so the plugin must not collect them.
collect_ignore = ["release_0_1_0"]


@pytest.fixture
def old():
    """Copies something that release 0.1.0 wrote into the current folder."""

    def copy(name):
        source = Path(__file__).parent / "release_0_1_0" / name
        return Path((shutil.copytree if source.is_dir() else shutil.copy)(source, source.name))

    return copy


@pytest.fixture
def contents():
    return lambda folder: {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
