"""Membership and outside series, joined to a panel."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import read

import outsample
from outsample.engine.panel.outside import read_outside, with_outside_data
from outsample.engine.settings.data import DataSettings

DAYS = pd.bdate_range("2019-01-01", "2020-12-31")
SYMBOLS = ["AAA", "BRK-B", "CCC", "NA"]
CLOSES = pd.DataFrame(100 * np.exp(np.random.default_rng(0).normal(0, 0.01, (len(DAYS), 4)).cumsum(0)), DAYS, SYMBOLS)
MEMBERS = """symbol,start,end
aaa ,2019-03-01,2019-06-03
AAA,2020-02-01,
BRK.B,2019-03-01,
NA,2019-09-02,2020-09-01
GONE,2019-03-01,2020-01-01
"""
CPI = pd.Series(np.arange(36.0) + 1, pd.date_range("2018-01-01", periods=36, freq="MS"), name="cpi")


@pytest.fixture(scope="module")
def panel():
    return read({symbol: CLOSES[symbol].to_frame("close") for symbol in SYMBOLS})


def joined(panel, **keys):
    return with_outside_data(panel, DataSettings(**keys))


def members_file(text):
    Path("members.csv").write_text(text)
    return "members.csv"


def texts(panel, kind):
    return " ".join(note.text for note in panel.notes if note.kind == kind)


@pytest.mark.parametrize(
    "text",
    [
        MEMBERS,
        MEMBERS.replace("symbol,start,end", "Ticker,start_date,end_date").replace(",\n", ",9999-12-31\n"),
        "Members of an index\n\n" + MEMBERS.replace(",\n", ",present\n").replace(",", ";") + ";;\n",
        MEMBERS.replace("-", ""),
        MEMBERS + "NA,2019-10-01,2019-11-01\n",
    ],
)
def test_spells_of_membership(panel, text):
    found = joined(panel, members=members_file(text))
    expected = {
        "AAA": (DAYS < "2019-06-03") | (DAYS >= "2020-02-01"),
        "BRK-B": True,
        "CCC": False,
        "NA": (DAYS >= "2019-09-02") & (DAYS < "2020-09-01"),
    }
    np.testing.assert_array_equal(found.member, pd.DataFrame(expected))
    assert found.members_from == pd.Timestamp("2019-03-01")
    # In 2019 from March: AAA on 66 days, BRK-B on 218 and NA on 87, against GONE's 218.
    assert f"{(66 + 218 + 87) / (66 + 218 + 87 + 218):.0%} in 2019" in texts(found, "membership")
    assert "CCC" in texts(found, "membership")
    assert not texts(found, "survivorship")


def test_members_from_a_dataframe(panel):
    expected = joined(panel, members=members_file(MEMBERS)).member
    frame = pd.read_csv("members.csv", parse_dates=["start", "end"], keep_default_na=False)
    for members in (frame, frame.set_index("symbol")):
        np.testing.assert_array_equal(joined(panel, members=members).member, expected)


SNAPSHOTS = pd.DataFrame(
    [[1, 1, 0, 1], [0, 1, 1, 1], [1, 1, 1, 0]],
    pd.to_datetime(["2019-03-01", "2019-06-30", "2020-02-03"]),
    ["AAA", "BRK.B", "NA", "IN"],
).astype(bool)
FLAGS = SNAPSHOTS.stack().rename_axis(["date", "ticker"])
LISTS = SNAPSHOTS.apply(lambda row: list(row.index[row]), axis=1)


@pytest.mark.parametrize("saved_as", ["frame", "csv", "parquet"])
@pytest.mark.parametrize(
    "members",
    [
        SNAPSHOTS,
        SNAPSHOTS[::-1].astype(int).rename_axis("Date"),
        (SNAPSHOTS / 3).where(SNAPSHOTS),
        FLAGS.to_frame("member"),
        FLAGS[FLAGS].index.to_frame().set_index("date"),
        FLAGS.to_frame("in_index").assign(cap=5.0),
        LISTS.to_frame("constituents"),
        LISTS.str.join(" ").rename_axis("date").to_frame("tickers"),
        LISTS.str.join(",").rename_axis("date").to_frame("tickers"),
    ],
)
def test_snapshots_of_membership_each_hold_until_the_next(panel, members, saved_as):
    if saved_as != "frame":
        getattr(members, f"to_{saved_as}")(members := f"members.{saved_as}")
    found = joined(panel, members=members)
    expected = {"AAA": (DAYS < "2019-06-30") | (DAYS >= "2020-02-03"), "BRK-B": True, "CCC": False}
    np.testing.assert_array_equal(found.member, pd.DataFrame(expected | {"NA": DAYS >= "2019-06-30"}))
    assert found.members_from == pd.Timestamp("2019-03-01")


def test_an_empty_start_means_always(panel):
    found = joined(panel, members=members_file("symbol,start,end\nAAA,,\nCCC,2020-01-01,\nNA,,2019-02-01\n"))
    assert found.member.sum(axis=0).tolist() == [len(DAYS), 0, 262, 23]
    assert found.members_from is None


def test_survivors_get_a_note(panel):
    assert "All 4 symbols survive" in texts(joined(panel), "survivorship")
    assert "ever leaves" in texts(
        joined(panel, members=members_file("symbol,start,end\nAAA,2019-01-01,\nCCC,2019-05-01,\n")), "survivorship"
    )
    one_ends = read({"AAA": CLOSES["AAA"].to_frame("close"), "CCC": CLOSES["CCC"].iloc[:400].to_frame("close")})
    assert not texts(joined(one_ends), "survivorship")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("symbol,date added\nAAA,2019-01-01\n", "needs the columns symbol, start"),
        ("date,symbol\n2019-01-01,AAA\n2019-01-01,CCC\n2019-05-01,NA\n", "seems to list changes"),
        ("date,symbol,action\n2019-01-01,AAA,add\n2019-05-01,AAA,remove\n", "seems to list changes"),
        ("date,AAA,CCC\n2019-01-01,0,0\n", "no member on any date"),
        ("symbol,start,end\nAAA,2019-05-01,2019-02-01\n", "row 2: the spell ends on 2019-02-01, before"),
        ("symbol,start,end\nAAA,2019-05-01,\nCCC,2019-05-01,soon\n", "row 3: 'soon' is not a date"),
        ("symbol,start,end\nAAA,2019-05-01,\n,2019-05-01,\n", "row 3: symbol is empty"),
        ("symbol,start,end\nXYZ,2019-05-01,\n", "names none of the prices' symbols"),
        ("symbol,start,end\nAAA,2021-05-01,\n", "starts on 2021-05-01, but the prices end"),
        ("symbol,start,end\nAAA,2001-05-01,2002-01-01\n", "No symbol has a price"),
    ],
)
def test_bad_membership(panel, text, message):
    with pytest.raises(outsample.InputError, match=message):
        joined(panel, members=members_file(text))


@pytest.mark.parametrize(
    ("lag", "first_use"),
    [
        ("45d", "2019-06-17"),
        ("0d", "2019-05-01"),
        (0, "2019-05-01"),
        ("2w", "2019-05-15"),
        ("3bd", "2019-05-06"),
        ("2 months", "2019-07-01"),
        ("9h", "2019-05-02"),
    ],
)
def test_a_value_is_used_from_the_day_it_became_known(panel, lag, first_use):
    CPI.to_csv("cpi.csv")
    values = joined(panel, series={"file": "cpi.csv", "lag": lag}).series["cpi"]
    assert DAYS[values == CPI["2019-05-01"]][0] == pd.Timestamp(first_use)
    assert (np.diff(values) >= 0).all()


def test_a_month_after_a_month_end_is_a_month_end(panel):
    values = joined(panel, series={"file": CPI.to_period("M"), "lag": "1mo"}).series["cpi"]
    assert DAYS[values == CPI["2019-06-01"]][0] == pd.Timestamp("2019-07-31")


def test_on_monthly_bars_only_a_series_dated_at_the_months_start_needs_a_lag():
    monthly = read(CLOSES.resample("ME").last())
    np.testing.assert_array_equal(joined(monthly, series={"file": CPI.to_period("M")}).series["cpi"], CPI["2019":])
    with pytest.raises(outsample.InputError, match="needs a lag"):
        joined(monthly, series={"file": CPI})


def test_a_dated_value_reaches_intraday_bars_on_the_next_day():
    hours = pd.DatetimeIndex([day + pd.Timedelta(hours=hour) for day in DAYS[:10] for hour in range(10, 16)])
    hourly = read(pd.DataFrame({"close": CLOSES["AAA"].to_numpy()[:60]}, hours))
    vix = pd.Series(np.arange(10.0), DAYS[:10], name="vix")
    np.testing.assert_array_equal(
        joined(hourly, series={"file": vix, "lag": "0d"}).series["vix"], vix.shift().repeat(6)
    )
    with pytest.raises(outsample.InputError, match="needs a lag"):
        joined(hourly, series={"file": vix})


def test_a_daily_series_needs_no_lag_and_is_not_carried_far_past_its_end(panel):
    vix = CLOSES["AAA"].rename("vix").loc[:"2020-06-30"].drop(pd.Timestamp("2019-07-04"))
    found = joined(panel, series={"file": vix})
    expected = vix.reindex(DAYS).ffill().where(DAYS <= "2020-07-10")
    np.testing.assert_array_equal(found.series["vix"], expected)
    assert "vix ends early. Its last value became known on 2020-06-30" in texts(found, "series")


def test_a_symbol_among_other_columns_is_a_feature_of_all(panel):
    found = joined(panel, series={"file": CLOSES[["AAA", "CCC"]].rename(columns={"CCC": "vix"})})
    assert {name: values.ndim for name, values in found.series.items()} == {"AAA": 1, "vix": 1}


def test_a_file_of_bars_is_named_after_the_file(panel):
    pd.DataFrame({"OPEN": CLOSES["AAA"], "CLOSE": CLOSES["CCC"]}).to_csv("^VIX.csv")
    found = joined(panel, series={"file": "^VIX.csv"}).series
    assert list(found) == ["VIX_OPEN", "VIX_CLOSE"]
    np.testing.assert_array_equal(found["VIX_CLOSE"], CLOSES["CCC"])


def test_series_by_symbol_long_or_wide(panel):
    wide = CLOSES.iloc[::63, :3].rename(columns={"BRK-B": "BRK.B"}).assign(GONE=1.0)
    wide.to_csv("earnings.csv")
    wide.stack().rename_axis(["date", "ticker"]).rename("earnings").to_csv("long.csv")
    expected = CLOSES.iloc[::63, :3].shift(30, "D").reindex(DAYS, method="ffill").assign(NA=np.nan)
    for file in ("earnings.csv", "long.csv"):
        found = joined(panel, series={"file": file, "lag": "30d"})
        np.testing.assert_array_equal(found.series["earnings"], expected)
        assert "earnings has no value for NA" in texts(found, "series")


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ({"file": CPI}, 'needs a lag: cpi has a value every 31 days.*look ahead.*lag = "45d"'),
        ({"file": CLOSES.iloc[::63].stack().rename("eps")}, "needs a lag: eps"),
        ([{"file": CPI, "lag": "1d"}] * 2, "column cpi, and that name is taken"),
        ({"file": CPI.shift(-120, "MS"), "lag": "1d"}, "runs from 2008-01-01 to 2010-12-01, so it has no value"),
    ],
)
def test_bad_series(panel, series, message):
    with pytest.raises(outsample.InputError, match=message):
        joined(panel, series=series)


@pytest.mark.parametrize("lag", ["3m", "-1d", 45, "soon"])
def test_a_lag_must_be_plain(lag):
    with pytest.raises(outsample.InputError, match='with its unit, such as "45d"'):
        outsample.run(CLOSES, data={"series": [{"file": "cpi.csv", "lag": lag}]})


@pytest.mark.parametrize("how", ["cut_off", "scrambled"])
def test_tampering_changes_only_what_became_known_later(panel, how):
    series = [{"file": CPI, "lag": "45d"}, {"file": CLOSES.iloc[::21], "lag": "5d", "prefix": "own_"}]
    settings = DataSettings(members=members_file(MEMBERS), series=series)
    whole = with_outside_data(panel, settings)
    for after in DAYS[50:400:37]:
        other = with_outside_data(panel, settings, getattr(read_outside(settings, panel), how)(after))
        for one, two in zip(
            [whole.member, *whole.series.values()], [other.member, *other.series.values()], strict=True
        ):
            np.testing.assert_array_equal(one[after >= DAYS], two[after >= DAYS])
            assert not np.array_equal(one, two, equal_nan=True)


def test_the_index_as_published(vendor_data):
    closes = pd.DataFrame(
        {"AAL": 1.0, "BRK-B": 2.0, "AAPL": 3.0}, pd.bdate_range("1995-01-02", "2016-01-01", freq="BMS")
    )
    found = joined(read(closes), members=str(vendor_data / "panels/sp500_membership.csv"))
    member = pd.DataFrame(found.member, found.times, found.symbols)
    assert found.members_from == pd.Timestamp("1996-01-02")
    assert member["AAPL"].all()
    assert member.loc[["1995-06-01", "2000-06-01", "2015-06-01"], ["AAL", "BRK-B"]].to_numpy().tolist() == [
        [1, 0],
        [0, 0],
        [1, 1],
    ]
