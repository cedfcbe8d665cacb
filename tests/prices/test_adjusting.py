import numpy as np
import pandas as pd
import pytest
from prices.reading import only
from simulated import random_walk
from support import closes, read

from outsample import InputError

# A holder's wealth stands still through a 2-for-1 split on the third bar and a dividend of 1 on the fifth.
RAW = closes([100, 100, 50, 50, 49, 49])
SPLITS, DIVIDENDS = [1, 1, 2, 1, 1, 1], [0, 0, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        (RAW.assign(adj_close=49.0), {}),
        (RAW.assign(adj_close=49.0, splitFactor=SPLITS, divCash=DIVIDENDS), {}),
        (RAW.assign(splits=SPLITS, dividends=DIVIDENDS), {}),
        (RAW.assign(divCash=DIVIDENDS), {"splits": {"asset": {"2020-01-03": 2}}}),
        (closes([50, 50, 50, 50, 49, 49]).assign(dividends=DIVIDENDS), {"dividends": "excluded"}),
        (closes([49] * 6).assign(Dividends=DIVIDENDS, Stock_Splits=[0, 0, 2, 0, 0, 0]), {}),
    ],
)
def test_splits_and_dividends_apply_exactly_once(frame, settings):
    history = only(read(frame, **settings))
    np.testing.assert_allclose(history.close, frame["close"].iloc[0])
    assert history.quoted_close.tolist() == frame["close"].tolist()


def test_a_new_dividend_does_not_rewrite_history():
    bars = random_walk(0, 50)
    before = only(read(bars.iloc[:40].assign(adj_close=bars["close"])))
    after = only(read(bars.assign(adj_close=bars["close"] * np.where(np.arange(50) < 45, 0.98, 1))))
    np.testing.assert_allclose(after.bars.iloc[:40], before.bars, rtol=1e-14)


def test_dividends_that_may_already_be_in_the_closes_need_an_answer():
    with pytest.raises(InputError, match='dividends = "included"'):
        read(closes([50, 50, 50, 50, 49, 49]).assign(dividends=DIVIDENDS))


def test_an_unexplained_split_is_a_doubt_until_it_is_settled():
    (doubt,) = read(RAW).doubts
    assert (doubt.date, doubt.scale) == (pd.Timestamp("2020-01-03"), 2)
    settled = read(RAW, splits={"asset": {"2020-01-03": 1}})
    assert (settled.returns[2], settled.doubts) == (-0.5, ())


def test_real_splits_and_a_real_crash(vendor_data):
    path = vendor_data / "universe/special/AAPL_unadjusted_splits.csv"
    table = pd.read_csv(path)
    for frame in (table, table[["date", "close", "divCash", "splitFactor"]]):
        returns = only(read(frame)).bars["close"].pct_change()
        assert returns["2014-06-09"] == pytest.approx(93.70 * 7 / 645.57 - 1, abs=1e-5)
        assert returns["2020-08-31"] == pytest.approx(129.04 * 4 / 499.23 - 1, abs=1e-5)
    splits = [(pd.Timestamp("2014-06-09"), 7), (pd.Timestamp("2020-08-31"), 4)]
    repairs = read(table[["date", "open", "high", "low", "close", "volume"]]).repairs
    assert [(one.date, round(one.after / one.before, 9)) for one in repairs] == splits
    assert [(doubt.date, doubt.scale) for doubt in read(table[["date", "close"]]).doubts] == splits
    crash = only(read(vendor_data / "published/AAPL.csv")).bars["close"].pct_change()["2000-09-29"]
    assert crash == pytest.approx(-0.52, abs=0.005)


def test_raw_opens_beside_adjusted_closes_are_not_used():
    bars = random_walk(0, 50)
    assert only(read(bars.assign(close=bars["close"] * 0.9))).bars["open"].isna().all()


def test_oddities_are_listed_with_their_dates():
    bars = random_walk(0, 200, start="2020-01-01")[["open", "close"]]
    bars.loc["2020-03-02":"2020-03-06", "close"] = 100.0
    bars["open"] = bars["close"].shift()
    notes = {note.kind: note.text for note in read(bars.drop(bars.loc["2020-07-01":"2020-07-20"].index)).notes}
    for kind, when in {
        "stale": "2020-03-02",
        "gap": "2020-06-30",
        "repeated_opens": "2020",
    }.items():
        assert when in notes[kind]
