"""Rows on days when the market was shut go. Symbols that keep another calendar keep their rows."""

import exchange_calendars
import numpy as np
import pandas as pd
import pytest
from simulated import random_walk
from support import read

from outsample import InputError


def sessions(name):
    return exchange_calendars.get_calendar(name, start="2017-01-03", end="2019-06-28").sessions.as_unit("us")


def on(days, seed):
    return random_walk(seed, len(days)).set_axis(days)


@pytest.fixture(scope="module")
def market():
    return {f"S{seed}": on(sessions("XNYS"), seed) for seed in range(8)}


def test_a_stray_row_on_a_holiday_or_a_weekend_goes(market):
    days = pd.to_datetime(["2018-07-04", "2018-09-08"])
    strays = market["S1"].reindex(days, method="ffill") * 1.01
    panel = read(market | {"S1": pd.concat([market["S1"], strays])})
    assert [(one.symbol, one.date, one.kind) for one in panel.repairs] == [("S1", day, "market_shut") for day in days]
    np.testing.assert_array_equal(panel.close, read(market).close)


def test_foreign_shares_and_coins_keep_their_own_days(market):
    others = {name: on(sessions(name), 9) for name in ("XLON", "XTSE")}
    others["COIN"] = on(pd.date_range("2017-01-03", "2019-06-28"), 10)
    for name, bars in others.items():
        assert not read(market | {name: bars}).repairs, name


def test_the_last_day_of_a_file_that_was_updated_later_than_the_rest_stays(market):
    assert not read({name: bars if name == "S1" else bars.iloc[:-1] for name, bars in market.items()}).repairs


@pytest.mark.parametrize("frequency", ["B", "D"])
def test_a_table_of_closes_with_filled_holidays(market, frequency):
    wide = pd.DataFrame({name: bars["close"] for name, bars in market.items()})
    assert read(wide.asfreq(frequency).ffill()).times.equals(wide.index)


@pytest.mark.parametrize("exchange", ["XNYS", "XLON"])
def test_one_series_of_closes_with_filled_holidays(exchange):
    bars = on(sessions(exchange), 1)[["close"]]
    bars.iloc[100] = bars.iloc[99]  # an unchanged close on a trading day
    assert read(bars.asfreq("B").ffill()).times.equals(bars.index)


def test_a_friday_and_saturday_weekend():
    bars = random_walk(1, 100)[["close"]].shift(-1, freq="D").iloc[4:]
    kept = read(bars.asfreq("D").ffill()).times
    assert set(kept[kept > bars.index[5]].day_name()) == {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday"}


def test_weeks_dated_monday_and_friday_are_the_same_weeks():
    fridays = pd.date_range("2018-01-05", periods=104, freq="W-FRI").as_unit("us")
    panel = read({"A": on(fridays, 1), "B": on(fridays - pd.Timedelta(days=4), 2)})
    assert panel.times.equals(fridays)
    with pytest.raises(InputError, match="Sundays, which may start a week or end it"):
        read({"A": on(fridays, 1), "B": on(fridays + pd.Timedelta(days=2), 2)})


def test_months_dated_by_their_first_and_last_days_are_the_same_months():
    ends = pd.date_range("2015-01-31", periods=60, freq="ME").as_unit("us")
    assert read({"A": on(ends, 1), "B": on(ends - pd.offsets.MonthBegin(), 2)}).times.equals(ends)
