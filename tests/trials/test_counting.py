import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import random_walk
from sklearn.ensemble import ExtraTreesRegressor, VotingRegressor
from sklearn.linear_model import Ridge
from support import file_model

import outsample
from outsample.engine.settings.trading import TradingSettings
from outsample.study import trial_settings

BARS = random_walk(0, 260)
MARKET = {name: random_walk(seed, 260) for seed, name in enumerate("ABC")}


def count(prices=BARS, model="ridge", walk=None, **keys):
    """How many trials the verdict allows for."""
    walk = {"train": 100, "step": 80} | (walk or {})
    return outsample.run(prices, models=[model], walk=walk, jobs=1, **keys).summary["search"]["trials"]


def noise(seed, columns=None):
    values = np.random.default_rng(seed).normal(0, 0.001, (len(BARS), len(columns or "x")))
    return pd.DataFrame(values, BARS.index, columns) if columns else pd.Series(values[:, 0], BARS.index)


def test_each_choice_that_can_change_a_verdict_is_a_trial(command):
    choices = [
        {},
        {"model": {"kind": "ridge", "lookback": 2}},
        {"model": {"kind": "ridge", "alpha": 1.001}},
        {"model": {"kind": "ridge", "features": ["return", "return_5"]}},
        {"model": {"kind": "ridge", "target": "direction"}},
        {"model": {"kind": "ridge", "max_train": 60}},
        {"trading": {"rule": "long_short"}},
        {"trading": {"fill": "same_close"}},
        {"trading": {"threshold_bps": 1}},
        {"trading": {"fill": "next_close"}},
        {"trading": {"rebalance": "monthly"}},
        {"trading": {"target_volatility": 0.1}},
        {"walk": {"step": 21}},
        {"walk": {"train": 120}},
        {"prices": BARS.iloc[10:]},
        {"prices": random_walk(1, 260)},
        {"prices": BARS.drop(BARS.index[150:153])},
    ]
    assert [count(**keys) for keys in choices] == list(range(1, len(choices) + 1))
    assert count(**choices[1]) == len(json.loads(command("trials", "--json")[1])) == len(choices)
    assert count(verdict={"count_earlier_trials": False}) == 1


def test_names_costs_defaults_and_unused_seeds_are_no_trial():
    assert count(MARKET) == 1
    assert count({"Z": MARKET["A"], "B": MARKET["B"], "AA": MARKET["C"]}) == 1
    assert count(MARKET, {"kind": "ridge", "name": "renamed", "lookback": 5, "alpha": 1, "features": "return"}) == 1
    assert count(MARKET, trading={"fee_bps": 5, "capital": 1e6, "rule": "long_flat"}, walk={"coverage": 0.5}) == 1
    assert count(MARKET, seed=7, trading={"fill": "next_open"}) == 1
    assert count(MARKET, walk={"train": BARS.index[99].date()}) == 1
    assert count({name: MARKET[name] for name in "AB"}) == 2


def test_a_seed_counts_only_for_a_model_that_uses_it():
    assert [count(model=Ridge(), seed=seed) for seed in (0, 1)] == [1, 1]
    assert [count(model=ExtraTreesRegressor(2), seed=seed) for seed in (0, 1, 0)] == [2, 3, 3]


def test_models_that_differ_in_a_nested_detail_are_two_trials():
    assert [count(model=VotingRegressor([("one", Ridge(alpha))])) for alpha in (1, 1.001, 1)] == [1, 2, 2]


def test_a_rule_counts_by_its_code():
    for size, trials in ((1, 1), (0.5, 2), (1, 2)):
        Path("rule.py").write_text(f"def rule(forecasts, *_):\n    return (forecasts > 0) * {size}\n")
        assert count(trading={"rule": "rule.py:rule"}) == trials


def test_features_count_by_their_values():
    def tried(seed, name="x", bars=260):
        return count(BARS.assign(**{name: noise(seed)}).iloc[:bars], {"kind": "ridge", "features": [name]})

    assert [tried(0, bars=200), tried(0), tried(1), tried(2), tried(1, "renamed")] == [1, 1, 2, 3, 3]


def test_what_a_function_reads_from_a_file_counts():
    def feature(bars):
        return np.load("column.npy")[: len(bars)]

    for seed, trials in ((0, 1), (1, 2), (0, 2)):
        np.save("column.npy", noise(seed))
        assert count(model={"kind": "ridge", "features": [feature]}) == trials


def test_new_bars_are_no_trial_but_an_earlier_cut_is():
    assert [count(BARS.iloc[:bars]) for bars in (180, 181, 250, 180)] == [1, 1, 1, 1]
    assert count(BARS.iloc[:220]) == 2
    assert count(data={"end": BARS.index[230].date()}) == 3
    assert [count(BARS.iloc[:220]), count()] == [3, 3]


def test_a_symbol_that_lists_later_and_a_vendors_revision_are_no_trial():
    market = MARKET | {"D": random_walk(9, 260).iloc[190:]}
    assert count({name: bars.loc[: BARS.index[180]] for name, bars in MARKET.items()}) == 1
    assert count(market) == 1
    assert count({name: bars.round(4) for name, bars in market.items()}) == 1


def test_a_signal_counts_by_its_whole_content():
    signal = noise(0, list(MARKET))
    other_symbol, one_cell = signal.assign(C=noise(1)), signal.copy()
    one_cell.iloc[-3, 1] *= -1
    swapped = signal.rename(columns={"A": "B", "B": "A"})
    versions = [signal.iloc[:200], signal, signal * 3, other_symbol, one_cell, swapped, -signal, signal.iloc[:230]]
    assert [count(MARKET, file_model(one)) for one in versions] == [1, 1, 1, 2, 3, 4, 5, 6]


def test_a_monthly_score_in_other_units_or_with_more_months_is_the_same_trial():
    score = noise(0, list(MARKET)).resample("ME").last()
    versions = [score.iloc[:8], score, score * 1000, (score * 7).astype("float32"), score * [1, 1, -1]]
    assert [count(MARKET, {"kind": "file", "frame": one}) for one in versions] == [1, 1, 1, 1, 2]


def test_membership_and_outside_series_count():
    def members(leaves):
        return pd.DataFrame({"symbol": list("ABC"), "start": BARS.index[0], "end": [None, None, BARS.index[leaves]]})

    assert [count(MARKET, data={"members": members(leaves)}) for leaves in (200, 210, 200)] == [1, 2, 2]
    series = [{"series": {"file": noise(seed).to_frame("x")}} for seed in (0, 1, 0)]
    assert [count(data=data) for data in series] == [3, 4, 4]


def test_a_forecasts_size_and_level_count_where_the_rule_reads_them():
    signal = noise(0, list(MARKET))
    assert [count(MARKET, file_model(one)) for one in (signal, signal + 0.001)] == [1, 2]
    sized = {"trading": {"rule": "proportional"}}
    assert [count(MARKET, file_model(one), **sized) for one in (signal, signal * 2)] == [3, 4]
    ranked = {"trading": {"rule": "rank", "quantile": 0.4}}
    assert [count(MARKET, file_model(one), **ranked) for one in (signal, signal * 2 + 0.001)] == [5, 5]


def test_a_setting_that_a_later_release_adds_counts_only_when_it_is_set():
    class Later(TradingSettings):
        stop_loss: float | None = None

    today, unset, chosen = (
        trial_settings._chosen(table, ()) for table in (TradingSettings(), Later(), Later(stop_loss=0.1))
    )
    assert today == unset != chosen


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: "",
        lambda stored: "[]",
        lambda stored: json.dumps(stored)[:50],
        lambda stored: json.dumps({"format": 1}),
        lambda stored: json.dumps(stored | {"sharpe": "high"}),
        lambda stored: json.dumps(stored | {"first_run": None}),
        lambda stored: json.dumps(stored | {"symbols": 3}),
        lambda stored: json.dumps(stored | {"ends": ["soon"]}),
        lambda stored: json.dumps(stored | {"checkpoints": [{}]}),
    ],
)
def test_a_damaged_trial_is_named(damage, workspace, command):
    stored = json.loads(next((Path(__file__).parent / "format_1/trials").iterdir()).read_text())
    (workspace / "trials").mkdir(parents=True)
    (workspace / "trials/broken.json").write_text(damage(stored))
    status, _, errors = command("trials")
    assert status == 2
    assert "broken.json is damaged" in " ".join(errors.split())
