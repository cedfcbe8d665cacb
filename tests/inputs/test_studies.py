"""Whole studies that rest on signals, membership, outside series and returns."""

import numpy as np
import pandas as pd
import pytest
from support import ROOT, forecasts_of

import outsample

RANDOM = np.random.default_rng(0)
DAYS = pd.bdate_range("2015-01-01", periods=1000)
RETURNS = pd.DataFrame(RANDOM.normal(0, 0.01, (1000, 20)), DAYS, [f"S{number:02}" for number in range(20)])
CLOSES = 100 * (1 + RETURNS).cumprod()
NEXT_MONTH = CLOSES.resample("ME").last().pct_change().shift(-1).iloc[:-2]
MONTHLY = NEXT_MONTH / 0.046 * 0.2 + RANDOM.normal(size=NEXT_MONTH.shape)


@pytest.mark.parametrize("trading", [{}, {"horizon": 21}])
def test_a_month_end_signal_is_scored_and_traded_by_the_month_from_its_first_date(trading):
    result = outsample.run(CLOSES, models={"theirs": MONTHLY}, trading=trading, jobs=1)
    expected = MONTHLY.rank(axis=1).corrwith(NEXT_MONTH.rank(axis=1), axis=1).mean()
    assert result.summary["models"]["theirs"]["cross_section"]["rank_ic"] == pytest.approx(expected)
    assert result.summary["first_origin"] == "2015-01-30"
    traded_on = result.orders.query("model == 'theirs'")["date"].drop_duplicates().sort_values()
    assert traded_on.tolist() == [DAYS[date < DAYS][0] for date in MONTHLY.index]


def test_our_own_scores_read_back():
    daily = pd.DataFrame(np.random.default_rng(1).normal(size=(300, 20)), DAYS[:300], CLOSES.columns)
    first = outsample.run(CLOSES, models=[daily], jobs=1)
    first.forecasts.to_parquet("forecasts.parquet")
    first.forecasts.to_csv("forecasts.csv", index=False)
    models = {name: {"path": f"forecasts.{name}", "model": "signal"} for name in ("csv", "parquet")}
    second = outsample.run(CLOSES, models=models, jobs=1)
    for name in models:
        np.testing.assert_array_equal(second.equity[name], first.equity["signal"])


def test_changing_future_membership_changes_no_earlier_forecast():
    members = pd.DataFrame({"symbol": CLOSES.columns, "start": DAYS[0], "end": pd.NaT})
    members.loc[:2, "start"], members.loc[3:5, "end"] = DAYS[400], DAYS[500]
    changed = members.copy()
    changed.loc[10:15, "end"] = DAYS[701]
    model = {"kind": "ridge", "name": "pooled", "pooled": True, "features": ["rank(return_5)"]}
    one, other = (
        forecasts_of(outsample.run(CLOSES, data={"members": spells}, models=[model], walk={"train": 300}), "pooled")
        for spells in (members, changed)
    )
    earlier = [forecasts[forecasts.index.get_level_values("origin") <= DAYS[700]] for forecasts in (one, other)]
    pd.testing.assert_series_equal(*earlier, check_exact=True)
    assert one["S00"].index[0][0] == DAYS[400]
    assert one["S03"].index[-1][0] == DAYS[499]
    assert not one["S19"].equals(other["S19"])


@pytest.mark.parametrize(("lag", "least", "most"), [("0d", 0.99, 1), ("1d", -0.05, 0.01)])
def test_a_series_that_is_published_too_late_forecasts_nothing(lag, least, most):
    tomorrow = RETURNS["S00"].shift(-1).rename("tomorrow")
    model = {"kind": "ridge", "name": "with", "features": ["tomorrow"], "lookback": 1}
    data = {"series": [{"file": tomorrow, "lag": lag}]}
    result = outsample.run(CLOSES["S00"], data=data, models=[model], walk={"train": 300})
    assert least < result.summary["models"]["with"]["forecast"]["r2_oos"] <= most


def test_welch_and_goyals_table_3(vendor_data):
    published = {
        "dividend_price": -0.30,
        "dividend_yield": -1.12,
        "earnings_price": -1.04,
        "book_to_market": -3.28,
        "bill_rate": -0.08,
        "term_spread": 0.22,
    }
    scenario, returns = ROOT / "scenarios/published/welch_goyal.toml", vendor_data / "series/goyal_welch_monthly.csv"
    models = outsample.run(scenario, prices=returns).summary["models"]
    for name, figure in published.items():
        months, r2 = (models[name]["forecast"][key] for key in ("forecasts", "r2_against_mean"))
        assert months == 685
        assert 100 * (1 - (1 - r2) * (months - 1) / (months - 2)) == pytest.approx(figure, abs=0.05)
