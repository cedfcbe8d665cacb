"""One series of each kind. benchmarks/calibration.py measures the rates."""

import re

import numpy as np
import pandas as pd
import pytest
import simulated
from sklearn.linear_model import SGDRegressor
from support import file_model

import outsample

WALK = simulated.random_walk(1)
TOMORROW = WALK["close"].pct_change().shift(-1).fillna(0)


def judged(prices, model="ridge", **keys):
    summary = outsample.run(prices, models=[model], jobs=1, **keys).summary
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
    assert [forecast["p_value"], forecast["timing"]["p_value"], trading["p_value"], trading["timing_rank"]] == [
        None
    ] * 4


def test_a_lagging_copy_of_the_price_is_named():
    assert judged(WALK, {"kind": "ridge", "target": "price"})["evidence"]["forecast"]["repeats_last_price"]
    assert not judged(simulated.sine_wave(0, 900))["evidence"]["forecast"]["repeats_last_price"]


def test_copies_of_a_symbol_add_no_evidence():
    bars = simulated.linear_edge(0, 1500, share=0.02)[0]
    one, five = (judged(dict.fromkeys(names, bars))["evidence"]["forecast"] for names in ("A", "ABCDE"))
    assert one["timing"]["statistic"] > 2
    for figure in ("timing", "clark_west", "p_value"):
        assert five[figure] == pytest.approx(one[figure])


def test_overlapping_horizons_do_not_inflate_the_tests():
    found = [
        judged(simulated.random_walk(seed, 1400), "momentum", trading={"horizon": 20})["evidence"]["forecast"]
        for seed in range(15)
    ]
    for test in ("timing", "clark_west"):
        assert np.std([one[test]["statistic"] for one in found]) < 1.6  # about 4 with no allowance


def test_each_trial_raises_the_bar():
    bars = simulated.linear_edge(3, 1500)[0]
    alone = judged(bars)["evidence"]["forecast"]
    judged(bars, "momentum")
    after = judged(bars)["evidence"]["forecast"]
    assert 0 < alone["p_value_after_search"] < 0.05
    assert after["p_value_after_search"] == pytest.approx(2 * alone["p_value_after_search"], rel=1e-9, abs=0)


@pytest.mark.parametrize(("fill", "opens_repeat"), [("same_close", False), ("same_close", True), ("next_open", True)])
def test_a_profit_that_needs_an_impossible_fill_is_no_edge(fill, opens_repeat):
    model = judged(simulated.bouncing(1, opens_repeat), trading={"fill": fill, "rule": "long_short"})
    trading = model["evidence"]["trading"]
    assert trading["p_value_after_search"] < 0.001
    assert (model["verdict"], model["decided_by"]) == ("skill_only", "fill")
    assert f"{trading['at_auto_fill']['alpha']:+.1%}" in model["reason"]


def test_an_edge_that_survives_a_real_fill_is_one_under_same_close_too():
    trading = {"fill": "same_close", "rule": "long_short"}
    assert judged(simulated.linear_edge(1, share=0.04)[0], trading=trading)["verdict"] == "edge"


@pytest.mark.parametrize("bars", [800, 1500])
def test_a_ruined_account_is_no_edge(bars):
    prices = WALK.iloc[:bars].copy()
    prices.iloc[770:, :4] *= (1.1 ** np.arange(bars - 770).clip(max=12))[:, None]
    short = file_model(pd.Series(-0.001, prices.index[756:]))
    model = judged(prices, short, trading={"rule": "long_short", "rebalance": 1000})
    assert (model["verdict"], model["decided_by"], model["years_needed"]) == ("no_edge", "ruin", None)
    assert model["trading"]["ruin_date"] in model["reason"]


def test_a_diverged_model_is_named_and_shows_no_absurd_figure():
    model = judged(WALK, SGDRegressor(learning_rate="constant", eta0=5, max_iter=5, tol=None, random_state=0))
    assert (model["verdict"], model["decided_by"], model["diverged"]) == ("inconclusive", "diverged", True)
    assert "diverged" in model["reason"]
    assert not re.search(r"e\+\d|(?<![.\d])\d{12}", str(model))


def test_a_biased_forecast_of_the_price_passes_clark_west_but_has_no_skill():
    found = []
    for seed in range(12):
        bars = simulated.random_walk(seed, 2000)
        model = judged(bars, file_model(bars["close"].expanding().mean() / bars["close"] - 1), walk={"train": 100})
        found.append([model["evidence"]["forecast"][test]["statistic"] for test in ("clark_west", "slope", "timing")])
    clark_west, slope, timing = np.mean(found, axis=0)
    assert min(clark_west, slope) > timing + 0.5
    assert timing < 0.3


def test_the_overnight_skill_of_a_foreign_fund_is_no_edge_at_the_same_close(vendor_data):
    keys = {"trading": {"fill": "same_close"}}
    model = judged(vendor_data / "universe/etf/FXI.csv", {"kind": "ridge", "lookback": 1}, **keys)
    assert model["evidence"]["trading"]["p_value"] < 0.05
    assert model["verdict"] != "edge"
