"""What is certainly an error is repaired, what is real stays, and what cannot be told is a doubt."""

import numpy as np
import pandas as pd
import pytest
from prices import faults
from prices.faults import disagreement, scaled, share
from simulated import random_walk
from support import closes, read

from outsample import InputError
from outsample.engine.panel.repairs import REPAIR_LOOKAHEAD

CASES = [(fault, "bars") for fault in faults.IN_BARS] + [(fault, "closes") for fault in faults.IN_CLOSES]


def kinds(panel):
    return {repair.kind for repair in panel.repairs}


@pytest.mark.parametrize(("fault", "columns"), CASES)
def test_each_kind_of_error_gives_its_clean_twin_at_any_size_length_and_date(fault, columns):
    doubted = 0
    for seed in range(12):
        clean = share(seed) if columns == "bars" else share(seed)[["close"]]
        dirty, twin = fault(clean, np.random.default_rng(seed))
        untouched, panel = dirty.copy(), read(dirty)
        pd.testing.assert_frame_equal(dirty, untouched)
        doubted += bool(panel.doubts)
        # A dividend that falls on a broken adjusted close is lost or late.
        tolerance = 0.006 if fault is faults.broken_adjusted_close else 1e-9
        assert panel.doubts or (panel.repairs and not disagreement(panel, read(twin), tolerance)), seed
    assert doubted <= (2 if fault is faults.missed_split else 0)


@pytest.mark.parametrize("fault", [one for one in faults.IN_BARS if one is not faults.hole_of_zeros])
def test_a_repair_looks_only_a_few_bars_ahead(fault):
    dirty, _ = fault(share(4), np.random.default_rng(4))
    whole = read(dirty)
    first = dirty.index.searchsorted(whole.repairs[0].date)
    for stop in range(first + 1, first + 12, 2):
        cut = read(dirty.iloc[:stop])
        settled = dirty.index[max(stop - 1 - REPAIR_LOOKAHEAD, 0)]
        pd.testing.assert_frame_equal(cut.bars("asset").loc[:settled], whole.bars("asset").loc[:settled])


def crash(factor, bars=None):
    """The price gaps and goes on falling within the bar, on twenty times the volume, and stays unsettled."""
    bars = scaled(share(1) if bars is None else bars, slice(200, None), factor)
    bars = scaled(scaled(bars, [200], 1.15, ["open", "high"]), [200], 20, ["volume"])
    for row, swing in enumerate((1.12, 0.9, 1.1, 0.88), 201):
        bars = scaled(scaled(bars, slice(row, None), swing), [row], 6, ["volume"])
    return bars


@pytest.mark.parametrize("factor", [2 / 3, 0.5, 0.25, 0.1, 0.01, 2, 4])
def test_real_crashes_and_squeezes_stay(factor):
    for bars in (crash(factor), crash(factor)[["close"]] if factor > 0.01 else crash(factor)):
        panel = read(bars)
        assert (panel.repairs, panel.doubts) == ((), ())


def test_a_squeeze_that_comes_back_stays_if_volume_shows_it():
    panel = read(scaled(scaled(share(1), [200], 2), [200], 30, ["volume"]))
    assert (panel.repairs, panel.doubts) == ((), ())


@pytest.mark.parametrize("columns", [["close"], [*faults.PRICES, "volume"]])
def test_a_halving_that_nothing_confirms_is_a_doubt_and_is_left_as_given(columns):
    bars = scaled(share(1).assign(volume=1e6), slice(200, None), 0.5)[columns]
    panel = read(bars)
    assert [(doubt.date, doubt.scale) for doubt in panel.doubts] == [(bars.index[200], 2)]
    assert not panel.repairs


def test_both_ends_of_a_long_stretch_get_the_same_treatment():
    panel = read(scaled(share(1), slice(200, 230), 0.42).assign(volume=1e6))
    assert np.prod([doubt.scale for doubt in panel.doubts]) == pytest.approx(1)
    assert [doubt.date for doubt in panel.doubts] == list(share(1).index[[200, 230]])
    assert not disagreement(read(scaled(share(1), slice(200, 230), 37)), read(share(1)), 0.03)


def test_a_last_price_of_zero_loses_the_holding():
    panel = read(scaled(share(1), slice(-3, None), 0))
    assert panel.returns[-1] == pytest.approx(-1, abs=1e-5)
    assert (panel.times[-1], panel.can_buy[-1], panel.doubts) == (share(1).index[-3], False, ())


def test_an_adjustment_that_the_quoted_close_contradicts_is_not_used():
    clean = share(1).assign(adj_close=lambda bars: bars["close"])
    assert not disagreement(read(scaled(clean, slice(200), 0.6, ["adj_close"])), read(clean))
    # A two-for-one split, which the adjusted close allows for a day late.
    raw = scaled(scaled(clean, slice(200), 2, faults.PRICES[:4]), [200], 0.5, ["adj_close"])
    assert not disagreement(read(raw), read(clean))


def test_an_empty_adjusted_close_on_the_first_row():
    assert not disagreement(read(scaled(share(1), [0], np.nan, ["adj_close"])), read(share(1)))


def test_a_dividend_in_pence_beside_prices_in_pounds():
    bars = closes([2.0, 2.0, 1.98, 1.98]).assign(dividends=[0, 0, 2.0, 0])
    np.testing.assert_allclose(read(bars, dividends="excluded").close, 2)


def test_dividends_and_features_of_rows_left_out_pass_to_the_next_bar():
    bars = closes([10, 10.1, np.nan, np.nan, 10.2]).assign(rate=[1, np.nan, 2, 3, np.nan], divCash=[0, 0, 0.1, 0.2, 0])
    panel = read(bars)
    np.testing.assert_equal(panel.columns["rate"], [1, np.nan, 3])
    assert panel.close[-1] == pytest.approx(10.5)


def junk(bars, rows):
    noise = np.exp(np.random.default_rng(0).normal(0, 1.5, len(bars)))[rows]
    return scaled(bars, rows, noise[:, None])


def test_junk_is_left_out_and_named():
    panel = read({"GOOD": share(1), "JUNK": junk(share(2), slice(150, 200))})
    assert "junk" in kinds(panel)
    assert [note.symbol for note in panel.notes if note.kind == "junk"] == ["JUNK"]
    wild = panel.date[np.abs(np.log1p(panel.returns)) > 0.8]
    assert set(panel.times[wild]) <= {doubt.date for doubt in panel.doubts}
    assert panel.times_of("JUNK")[-1] == panel.times[-1]
    with pytest.raises(InputError, match=r"too few usable prices.*leaps up and down"):
        read(junk(share(2), slice(None)))


def test_a_collapse_is_not_taken_for_junk():
    bars = share(1)[["close"]]
    for row, step in enumerate((0.06, 0.02, 4, 0.3), 200):
        bars = scaled(bars, slice(row, None), step)
    assert read(bars).close.min() < 0.002 * bars["close"].iloc[199]


def illiquid(seed):
    bars = share(seed)
    is_idle = np.random.default_rng(seed).random(len(bars)) < 0.4
    last = bars["close"].mask(is_idle).ffill().bfill()
    bars.loc[is_idle, faults.PRICES[:4]] = last[is_idle].to_numpy()[:, None].repeat(4, axis=1)
    return bars.assign(volume=bars["volume"].mask(is_idle, 0)).drop(columns="adj_close")


UNUSUAL = {
    "an index with no volume": share(1).assign(volume=0),
    "a currency": share(1).assign(volume=-1),
    "a fund with one price a day": share(1).assign(
        **dict.fromkeys(("open", "high", "low"), share(1)["close"]), volume=0
    ),
    "a coin": random_walk(1, 400, freq="D"),
    "hourly bars": random_walk(1, 400, freq="h"),
    "monthly bars": random_walk(1, 200, freq="MS"),
    "a week from Sunday to Thursday": share(1).shift(-1, freq="D"),
    "a cheap share in whole cents": (share(1)[["close"]] / 100).round(2),
    "a peg": closes([3.75] * 400),
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_markets_get_no_repair_and_every_bar_can_be_traded(name):
    panel = read(UNUSUAL[name])
    assert (panel.repairs, panel.doubts) == ((), ())
    assert (panel.can_buy & panel.can_sell).all()


def test_a_bounce_between_two_ticks_is_no_error_and_cannot_be_traded():
    panel = read(closes([0.05, 0.04, 0.03, 0.02, 0.01, *np.random.default_rng(0).choice([0.01, 0.02], 400)]))
    assert (panel.repairs, panel.doubts) == ((), ())
    assert not (panel.can_buy | panel.can_sell)[25:].any()
    assert read(closes([100, 110] * 50)).can_buy.all()


def test_an_illiquid_share_keeps_its_quiet_days_and_cannot_be_traded_on_them():
    bars = illiquid(1)
    panel = read(bars)
    assert not panel.repairs
    assert panel.can_buy.tolist() == panel.can_sell.tolist() == (bars["volume"] > 0).tolist()


@pytest.mark.parametrize("step", [1.1, 0.9])
def test_a_locked_bar_can_be_traded_on_one_side_only(step):
    bars = share(1)
    for row in range(200, 204):
        bars = scaled(bars, slice(row, None), step * bars["close"].iloc[row - 1] / bars["close"].iloc[row])
        bars.loc[bars.index[row], ["open", "high", "low", "volume"]] = [bars["close"].iloc[row]] * 3 + [100]
    panel = read(bars)
    blocked, free = (panel.can_buy, panel.can_sell) if step > 1 else (panel.can_sell, panel.can_buy)
    assert (np.flatnonzero(~blocked).tolist(), free.all(), panel.repairs) == ([200, 201, 202, 203], True, ())


def test_vendors_errors_agree_with_their_corrected_twins(vendor_data):
    twins = sorted((vendor_data / "dirty").glob("*-fixed.csv"))
    assert len(twins) == 7
    for twin in twins:
        panel = read(twin.with_stem(twin.stem.removesuffix("-fixed")))
        assert panel.repairs, twin.name
        assert not disagreement(panel, read(twin), 0.005), twin.name


def test_clean_files_get_no_repair(vendor_data):
    paths = [*vendor_data.glob("universe/special/*"), *vendor_data.glob("published/*")]
    for path in (*paths, vendor_data / "universe/etf", vendor_data / "universe/stocks"):
        panel = read(path)
        assert (panel.repairs, panel.doubts) == ((), ()), path.name


def test_a_whole_index_keeps_its_crashes_and_loses_its_errors(vendor_data):
    panel = read(vendor_data / "panels/sp500_daily_1990_2015.parquet")
    doubted = {(doubt.symbol, str(doubt.date.date())) for doubt in panel.doubts}
    for symbol, day, move in (
        ("AAPL", "2000-09-29", -0.52),
        ("AIG", "2008-09-15", -0.61),
        ("LEHMQ", "2008-09-15", -0.94),
        ("FNMA", "2008-09-08", -0.90),
        ("HIG", "2008-12-05", 1.02),
        ("RAD", "2000-01-03", 0.06),
    ):
        assert panel.bars(symbol)["close"].pct_change()[day] == pytest.approx(move, abs=0.01)
        assert (symbol, day) not in doubted
    assert pd.Timestamp("2008-07-04") not in panel.times
    assert len(panel.notes) < 12
