from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import random_walk

import outsample
from outsample.engine.trading.risk_free import risk_free_returns

DAYS = pd.bdate_range("2019-01-01", "2020-12-31")
TEST = DAYS[100:400]
YEARS = np.diff(TEST) / np.timedelta64(365, "D")


def fred(values, days=DAYS, name="DTB3"):
    pd.Series(values, days, name=name).rename_axis("DATE").to_csv("rates.csv", na_rep=".")
    return "rates.csv"


def french(rate, dates):
    rows = "".join(f"{date},   0.50,  -0.10,   {rate}\n" for date in dates)
    Path("factors.csv").write_text(
        f"Invented factors, in percent.\nWith no meaning.\n\n,Mkt-RF,SMB,RF\n{rows}\nThe end\n"
    )
    return "factors.csv"


def test_a_rate_holds_from_its_date_over_holidays():
    rates = pd.Series(np.where(DAYS < "2020-01-06", 3.65, 7.3), DAYS).mask(DAYS == "2019-12-25")
    earned = pd.Series(risk_free_returns(fred(rates), None, TEST), TEST[1:])
    assert earned[["2019-12-26", "2020-01-06", "2020-01-07"]].tolist() == pytest.approx([1e-4, 3e-4, 2e-4])


def test_frenchs_returns_are_earned_over_their_periods():
    np.testing.assert_allclose(risk_free_returns(french(0.01, DAYS.strftime("%Y%m%d")), None, TEST), 1e-4)
    monthly = french(0.31, pd.period_range("2018-12", "2021-01", freq="M").strftime("%Y%m"))
    earned = pd.Series(risk_free_returns(monthly, None, TEST), TEST[1:])
    assert earned["2020-01"].sum() == pytest.approx(0.0031)


def test_monthly_rates_stated_units_and_rates_near_zero():
    monthly = fred(4.0, pd.date_range("2019-01-01", "2020-07-01", freq="MS"))
    np.testing.assert_allclose(risk_free_returns(monthly, None, TEST), 0.04 * YEARS)
    np.testing.assert_allclose(risk_free_returns(fred(0.04), "fraction_a_year", TEST), 0.04 * YEARS)
    near_zero = fred(np.resize([0.01, 0.02, 0.03, 0.03, 0.04, 0.05], len(DAYS)))
    assert risk_free_returns(near_zero, None, TEST).sum() / YEARS.sum() == pytest.approx(0.0003, rel=0.05)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: fred(4.0, DAYS[:300]), "ends early.*go on to 2020-07-13"),
        (lambda: fred(np.where(DAYS < "2020", 4, np.nan)), "ends early"),
        (lambda: fred(4.0, DAYS[200:]), "starts on 2019-10-08, after the test does"),
        (lambda: fred(4.0, DAYS.delete(range(150, 200))), "no value between 2019-07-29 and 2019-10-08"),
        (lambda: fred(np.linspace(0.01, 0.05, len(DAYS))), "units are in doubt"),
        (lambda: fred(0.04, name="rf"), "units are in doubt"),
        (lambda: fred(0.0), "units are in doubt"),
        (lambda: fred(400.0), "400.0% a year"),
        (lambda: fred(4.0, name="RF"), "read as percent a period"),
        (lambda: french(0.4, DAYS.strftime("%Y%m%d")), "146.0% a year"),
        (lambda: fred(4.0, pd.date_range("2015", "2022", freq="YS")), "less often than every quarter"),
        (lambda: fred(0.3, name="Mom"), "holds the factor Mom"),
        (lambda: random_walk(0, 50), "several columns"),
        (lambda: "absent.csv", "absent.csv"),
    ],
)
def test_rates_that_cannot_be_right_are_refused(write, message):
    with pytest.raises(outsample.InputError, match=message):
        risk_free_returns(write(), None, TEST)


def test_cash_earns_the_files_rate_and_no_excess():
    bars = random_walk(0, len(DAYS)).set_axis(DAYS)
    result = outsample.run(bars, models=[], walk={"train": 100}, trading={"risk_free": fred(4.0)})
    cash = result.summary["models"]["last_value"]["trading"]
    assert (cash["sharpe"], cash["cagr"]) == (None, pytest.approx(np.expm1(0.04), abs=1e-4))


def test_published_rates_agree(vendor_data):
    days = pd.bdate_range("1990-01-02", "2015-12-31")
    names = ("DTB3.csv", "F-F_Research_Data_5_Factors_2x3_daily_CSV.zip", "F-F_Research_Data_Factors.CSV")
    means = [risk_free_returns(vendor_data / "series" / name, None, days).sum() / 26 for name in names]
    assert means == pytest.approx([0.029] * 3, abs=0.001)
