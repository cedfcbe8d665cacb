"""Verdicts on scores. benchmarks/calibration.py measures the rates."""

from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
import simulated
import simulated_markets as markets
from scipy import special

import outsample
from outsample.engine.evidence.inference import mean_test
from outsample.engine.evidence.timing import timing
from outsample.engine.forecasts.selector import select
from outsample.engine.forecasts.table import Forecasts
from outsample.engine.settings.walk import WalkSettings

CALM = markets.shares(1, 30, 4)
NOISE = markets.noise(CALM, 1)
PLANTED = markets.planted(CALM, NOISE, 0.06)
BARS = np.arange(len(NOISE))[:, None]


def judged(market, signal, others=None, every=1, **trading):
    table = markets.table_of(market, {"signal": signal, **(others or {})}, every=every)
    return markets.evaluated(table, **trading).results["signal"]


def test_no_test_of_skill_depends_on_a_scores_scale_or_level():
    def tests(signal):
        skill = judged(PLANTED, signal).evidence.forecast
        return [skill.timing.statistic, *(test[0] for test in astuple(skill.selection)[:3]), skill.share_before_fill]

    expected = tests(NOISE)
    for changed in (0.0008 * NOISE, 1e200 * NOISE, 100 * NOISE + 5000):
        assert tests(changed) == pytest.approx(expected, rel=1e-6)


def test_no_increasing_transformation_changes_the_selection_test_or_the_orders():
    plain, bent = (markets.evaluated(markets.table_of(PLANTED, {"": one})) for one in (NOISE, special.ndtr(NOISE) ** 3))
    assert plain.results[""].evidence.forecast.selection == bent.results[""].evidence.forecast.selection
    np.testing.assert_array_equal(plain.portfolios[""].equity, bent.portfolios[""].equity)


def test_scores_have_skill_in_selection_and_no_errors():
    prices, signal = PLANTED.frame(PLANTED.close), PLANTED.frame(NOISE)
    forms = {"z": signal, "ranks": signal.rank(axis=1), "sides": np.sign(signal.round())}
    models = outsample.run(prices, models=forms, trading={"rule": "rank"}).summary["models"]
    for model in map(models.get, forms):
        assert model["skill"] == ["selection"]
        assert "skill in selection" in model["reason"]
        assert [model["forecast"]["r2_oos"], model["evidence"]["forecast"]["clark_west"]["p_value"]] == [None, None]
        assert model["cross_section"]["quantile_returns"][0] < model["cross_section"]["quantile_returns"][-1]
    assert models["reversal"]["cross_section"]["rank_ic"] == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("symbols", [1, 10])
def test_a_call_on_the_markets_direction_is_timing(symbols):
    market = markets.walks(2, symbols, 4)
    sides = np.sign(markets.noise(market, 2)[:, :1].round())
    model = judged(markets.planted(market, sides, 0.2), sides, rule="long_short")
    assert (model.verdict, model.skill) == ("edge", ("timing",))


def test_one_absurd_value_does_not_hide_timing():
    market = markets.walks(2, 1, 4)
    signal = markets.noise(market, 2)
    assert judged(markets.planted(market, signal, 0.2), np.where(BARS == 300, 1e9, signal)).skill == ("timing",)


def test_a_true_fixed_ranking_is_skill():
    assert judged(markets.planted(CALM, NOISE[:1] + 0 * NOISE, 0.05), NOISE[0]).skill == ("selection",)


def test_a_month_end_signal_is_scored_over_the_month():
    frame = CALM.frame(NOISE)
    signal = frame.groupby(frame.index.to_period("M")).tail(1)
    market = markets.planted(CALM, signal.reindex(frame.index).ffill().fillna(0).to_numpy(), 0.05)
    close = market.frame(market.close)
    ics = signal.rank(axis=1).corrwith(close.loc[signal.index].pct_change().shift(-1).rank(axis=1), axis=1)
    by_calendar = signal.set_axis(signal.index + pd.offsets.MonthEnd(0))
    model = outsample.run(close, models={"m": signal}, trading={"rule": "rank"}).summary["models"]["m"]
    assert (model["verdict"], model["cross_section"]["rank_ic"]) == ("edge", pytest.approx(ics.mean(), abs=0.004))
    model = outsample.run(close, models={"m": by_calendar}, trading={"rule": "rank"}).summary["models"]["m"]
    assert (model["verdict"], model["cross_section"]["rank_ic"]) == ("edge", pytest.approx(ics.mean(), abs=0.015))


def test_small_biases_do_not_add_up_over_symbols():
    for seed in range(3):
        market = markets.walks(seed, 100)
        table = markets.table_of(market, {"": 0.0005 - 0.001 * markets.past_return(market)})
        assert timing(table, table.forecasts[""].at(1), 1).test.p_value > 0.05


def test_skew_alone_gives_low_volatility_a_rank_ic_but_no_skill():
    market = markets.shares(0, 60, 6)
    market = replace(
        market, returns=market.returns + 0.004 * ((markets.noise(market, 0) ** 2 - 1) * market.volatility / 0.01)
    )
    model = judged(market, -market.volatility)
    assert model.cross_section.rank_ic_t > 4
    assert not model.skill
    assert "not matched by mean returns" in model.reason


def test_high_beta_in_a_rising_market_is_no_skill():
    market = markets.shares(0, 60, 6)
    model = judged(replace(market, returns=market.returns + 0.002 * market.beta), market.beta)
    tests = model.evidence.forecast.selection
    assert max(tests.rank_ic.p_value, tests.spread.p_value) < 0.001
    assert not model.skill


def test_tomorrows_rank_among_correlated_symbols_is_suspect():
    close = pd.DataFrame({symbol: bars["close"] for symbol, bars in simulated.together(0, bars=500).items()})
    ranks = close.pct_change().shift(-1).rank(axis=1)
    model = outsample.run(close, models={"m": ranks}, trading={"rule": "rank"}).summary["models"]["m"]
    assert model["evidence"]["leak"]["close_to_close"] < 0.5
    assert (model["verdict"], "on the same date" in model["reason"]) == ("suspect", True)


def test_a_leak_in_part_of_the_test_is_suspect():
    leaking = np.where(BARS > 4.2 * markets.YEAR, np.roll(CALM.returns, -1, axis=0), NOISE)
    model = judged(CALM, leaking)
    assert (model.verdict, model.cross_section.rank_ic < 0.25) == ("suspect", True)


def test_a_faded_edge_is_called_so_first_with_its_period():
    model = judged(markets.planted(CALM, NOISE, 0.12 * (BARS < 3 * markets.YEAR)), NOISE)
    assert abs(pd.Timestamp(model.faded.held_until) - CALM.times[3 * markets.YEAR]) < pd.Timedelta(days=45)
    assert model.reason.startswith(f"Its edge has faded: it held from 2005-12-21 to {model.faded.held_until}")
    assert judged(PLANTED, NOISE).faded is None


def test_a_model_is_told_when_it_does_no_better_than_reversal():
    weaker = NOISE + markets.noise(CALM, 7)
    assert "no better than the reversal" in judged(PLANTED, weaker, {"reversal": NOISE}).reason
    assert "reversal" not in judged(PLANTED, NOISE, {"reversal": weaker}).reason


def test_overlapping_horizons_keep_the_tests_size():
    random = np.random.default_rng(0)
    sums = [np.convolve(random.standard_normal(2540), np.ones(21), "valid") for _ in range(3000)]
    assert np.mean([mean_test(series, 21).p_value < 0.05 for series in sums]) == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("ranking", [True, False])
def test_the_selector_picks_the_skilled_score_whatever_its_scale_and_never_looks_ahead(ranking):
    market = markets.planted(CALM, NOISE, 0.3)
    table = markets.table_of(market, {"junk": 1e-4 * markets.noise(CALM, 5), "good": 100 * NOISE + 50})
    table = table.with_forecasts({name: replace(one, neutral=None) for name, one in table.forecasts.items()})
    chosen = select(table, ["junk", "good"], WalkSettings(), 1, ranking)
    late = table.panel.date > 2 * markets.YEAR
    assert chosen.kind == "score"
    assert np.corrcoef(chosen.at(1)[late], table.forecasts["good"].at(1)[late])[0, 1] > 0.9
    earlier = select(table.between(table.times[0], table.times[63]), ["junk", "good"], WalkSettings(), 1, ranking)
    np.testing.assert_array_equal(earlier.values, chosen.values[table.panel.date <= table.start + 63])


def test_under_ranking_the_selector_prefers_order_to_small_errors():
    table = markets.table_of(PLANTED, {"timid": 1e-6 * markets.noise(CALM, 5), "bold": NOISE})
    table = table.with_forecasts({name: Forecasts(one.values) for name, one in table.forecasts.items()})
    late = table.panel.date > 2 * markets.YEAR
    for ranking, best in ((True, "bold"), (False, "timid")):
        chosen = select(table, ["timid", "bold"], WalkSettings(), 1, ranking)
        np.testing.assert_array_equal(chosen.values[late], table.forecasts[best].values[late])


def test_two_marginal_results_make_no_edge():
    market = markets.walks(230)
    model = judged(market, markets.noise(market, 230, half_life=60))
    for test in (model.evidence.forecast, model.evidence.trading):
        assert 0.01 < test.p_value < 0.05
    assert (model.verdict, "probably real" in model.reason) == ("skill_only", True)
