"""Deleting or truncating any one file, column or section of a saved scenario never passes, in either format."""

import copy
import json
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import tomli_w
from simulated import random_walk
from support import file_model

import outsample
from outsample.regression import saved as layout


@pytest.fixture(params=["format 1", "format 2"])
def folder(request, old):
    if request.param == "format 1":
        folder = old("saved/clean")
    else:
        bars, folder = random_walk(2, 160).round(3), Path("saved")
        models = [{"kind": "ridge", "lookback": 2}, file_model(bars["close"].pct_change().fillna(0) / 10)]
        keys = {
            "name": "A walk",
            "walk": {"train": 100},
            "trading": {"fee_bps": 1},
            "floors": {"ridge": {"sharpe": -9}},
        }
        outsample.save({"WALK": bars}, folder, models=models, jobs=1, **keys)
    assert passes(folder)
    return folder


def passes(folder, worse=False):
    """Any error but an `InputError` would be a traceback."""
    try:
        return outsample.check(folder, jobs=1, worse=worse)[0].passed
    except outsample.InputError as error:
        assert "holds no saved scenario" not in str(error)
        return False


def survivors(folder, path, versions, worse=False):
    """The names of the damaged versions of the file that pass. None stands for deleting it."""
    whole, passed = path.read_bytes(), []
    assert versions
    for name, content in versions.items():
        path.unlink() if content is None else path.write_bytes(content)
        passed += [f"{path}: {name}"] * passes(folder, worse)
        path.write_bytes(whole)
    return passed


def cuts(path):
    whole = path.read_bytes()
    lines = whole.splitlines(keepends=True)
    return {
        "deleted": None,
        "emptied": b"",
        "only its first line": lines[0],
        "half of it": whole[: len(whole) // 2],
        "all but its last line": b"".join(lines[:-1]),
        "all but a few bytes": whole[:-4],
        "not text": b"\xff\x00" * 50,
    }


def test_every_file(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    assert len(files) >= 5
    assert [name for path in files for name in survivors(folder, path, cuts(path))] == []


def test_asking_whether_it_is_worse_excuses_no_damaged_table(folder):
    """A file of signals is left out, since it is the model under test."""
    tables = [*folder.glob("*.csv"), *folder.glob("prices/*")]
    assert [name for path in tables for name in survivors(folder, path, cuts(path), worse=True)] == []


def test_every_column(folder):
    passed = []
    for path in folder.rglob("*.csv"):
        table = pd.read_csv(path, dtype=str)
        versions = {f"without {name}": table.drop(columns=name) for name in table}
        versions |= {f"{name} emptied": table.assign(**{name: ""}) for name in table}
        versions |= {"without a row": table.drop(index=len(table) - 9), "without its first row": table[1:]}
        passed += survivors(folder, path, {name: one.to_csv(index=False).encode() for name, one in versions.items()})
    assert passed == []


def without_each_part(whole, is_section, place=()):
    """The document without each of its sections, and with each emptied."""
    value = whole
    for key in place:
        value = value[key]
    for key, item in value.items():
        if not is_section((*place, key), item):
            continue
        for emptied in [False, True][: 1 + (isinstance(item, dict | list) and bool(item))]:
            changed = parent = copy.deepcopy(whole)
            for step in place:
                parent = parent[step]
            parent[key].clear() if emptied else parent.pop(key)
            yield f"{'emptied' if emptied else 'without'} {'.'.join((*place, key))}", changed
        if isinstance(item, dict):
            yield from without_each_part(whole, is_section, (*place, key))


def test_every_section_of_the_expected_results(folder):
    def is_section(place, item):
        if place[:2] == ("results", "models") and len(place) > 3:
            return place[2] in ("ridge", "buy_and_hold") and isinstance(item, dict | list)
        return len(place) <= 2 or (isinstance(item, dict | list) and bool(item))

    whole = json.loads((folder / "expected.json").read_text())
    versions = {name: json.dumps(one).encode() for name, one in without_each_part(whole, is_section)}
    assert len(versions) > 100
    assert survivors(folder, folder / "expected.json", versions) == []


def test_every_section_of_the_scenario(folder):
    whole = tomllib.loads((folder / "scenario.toml").read_text())
    versions = {name: tomli_w.dumps(one).encode() for name, one in without_each_part(whole, lambda *_: True)}
    # With no models the default network would be trained, so they are swapped for a quick one.
    versions["without models"] = tomli_w.dumps(whole | {"models": [{"kind": "drift"}]}).encode()
    assert survivors(folder, folder / "scenario.toml", versions) == []


def test_large_tables(monkeypatch):
    monkeypatch.setattr(layout, "MOST_CSV_ROWS", 100)
    outsample.save(random_walk(2, 160), "saved", models=["ridge"], walk={"train": 100}, jobs=1)
    table = Path("saved/forecasts.parquet")
    assert list(pd.read_parquet(table)) == ["origin", "symbol", "horizon", "ridge"]
    assert passes("saved")
    assert survivors("saved", table, cuts(table)) == []


def test_the_command_names_each_damaged_scenario_and_checks_the_rest(old, command):
    for name in ("expected.json", "scenario.toml"):
        Path(shutil.move(old("saved/clean"), f"lost_{name[:3]}"), name).unlink()
    old("saved/clean")
    status, printed, errors = command("check", ".", "--jobs", 1)
    assert (status, printed.splitlines()[0]) == (2, "clean: same")
    assert "lost_exp/expected.json is missing" in errors
    assert "lost_sce/scenario.toml is missing" in errors


def test_a_damaged_output_folder_is_not_compared(old):
    whole = Path(shutil.move(old("output"), "whole"))
    damaged = old("output")
    for path in (damaged / name for name in ("results.json", "forecasts.csv", "equity.csv")):
        for content in cuts(path).values():
            path.unlink() if content is None else path.write_bytes(content)
            with pytest.raises(outsample.InputError, match=path.name):
                outsample.compare(damaged, whole, worse=True)
            shutil.copy(whole / path.name, path)
