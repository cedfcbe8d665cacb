"""The live record: built day by day, added to by several writers, and judged."""

import multiprocessing
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import together

import outsample
from outsample.live import record

SYMBOLS = together(0, 4, 200)
DAYS = SYMBOLS["S000"].index
KEYS = {"models": {"mine": "ridge"}, "walk": {"train": 100, "step": 20}, "trading": {"rule": "long_short"}}


@pytest.fixture
def record_on(monkeypatch):
    """Forecasts from a day's close, with the prices and the clock as they were some hours into that day."""

    def forecast(day, hours=22, **keys):
        monkeypatch.setattr(record, "now", lambda: DAYS[day] + pd.Timedelta(hours=hours))
        known = {symbol: bars.iloc[: day + 1] for symbol, bars in SYMBOLS.items()}
        return outsample.forecast(known, record="record.csv", horizon=1, **KEYS | keys)

    return forecast


@pytest.mark.parametrize("trading", [{"rule": "long_short"}, {"rule": "rank", "top": 1, "rebalance": 3}])
def test_a_record_built_day_by_day_earns_what_the_backtest_of_those_days_does(record_on, trading):
    for day in range(189, 200):
        record_on(day, trading=trading)
    live = outsample.review(SYMBOLS, "record.csv", **KEYS | {"trading": trading})
    whole = outsample.run(SYMBOLS, **KEYS | {"trading": trading})
    # The backtest is already invested on the record's first day, so only that day's orders differ.
    returns, expected = (result.equity.iloc[:, 0].pct_change().loc[DAYS[191] :] for result in (live, whole))
    np.testing.assert_allclose(returns, expected, atol=2e-5)
    stretches = whole.equity["mine"].loc[: DAYS[189]].pct_change(10).dropna()
    found = live.expectations["mine"]
    assert (found.bars, found.expected) == (10, pytest.approx(stretches.quantile([0.05, 0.5, 0.95]).tolist()))
    assert live.summary["search"]["trials"] == 1


def test_the_recorded_weights_are_traded_whatever_the_rule_knew_or_has_become():
    prices = SYMBOLS | {"S001": SYMBOLS["S001"].drop(DAYS[194]), "GONE": together(1, 2, 150)["S000"]}
    keys = KEYS | {"models": {"mine": {"kind": "ridge", "target": "direction"}}}
    trading = {"rule": "proportional", "neutral": "dollar", "fee_bps": 0, "slippage_bps": 0}
    for day in DAYS[192:198]:
        outsample.forecast(prices, as_of=day, record="record.csv", **keys | {"trading": trading})
    live = outsample.review(prices, "record.csv", count_late=True, **keys | {"trading": trading | {"rule": "rank"}})
    whole = outsample.run(prices, **keys | {"trading": trading})
    returns, expected = (one.equity.iloc[:, 0].pct_change().loc[DAYS[194] : DAYS[198]] for one in (live, whole))
    np.testing.assert_allclose(returns, expected, atol=1e-7)


def test_rows_are_never_rewritten_and_a_second_run_adds_none(record_on):
    record_on(190)
    first = Path("record.csv").read_bytes()
    assert record_on(190, hours=23, walk={"train": 120}).notes == ["Added 0 rows to record.csv."]
    assert Path("record.csv").read_bytes() == first
    record_on(191)
    assert Path("record.csv").read_bytes().startswith(first)
    assert pd.read_csv("record.csv")["made_at"].unique().tolist() == [
        f"{day:%Y-%m-%d}T22:00:00Z" for day in DAYS[190:192]
    ]


def test_rows_added_after_their_outcome_do_not_count_as_live(record_on, monkeypatch):
    record_on(190, hours=24 * 5)
    monkeypatch.setattr(record, "now", lambda: DAYS[191])  # a clock set back, beside prices that show what followed
    outsample.forecast(SYMBOLS, as_of=DAYS[191], record="record.csv", **KEYS)
    with pytest.raises(outsample.InputError, match="of its 8 rows, 8 were added late"):
        outsample.review(SYMBOLS, "record.csv", **KEYS)
    for day in (192, 193):
        record_on(day)
    assert outsample.review(SYMBOLS, "record.csv", **KEYS).summary["first_origin"] == f"{DAYS[192]:%Y-%m-%d}"
    assert (
        outsample.review(SYMBOLS, "record.csv", count_late=True, **KEYS).summary["first_origin"]
        == f"{DAYS[190]:%Y-%m-%d}"
    )
    assert outsample.review(SYMBOLS, "record.csv", **KEYS).expectations["mine"].bars == 2
    as_signals = outsample.run(SYMBOLS, models={"kind": "file", "path": "record.csv"})
    assert as_signals.summary["first_origin"] == f"{DAYS[192]:%Y-%m-%d}"


def entry(day):
    values = [1, "2020-01-01T00:00:00Z", 1, "=m", "NA", f"2020-01-{day:02}", 1, 0.01, np.nan, 0.0, 1, 1.0]
    return pd.DataFrame([values], columns=record.COLUMNS)


def add_days(days):
    for day in days:
        record.append(Path("record.csv"), entry(day))


def die_while_writing():
    os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
    add_days([30])


def finished(*works):
    processes = [multiprocessing.get_context("fork").Process(target=work, args=days) for work, *days in works]
    for process in processes:
        process.start()
    for process in processes:
        process.join(60)
    return [process.exitcode for process in processes]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_two_writers_lose_and_repeat_nothing_and_a_kill_damages_nothing():
    assert finished((add_days, range(1, 21)), (add_days, range(25, 9, -1))) == [0, 0]
    before = Path("record.csv").read_bytes()
    assert finished((die_while_writing,)) == [-signal.SIGKILL]
    assert Path("record.csv").read_bytes() == before
    add_days([26])
    assert sorted(record.read_record(Path("record.csv"))["origin"]) == [f"2020-01-{day:02}" for day in range(1, 27)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "date,close\n2020-01-01,3\n", "is not a live record"),
        (lambda text: text.replace("\n1,", "\n2,"), "from a later release"),
        (lambda text: text[:-12], "is damaged"),
    ],
)
def test_a_file_that_is_no_record_of_ours_is_left_alone(change, message):
    add_days([1])
    Path("record.csv").write_text(text := change(Path("record.csv").read_text()))
    with pytest.raises(outsample.InputError, match=message):
        outsample.forecast(SYMBOLS, record="record.csv", **KEYS)
    assert Path("record.csv").read_text() == text
