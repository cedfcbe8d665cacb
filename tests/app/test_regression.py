"""Each planted fault must fail `check`, which must name the input or the first stage that differs."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from simulated import random_walk, together
from support import TINY_LSTM, file_model, in_a_process, write_scenario

import outsample
from outsample.engine.dataset import dataset
from outsample.engine.evidence import luck
from outsample.engine.trading import backtester
from outsample.engine.walk import predicting
from outsample.scenario.sources import shipped
from outsample.strategies.networks import epoch
from outsample.strategies.networks.runtime import tf

BARS = random_walk(0, 300).round(4)
MINE = "from sklearn.linear_model import Ridge\n\ndef build():\n    return Ridge(alpha=1)\n"


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, 1))


def save(models, **keys):
    BARS.to_csv("X.csv")
    Path("mine.py").write_text(MINE)
    write_scenario(
        data={"files": ["X.csv"]}, walk={"train": 150, "step": 50}, trading={"fee_bps": 1}, models=models, **keys
    )
    outsample.save("scenario.toml", "saved", jobs=1)
    Path("X.csv").unlink()


@pytest.fixture
def saved():
    save([{"kind": "python", "name": "mine", "factory": "mine.py:build", "version": "1"}])


@pytest.fixture
def saved_network(networks_here):
    save([TINY_LSTM | {"kind": "compact_lstm"}])


@pytest.fixture
def failure(command):
    def check():
        status, printed, _ = command("check", "saved", "--jobs", 1, "--html", "comparison.html")
        assert status == 1
        assert "Stage " in Path("comparison.html").read_text()
        return printed

    return check


def test_an_untouched_scenario_passes_wherever_it_moves_and_whatever_was_tried_since(saved, command):
    outsample.run(BARS, models=["ridge"], walk={"train": 100})
    Path("moved").mkdir()
    for name in ("saved", "mine.py"):
        shutil.move(name, "moved")
    status, printed, _ = command("check", "moved", "--jobs", 1)
    assert (status, printed.splitlines()[0]) == (0, "saved: same")
    assert {path.suffix for path in Path("moved/saved").rglob("*.*")} == {".csv", ".json", ".toml"}
    assert str(Path.cwd()) not in "".join(path.read_text() for path in Path("moved/saved").rglob("*.*"))


def test_an_edited_price(saved, failure):
    edit("saved/prices/X.csv", f",{BARS['close'].iloc[210]},", f",{BARS['close'].iloc[210] + 0.01},")
    printed = failure()
    assert f"Prices changed: X first differs on {BARS.index[210].date()}" in printed
    assert f"mine's first differ on {BARS.index[210].date()} (X), in step 2" in printed


def test_a_changed_fee_fails_until_it_is_accepted(saved, failure, command):
    before = json.loads(Path("saved/expected.json").read_text())["results"]["models"]["mine"]["trading"]["sharpe"]
    edit("saved/scenario.toml", "fee_bps = 1", "fee_bps = 5")
    printed = failure()
    assert "Settings changed: trading.fee_bps from 1.0 to 5.0" in printed
    assert f"mine: Sharpe {before:.2f} -> " in printed
    assert "Stage forecasts" not in printed
    assert [command("check", "saved", "--jobs", 1, *more)[0] for more in (["--update"], [])] == [0, 0]


def test_an_edit_to_a_users_model(saved, failure):
    edit("mine.py", "alpha=1", "alpha=9")
    printed = failure()
    assert "Model code changed: mine.py" in printed
    assert "Stage forecasts: mine's first differ on 2005-07-29 (X), in step 1" in printed


def test_signals_shifted_by_a_bar(saved, failure, monkeypatch):
    honest = backtester.make_targets

    def early(*arguments):
        targets = honest(*arguments)
        return replace(targets, weights=np.roll(targets.weights, -1, axis=0))

    monkeypatch.setattr(backtester, "make_targets", early)
    assert failure().splitlines()[1].startswith("  Stage positions")


def test_a_changed_statistic(saved, failure, monkeypatch):
    monkeypatch.setattr(luck, "timing_rank", lambda *_: 1.0)
    assert "Stage statistics: 1 figure moved, first mine's evidence.trading.timing_rank" in failure()


def test_a_scaler_fitted_on_everything(saved_network, failure, monkeypatch):
    honest = dataset.fit_spans

    def on_everything(columns, starts, stops, scaler):
        return honest(columns, starts, np.full_like(stops, len(columns)) if scaler == "minmax" else stops, scaler)

    monkeypatch.setattr(dataset, "fit_spans", on_everything)
    assert "Stage forecasts: compact_lstm's first differ" in failure()


def test_the_wrong_lstm_gradient(saved_network, failure, monkeypatch):
    def first_version(**arguments):
        return tf.raw_ops.BlockLSTMGrad(**arguments)

    monkeypatch.setattr(tf.raw_ops, "BlockLSTMGradV2", first_version)
    epoch.compiled_epoch.cache_clear()
    try:
        printed = failure()
    finally:
        epoch.compiled_epoch.cache_clear()
    assert "Stage forecasts: compact_lstm's first differ on 2005-07-29" in printed
    assert "Tight test: compact_lstm" in printed


def test_elsewhere_a_network_is_held_to_its_band(saved_network, failure, command, monkeypatch):
    def scale_outputs(factor):
        honest = predicting._in_a_full_batch
        monkeypatch.setattr(
            predicting,
            "_in_a_full_batch",
            lambda predict, size, windows: honest(predict, size, windows) * (factor if windows.shape[1] == 6 else 1),
        )

    scale_outputs(1 + 1e-5)
    failure()
    edit("saved/expected.json", '"tensorflow": "', '"tensorflow": "0.')
    status, printed, _ = command("check", "saved", "--jobs", 1)
    assert (status, "Band test" in printed, "Libraries changed: tensorflow" in printed) == (0, True, True)
    scale_outputs(1.5)
    assert "against a band of" in failure()


def test_floors_hold_even_after_an_update(command):
    save([{"kind": "ridge"}], floors={"ridge": {"sharpe": 9, "max_drawdown": -0.9}})
    status, printed, _ = command("check", "saved", "--update")
    assert (status, printed.count("Floor broken"), "ridge's sharpe is" in printed) == (1, 1, True)


@pytest.mark.parametrize(("symbols", "floor", "found"), [(6, -0.5, None), (6, 0.5, ""), (1, -0.5, "undefined")])
def test_a_floor_on_the_rank_ic(symbols, floor, found):
    keys = {"models": ["ridge"], "walk": {"train": 150}, "floors": {"ridge": {"rank_ic": floor}}}
    outsample.save(together(0, symbols, 250), "saved", jobs=1, **keys)
    broken = outsample.check("saved", jobs=1)[0].differences
    assert [line.startswith(f"Floor broken: ridge's rank_ic is {found}") for line in broken] == [True] * (
        found is not None
    )


def test_forecast_files_actions_and_odd_symbols_are_frozen_faithfully():
    bars = BARS.assign(divCash=np.where(np.arange(300) % 60 == 5, 0.5, 0))
    keys = {"models": [file_model(BARS["close"].pct_change().fillna(0))], "walk": {"train": 150}}
    direct, frozen = outsample.run({"BTC/USD": bars}, **keys), outsample.save({"BTC/USD": bars}, "saved", **keys)
    Path("given.csv").unlink()
    assert frozen.summary["models"] == direct.summary["models"]
    assert outsample.check("saved")[0].passed


def test_saving_overwrites_none_of_the_users_files(command):
    BARS.to_csv("X.csv")
    write_scenario(data={"files": ["X.csv"]})
    status, _, errors = command("save", "scenario.toml", ".")
    assert (status, "already holds scenario.toml" in errors) == (2, True)


def test_a_later_format_is_refused(saved, command):
    edit("saved/expected.json", '"format": 2', '"format": 3')
    assert "from a later release" in command("check", "saved")[2]


def test_compare(command):
    for name, fee in (("a", 1), ("b", 1), ("c", 4)):
        outsample.run(BARS, models=["ridge"], walk={"train": 150}, trading={"fee_bps": fee}).write(name)
    assert command("compare", "a", "b")[0] == 0
    status, printed, _ = command("compare", "a", "c")
    assert (status, "trading.fee_bps from 1.0 to 4.0" in printed, "first on 2005-08-01" in printed) == (1, True, True)


def test_shipped_scenarios_pass_with_other_instructions():
    restricted = {"TF_ENABLE_ONEDNN_OPTS": "1", "ONEDNN_MAX_CPU_ISA": "SSE41", "XLA_FLAGS": "--xla_cpu_max_isa=SSE4_2"}
    checked = in_a_process(
        "check", shipped("saved/planted_edge"), shipped("saved/crash_2008"), env=os.environ | restricted
    )
    assert (checked.returncode, checked.stdout.count("Band test")) == (0, 2), checked.stdout
