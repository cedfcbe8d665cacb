"""The real yfinance, answered by a stand-in for Yahoo's servers."""

import json
from urllib.parse import parse_qs, urlparse

import numpy as np
import pandas as pd
import pytest
import requests
from prices.reading import only

from outsample import InputError
from outsample.engine.prices import yahoo
from outsample.engine.prices.load import load_quotes
from outsample.engine.prices.prepare import prepare_prices
from outsample.engine.settings.data import DataSettings

NOT_FOUND = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
OPENS = pd.bdate_range("2021-03-01", periods=30, tz="America/New_York") + pd.Timedelta("9h30min")


def chart(symbol, times, closes, adjusted, volume):
    period = {"timezone": "EST", "start": 1, "end": 2, "gmtoffset": -18000}
    meta = {
        "currency": "USD",
        "symbol": symbol,
        "exchangeName": "NMS",
        "instrumentType": "EQUITY",
        "priceHint": 2,
        "exchangeTimezoneName": "America/New_York",
        "timezone": "EST",
        "gmtoffset": -18000,
        "firstTradeDate": 0,
        "dataGranularity": "1d",
        "range": "",
        "validRanges": ["1d", "max"],
        "regularMarketTime": 1,
        "currentTradingPeriod": dict.fromkeys(("pre", "regular", "post"), period),
    }
    quote = {name: list(closes) for name in ("open", "high", "low", "close")} | {"volume": [volume] * len(closes)}
    indicators = {"quote": [quote], "adjclose": [{"adjclose": list(adjusted)}]} if len(times) else {"quote": [{}]}
    bars = {"timestamp": [int(time.timestamp()) for time in times]} if len(times) else {}
    return {"chart": {"result": [{"meta": meta, **bars, "indicators": indicators}], "error": None}}


class Server:
    def __init__(self):
        self.closes = self.adjusted = 100.0 + np.arange(30)
        self.times, self.volume = OPENS, 1000
        self.now = pd.Timestamp("2021-06-01", tz="UTC")
        self.rate_limits = self.price_requests = 0
        self.is_down, self.recorded, self.waits = False, None, []

    def answer(self, request):
        url = urlparse(request.url)
        if self.is_down:
            raise requests.ConnectionError("no route")
        if "/chart/" not in url.path:
            return (200, "crumb") if "getcrumb" in url.path else (200, json.dumps({"quoteResponse": {"result": []}}))
        symbol, query = url.path.rsplit("/", 1)[1], parse_qs(url.query)
        if symbol == "NOSUCH":
            return 404, json.dumps({"chart": {"result": None, "error": NOT_FOUND}})
        if symbol == "DOWN":
            return 500, "<html>Internal Server Error</html>"
        kept = self.now > self.times
        if "period1" in query:
            self.price_requests += 1
            if self.rate_limits:
                self.rate_limits -= 1
                return 429, "Too Many Requests"
            if self.recorded:
                return self.recorded
            start, end = (pd.Timestamp(int(query[key][0]), unit="s", tz="UTC") for key in ("period1", "period2"))
            kept &= (start <= self.times) & (end > self.times)
        return 200, json.dumps(chart(symbol, self.times[kept], self.closes[kept], self.adjusted[kept], self.volume))


@pytest.fixture
def server(monkeypatch):
    server = Server()

    def send(_session, request, **_options):
        response = requests.Response()
        response.status_code, text = server.answer(request)
        response._content, response.url, response.request = text.encode(), request.url, request
        return response

    monkeypatch.setattr(requests.Session, "send", send)
    monkeypatch.setattr(yahoo, "now", lambda: server.now)
    monkeypatch.setattr(yahoo.time, "sleep", server.waits.append)
    return server


def fetch(*tickers, refresh=False, **settings):
    data = DataSettings(tickers=tickers or ["ACME"], **settings)
    return prepare_prices(load_quotes(data, refresh=refresh), data)


def test_both_dates_are_inclusive_and_a_repeat_needs_no_network(server):
    history = only(fetch(start="2021-03-02", end="2021-03-04"))
    assert (history.times.day.tolist(), history.close.tolist()) == ([2, 3, 4], [101, 102, 103])
    server.is_down = True
    assert only(fetch(start="2021-03-03", end="2021-03-04")).close.tolist() == [102, 103]


def test_no_start_means_all_history_but_no_unfinished_bar(server):
    server.now = OPENS[25] + pd.Timedelta("2h")
    assert len(fetch().times) == 25


def test_a_new_dividend_extends_the_cache_without_rewriting_it(server):
    server.now = OPENS[20]
    before = only(fetch())
    server.now, server.adjusted = OPENS[-1] + pd.Timedelta("2D"), server.closes / 1.01
    after = only(fetch())
    pd.testing.assert_frame_equal(after.bars.iloc[:19], before.bars.iloc[:19], check_exact=True)
    np.testing.assert_allclose(after.close, 100.0 + np.arange(30))


def test_a_later_split_leaves_no_seam(server):
    server.now = OPENS[20]
    fetch()
    # A 3-for-1 split follows, and Yahoo restates everything.
    server.now, server.volume = OPENS[-1] + pd.Timedelta("2D"), 3000
    server.closes, server.adjusted = server.closes / 3, server.closes / 3.03
    extended = fetch()
    np.testing.assert_allclose(extended.quoted_close, server.closes)
    pd.testing.assert_frame_equal(only(extended).bars, only(fetch(refresh=True)).bars)
    assert not extended.repairs


def test_a_partial_bar_from_a_late_feed_is_not_kept(server):
    server.times = pd.date_range(OPENS[0], periods=30, freq="5min")
    whole = server.closes
    server.now = server.times[20] + pd.Timedelta("10min")
    server.closes = server.adjusted = np.where(np.arange(30) >= 16, whole - 0.5, whole)
    assert len(fetch(interval="5m").times) == 18
    server.now, server.closes, server.adjusted = server.now + pd.Timedelta("3h"), whole, whole
    np.testing.assert_allclose(fetch(interval="5m").close, whole)


@pytest.mark.parametrize("hour", [0, 9, 14, 23])
def test_the_default_intraday_start_is_within_the_limit_on_every_exchange(server, hour):
    server.now = pd.Timestamp("2021-04-20", tz="UTC") + pd.Timedelta(hours=hour)
    for zone in ("Pacific/Auckland", "Asia/Tokyo", "America/Los_Angeles"):
        assert (
            pd.Timedelta("57D") < server.now - pd.Timestamp(yahoo.earliest_start("5m"), tz=zone) < pd.Timedelta("60D")
        )


def test_weeks_and_months_are_dated_by_their_last_session_and_must_be_over(server):
    server.now = OPENS[27]  # a Wednesday
    weeks = only(fetch(interval="1wk", start="2021-03-03"))
    assert list(weeks.times) == list(pd.date_range("2021-03-05", periods=5, freq="W-FRI"))
    assert weeks.bars.iloc[0].tolist() == [100, 104, 100, 104, 5000]
    assert list(fetch(interval="1wk", end="2021-03-15").times.day) == [5, 12]
    assert list(fetch(interval="1mo").times) == [pd.Timestamp("2021-03-31")]


@pytest.mark.parametrize(
    ("status", "part", "reason"),
    [
        (422, "chart", "5m data not available. The requested range must be within the last 60 days"),
        (401, "finance", "Invalid Crumb"),
        (500, "chart", "Internal Server Error"),
    ],
)
def test_yahoos_own_reason_is_given_and_a_second_attempt_is_really_sent(server, status, part, reason):
    server.recorded = status, json.dumps({part: {"result": None, "error": {"code": "", "description": reason}}})
    with pytest.raises(InputError, match=f"HTTP {status}.*{reason}") as refusal:
        fetch(end="2021-04-01")
    assert "Widen" not in str(refusal.value)
    server.recorded = None
    assert len(fetch(end="2021-04-01", refresh=True).times) == 24


def test_rate_limits_are_retried_with_growing_waits_and_then_reported(server, workspace):
    server.rate_limits = 1_000
    with pytest.raises(InputError, match="rate limit"):
        fetch()
    assert server.waits == [2, 8, 30]
    assert not list(workspace.rglob("*.parquet"))
    server.rate_limits = 3
    assert len(fetch().times) == 30


def test_each_failure_has_its_own_message_and_none_shrinks_the_universe(server):
    with pytest.raises(InputError, match="does not know the ticker 'NOSUCH'"):
        fetch("ACME", "NOSUCH")
    with pytest.raises(InputError, match="no 1d bars for OTHER from 2020-01-01 to 2020-02-01"):
        fetch("OTHER", start="2020-01-01", end="2020-02-01")
    with pytest.raises(InputError, match="HTTP 500"):
        fetch("DOWN")
    server.is_down = True
    with pytest.raises(InputError, match="could not be reached"):
        fetch("THIRD")


def test_recorded_responses(server, vendor_data):
    text = (vendor_data / "yahoo/chart_NVDA_2021_split.json").read_text()
    server.recorded, server.now = (200, text), pd.Timestamp("2024-01-01", tz="UTC")
    history = only(fetch("NVDA", start="2021-02-01", end="2022-01-31"))
    adjusted = np.array(json.loads(text)["chart"]["result"][0]["indicators"]["adjclose"][0]["adjclose"])
    np.testing.assert_allclose(history.close / history.close[0], adjusted / adjusted[0])
    for status, name, message in (
        (404, "error_404_not_found", "does not know"),
        (400, "error_400_no_data_in_range", "no 1d bars"),
        (200, "empty_200_no_timestamps", "no 1d bars"),
    ):
        server.recorded = status, (vendor_data / f"yahoo/{name}.json").read_text()
        with pytest.raises(InputError, match=message):
            fetch("OTHER", start="2020-01-01", end="2020-01-03")
