import logging
import os
import pickle
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from simulated import random_walk, together
from sklearn.dummy import DummyRegressor
from support import OUTSAMPLE, TINY_LSTM, forecasts_of, in_a_process, write_scenario

import outsample

BARS = random_walk(0, 300)


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_worker_and_two_give_the_same_forecasts_and_a_step_alone_equals_itself_within_a_run():
    model = TINY_LSTM | {"kernel": "xla", "seeds": 2, "dropout": 0.1}
    one, two = (
        outsample.run(BARS, models=model, walk={"train": 100, "step": 40}, jobs=jobs, cache=False) for jobs in (1, 2)
    )
    assert one.forecasts.equals(two.forecasts)
    alone = forecasts_of(outsample.run(BARS, models=model, walk={"train": 260, "step": 40}, cache=False), "lstm")
    assert alone.equals(forecasts_of(one, "lstm").iloc[160:])


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_and_leaves_no_worker(stop, workspace):
    BARS.to_csv("X.csv")
    walk = {"train": 100, "step": 10, "update": "finetune", "retrain_every": 5}
    write_scenario(data={"files": ["X.csv"]}, walk=walk, models=[TINY_LSTM | {"epochs": 200, "finetune_epochs": 200}])
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    command = [OUTSAMPLE, "run", "scenario.toml", "--jobs", "2"]
    run = psutil.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    signal.signal(signal.SIGINT, inherited)
    wait_until(lambda: len(list(workspace.glob("cache/fits/*/[!.]*"))) >= 10)
    children = run.children(recursive=True)
    # Ctrl-C reaches the whole process group; a kill reaches the parent alone.
    (os.killpg if stop == signal.SIGINT else os.kill)(run.pid, stop)
    errors = run.communicate(timeout=60)[1]
    assert run.returncode != 0
    assert "Traceback" not in errors
    assert children
    wait_until(lambda: all(map(is_gone, children)), seconds=20)
    resumed = outsample.run("scenario.toml")
    assert 5 <= resumed.findings.walked.fits_reused < 21
    assert resumed.forecasts.equals(outsample.run("scenario.toml", cache=False).forecasts)


MODEL_THAT_NEEDS_ITS_FILES = """
import time
from sklearn.ensemble import ExtraTreesRegressor
from helper import TREES

class Slow(ExtraTreesRegressor):
    def fit(self, rows, labels):
        time.sleep(0.2)
        return super().fit(rows, labels)

def build():
    return Slow(n_estimators=TREES)
"""


def test_a_cluster_that_loses_a_worker_gives_the_local_forecasts(tmp_path, workspace):
    BARS.to_csv("X.csv")
    Path("mine.py").write_text(MODEL_THAT_NEEDS_ITS_FILES)
    Path("helper.py").write_text("TREES = 3\n")
    models = [TINY_LSTM, {"kind": "python", "factory": "mine.py:build", "version": "1"}]
    write_scenario(data={"files": ["X.csv"]}, walk={"train": 100, "step": 10}, models=models)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    quiet = {
        "cwd": elsewhere,
        "stderr": subprocess.DEVNULL,
        "env": os.environ | {"OUTSAMPLE_HOME": str(elsewhere / "home")},
    }
    dask, local = (
        [sys.executable, "-m", "dask"],
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    processes = [
        subprocess.Popen([*dask, "scheduler", *local, "--port", "0", "--scheduler-file", "where.json"], **quiet)
    ]
    try:
        where = elsewhere / "where.json"
        address = wait_until(lambda: where.exists() and re.search(r"tcp://[\d.:]+", where.read_text()))[0]
        processes += [
            subprocess.Popen([*dask, "worker", address, *local, "--nthreads", "1", "--no-nanny"], **quiet)
            for _ in range(2)
        ]
        processes.append(
            run := subprocess.Popen([OUTSAMPLE, "run", "scenario.toml", "--scheduler", address, "--out", "far"])
        )
        wait_until(lambda: len(list(workspace.glob("cache/fits/*/[!.]*"))) >= 10 or run.poll() is not None)
        assert run.poll() is None
        processes[1].kill()
        assert run.wait(timeout=240) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert not (elsewhere / "home").exists()
    outsample.run("scenario.toml", cache=False).write("near")
    pd.testing.assert_frame_equal(pd.read_csv("far/forecasts.csv"), pd.read_csv("near/forecasts.csv"), check_exact=True)


def test_two_runs_share_a_cache_even_beside_files_that_shadow_modules():
    BARS.to_csv("X.csv")
    for name in ("engine", "strategies", "signal"):
        Path(f"{name}.py").write_text("raise SystemExit('a file of the user was imported')")
    write_scenario(data={"files": ["X.csv"]}, walk={"train": 100, "step": 20}, models=[TINY_LSTM])
    first = subprocess.Popen([OUTSAMPLE, "run", "scenario.toml", "--out", "a", "--jobs", "1"])
    second = in_a_process("run", "scenario.toml", "--out", "b", "--jobs", "1")
    assert (first.wait(), second.returncode) == (0, 0)
    assert Path("a/forecasts.csv").read_bytes() == Path("b/forecasts.csv").read_bytes()
    assert all(re.match(r"[\w ]+: \d+%", line) for line in second.stderr.splitlines())  # progress, and no other noise


@pytest.fixture
def cluster():
    import distributed

    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, processes=False, protocol="tcp", silence_logs=logging.CRITICAL) as running:
        yield running


def test_a_clusters_tasks_do_not_carry_the_history(cluster, monkeypatch):
    from distributed.cfexecutor import ClientExecutor

    sizes, submit = [], ClientExecutor.submit
    monkeypatch.setattr(
        ClientExecutor, "submit", lambda self, *call: sizes.append(len(pickle.dumps(call))) or submit(self, *call)
    )
    model = {"model": DummyRegressor(), "pooled": True}
    outsample.run(together(0, 5, 3000), models=model, walk={"step": 500}, scheduler=cluster.scheduler_address)
    assert len(sizes) == 5
    assert max(sizes) < 5_000  # the returns alone are 120,000 bytes


def test_a_lost_scheduler_is_named(cluster):
    def close_once(done, _total):
        if done:
            cluster.close()

    keys = {"models": {"model": DummyRegressor()}, "walk": {"train": 100, "step": 5}, "progress": close_once}
    with pytest.raises(outsample.InputError, match=r"scheduler at tcp://127.0.0.1:\d+ was lost"):
        outsample.run(BARS, scheduler=cluster.scheduler_address, **keys)


def test_keras_loads_without_its_optional_libraries_and_leaves_them_importable():
    script = (
        "import sys, outsample.strategies.networks.lean_loading;"
        "print(sorted({'keras', 'sklearn', 'scipy', 'matplotlib'} & set(sys.modules))); import sklearn.linear_model"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "['keras']"
