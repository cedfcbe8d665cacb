"""We replace only what we wrote."""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from simulated import random_walk
from support import write_scenario

import outsample
from outsample.engine.base.files import staged_folder, write_atomically
from outsample.output import tables
from outsample.output.ownership import OutputFolder
from outsample.study import stages

BARS = random_walk(0, 130)
KEYS = {"models": [{"kind": "ridge"}], "walk": {"train": 100}}


@pytest.fixture
def result():
    return outsample.run(BARS, jobs=1, **KEYS)


@pytest.fixture
def refused(command, contents, monkeypatch):
    """Runs a command that must stop before the walk and change nothing. Gives its message."""
    BARS.to_csv("X.csv")
    write_scenario(data={"files": ["X.csv"]}, **KEYS)

    def run(*arguments):
        before = contents(".")
        with monkeypatch.context() as patch:
            patch.setattr(stages, "walk_forward", lambda *_, **__: pytest.fail("the walk began"))
            status, _, errors = command(*arguments)
        assert (status, contents(".")) == (2, before)
        return errors

    return run


def test_an_input_is_not_overwritten(refused):
    Path("px").mkdir()
    BARS.to_csv("px/equity.csv")
    assert "reads the files in px" in refused("run", "px", "--out", "px", "--model", "ridge")
    assert "which this run reads" in refused("run", "px/equity.csv", "--out", "px", "--model", "ridge")
    assert "reads the files in" in refused("save", "px", "px")


def test_our_own_output_is_not_overwritten_while_it_is_an_input(result, refused):
    result.write("out")
    Path("link.csv").symlink_to("out/equity.csv")
    assert "which this run reads" in refused("run", "link.csv", "--out", "out", "--model", "ridge")


@pytest.mark.parametrize("name", ["orders.csv", "report.html", "results.json", "repairs.csv", "forecasts.parquet"])
def test_a_strangers_file_is_not_overwritten(name, refused):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert f"already holds {name}" in refused("run", "scenario.toml", "--out", "out")


def test_nor_is_one_of_ours_that_was_edited(result, contents):
    result.write("out")
    with Path("out/orders.csv").open("a") as file:
        file.write("checked by me\n")
    before = contents("out")
    with pytest.raises(outsample.InputError, match="changed since"):
        result.write("out")
    assert contents("out") == before


def test_a_saved_scenario_is_not_overwritten(refused, old):
    outsample.save("scenario.toml", "m", jobs=1)
    for folder in ("m", old("saved/clean")):
        assert "is a saved scenario" in refused("run", f"{folder}/scenario.toml", "--out", folder)
        assert "check --update" in refused("save", f"{folder}/scenario.toml", folder)


def test_saving_again_replaces_a_saved_scenario_but_for_the_users_part(refused, old):
    folder = old("saved/ranked")
    (folder / "prices/notes.txt").write_text("mine")
    outsample.save("scenario.toml", folder, jobs=1)
    assert sorted(path.name for path in (folder / "prices").iterdir()) == ["X.csv", "notes.txt"]
    with (folder / "scenario.toml").open("a") as file:
        file.write("[floors.ridge]\nsharpe = 1\n")
    assert "changed since" in refused("save", "scenario.toml", folder)


def test_the_comparison_page_replaces_only_another(refused, command, old):
    folder = old("saved/clean")
    for name in ("X.csv", "clean/expected.json", "clean", old("output") / "report.html"):
        assert "already exists" in refused("check", folder, "--html", name)
    assert [command("compare", "output", "output", "--html", "page.html")[0] for _ in range(2)] == [0, 0]


def test_an_unusable_folder_is_refused_before_the_walk(refused, monkeypatch):
    assert "X.csv is a file" in refused("run", "scenario.toml", "--out", "X.csv/out")
    assert "too long" in refused("run", "scenario.toml", "--out", "x" * 300)

    def read_only(**_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(tempfile, "TemporaryFile", read_only)  # permissions would not stop CI, which runs as root
    assert "Read-only file system" in refused("run", "scenario.toml", "--out", "out")
    assert "Read-only file system" in refused("save", "scenario.toml", "out")


def test_the_folders_of_the_first_release_are_ours(result, old):
    folder = old("output")
    (folder / "notes.txt").write_text("mine")
    result.write(folder)
    assert outsample.compare(folder, result.write("fresh").parent).passed
    assert (folder / "notes.txt").read_text() == "mine"
    OutputFolder(old("forecast"), ("forecast.html", "forecast.csv")).check()


def test_but_not_a_file_that_took_the_place_of_one_of_theirs(result, old):
    BARS.to_csv(old("output") / "equity.csv")
    with pytest.raises(outsample.InputError, match=r"already holds equity\.csv"):
        result.write("output")


def test_stale_files_go_and_another_commands_stay(result, monkeypatch):
    other = OutputFolder(Path("out"), ("forecast.csv",))
    with other.replacing() as stage:
        (stage / "forecast.csv").write_text("ours too")
    result.write("out")
    monkeypatch.setattr(tables, "MOST_CSV_ROWS", 100)
    result.write("out")
    assert sorted(path.name for path in Path("out").glob("forecast*")) == ["forecast.csv", "forecasts.parquet"]
    other.check()


def test_a_kill_while_files_move_leaves_them_all_ours(result, monkeypatch):
    result.write("out")
    other, replace = outsample.run(BARS, jobs=1, **KEYS | {"walk": {"train": 90}}), Path.replace

    def stop_at_orders(path, target):
        if target.name == "orders.csv":
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stop_at_orders)
        other.write("out")
    assert outsample.compare(result.write("out").parent, result.write("fresh").parent).passed


def test_a_killed_runs_leftovers_are_cleared_and_a_live_ones_are_not():
    script = (
        "from pathlib import Path\nfrom outsample.engine.base.files import staged_folder\n"
        "with staged_folder(Path('out')) as stage:\n    (stage / 'a').touch()\n"
        "    print(stage, flush=True)\n    input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        theirs = Path(run.stdout.readline().decode().strip())
        from_the_first_release = shutil.copytree(theirs, theirs.with_name(f".{'0' * 32}.partial"))
        with staged_folder(Path("out")):
            assert ((theirs / "a").exists(), from_the_first_release.exists()) == (True, False)
        run.kill()
    with staged_folder(Path("out")):
        pass
    assert list(Path("out").iterdir()) == []


def test_an_abandoned_partial_file_is_cleared_once_it_is_old():
    stale, fresh = (Path(f".{digit * 32}.partial").absolute() for digit in "01")
    for path in (stale, fresh):
        path.touch()
    os.utime(stale, (0, 0))
    write_atomically(Path("entry").absolute(), b"")
    assert (stale.exists(), fresh.exists()) == (False, True)
