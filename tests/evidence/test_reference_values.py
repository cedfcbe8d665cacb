"""Our statistics against published examples, statsmodels, arch and brute force."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from arch.bootstrap import CircularBlockBootstrap
from scipy import stats
from simulated import linear_edge
from statsmodels.stats.diagnostic import pesaran_timmermann
from statsmodels.stats.multitest import multipletests
from statsmodels.tsa.stattools import diebold_mariano_test
from support import forecasts_of

import outsample
from outsample.engine.evidence import luck
from outsample.engine.evidence.alpha import alpha_evidence
from outsample.engine.evidence.inference import holm, mean_test


def test_the_worked_examples_of_bailey_and_lopez_de_prado():
    hurdle = luck.best_sharpe_by_luck(100, 0.5 / 250)
    assert luck.probabilistic_sharpe(2.5 / 250**0.5, 1250, -3, 10, hurdle) == pytest.approx(0.9003968, abs=1e-7)
    assert luck.probabilistic_sharpe(1.585 / 12**0.5, 24, -2.448, 10.164) == pytest.approx(0.9132343, abs=1e-7)
    assert luck.minimum_track_record(2 / 250**0.5, 0, 3, 1 / 250**0.5) / 250 == pytest.approx(2.7311878, abs=1e-7)


def test_the_worked_example_of_diebold_mariano():
    actual, first, second = np.array([[10, 20, 30, 40, 50], [11, 21, 29, 42, 53], [13, 26, 24, 40, 59.0]])
    test = mean_test((actual - second) ** 2 - (actual - first) ** 2, lags=0)
    assert (test.statistic, test.p_value) == pytest.approx((2.2229923, 0.0451557), abs=1e-7)


def test_holm_matches_statsmodels_with_earlier_trials_as_failures():
    p_values = [0.04, 0.001, 0.012, 0.011]
    assert holm(p_values, 6) == pytest.approx(multipletests([*p_values, 1, 1], method="holm")[1][:4])


def hac(y, x, lags):
    return sm.OLS(y, x).fit(cov_type="HAC", cov_kwds={"maxlags": lags})


def test_forecast_tests_match_statsmodels():
    bars = linear_edge(0, 1756, share=0.01)[0]
    result = outsample.run(bars, models=["ridge"])
    ours, forecast = result.summary["models"]["ridge"]["evidence"]["forecast"], forecasts_of(result, "ridge").to_numpy()
    returns = bars["close"].pct_change()
    actual, mean = returns.to_numpy()[756:], returns.expanding().mean().to_numpy()[755:-1]
    volatility = np.sqrt((returns**2).ewm(halflife=20).mean()).to_numpy()[755:-1]
    reference = diebold_mariano_test(actual, np.zeros(1000), forecast, harvey_adj=True)
    assert ours["diebold_mariano"]["statistic"] == pytest.approx(reference.statistic)
    adjusted = ((actual - mean) ** 2 - (actual - forecast) ** 2 + (mean - forecast) ** 2) / volatility**2
    assert ours["clark_west"]["statistic"] == pytest.approx(hac(adjusted, np.ones(1000), 10).tvalues[0], rel=1e-3)
    slope = hac(actual / volatility, sm.add_constant(forecast) / volatility[:, None], 10)
    assert ours["slope"]["estimate"] == pytest.approx(slope.params[1])
    assert ours["slope"]["statistic"] == pytest.approx(slope.tvalues[1], rel=0.1)
    assert ours["pesaran_timmermann"]["statistic"] == pytest.approx(
        pesaran_timmermann(actual, forecast).statistic, rel=0.15
    )
    assert ours["information_coefficient"] == pytest.approx(stats.spearmanr(forecast, actual).statistic)
    assert ours["r2_oos"] == pytest.approx(1 - np.mean((actual - forecast) ** 2) / np.mean(actual**2))
    assert result.summary["models"]["ridge"]["forecast"]["hit_rate"] == np.mean(actual * forecast > 0)


def test_alpha_matches_statsmodels_and_archs_bootstrap():
    random = np.random.default_rng(0)
    market = random.normal(0.0005, 0.01, 1000)
    excess = 0.0003 + 0.6 * market + random.normal(0, 0.005, 1000)
    ours, fitted = alpha_evidence(excess, market, 250, 1), hac(excess, sm.add_constant(market), 10)
    assert (ours.alpha / 250, ours.beta) == pytest.approx(fitted.params)
    assert ours.p_value == pytest.approx(stats.t.sf(fitted.tvalues[0], 999), rel=0.01)
    draws = CircularBlockBootstrap(10, market, excess, seed=1).apply(lambda x, y: 250 * np.polyfit(x, y, 1)[1:], 2000)
    assert ours.alpha_interval == pytest.approx(np.quantile(draws, [0.05, 0.95]), abs=0.008)


def test_timing_rank_matches_shifting_by_hand():
    positions, returns = np.random.default_rng(0).normal(size=(2, 101, 3))
    earned = [np.sum(np.roll(positions, shift, axis=0) * returns) for shift in range(101)]
    assert luck.timing_rank(positions, returns) == pytest.approx(np.mean(np.array(earned[1:]) < earned[0]))


def test_overfitting_probability_matches_brute_force(monkeypatch):
    monkeypatch.setattr(luck, "_OVERFITTING_BLOCKS", 8)
    returns = pd.DataFrame(np.random.default_rng(0).normal(size=(160, 6)))
    below = []
    for half in itertools.combinations(range(8), 4):
        inside, outside = (
            part.mean() / part.std()
            for part in (returns[(returns.index // 20).isin(half) == side] for side in (True, False))
        )
        below.append(outside[inside.idxmax()] < outside.median())
    assert luck.overfitting_probability(returns.to_numpy()) == pytest.approx(np.mean(below))
    assert luck.overfitting_probability((returns + np.array([0, 0, 2, 0, 0, 0])).to_numpy()) == 0


def test_the_break_even_cost_breaks_even():
    bars, trading = linear_edge(0, 1500, share=0.05)[0], {"rule": "long_short", "slippage_bps": 0}
    evidence = outsample.run(bars, models=["ridge"], trading=trading).summary["models"]["ridge"]["evidence"]["trading"]
    costly = outsample.run(bars, models=["ridge"], trading=trading | {"fee_bps": evidence["break_even_cost_bps"]})
    assert evidence["break_even_cost_bps"] > 5
    assert costly.summary["models"]["ridge"]["trading"]["total_return"] == pytest.approx(0, abs=0.01)


def test_overfitting_probability_ignores_rounding_between_equal_candidates():
    random = np.random.default_rng(0)
    returns = random.normal(0, 0.01, (320, 3))[:, [0, 0, 1, 1, 2]]
    rounded = returns + random.normal(0, 1e-15, returns.shape)
    assert luck.overfitting_probability(rounded) == luck.overfitting_probability(returns)
