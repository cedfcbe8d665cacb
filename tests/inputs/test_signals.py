"""Signals in every layout and on every schedule, placed on bars."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import read

import outsample
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.tables.series_rows import frame_as_file
from outsample.scenario.sources import scenario_and_frames
from outsample.study.supplied import cut_to_supplied, read_supplied

DAYS = pd.bdate_range("2019-01-01", "2020-12-31").drop(pd.DatetimeIndex(["2019-07-04", "2019-12-25"]))
SYMBOLS = ["AAA", "BRK-B", "DT", "LOW", "SID"]
RANDOM = np.random.default_rng(0)
CLOSES = pd.DataFrame(100 * np.exp(RANDOM.normal(0, 0.01, (len(DAYS), 5)).cumsum(axis=0)), DAYS, SYMBOLS)
DAILY = pd.DataFrame(RANDOM.normal(size=CLOSES.shape), DAYS, SYMBOLS).round(4)
MONTH_ENDS = pd.date_range("2019-01-31", "2020-10-31", freq="ME")
MONTHLY = DAILY.iloc[: len(MONTH_ENDS)].set_axis(MONTH_ENDS)
LAST_BARS = pd.DatetimeIndex(DAYS.to_series().groupby(DAYS.to_period("M")).max().iloc[: len(MONTH_ENDS)])


@pytest.fixture(scope="module")
def panel():
    return read({symbol: CLOSES[symbol].to_frame("close") for symbol in SYMBOLS})


def placed(panel, model, **keys):
    """The table of a study of these signals alone, cut to what they cover."""
    scenario, _ = scenario_and_frames(
        {}, None, {"models": {"theirs": model} if not isinstance(model, list) else model} | keys
    )
    empty = ForecastTable(panel, "close", scenario.walk.horizon, dict.fromkeys(panel.symbols, 0), {})
    return cut_to_supplied(scenario, empty.with_forecasts(read_supplied(scenario, empty)))


def values_of(table, horizon=1):
    return pd.DataFrame(table.wide(table.forecasts["theirs"].at(horizon)), table.times, table.symbols)


def issued_on(table):
    return table.times[table.wide(table.forecasts["theirs"].issued).any(axis=1)]


def assert_same(found, expected):
    assert found.index.tolist() == expected.index.tolist()
    np.testing.assert_array_equal(found[expected.columns], expected)


def long(wide, name="score"):
    return wide.rename_axis(index="date", columns="symbol").stack().dropna().rename(name).reset_index()


def saved(frame, name="signals.csv", **options):
    getattr(frame, {".csv": "to_csv", ".parquet": "to_parquet"}[Path(name).suffix])(name, **options)
    return name


LAYOUTS = {
    "wide": lambda wide: wide,
    "wide with a column of dates": lambda wide: wide.rename_axis("Date").reset_index(),
    "dates across": lambda wide: wide.T,
    "two levels of columns": lambda wide: pd.concat({"score": wide}, axis=1),
    "newest first": lambda wide: wide[::-1],
    "in a time zone": lambda wide: wide.tz_localize("Asia/Tokyo"),
    "stamped at the close": lambda wide: wide.shift(16, "h").tz_localize("America/New_York"),
    "periods": lambda wide: wide.to_period("M"),
    "other spellings": lambda wide: wide.rename(columns={"AAA": " aaa", "BRK-B": "BRK.B"}),
    "extra symbols": lambda wide: wide.assign(ZZZ=1.0),
    "by date and symbol": lambda wide: wide.stack(),
    "by symbol and date": lambda wide: wide.unstack(),
    "by period and symbol": lambda wide: wide.to_period("M").stack(),
    "as Alphalens has it": lambda wide: wide.stack().rename_axis(["date", "asset"]).to_frame("factor"),
    "as Qlib has it": lambda wide: wide.stack().rename_axis(["datetime", "instrument"]).to_frame("score"),
    "long and shuffled": lambda wide: long(wide).sample(frac=1, random_state=0),
    "long with categories": lambda wide: long(wide).astype({"symbol": "category"}),
    "long with another name": lambda wide: long(wide, "momentum"),
    "long with other columns": lambda wide: long(wide, "value_score").assign(cap=1.5, sector="x"),
    "long with repeated rows": lambda wide: pd.concat([long(wide), long(wide).head()]),
    "named columns": lambda wide: {
        "frame": long(wide, "b").rename(columns={"date": "when", "symbol": "who"}).assign(a=1.0),
        "columns": {"date": "when", "symbol": "who", "score": "b"},
    },
    "ends of periods": lambda wide: wide.to_period("M").to_timestamp(how="end"),
    "long with no names": lambda wide: wide.stack().reset_index(),
    "long with unusual names": lambda wide: long(wide).set_axis(["as of", "Security ID", "q"], axis=1).iloc[:, ::-1],
    "long file with no names": lambda wide: saved(wide.unstack()),
    "long file with no header": lambda wide: saved(wide.stack(), header=False),
    "long file": lambda wide: saved(long(wide, "Signal"), index=False),
    "long file with row numbers": lambda wide: saved(long(wide).rename(lambda row: row + 2000)),
    "wide file": saved,
    "wide file that starts empty": lambda wide: saved(
        wide.reindex(pd.date_range(end=wide.index[-1], periods=300, freq="ME"))
    ),
    "file of months": lambda wide: saved(wide.to_period("M")),
    "file of yyyymm": lambda wide: saved(long(wide.set_axis(wide.index.strftime("%Y%m"))), index=False),
    "parquet": lambda wide: saved(wide.stack().to_frame("alpha"), "signals.parquet"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_month_end_signal_holds_from_the_months_last_bar_in_every_layout(panel, layout):
    table = placed(panel, LAYOUTS[layout](MONTHLY))
    expected = MONTHLY.set_axis(LAST_BARS).reindex(DAYS).ffill().loc["2019-01-31":"2020-11-30"]
    expected.iloc[-1] = np.nan
    assert_same(values_of(table), expected)
    assert issued_on(table).tolist() == LAST_BARS.tolist()
    assert table.forecasts["theirs"].kind == "score"


@pytest.mark.parametrize(
    "layout", ["dates across", "periods", "by period and symbol", "stamped at the close", "long and shuffled"]
)
def test_a_frame_can_be_kept_as_a_file(panel, layout):
    frame_as_file(LAYOUTS[layout](MONTHLY), Path("kept.parquet"))
    assert_same(values_of(placed(panel, "kept.parquet")), values_of(placed(panel, MONTHLY)))


def test_symbols_that_are_numbers():
    codes = {"000001": 1, "2002": 2002, "600519": 600519}
    panel = read({code: CLOSES.iloc[:, at].to_frame("close") for at, code in enumerate(codes)})
    wide = DAILY.iloc[:, :3].set_axis(list(codes.values()), axis=1)
    for model in (wide, wide.unstack(), saved(long(wide).rename(columns={"symbol": "code"}), index=False)):
        assert_same(values_of(placed(panel, model)), wide.set_axis(list(codes), axis=1))


def test_a_weekend_month_end_waits_for_monday_if_orders_fill_on_their_origin(panel):
    dates = issued_on(placed(panel, MONTHLY, trading={"fill": "same_close"}))
    assert dates.tolist() == [DAYS[date <= DAYS][0] for date in MONTH_ENDS]
    assert pd.Timestamp("2019-04-01") in dates


def test_a_weekends_news_is_not_placed_on_friday(panel):
    events = DAILY.iloc[:4].set_axis(pd.to_datetime(["2019-02-05", "2019-03-09", "2019-03-31", "2019-10-16"]))
    assert issued_on(placed(panel, events)).strftime("%m-%d").tolist() == ["02-05", "03-11", "04-01", "10-16"]
    every_day = pd.DataFrame(RANDOM.normal(size=(731, 5)), pd.date_range("2019-01-01", "2020-12-31"), SYMBOLS)
    assert_same(values_of(placed(panel, every_day)), every_day.loc[DAYS])


def test_a_moment_within_a_day_counts_from_the_next(panel):
    moments = pd.to_datetime(["2019-02-05 17:03", "2019-02-05 19:10", "2019-06-04 08:00"])
    table = placed(panel, DAILY.iloc[:3].set_axis(moments))
    assert_same(
        values_of(table).loc[issued_on(table)], DAILY.iloc[1:3].set_axis(pd.to_datetime(["2019-02-06", "2019-06-05"]))
    )


@pytest.mark.parametrize(("fill", "first_use"), [("next_open", "2019-01-03 15:00"), ("same_close", "2019-01-04 10:00")])
def test_a_dated_signal_is_not_used_earlier_in_its_day(fill, first_use):
    hours = pd.DatetimeIndex([day + pd.Timedelta(hours=hour) for day in DAYS[:40] for hour in range(10, 16)])
    hourly = read(pd.DataFrame({"close": CLOSES["AAA"].to_numpy()[:240]}, hours))
    table = placed(hourly, DAILY["AAA"].iloc[2:30], trading={"fill": fill})
    assert table.times[0] == pd.Timestamp(first_use)
    np.testing.assert_array_equal(values_of(table)["asset"].iloc[:12], DAILY["AAA"].iloc[2:4].repeat(6))


def test_intraday_times_are_matched_across_zones_or_refused():
    hours = pd.DatetimeIndex([day + pd.Timedelta(hours=hour) for day in DAYS[:40] for hour in range(10, 16)])
    zoned = hours.tz_localize("America/New_York")
    hourly = read(pd.DataFrame({"close": CLOSES["AAA"].to_numpy()[:240]}, zoned))
    scores = DAILY["AAA"].iloc[:240]
    for model in (
        scores.set_axis(zoned.tz_convert("Asia/Tokyo")),
        {"frame": scores.set_axis(hours), "timezone": "America/New_York"},
    ):
        np.testing.assert_array_equal(values_of(placed(hourly, model))["asset"], scores)
    with pytest.raises(outsample.InputError, match="time zone is unknown"):
        placed(hourly, scores.set_axis(hours))


def test_a_daily_signals_holes_are_not_scored_but_are_traded_through(panel):
    holed = DAILY.mask(np.random.default_rng(1).random(DAILY.shape) < 0.1)
    holed.iloc[0], holed.iloc[200:, 0] = DAILY.iloc[0], np.nan
    table = placed(panel, holed)
    assert_same(values_of(table), holed)
    assert table.forecasts["theirs"].issued is None
    gapped, filled = (outsample.run(CLOSES, models={"theirs": one}) for one in (holed, holed.ffill(limit=5)))
    assert gapped.equity["theirs"].iloc[:200].equals(filled.equity["theirs"].iloc[:200])
    assert gapped.orders.query("model == 'theirs' and symbol == 'AAA'")["date"].max() <= DAYS[206]
    expected = holed.corrwith(CLOSES.pct_change().shift(-1).iloc[:-1], axis=1, method="spearman").mean()
    assert gapped.summary["models"]["theirs"]["cross_section"]["rank_ic"] == pytest.approx(expected)


def test_a_symbol_left_out_of_a_cross_section_has_no_value_until_it_returns(panel):
    holed = MONTHLY.set_axis(LAST_BARS)
    holed.iloc[3:6, 0], holed.iloc[10:, 1] = np.nan, np.nan
    assert_same(
        values_of(placed(panel, holed)).iloc[:-1], holed.reindex(DAYS, method="ffill").loc["2019-01-31":"2020-11-27"]
    )
    kept = values_of(placed(panel, {"frame": holed, "hold": "until_next"}))
    assert_same(kept, holed.reindex(DAYS).ffill().loc["2019-01-31":])
    brief = values_of(placed(panel, {"frame": holed, "hold": 3}))
    assert_same(brief, holed.reindex(DAYS).ffill(limit=2).loc["2019-01-31":"2020-11-04"])


def test_an_infinite_ratio_is_no_value(panel):
    holed = MONTHLY.set_axis(LAST_BARS).mask(MONTHLY.to_numpy() > 1.5)
    for layout in (lambda wide: wide, long):
        assert_same(values_of(placed(panel, layout(holed.fillna(np.inf)))), values_of(placed(panel, holed)))


def test_one_symbols_odd_date_is_no_cross_section(panel):
    rows = long(MONTHLY.set_axis(LAST_BARS))
    rows.loc[15, "date"] = pd.Timestamp("2019-04-17")
    expected = rows.pivot(index="date", columns="symbol", values="score").reindex(DAYS).ffill()
    assert_same(values_of(placed(panel, rows)).iloc[:-1], expected.loc["2019-01-31":"2020-11-27"])


@pytest.mark.parametrize(
    "given", [np.add.outer(np.arange(len(DAYS)), 13 * np.arange(5)) % 63 == 0, RANDOM.random(DAILY.shape) < 0.03]
)
def test_staggered_signals_and_events_hold(panel, given):
    sparse = DAILY.where(given)
    assert_same(values_of(placed(panel, long(sparse))), sparse.ffill().dropna(how="all"))


def test_a_ranking_given_once_holds_for_good(panel):
    table = placed(panel, DAILY.iloc[:1].set_axis(pd.to_datetime(["2018-06-30"])))
    assert (values_of(table) == DAILY.iloc[0]).all(axis=None)
    assert len(table.times) == len(DAYS)


@pytest.mark.parametrize(
    ("scores", "neutral"),
    [
        (DAILY, 0),
        (np.sign(DAILY.round()), 0),
        (1 / (1 + np.exp(-DAILY)), 0.5),
        (DAILY > 0, 0.5),
        (long(100 / (1 + np.exp(-DAILY)), "prob_up"), 50),
        (DAILY.rank(axis=1), None),
        (DAILY + 10, None),
        (DAILY.abs() / 100, None),
        ({"frame": DAILY + 10, "neutral": 10}, 10),
        ({"frame": DAILY, "neutral": "none"}, None),
    ],
)
def test_the_neutral_value(panel, scores, neutral):
    assert placed(panel, scores).forecasts["theirs"].neutral == neutral


def test_ranks_in_which_one_is_best(panel):
    table = placed(panel, {"frame": DAILY.rank(axis=1, ascending=False), "best": "low", "neutral": 3})
    assert values_of(table).idxmax(axis=1).tolist() == DAILY.idxmax(axis=1).tolist()
    assert table.forecasts["theirs"].neutral == -3


def test_every_model_is_cut_to_the_symbols_and_dates_that_all_signals_cover(panel):
    late = DAILY.iloc[50:, 1:].copy()
    late.iloc[:30, 0] = np.nan
    table = placed(panel, [{"frame": late, "name": "a"}, {"frame": DAILY.iloc[:300, :4], "name": "b"}])
    assert table.first_origins == {"BRK-B": 80, "DT": 50, "LOW": 50}
    assert table.times[-1] == DAYS[300]
    assert any("AAA, SID" in note.text for note in table.panel.notes)


@pytest.mark.parametrize("horizon", [1, 21])
@pytest.mark.parametrize("extra", [{}, {"horizon": 21}])
def test_monthly_forecasts_of_returns_hold_at_any_horizon(panel, horizon, extra):
    rows = long(MONTHLY / 100, "forecast_return").rename(columns={"date": "origin"}).assign(**extra)
    table = placed(panel, saved(rows, index=False), trading={"horizon": horizon})
    assert table.forecasts["theirs"].kind == "return"
    assert issued_on(table).tolist() == LAST_BARS.tolist()
    np.testing.assert_array_equal(values_of(table, horizon).loc["2019-04-15"], MONTHLY.loc["2019-03-31"] / 100)


def test_a_live_record_counts_only_entries_made_in_time(panel):
    rows = long(DAILY + 3).rename(columns={"date": "origin"})
    record = rows.assign(record_format=1, made_at="2021-01-04T09:00:00Z", live=(rows["origin"] >= DAYS[100]) * 1)
    record = record.assign(model="m", horizon=1, forecast_return=np.nan, neutral=3, decision=1, weight=0.1)
    path = saved(record, index=False)
    table = placed(panel, path)
    assert_same(values_of(table), DAILY.iloc[100:] + 3)
    assert table.forecasts["theirs"].neutral == 3
    assert any("500 entries" in note.text for note in table.panel.notes)
    assert_same(values_of(placed(panel, {"path": path, "count_late": True})), DAILY + 3)
    for change, message in (({"live": 0}, "no live entries"), ({"record_format": 2}, "from a later release")):
        with pytest.raises(outsample.InputError, match=message):
            placed(panel, saved(record.assign(**change), index=False))


def test_ranks_in_the_column_for_returns_are_a_score(panel):
    ranks = 20 * DAILY.rank(axis=1)
    table = placed(panel, saved(long(ranks, "forecast_return").rename(columns={"date": "origin"}), index=False))
    assert table.forecasts["theirs"].kind == "score"
    assert_same(values_of(table), ranks)
    assert any("read as a score" in note.text for note in table.panel.notes)


def test_daily_forecasts_of_returns_do_not_hold(panel):
    holed = (DAILY / 100).mask(np.random.default_rng(1).random(DAILY.shape) < 0.1)
    rows = long(holed, "forecast_return").rename(columns={"date": "origin"})
    assert_same(values_of(placed(panel, saved(rows, index=False))), holed)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DAILY.add_suffix(" US Equity"), "names none of the prices' symbols. It has AAA US Equity"),
        (DAILY["AAA"].rename("score"), "which symbol each value is for"),
        (long(DAILY, "a").assign(b=1.0), "needs one column of numbers"),
        (long(CLOSES, "close"), "seems to hold prices"),
        (pd.concat([long(DAILY), long(DAILY + 1).head(1)]), "rows 1 and 2606.*two different values for 2019-01-01"),
        (DAILY.shift(-4000, "D"), "no forecasts from 2019-01-01 to 2020-12-31.*Its own run from 2008"),
        (long(DAILY).rename(columns={"date": "measured"}).assign(filed=DAYS[-1]), "dates in measured and filed"),
        (DAILY * np.nan, "every cell is empty"),
        (DAILY.iloc[:0], "has no rows"),
        (DAILY.reset_index(drop=True), "date"),
        (DAILY.iloc[0], "A ranking that never changes needs one date"),
        ({"kind": "file"}, "give path"),
        ({"frame": DAILY, "columns": {"close": "AAA"}}, "not one of: date, symbol, score"),
    ],
)
def test_bad_signals(panel, model, message):
    with pytest.raises(outsample.InputError, match=message):
        placed(panel, model)


@pytest.mark.parametrize(("period", "starts", "ends"), [("month", "MS", "BME"), ("week", "W-MON", "W-FRI")])
def test_a_signal_at_period_ends_is_refused_on_bars_dated_at_their_starts(period, starts, ends):
    bars = pd.date_range("2019-04-01", periods=40, freq=starts)
    panel = read({symbol: CLOSES[symbol].iloc[:40].set_axis(bars).to_frame("close") for symbol in SYMBOLS})
    with pytest.raises(outsample.InputError, match=f"end of each {period}, and the prices at its start"):
        placed(panel, DAILY.iloc[:39].set_axis(pd.date_range("2019-04-01", periods=39, freq=ends)))
    redated = DAILY.iloc[:39].set_axis(bars[:39])
    assert_same(values_of(placed(panel, redated)).iloc[:39], redated)
