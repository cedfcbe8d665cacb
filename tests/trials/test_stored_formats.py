import json
import shutil
import sys
from pathlib import Path

import pytest

import outsample
from outsample.engine.evidence.trials import read_trials

HERE = Path(__file__).parent
SCENARIO = HERE / "format_1/scenario.toml"


def count(**keys):
    return outsample.run(SCENARIO, jobs=1, **keys).summary["search"]["trials"]


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the key of a Python model depends on its bytecode")
@pytest.mark.parametrize("stored", ["format_1/trials", "format_2"])
def test_rerunning_a_recorded_study_adds_no_trial(stored, workspace, command):
    shutil.copytree(HERE / stored, workspace / "trials")
    before = json.loads(command("trials", "--json")[1])
    assert len(before) == 7
    assert "7 trials in" in command("trials")[1]
    assert [count(), count()] == [7, 7]
    assert json.loads(command("trials", "--json")[1]) == before


def test_an_old_trial_is_taken_only_by_its_own_study_and_only_once(workspace):
    shutil.copytree(HERE / "format_1/trials", workspace / "trials")
    ridge = {"kind": "ridge", "lookback": 2}
    assert count(models=[ridge | {"max_train": 30}]) == 8
    assert count(models=[ridge | {"lookback": 3}]) == 9
    assert count(models=[ridge]) == 9
    assert count(models=[ridge], trading={"fill": "same_close"}) == len(read_trials()) == 10
