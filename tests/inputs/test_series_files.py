"""Tables as FRED and French's library supply them, and files of returns."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import outsample
from outsample.engine.prices.load import load_quotes
from outsample.engine.settings.base import Reading
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables.series import read_series

STACKED = """This file was made from the 202012 database, at the close, by name.
Missing data are indicated by -99.99 or -999.

  Weighted Returns -- Monthly
,Cars,Food
202001,    1.50,  -99.99
202002,   -2.25,    0.10
202003,    -999,    3.00

 Annual Returns:
January-December

,Cars,Food
  2020,   28.28,   -6.31

Copyright 2020
"""
RETURNS = pd.DataFrame(
    np.random.default_rng(0).normal(0, 0.01, (60, 3)).round(4),
    pd.bdate_range("2020-01-01", periods=60),
    ["A", "B", "rf"],
)


@pytest.mark.parametrize("ending", ["\n", "\r\n", ",\r\n"])
def test_the_first_of_stacked_tables(ending):
    with zipfile.ZipFile("returns.zip", "w") as archive:
        archive.writestr("returns.CSV", STACKED.replace("\n", ending))
    found = read_series("returns.zip", Reading())
    assert found.index.strftime("%F").tolist() == ["2020-01-31", "2020-02-29", "2020-03-31"]
    assert list(found) == ["Cars", "Food"]
    np.testing.assert_array_equal(found, [[1.5, np.nan], [-2.25, 0.1], [np.nan, 3]])


@pytest.mark.parametrize(
    "text",
    [
        "DATE,rate\n2020-03-31,1.5\n2020-06-30,.\n2020-09-30,2\n",
        "observation_date,rate,source\n2020-09-30,2,a\n2020-06-30,,b\n2020-03-31,1.5,c\n2020-03-31,1.5,c\n",
        "Datum;rate\n31.03.2020;1,5\n30.06.2020;\n30.09.2020;2,0\n",
        ",rate\n20200331,1.5\n20200630,-99.99\n20200930,2\n",
        "yyyymm,rate\n202003,1.5\n202006,NaN\n202009,2\n",
        "quarter,rate\n2020Q1,1.5\n2020Q2,\n2020Q3,2\n",
        "month,rate\nMar 2020,1.5\nJun 2020,\nSep 2020,2\n",
        "2020-03-31,1.5\n2020-06-30,\n2020-09-30,2\n",
    ],
)
def test_spellings_of_one_series(text):
    Path("rate.csv").write_text(text)
    found = read_series("rate.csv", Reading())
    assert found.index.strftime("%F").tolist() == ["2020-03-31", "2020-06-30", "2020-09-30"]
    assert list(found) == ["rate"]
    np.testing.assert_array_equal(found["rate"], [1.5, np.nan, 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,rate\n2020-01-01,1\n2020-01-01,2\n", "rows 2 and 3: there are two different values for 2020-01-01"),
        ("date,rate\n2020-01-01,.\n2020-01-02,.\n", "no column of numbers"),
        (STACKED.replace("-2.25", "minus"), "row 7: 'minus' in Cars is not a number"),
    ],
)
def test_bad_tables(text, message):
    Path("rate.csv").write_text(text)
    with pytest.raises(outsample.InputError, match=message):
        read_series("rate.csv", Reading())


@pytest.mark.parametrize(
    ("name", "shape", "first_date", "first_value"),
    [
        ("30_Industry_Portfolios_daily_CSV.zip", (26253, 30), "1926-07-01", 0.05),
        ("F-F_Momentum_Factor_daily_CSV.zip", (26152, 1), "1926-11-03", 0.35),
        ("F-F_Research_Data_5_Factors_2x3_daily_CSV.zip", (15833, 6), "1963-07-01", -0.67),
        ("F-F_Research_Data_Factors.CSV", (1133, 4), "1926-07-31", 2.96),
        ("CPILFESL.csv", (743, 1), "1957-01-01", 28.5),
        ("goyal_welch_monthly.csv", (1812, 15), "1871-01-31", 4.44),
    ],
)
def test_vendors_series(vendor_data, name, shape, first_date, first_value):
    found = read_series(vendor_data / "series" / name, Reading())
    assert (found.shape, found.index[0], found.iloc[0, 0]) == (shape, pd.Timestamp(first_date), first_value)


def quotes_of(source, **keys):
    frames = None if isinstance(source, list) else source
    settings = DataSettings(**{"values": "returns", "files": source if frames is None else []} | keys)
    return {quotes.symbol: quotes.frame for quotes in load_quotes(settings, frames)}


def assert_returns(frame, expected):
    np.testing.assert_allclose(frame["close"].dropna().pct_change()[1:], expected[1:], atol=1e-12)


def test_each_column_of_returns_is_a_symbol_however_it_is_given():
    (RETURNS * 100).to_csv("percent.csv")
    RETURNS.map("{:.2%}".format).to_csv("signs.csv")
    RETURNS.stack().rename_axis(["date", "ticker"]).rename("ret").to_csv("long.csv")
    RETURNS.iloc[:30].to_csv("early.csv")
    RETURNS.iloc[25:].to_csv("late.csv")
    for found in (
        quotes_of(RETURNS),
        quotes_of(["percent.csv"], values="returns_percent"),
        quotes_of(["signs.csv"], values="returns_percent"),
        quotes_of(["signs.csv"]),
        quotes_of(["long.csv"]),
        quotes_of(["late.csv", "early.csv"]),
    ):
        assert list(found) == ["A", "B", "rf"]
        assert_returns(found["B"], RETURNS["B"])


def test_excess_returns_and_features():
    assert list(quotes_of(RETURNS, excess_over="rf")) == ["A", "B"]
    (frame,) = quotes_of(RETURNS, excess_over="rf", columns={"close": "A"}).values()
    assert_returns(frame, RETURNS["A"] - RETURNS["rf"])
    np.testing.assert_array_equal(frame[["B", "rf"]], RETURNS[["B", "rf"]])


@pytest.mark.parametrize(
    ("frame", "keys", "message"),
    [
        (RETURNS * 100, {}, 'Use "returns_percent"'),
        (RETURNS, {"values": "returns_percent"}, 'If 0.01 means 1%, use "returns"'),
        (RETURNS + 1, {}, "every value is above zero"),
        (RETURNS.assign(A=[0.0] * 59 + [-1.5]), {}, "row 60: A returns -150%"),
        (RETURNS, {"excess_over": "RF"}, "data.excess_over is 'RF', but"),
        (RETURNS.assign(rf=RETURNS["rf"].iloc[:50]), {"excess_over": "rf"}, "rf is missing on 2020-03-11 and 9 more"),
    ],
)
def test_bad_returns(frame, keys, message):
    with pytest.raises(outsample.InputError, match=message):
        quotes_of(frame, **keys)
