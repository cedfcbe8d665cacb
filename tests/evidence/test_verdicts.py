"""One series of each kind. benchmarks/calibration.py measures the rates."""

import json

import numpy as np
import pandas as pd
import pytest
import simulated
from support import file_model

import outsample

WALK = simulated.random_walk(1)
TOMORROW = WALK["close"].pct_change().shift(-1).fillna(0)


def judged(prices, model="ridge", **keys):
    summary = outsample.run(prices, models=[model], **keys).summary
    return next(iter(summary["models"].values()))


@pytest.mark.parametrize(
    ("prices", "keys", "verdict", "test"),
    [
        (WALK, {}, "no_edge", "information_ratio"),
        (WALK.iloc[:800], {}, "inconclusive", "sample_size"),
        (
            simulated.random_walk(2, 900),
            {"trading": {"fee_bps": 0, "slippage_bps": 0}},
            "inconclusive",
            "information_ratio",
        ),
        (simulated.linear_edge(1, share=0.04)[0], {"trading": {"rule": "long_short"}}, "edge", "skill_and_alpha"),
        (simulated.linear_edge(1, share=0.04)[0], {"trading": {"fee_bps": 40}}, "skill_only", "alpha"),
        (simulated.bouncing(1, opens_repeat=False), {}, "skill_only", "alpha"),
        (simulated.bouncing(1, opens_repeat=True), {}, "skill_only", "alpha"),
    ],
)
def test_verdicts_and_their_deciding_tests(prices, keys, verdict, test):
    model = judged(prices, **keys)
    assert (model["verdict"], model["decided_by"]) == (verdict, test)
    assert (model["years_needed"] is not None) == (verdict == "inconclusive")


def test_the_skill_of_a_bounce_arrives_before_the_fill():
    evidence = judged(simulated.bouncing(2, opens_repeat=False))["evidence"]
    assert evidence["forecast"]["share_before_fill"] > 0.7
    assert (
        evidence["trading"]["by_fill"]["same_close"]["sharpe"]
        > evidence["trading"]["by_fill"]["next_open"]["sharpe"] + 0.7
    )


def test_an_edge_that_trails_holding_says_so():
    bars = simulated.linear_edge(1, share=0.04)[0]
    model = judged(bars.mul(1.002 ** np.arange(len(bars)), axis=0), trading={"threshold_bps": 30})
    assert model["verdict"] == "edge"
    assert "less than buying and holding" in model["reason"]


def test_tomorrows_return_is_suspect_as_a_column_or_a_file():
    assert judged(WALK.assign(tip=TOMORROW), {"kind": "ridge", "features": ["tip"]})["verdict"] == "suspect"
    assert judged(WALK, file_model(TOMORROW))["verdict"] == "suspect"
    assert judged(WALK[["close"]], file_model(TOMORROW.shift(-1).fillna(0)))["verdict"] == "suspect"


@pytest.mark.parametrize("constant", [0, 0.0008])
def test_a_constant_forecast_has_undefined_tests_and_no_edge(constant):
    bars = simulated.clustered(0)
    model = judged(bars, file_model(pd.Series(constant, bars.index)))
    forecast, trading = model["evidence"]["forecast"], model["evidence"]["trading"]
    assert model["verdict"] == "no_edge"
    assert [forecast["p_value"], forecast["slope"]["p_value"], trading["p_value"], trading["timing_rank"]] == [None] * 4


def test_a_lagging_copy_of_the_price_is_named():
    assert judged(WALK, {"kind": "ridge", "target": "price"})["evidence"]["forecast"]["repeats_last_price"]
    assert not judged(simulated.sine_wave(0, 900))["evidence"]["forecast"]["repeats_last_price"]


def test_copies_of_a_symbol_add_no_evidence():
    bars = simulated.linear_edge(0, 1500, share=0.01)[0]
    one, five = (judged(dict.fromkeys(names, bars))["evidence"]["forecast"] for names in ("A", "ABCDE"))
    assert five["clark_west"] == pytest.approx(one["clark_west"])


def test_overlapping_horizons_do_not_inflate_the_tests():
    statistics = [
        judged(simulated.random_walk(seed, 1400), "momentum", trading={"horizon": 20})["evidence"]["forecast"][
            "clark_west"
        ]
        for seed in range(15)
    ]
    assert np.std([test["statistic"] for test in statistics]) < 1.6  # about 4 with no allowance


def test_every_distinct_trial_counts_once(command):
    bars = simulated.linear_edge(3, 1500)[0]

    def run(prices=bars, model="ridge", **keys):
        summary = outsample.run(prices, models=[model], **keys).summary
        return summary["search"]["trials"], next(iter(summary["models"].values()))["evidence"]["forecast"]

    count, first = run(bars.iloc[:1400])
    assert (count, first["p_value_after_search"]) == (1, first["p_value"])
    assert run(model={"kind": "ridge", "name": "renamed"}, trading={"fee_bps": 5})[0] == 1
    assert run(model={"kind": "ridge", "lookback": 2})[0] == 2
    assert run(trading={"rule": "long_short"})[0] == 3
    assert run(walk={"step": 21})[0] == 4
    assert run(WALK)[0] == 5
    count, last = run()
    assert (count, last["p_value_after_search"]) == (5, pytest.approx(5 * last["p_value"]))
    assert run(verdict={"count_earlier_trials": False})[0] == 1
    assert len(json.loads(command("trials", "--json")[1])) == 5


def test_no_real_symbol_with_negative_r2_is_credited_with_skill(vendor_data):
    models = [{"kind": "ridge", "target": "price"}, "moving_average"]
    for path in ("etf/SPY.csv", "etf/EWJ.csv", "stocks/UNH.csv"):
        summary = outsample.run(
            vendor_data / "universe" / path, models=models, verdict={"count_earlier_trials": False}
        ).summary
        assert summary["models"]["moving_average"]["forecast"]["r2_oos"] < 0
        for model in summary["models"].values():
            assert model["verdict"] not in ("edge", "skill_only") or model["forecast"]["r2_oos"] > 0
