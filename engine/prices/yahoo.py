"""One request to Yahoo through yfinance: finished bars, or a message that says why there are none."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from typing import Any

import pandas as pd
import yfinance as yf
from yfinance import exceptions
from yfinance.data import YfData

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import home

RETRY_WAITS = (2, 8, 30)
# How many days back Yahoo keeps each interval.
INTRADAY_DAYS = {"1m": 7, "2m": 60, "5m": 60, "15m": 60, "30m": 60, "1h": 730}
# Yahoo reads a date as the exchange's midnight, which comes up to 14 hours before UTC's.
_EARLIEST_MIDNIGHT = pd.Timedelta(hours=15)
# Most exchanges' feeds are 15 or 20 minutes late, so a bar is still growing for that long after its end.
_FEED_DELAY = pd.Timedelta(minutes=20)
_COLUMNS = {"Open": "open", "High": "high", "Low": "low", "Close": "close", "Adj Close": "adj_close"}


def now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def earliest_start(interval: str) -> date:
    if interval not in INTRADAY_DAYS:
        return date(1950, 1, 1)
    first: date = (now() - pd.Timedelta(days=INTRADAY_DAYS[interval]) + _EARLIEST_MIDNIGHT).ceil("D").date()
    return first


def download(ticker: str, start: date, end: date, interval: str) -> pd.DataFrame:
    """Daily or shorter bars from `start` to `end`, both inclusive, by exchange date or, within a day, by UTC."""
    with _watched_yfinance() as replies:
        bars = _with_retries(ticker, start, end, interval, replies)
    bars = bars[_finished(bars.index, interval) & bars["Close"].notna()] if len(bars) else bars
    if bars.empty:
        raise _empty(ticker, start, end, interval)
    times = bars.index.tz_convert(None) if interval in INTRADAY_DAYS else bars.index.tz_localize(None).normalize()
    frame = bars[[*_COLUMNS, "Volume"]].rename(columns={**_COLUMNS, "Volume": "volume"}).astype(float)
    return frame.set_axis(pd.DatetimeIndex(times.to_numpy("datetime64[us]")))


@contextmanager
def _watched_yfinance() -> Iterator[list[Any]]:
    """yfinance, quiet and raising its errors. Yields Yahoo's replies, since it drops the status of one that fails."""
    yf.set_tz_cache_location(str(home() / "cache" / "yahoo" / "yfinance"))
    # It remembers error replies too, and would answer a second attempt from memory.
    YfData.cache_get.cache_clear()
    client, logger = YfData(), logging.getLogger("yfinance")
    replies: list[Any] = []
    get, level, hid_exceptions = client.get, logger.level, yf.config.debug.hide_exceptions

    def watched_get(url: str, *arguments: Any, **options: Any) -> Any:
        reply = get(url, *arguments, **options)
        if "/chart/" in url:
            replies.append(reply)
        return reply

    client.get, yf.config.debug.hide_exceptions = watched_get, False
    logger.setLevel(logging.CRITICAL)
    try:
        yield replies
    finally:
        del client.get
        yf.config.debug.hide_exceptions = hid_exceptions
        logger.setLevel(level)


def _with_retries(ticker: str, start: date, end: date, interval: str, replies: list[Any]) -> pd.DataFrame:
    for wait in (*RETRY_WAITS, None):
        try:
            # Ticker.history raises where download() would return an empty frame. Its end is exclusive.
            return yf.Ticker(ticker).history(
                start=start.isoformat(),
                end=(end + timedelta(days=1)).isoformat(),
                interval=interval,
                auto_adjust=False,
                actions=False,
                repair=False,
            )
        except exceptions.YFRateLimitError:
            if wait is not None:
                time.sleep(wait)
        except Exception as error:
            raise _explained(error, replies[-1] if replies else None, ticker, start, end, interval) from error
    raise InputError(f"Yahoo's rate limit still refuses {ticker} after {len(RETRY_WAITS)} retries. Try again later.")


def _explained(error: Exception, reply: Any, ticker: str, start: date, end: date, interval: str) -> InputError:
    status, reason = (200, "") if reply is None else (reply.status_code, _reason_in(reply))
    if status == 404 or "No data found" in reason:
        return _unknown(ticker)
    if "doesn't exist for startDate" in reason:
        return _empty(ticker, start, end, interval)
    if status >= 400 or reason:
        is_about_dates = interval in INTRADAY_DAYS and status in (200, 400, 422)
        advice = "Try again later, or give a file of prices instead."
        return InputError(
            f"Yahoo refused {interval} bars for {ticker} from {start} to {end} (HTTP {status})"
            f"{f': {reason}' if reason else ''}. "
            f"{f'It keeps such bars from {earliest_start(interval)} on.' if is_about_dates else advice}"
        )
    if isinstance(error, exceptions.YFTzMissingError):
        return _unknown(ticker)
    if isinstance(error, exceptions.YFPricesMissingError):
        return _empty(ticker, start, end, interval)
    # yfinance can trip over its own handling of a failed connection, which hides the cause.
    cause = error.__context__ if isinstance(error.__context__, OSError) else error
    is_unreached = isinstance(cause, OSError) and not isinstance(cause, ValueError)
    return InputError(
        f"Yahoo {'could not be reached' if is_unreached else 'gave an answer that makes no sense'} for {ticker} "
        f"({type(cause).__name__}). Check the network, or give a file of prices instead."
    )


def _reason_in(reply: Any) -> str:
    """Yahoo's own words, which come under `chart` or, if it refuses the caller, under `finance`."""
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        (body,) = reply.json().values()
        return str(body["error"]["description"])[:300].rstrip(".")
    return ""


def _empty(ticker: str, start: date, end: date, interval: str) -> InputError:
    return InputError(f"Yahoo has no {interval} bars for {ticker} from {start} to {end}. Widen the dates.")


def _unknown(ticker: str) -> InputError:
    return InputError(f"Yahoo does not know the ticker {ticker!r}, and there is no such file. Check the spelling.")


def _finished(starts: pd.DatetimeIndex, interval: str) -> pd.Series:
    """A daily bar counts once its exchange's day is over, since Yahoo does not flag a bar that is still trading."""
    if interval in INTRADAY_DAYS:
        return starts + pd.Timedelta(interval.replace("m", "min")) + _FEED_DELAY <= now()
    return starts.tz_localize(None).normalize() < now().tz_convert(starts.tz).tz_localize(None).normalize()
