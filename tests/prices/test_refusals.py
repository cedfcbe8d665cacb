"""Ambiguous or damaged files get a message that names the cause, and never a guess or a traceback."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prices.reading import only
from simulated import random_walk, together
from support import read

from outsample import InputError
from outsample.engine.base import limits
from outsample.engine.tables import text

GOOD = "Date,Close\n2020-01-02,10\n2020-01-03,11\n2020-01-06,12\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no table"),
        ("Date,Close\n", "no table"),
        ("<html><body>Too many requests</body></html>", "no table"),
        (GOOD.replace(",1", ",-0.1"), 'closes are negative.*values = "returns"'),
        ("Date,Close\n2020-01-02,0\n2020-01-03,0\n", "too few usable prices.*2020-01-02"),
        (GOOD + "2020-01-03,11.5\n", "rows 3 and 5.*two different bars for 2020-01-03"),
        (GOOD + "\n2020-01-07,about 12\n", "row 6.*'about 12' in Close is not a number"),
        (GOOD + "2020-02-30,12\n", "row 5.*not a date"),
        (GOOD + ",12\n2020-01-08,12\n", "row 5.*no date"),
        (GOOD + "2020-01-07,12,5\n", "row 5.*more cells"),
        ("Date,Close\n2020-01-02,10,5\n2020-01-03,11,5\n", "row 2.*more cells"),
        ("Date,Open,Close\n2020-01-02,9,10\n2020-01-03,9,11\n2020-01-06,1", "row 4.*cut off"),
        ("Date,Open,High,Volume\n2020-01-02,9,10,5\n", "no close column.*columns = "),
        ("Päivä,Avaus,Ylin,Alin,Päätös\n2020-01-02,10,11,9,10.5\n", "look like one symbol's prices"),
        ("Date,Close,Close\n2020-01-02,9,10\n", "two different columns"),
        ("Date,Close\n02/01/2020,10\n03/01/2020,11\n06/01/2020,12\n", "row 2.*date_order"),
        ("Date;Close\n2020-01-02;1.234\n2020-01-03;998\n", "row 2.*decimal = "),
        ("2020-01-02,10,9,11,10.5\n2020-01-03,10,9,11,10.5\n", "no header"),
    ],
)
def test_the_message_names_the_cause(content, message):
    Path("X.csv").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=f"X.csv.*{message}"):
        read("X.csv")


def test_the_named_key_settles_it():
    Path("X.csv").write_text("Tag;Wert\n02/01/2020;1.234\n03/01/2020;998\n")
    history = only(read("X.csv", date_order="dmy", decimal=",", columns={"date": "Tag", "close": "Wert"}))
    assert (history.times.day.tolist(), history.close.tolist()) == ([2, 3], [1234, 998])


def test_a_bad_row_outside_the_chosen_dates_does_not_matter():
    Path("X.csv").write_text(GOOD + "2020-01-07,0\n")
    assert only(read("X.csv", start="2020-01-03", end="2020-01-06")).close.tolist() == [11, 12]


def test_limits(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 5_000)
    Path("X.csv.gz").write_bytes(gzip.compress(b"2020-01-02,10\n" * 10_000))
    with pytest.raises(InputError, match=r"unpacked size.*limit of 5,000"):
        read("X.csv.gz")
    monkeypatch.setattr(limits, "SYMBOLS", 1)
    with pytest.raises(InputError, match="limit of 1"):
        read({"A": random_walk(0, 5), "B": random_walk(1, 5)})


SAMPLE = random_walk(0, 25).round(2)
SAMPLES = [
    SAMPLE.to_csv().encode(),
    SAMPLE.to_csv(sep=";", decimal=",", date_format="%d %b %Y").encode(),
    SAMPLE.to_csv(header=False, date_format="%m/%d/%y %H:%M").encode(),
    SAMPLE.assign(symbol="A").set_axis(SAMPLE.index.asi8 // 1000).to_csv().encode(),
]
JUNK = st.sampled_from(
    [b"", b",", b";", b'"', b"\n", b"\r", b"\0", b"\xff", b"-", b".", b"e999", b" ", b"9" * 25, b":"]
)


@settings(max_examples=200)
@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 80), JUNK | st.binary(max_size=4)), max_size=4),
)
def test_damaged_files_give_prices_or_a_clear_error(content, edits):
    for place, removed, inserted in edits:
        at = int(place**2 * len(content))
        content = content[:at] + inserted + content[at + removed :]
    Path("X.csv").write_bytes(content)
    try:
        panel = read("X.csv")
    except InputError as error:
        assert "X.csv" in str(error)
    else:
        assert np.all(panel.close > 0)
        assert all((np.diff(panel.date[rows]) > 0).all() for rows in panel.spans.values())


@pytest.mark.parametrize("ending", ["xlsx", "parquet", "csv.gz", "zip", "csv.xz"])
def test_truncated_containers(ending):
    path = Path(f"X.{ending}")
    {"xlsx": SAMPLE.to_excel, "parquet": SAMPLE.to_parquet}.get(ending, SAMPLE.to_csv)(path)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match="cannot be read"):
        read(path)


@pytest.mark.parametrize("name", ["X.csv", "X.csv.gz", "X.parquet", "folder"])
def test_too_many_bars_are_refused_before_they_are_read(monkeypatch, name):
    monkeypatch.setattr(limits, "BARS", 2_500)
    monkeypatch.setattr(text, "_BLOCK_BYTES", 40_000)
    bars, path = random_walk(0, 10_000), Path(name)
    if name == "folder":
        path.mkdir()
        for at in range(50):
            bars[:100].to_csv(path / f"{at:02}.csv")
        # Reading so far would give another message.
        (path / "49.csv").write_text("x" * 5_000)
    elif name == "X.parquet":
        bars.assign(close="?").to_parquet(path)
    else:
        bars.assign(close=["1", *["?"] * 9_999]).to_csv(path)
    with pytest.raises(InputError, match="past the limit of 2,500"):
        read(path)


def test_one_symbols_conflicting_rows_do_not_stop_a_market_but_many_symbols_do():
    market = together(0, 20, 40)
    twice = {symbol: pd.concat([bars, bars.iloc[[7]] * 1.01]) for symbol, bars in market.items()}
    panel, day = read(market | {"S003": twice["S003"]}), market["S003"].index[7]
    assert [(repair.symbol, repair.date, repair.kind) for repair in panel.repairs] == [("S003", day, "conflict")]
    assert panel.bars("S003")["close"].tolist() == market["S003"]["close"].drop(day).tolist()
    with pytest.raises(InputError, match="S004 has two different bars"):
        read(market | {symbol: twice[symbol] for symbol in ("S003", "S004")})
