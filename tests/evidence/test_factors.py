"""The benchmark and the factors."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import simulated_markets as markets
import statsmodels.api as sm

import outsample
from outsample import InputError

DAYS = pd.bdate_range("2010-01-01", "2014-12-31")
_RANDOM = np.random.default_rng(0)
FACTORS = pd.DataFrame(_RANDOM.normal([0.04, 0.1], [1, 0.5], (len(DAYS), 2)), DAYS, ["Mkt-RF", "Mom"]).assign(RF=0.01)
OWN = _RANDOM.normal(0, 0.002, len(DAYS))
CLOSE = 100 * (1 + FACTORS @ [0.9, -0.3, 1] / 100 + OWN).cumprod().rename("close")


def written(factors, name="factors.csv", dates="%Y%m%d"):
    Path(name).write_text(f"These factors are invented.\n\n{factors.to_csv(date_format=dates)}\nThe end\n")
    return name


def monthly(percent):
    return 100 * ((1 + percent / 100).resample("ME").prod() - 1)


def study(close=CLOSE, **verdict):
    return outsample.run(close.to_frame(), models=[], walk={"train": 12, "step": "all"}, verdict=verdict)


def test_loadings_and_t_statistics_equal_statsmodels():
    result = study(factors=[written(FACTORS[["Mkt-RF", "RF"]]), written(FACTORS[["Mom"]], "momentum.csv")])
    ours, returns = result.summary["models"]["buy_and_hold"]["factors"], result.equity["buy_and_hold"].pct_change()[1:]
    factors = FACTORS.loc[returns.index] / 100
    invested = np.arange(len(returns)) > 0  # it buys at the second close
    fitted = sm.OLS(returns.to_numpy() - factors.pop("RF") * invested, sm.add_constant(factors))
    fitted = fitted.fit(cov_type="HAC", cov_kwds={"maxlags": ours["lags"]})
    assert [*ours["loadings"].values()] == pytest.approx(fitted.params[1:].tolist(), rel=1e-6)
    assert [ours["alpha_t"], *ours["loadings_t"].values()] == pytest.approx(fitted.tvalues.tolist(), rel=1e-4)
    assert ours["alpha"] == pytest.approx(fitted.params["const"] * 261, rel=0.002)


@pytest.mark.parametrize(
    ("close", "factors", "dates"),
    [
        (CLOSE, FACTORS / 100, "%Y-%m-%d"),
        (CLOSE, monthly(FACTORS), "%Y%m"),
        (CLOSE.resample("BME").last(), FACTORS, "%Y%m%d"),
        (CLOSE.resample("MS").last(), FACTORS, "%Y%m%d"),
        (CLOSE.resample("BME").last(), monthly(FACTORS), "%Y-%m-01"),
        (CLOSE.resample("W-MON", label="left", closed="left").last(), FACTORS, "%Y%m%d"),
    ],
    ids=["fractions", "slower factors", "month ends", "month starts", "both monthly", "weeks dated Monday"],
)
def test_any_units_and_frequency_find_the_true_loadings(close, factors, dates):
    ours = study(close, factors=written(factors, dates=dates)).summary["models"]["buy_and_hold"]["factors"]
    assert ours["loadings"] == pytest.approx({"Mkt-RF": 0.9, "Mom": -0.3}, abs=0.12)
    assert ours["alpha"] == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([FACTORS.loc[:"2012-12-31"]], "Mkt-RF ends on 2012-12-31, before the test does"),
        ([FACTORS.loc["2012":]], "starts on 2012-01-02"),
        ([FACTORS.shift(-4000, "D")], "cover 0% of the test"),
        ([FACTORS.drop(FACTORS.loc["2012"].index)], "dates or values are missing"),
        ([FACTORS * 100], "wrong units"),
        ([FACTORS / 1e4], "wrong units"),
        ([(1 + FACTORS / 100).cumprod()], "holds levels"),
        ([monthly(FACTORS).reindex(DAYS, method="bfill")], "lower frequency repeated"),
        ([FACTORS[["RF"]]], "too few factor returns"),
        ([FACTORS[["Mkt-RF"]], monthly(FACTORS[["Mom"]])], "differ in frequency"),
        ([FACTORS, -FACTORS], "different returns for Mkt-RF"),
    ],
)
def test_unusable_factors_are_refused_with_the_cause(files, message):
    with pytest.raises(InputError, match=message):
        study(factors=[written(frame, f"{number}.csv") for number, frame in enumerate(files)])


def test_factors_that_end_a_little_early_are_used_as_far_as_they_go():
    summary = study(factors=written(FACTORS.loc[:"2014-10-31"])).summary
    assert summary["models"]["buy_and_hold"]["factors"]["last"] == "2014-10-31"
    assert any("ends on 2014-10-31" in note["text"] for note in summary["notes"])


@pytest.mark.parametrize("is_a_factor", [True, False])
def test_a_signal_that_is_nothing_but_a_factor_is_told_so(is_a_factor):
    exposure, random = np.linspace(-1, 1, 20), np.random.default_rng(1)
    premium = FACTORS[["Mom"]].to_numpy() / 100 if is_a_factor else random.normal(0.001, 0.005, (len(DAYS), 1))
    close = pd.DataFrame(100 * (1 + premium * exposure + random.normal(0, 0.005, (len(DAYS), 20))).cumprod(0), DAYS)
    close = close.add_prefix("S")
    keys = {
        "models": {"m": 0 * close + exposure},
        "trading": {"rule": "rank"},
        "verdict": {"factors": written(FACTORS)},
    }
    model = outsample.run(close, **keys).summary["models"]["m"]
    assert model["verdict"] == "edge"
    assert ("Known factors explain its profit" in model["reason"]) == is_a_factor


def test_alpha_is_measured_against_a_benchmark_given_as_a_file_or_a_symbol():
    market = markets.shares(0, 3, 2)
    close = market.frame(market.close)
    close["S0001"].rename("close").to_csv("S0001.csv")
    for benchmark in ("s0001", "S0001.csv"):
        result = outsample.run(close, models=["ridge"], walk={"train": 100}, verdict={"benchmark": benchmark})
        ours, returns = (
            result.summary["models"]["ridge"]["evidence"]["trading"],
            result.equity["ridge"].pct_change()[1:],
        )
        beta, alpha = np.polyfit(close["S0001"].pct_change().loc[returns.index], returns, 1)
        assert (ours["against"], ours["beta"]) == ("S0001", pytest.approx(beta))
        assert ours["alpha"] == pytest.approx(alpha * result.summary["bars_per_year"])


def test_a_weak_benchmark_makes_no_edge():
    market = markets.walks(0, 1, 4, drift=0.003)
    signal = markets.noise(market, 0)
    market = markets.planted(market, signal, 0.15)
    markets.walks(1, 1, 4, drift=0).frame(markets.walks(1, 1, 4, drift=0).close).to_csv("BONDS.csv")
    always_long = {"m": market.frame(signal + 9)}
    keys = {"trading": {"rule": lambda forecasts, _: 0.9 + 0 * forecasts}, "verdict": {"benchmark": "BONDS.csv"}}
    model = outsample.run(market.frame(market.close), models=always_long, **keys).summary["models"]["m"]
    assert (model["verdict"], model["decided_by"]) == ("skill_only", "holding")


@pytest.mark.parametrize(
    ("prices", "message"),
    [
        (CLOSE[:"2013"], "ends on 2013-12-31"),
        (CLOSE["2011":], "starts on 2011-01-03"),
        (CLOSE.drop(CLOSE["2012-03":"2012-06"].index), "gap of more than two weeks after 2012-02-29"),
        (CLOSE.resample("ME").last(), "has bars of 1mo"),
        (None, "no file and none of the symbols"),
    ],
)
def test_an_unusable_benchmark_is_refused_with_the_cause(prices, message):
    if prices is not None:
        prices.rename_axis("date").to_csv("index.csv")
    with pytest.raises(InputError, match=message):
        study(benchmark="index.csv")


def test_holding_spy_is_the_market(vendor_data):
    verdict = {"factors": str(vendor_data / "series" / "F-F_Research_Data_5_Factors_2x3_daily_CSV.zip")}
    summary = outsample.run(vendor_data / "universe/etf/SPY.csv", models=[], verdict=verdict).summary
    found = summary["models"]["buy_and_hold"]["factors"]
    assert (found["loadings"]["Mkt-RF"], found["alpha"]) == (pytest.approx(1, abs=0.05), pytest.approx(0, abs=0.01))
