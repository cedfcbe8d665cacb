import numpy as np
import pytest
from simulated import random_walk, together
from support import TINY_LSTM, write_scenario

import outsample
from outsample.engine.dataset import features
from outsample.engine.walk import predicting
from outsample.strategies import baselines

BARS = random_walk(0, 330)
WALK = {"train": 150, "step": 40}
LEAKS = {
    "centred average": lambda bars: bars["close"].rolling(5, center=True, min_periods=1).mean(),
    "one-bar peek": lambda bars: bars["close"].shift(-1) / bars["close"],
    "whole-series scaling": lambda bars: (bars["close"] - bars["close"].mean()) / bars["close"].std(),
    "backward fill": lambda bars: bars["close"].where(bars.index.day_of_week == 0).bfill(),
    "weekly resample": lambda bars: bars["close"].resample("W").transform("last"),
}
RARE_LEAKS = {
    "filled warm-up": lambda bars: bars["close"].rolling(20).mean().bfill(),
    "filled gap": lambda bars: bars["close"].mask(bars.index == BARS.index[201]).bfill(),
    "sign of a peek": lambda bars: (bars["close"].shift(-1) > 1.02 * bars["close"]).astype(float),
}


class ReadsTheNextWindow:
    def fit(self, past):
        pass

    def predict(self, windows):
        return np.roll(windows[:, -1, 0], -1)


def unchecked(_what, compute, inputs, **_options):
    return compute(len(inputs))


def ridge_on(feature):
    return {"kind": "ridge", "features": ["return", feature]}


@pytest.mark.parametrize("name", LEAKS | RARE_LEAKS)
def test_every_run_stops_at_a_leaky_feature(name):
    with pytest.raises(outsample.LeakError, match=r"Feature <lambda> on asset looks ahead: its value on \d{4}-"):
        outsample.run(BARS, models=ridge_on((LEAKS | RARE_LEAKS)[name]), walk=WALK)


@pytest.mark.parametrize("name", LEAKS)
def test_the_audit_finds_it_without_that_check(name, monkeypatch):
    monkeypatch.setattr(features, "check_ignores_later_rows", unchecked)
    with pytest.raises(outsample.LeakError, match=r"ridge's feature <lambda> on asset first differ on \d{4}-"):
        outsample.audit(BARS, models=ridge_on(LEAKS[name]), walk=WALK)


def test_a_forecaster_that_reaches_for_later_rows(monkeypatch):
    keys = {"models": {"mine": ReadsTheNextWindow()}, "walk": WALK, "jobs": 1}
    with pytest.raises(outsample.LeakError, match="Model mine looks ahead"):
        outsample.run(BARS, **keys)
    monkeypatch.setattr(predicting, "check_rows_stand_alone", lambda *_: None)
    with pytest.raises(outsample.LeakError, match="mine's forecasts of asset first differ"):
        outsample.audit(BARS, **keys)


def test_the_audit_finds_a_leak_in_our_own_code(monkeypatch):
    monkeypatch.setattr(baselines, "drift", lambda panel, *_: np.full(len(panel), np.nanmean(panel.returns)))
    with pytest.raises(
        outsample.LeakError, match=f"drift's forecasts of asset first differ on {BARS.index[149].date()}"
    ):
        outsample.audit(BARS, models=[], walk=WALK)


@pytest.mark.parametrize(
    "feature",
    [
        lambda bars: bars["close"].ewm(span=9).mean() / bars["close"].expanding().max(),
        lambda bars: bars["close"].resample("W").last().reindex(bars.index, method="ffill"),
        lambda bars: bars["close"].pct_change().dropna(),
    ],
)
def test_clean_features_raise_no_alarm(feature):
    assert len(outsample.audit(BARS, models=ridge_on(feature), walk=WALK, dates=2).dates) == 2


@pytest.mark.parametrize("fill", ["auto", "same_close"])
def test_a_clean_cross_sectional_study_with_ragged_symbols_passes(fill):
    symbols = together(0, 5, 330)
    symbols |= {
        "S000": symbols["S000"].iloc[90:],
        "S001": symbols["S001"].iloc[:200],
        "S002": symbols["S002"].iloc[::2].combine_first(symbols["S002"].iloc[::3]),
    }
    models = [TINY_LSTM | {"pooled": True}, "ridge", {"kind": "selector"}]
    report = outsample.audit(symbols, models=models, walk=WALK, trading={"rule": "rank", "fill": fill})
    assert set(report.dates.values()) == {"inside a step", "at a step's first origin", "at a step's last origin"}


def test_the_audit_catches_an_outside_series_that_holds_tomorrows_return():
    series = {"file": BARS["close"].pct_change().shift(-1).rename("tip"), "lag": "0d"}
    with pytest.raises(outsample.LeakError, match="Series tip looks ahead"):
        outsample.audit(BARS, data={"series": [series]}, models=["ridge"], walk=WALK)


def test_the_command_passes_every_built_in_model_and_exits_1_on_a_leak(command, tmp_path):
    BARS.to_csv("X.csv")
    kinds = ["lstm", "attention_lstm", "stacked_lstm", "stateful_lstm", "wide_lstm", "compact_lstm"]
    models = [{"kind": kind, "units": 3, "lookback": 4, "epochs": 1, "kernel": "fused"} for kind in kinds]
    status, printed, _ = command(
        "audit", write_scenario(data={"files": ["X.csv"]}, walk=WALK, models=models), "--dates", 1
    )
    assert (status, printed.splitlines()[0]) == (
        0,
        f"Passed: no lookahead in {', '.join(kinds)}, last_value, drift, momentum, moving_average, ridge.",
    )
    (tmp_path / "mine.py").write_text("def peek(bars):\n    return bars['close'].shift(-1)\n")
    write_scenario(data={"files": ["X.csv"]}, walk=WALK, models=[ridge_on("mine.py:peek")])
    for name in ("audit", "run"):
        status, _, errors = command(name, "scenario.toml")
        assert (status, "Feature peek on X looks ahead" in errors) == (1, True)
