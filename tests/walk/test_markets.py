"""Defaults that depend on the market, the start of the test, and the limits that protect the machine."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from simulated import random_walk, together
from sklearn.linear_model import Ridge
from support import forecasts_of, read

import outsample
from outsample.engine.base import memory
from outsample.engine.walk.schedule import Resources
from outsample.study import budget, stages


def settled(symbols, **keys):
    return outsample.Scenario.of(keys).for_market(symbols)


def test_lstm_is_pooled_and_ranked_on_a_large_panel_alone():
    large, small = settled(500), settled(20)
    assert (large.candidates[0].pooled, large.candidates[0].target, large.trading.rule) == (True, "rank", "rank")
    assert (small.candidates[0].pooled, small.trading.rule, small.walk.step) == (False, "long_flat", 63)
    assert small.candidates == settled(1).candidates
    assert ["reversal" in [model.name for model in one.models] for one in (small, settled(1))] == [True, False]


def test_the_keys_of_the_rank_rule_imply_it():
    rules = [settled(20, trading=keys).trading.rule for keys in ({}, {"top": 3}, {"buffer": 1})]
    assert rules == ["long_flat", "rank", "rank"]


def test_the_users_keys_win_over_the_markets_defaults():
    own = settled(500, models=[{"kind": "lstm", "units": 3}], walk={"step": 5}, trading={"rule": "long_short"})
    assert (own.candidates[0].units, own.walk.step, own.trading.rule) == ((3,), 5, "long_short")
    assert settled(500, models=[{"kind": "lstm", "pooled": False}]).candidates == settled(1).candidates


def test_reversal_and_momentum_with_a_skip():
    symbols = together(0, 2, 60)
    close = symbols["S001"]["close"]
    result = outsample.run(symbols, models={"kind": "momentum", "lookback": 12, "skip": 2}, walk={"train": 30})
    np.testing.assert_allclose(forecasts_of(result, "reversal")["S001"], -close.pct_change(5)[29:-1])
    growth = (close.shift(2) / close.shift(12))[29:-1]
    np.testing.assert_allclose(forecasts_of(result, "momentum")["S001"], growth**0.1 - 1)


def test_a_symbol_delisted_before_a_dated_train_does_not_move_the_start():
    symbols = {"A": random_walk(0, 1500), "GONE": random_walk(1, 800)}
    summary = outsample.run(symbols, models=[], walk={"train": date(2010, 1, 4)}).summary
    assert (summary["first_origin"], summary["symbols"]) == ("2010-01-04", ["A"])


def test_intervals_equal_pandas_rolling_quantile():
    bars = random_walk(0, 900)
    rows = outsample.run(bars, models=[], walk={"train": 100}).forecasts.query("model == 'last_value'")
    returns = bars["close"].pct_change()
    volatility = np.sqrt((returns**2).ewm(halflife=20).mean())
    errors = (returns.abs() / volatility.shift()).iloc[100:]
    expected = errors.rolling(500, min_periods=30).quantile(0.9, interpolation="higher") * volatility
    np.testing.assert_allclose(rows["upper_price"] / rows["forecast_price"] - 1, expected.iloc[99:-1], rtol=1e-9)


def test_a_wide_ridge_is_cached(workspace):
    keys = {"models": {"kind": "ridge", "lookback": 40}, "walk": {"train": 150}}
    bars = random_walk(0, 300)
    first = outsample.run(bars, **keys)
    (entry,) = [path for path in (workspace / "cache").rglob("*") if path.is_file()]
    written = entry.stat().st_mtime_ns
    assert outsample.run(bars, **keys).forecasts.equals(first.forecasts)
    assert entry.stat().st_mtime_ns == written
    bars.iloc[200] *= 1.001
    pd.testing.assert_frame_equal(
        outsample.run(bars, **keys).forecasts, outsample.run(bars, cache=False, **keys).forecasts
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"models": {"kind": "ridge", "lookback": 5000}}, "lookback x features is 5,000"),
        (
            {"models": {"mine": {"model": Ridge(), "lookback": 4000, "pooled": True}}},
            "Lower the lookback or max_train of mine",
        ),
        ({"models": [], "walk": {"horizon": 1000}}, "Lower walk.horizon"),
    ],
)
def test_a_study_that_cannot_fit_is_refused_naming_the_setting(monkeypatch, keys, message):
    monkeypatch.setattr(memory, "usable_bytes", lambda: 2_000_000_000)
    with pytest.raises(outsample.InputError, match=message):
        outsample.run(together(0, 6, 6000), **keys)


@pytest.mark.parametrize(("limit", "jobs"), [("max", 4), ("3500000000", 2)])
def test_workers_fit_the_containers_memory(monkeypatch, tmp_path, limit, jobs):
    (tmp_path / "memory.max").write_text(limit)
    monkeypatch.setattr(memory, "_LIMIT_FILES", [tmp_path / "memory.max"])
    scenario = outsample.Scenario.of({})
    assert (
        budget.within_memory(scenario, stages.empty_table(scenario, read(random_walk(0, 900))), Resources(4)).jobs
        == jobs
    )
