"""One table of prices, saved in the many ways that people save it, must read the same."""

import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from prices.reading import only
from simulated import random_walk
from support import read

from outsample import InputError
from outsample.engine.tables import table, text

BARS = (random_walk(1, 40, start="2021-01-04") * [20, 20, 20, 20, 0.001]).round(2)
BARS["volume"] = BARS["volume"].round(-1) * 1000


def rows(date="%Y-%m-%d", number="{:.2f}".format, separator=",", volume="{:.0f}".format):
    return [
        separator.join([date(time) if callable(date) else time.strftime(date), *map(number, row[:4]), volume(row[4])])
        for time, *row in BARS.itertuples()
    ]


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def in_months(names):
    return lambda time: f"{time.day} {names.split()[time.month - 1]} {time.year}"


HEADER = "Date,Open,High,Low,Close,Volume"
TEXTS = {
    "clean": [HEADER, *rows()],
    "newest first": [HEADER, *reversed(rows())],
    "titles": ["Price history", "Exported,2024-05-01", "Symbol,X", "", HEADER, *rows()],
    "units and a total": [HEADER, ",USD,USD,USD,USD,shares", *rows(), "Total,,,,,123"],
    "footer": [HEADER, *rows(), "", "Downloaded from a vendor as of 05-01-2024 10:15am CDT"],
    "empty rows": [HEADER, *rows()[:9], "", ",,,,,", "   ", *rows()[9:], "2021-03-01,null,null,null,null,null"],
    "joined exports": [HEADER, *rows()[:20], HEADER, *rows()[18:]],
    "no header": rows("%Y.%m.%d,00:00"),
    "spaces": [HEADER.replace(",", "  "), *rows(separator="  ")],
    "brackets and tabs": ["<DATE>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<VOL>", *rows("%Y%m%d", separator="\t")],
    "month first, dollars": [HEADER, *rows("%m/%d/%Y", '"${:,.2f}"'.format)],
    "two-digit years": [HEADER, *rows("%d-%b-%y")],
    "month names": [HEADER, *rows('"%b %d, %Y"')],
    "weekdays": [HEADER, *rows('"%A, %B %d, %Y"')],
    "German": ["Datum;Eröffnung;Hoch;Tief;Schlusskurs;Volumen", *rows("%d.%m.%Y", european, ";")],
    "French": [
        "Date;Ouv.;Plus Haut;Plus Bas;Dernier;Vol.",
        *rows(
            in_months("janv. févr."),
            lambda v: european(v).replace(".", "\u202f"),
            ";",
            lambda v: european(v / 1e6) + "M",
        ),
    ],
    "Portuguese": ["Data;Abertura;Máxima;Mínima;Último;Vol.", *rows(in_months("jan fev"), european, ";")],
    "Chinese": ["日期,开盘,高,低,收盘,交易量", *rows(lambda time: f"{time.year}年{time.month}月{time.day}日")],
    "K volumes": [HEADER, *rows(volume=lambda value: f"{value / 1e3:g}K")],
    "epoch seconds": ["time,open,high,low,close,Volume", *rows(lambda time: f"{time.timestamp() + 52_200:.0f}")],
    "epoch microseconds": rows(lambda time: f"{time.timestamp() * 1e6:.0f}"),
    "spreadsheet serials": [HEADER, *rows(lambda time: str((time - pd.Timestamp("1899-12-30")).days))],
    "Berlin midnights in UTC": [
        HEADER,
        *rows(lambda time: time.tz_localize("Europe/Berlin").tz_convert("UTC").isoformat()),
    ],
    "Tokyo midnights": [HEADER, *rows(lambda time: time.tz_localize("Asia/Tokyo").isoformat())],
    "row numbers": ["," + HEADER, *(f"{number},{row}" for number, row in enumerate(rows()))],
    "yfinance": ["Price,Open,High,Low,Close,Volume", "Ticker,X,X,X,X,X", "Date,,,,,", *rows()],
    "yfinance by ticker": ["Ticker,X,X,X,X,X", "Price,Open,High,Low,Close,Volume", "Date,,,,,", *rows()],
    "copied from a web page": [
        "Date,Open,High,Low,Close Close price adjusted for splits.,Volume",
        *rows()[:9],
        "2021-01-15,0.25 Dividend",
        "2021-01-15,4:1 Stock Split,,,,",
        *rows()[9:],
    ],
    "single letters": ["t,o,h,l,c,v", *rows(lambda time: f"{time.timestamp() * 1e3:.0f}")],
    "quantmod": ["Index,X.Open,X.High,X.Low,X.Close,X.Volume", *rows()],
}


def assert_reads_as_the_bars(source, **settings):
    bars = only(read(source, **settings)).bars
    assert list(bars.index) == list(BARS.index)
    np.testing.assert_allclose(bars[BARS.columns], BARS, rtol=1e-12)


@pytest.mark.parametrize("name", TEXTS)
def test_text_layouts(name):
    Path("X.csv").write_text("\n".join(TEXTS[name]), encoding="utf-8")
    assert_reads_as_the_bars("X.csv")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("language", ["German", "Portuguese"])
def test_encodings(language, encoding):
    Path("X.csv").write_bytes("\r\n".join(TEXTS[language]).encode(encoding))
    assert_reads_as_the_bars("X.csv", **({"encoding": encoding} if encoding == "cp1252" else {}))


def test_a_windows_file_is_never_guessed_at():
    days = pd.bdate_range("2015-01-01", periods=1000)
    lines = ["Date;Ouverture;Clôture", *(f"{day:%d/%m/%Y};100,5 €;101,5 €" for day in days)]
    Path("X.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    with pytest.raises(InputError, match=r'X.csv is not text in UTF-8.*encoding = "cp1252"'):
        read("X.csv")
    with pytest.raises(InputError, match="'klingon' is unknown"):
        read("X.csv", encoding="klingon")
    bars = only(read("X.csv", encoding="windows-1252")).bars
    assert (len(bars), bars["open"].iloc[0], bars["close"].iloc[0]) == (1000, 100.5, 101.5)


def test_containers():
    text = "\n".join(TEXTS["clean"]).encode()
    Path("X.csv.gz").write_bytes(gzip.compress(text))
    with zipfile.ZipFile("X.zip", "w") as archive:
        archive.writestr("inner.csv", text)
    BARS.to_parquet("X.parquet")
    BARS.to_excel("X.xlsx", startrow=3, startcol=1)
    for name in ("X.csv.gz", "X.zip", "X.parquet", "X.xlsx"):
        assert_reads_as_the_bars(name)
        assert list(read(name).symbols) == ["X"]


def test_dataframes():
    for frame in (
        BARS,
        BARS.reset_index(),
        BARS.tz_localize("Europe/Paris"),
        BARS.rename_axis(None).rename(columns=str.title),
    ):
        assert_reads_as_the_bars(frame)


def test_long_wide_and_folders_agree():
    both = {"C": BARS, "LOW": BARS.iloc[5:] * 2}
    long = pd.concat(both, names=["ticker"])
    Path("folder").mkdir()
    for symbol, bars in both.items():
        bars.to_csv(f"folder/{symbol}.csv")
    long.to_csv("long.csv")
    long.unstack(0).to_csv("two_headers.csv")
    long["close"].unstack(0).to_csv("wide.csv")
    for source in ("folder", "long.csv", "two_headers.csv", "wide.csv", long, long.unstack(0).swaplevel(axis=1)):
        panel = read(source)
        assert list(panel.symbols) == ["C", "LOW"]
        for symbol, bars in both.items():
            assert panel.bars(symbol)["close"].tolist() == bars["close"].tolist()


def test_tickers_that_are_also_column_names():
    tickers = ["AAPL", "DAY", "F", "GE", "IBM", "KO", "LOW", "MO", "NAV", "OPEN", "ORA", "T", "XOM"]
    wide = pd.DataFrame({ticker: BARS["close"] + at for at, ticker in enumerate(tickers)})
    assert list(read(wide).symbols) == tickers


def test_monthly_dates_settle_their_own_order():
    Path("X.csv").write_text(
        "Date,Close\n" + "\n".join(f"01/{1 + at % 12:02}/{2020 + at // 12},10" for at in range(30))
    )
    assert only(read("X.csv")).times[1] == pd.Timestamp("2020-02-01")


def test_every_vendors_file_gives_its_expected_answers(vendor_data, command):
    expected = json.loads((vendor_data / "formats/expected.json").read_text())
    assert len(expected) == 28
    for name, answers in expected.items():
        status, printed, _ = command("data", vendor_data / "formats" / name, "--json")
        symbols = json.loads(printed)["symbols"]
        assert (status, len(symbols)) == (0, len(answers["symbols"])), name
        for symbol, own in answers.get("per_symbol", {next(iter(symbols)): answers}).items():
            for key in ("rows", "first_date", "last_date", "first_close", "last_close"):
                assert symbols[symbol][key] == own[key], (name, key)


def test_spellings_that_differ_by_case_or_spaces_are_one_symbol():
    panel = read(BARS.assign(ticker=["aapl", "AAPL", "AAPL ", " Aapl"] * 10), symbols=["aapl"])
    assert (panel.symbols, panel.close.tolist()) == (("AAPL",), BARS["close"].tolist())


@pytest.mark.parametrize("oddity", ["", "null", "$12.50"])
def test_a_file_of_many_blocks_reads_as_a_short_one(monkeypatch, oddity):
    long = pd.concat({"007": BARS, "B": BARS * 2}, names=["ticker"]).swaplevel().sort_index()
    lines = long.to_csv().splitlines()
    Path("X.csv").write_text("\r\n".join([*lines, f"2021-03-01,B,,,,{oddity},"]))
    whole = read("X.csv")
    monkeypatch.setattr(text, "_BLOCK_BYTES", 512)
    monkeypatch.setattr(table, "_SHORT", 0)
    assert (read("X.csv").digests, whole.symbols) == (whole.digests, ("007", "B"))
    Path("X.csv").write_text("\n".join([*lines, "2021-02-30,B,,,,1.5,"]))
    with pytest.raises(InputError, match=r"row 82.*not a date"):
        read("X.csv")


def test_digests_are_those_that_saved_scenarios_hold():
    """The value is from release 0.1.0."""
    Path("X.csv").write_text("Date,Open,Close,Rate\n2020-01-03,,11,\n2020-01-02,9.5,10,1\n2020-01-06,,,2\n")
    assert read("X.csv").digests == {"X": "548dd68aa299298d"}
