import pandas as pd
import pytest
from prices.reading import only
from simulated import random_walk
from support import read

from outsample.engine.prices.sessions import next_times
from outsample.engine.tables.bar_times import bars_per_year


def session_bars(days, times):
    return pd.DatetimeIndex([day + pd.Timedelta(time) for day in days for time in times])


QUARTER_HOURS = pd.timedelta_range("9h30min", "15h45min", freq="15min")


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (pd.bdate_range("2015-01-01", "2020-01-01"), 261),
        (pd.date_range("2015-01-01", "2020-01-01"), 365.25),
        (pd.date_range("2015-01-01", periods=200, freq="W"), 52.18),
        (pd.date_range("2015-01-01", periods=60, freq="MS"), 12),
        (pd.date_range("2021-01-01", periods=400, freq="h"), 8766),
        (session_bars(pd.bdate_range("2020-01-01", "2022-01-01"), QUARTER_HOURS), 261 * 26),
        (session_bars(pd.bdate_range("2020-01-06", periods=5), QUARTER_HOURS), 252 * 26),
    ],
)
def test_bars_a_year(times, expected):
    assert bars_per_year(times) == pytest.approx(expected, rel=0.005)


def test_real_shares_have_252_sessions_of_seven_hourly_bars(vendor_data):
    assert bars_per_year(read(vendor_data / "universe/etf/SPY.csv").times) == pytest.approx(252, abs=0.5)
    hourly = read(vendor_data / "universe/special/AAPL_hourly_ibkr.csv").times
    assert bars_per_year(hourly) == pytest.approx(252 * 7, rel=0.015)


@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "Europe/London", "Asia/Tokyo", "Australia/Sydney", "America/New_York"]
)
def test_daily_bars_keep_their_exchanges_date_through_daylight_saving(zone):
    bars = random_walk(0, 260)
    for stamped in (bars.tz_localize(zone), bars.tz_localize(zone).tz_convert("UTC")):
        assert list(read(stamped).times) == list(bars.index)


def test_intraday_bars_are_in_utc():
    local = session_bars(pd.to_datetime(["2023-03-10", "2023-03-13"]), ["10h", "11h"])
    bars = random_walk(0, 4).set_axis(local)
    for prices in (read(bars.tz_localize("America/New_York")), read(bars, timezone="America/New_York")):
        assert prices.times.hour.tolist() == [15, 16, 14, 15]


LONDON_HOLIDAYS = ["01-02", "04-07", "04-10", "05-01", "05-08", "05-29", "08-28"]


@pytest.mark.parametrize(
    ("times", "calendar", "expected"),
    [
        (pd.bdate_range("2023-01-01", "2023-12-22"), None, ["2023-12-25", "2023-12-26"]),
        (pd.bdate_range("2023-01-01", "2023-12-22"), "XNYS", ["2023-12-26", "2023-12-27"]),
        (
            pd.bdate_range("2023-01-01", "2023-12-22").drop([f"2023-{day}" for day in LONDON_HOLIDAYS]),
            None,
            ["2023-12-27", "2023-12-28"],
        ),
        (pd.date_range("2023-01-01", "2023-12-22"), None, ["2023-12-23", "2023-12-24"]),
        (pd.date_range("2020-01-01", "2023-12-31", freq="ME"), None, ["2024-01-31", "2024-02-29"]),
        (
            session_bars(pd.bdate_range("2023-03-01", "2023-03-17"), QUARTER_HOURS)[:-1],
            None,
            ["2023-03-17 15:45", "2023-03-20 09:30"],
        ),
    ],
)
def test_the_next_bars_fall_on_sessions(times, calendar, expected):
    history = only(read(random_walk(0, len(times)).set_axis(times)))
    assert list(next_times(history.symbol, history.times, history.in_utc, 2, calendar)) == list(
        pd.to_datetime(expected)
    )
