"""One request to Yahoo through yfinance: finished bars, or a message that says why there are none."""

import logging
import time
from datetime import date, timedelta

import pandas as pd
import yfinance as yf
from yfinance import exceptions

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import home

RETRY_WAITS = (2, 8, 30)
# How far back Yahoo keeps each interval, in days, less one for safety.
_INTRADAY_DAYS = {"1m": 7, "2m": 59, "5m": 59, "15m": 59, "30m": 59, "1h": 729}
_LENGTHS = {"1d": pd.DateOffset(days=1), "1wk": pd.DateOffset(days=7), "1mo": pd.DateOffset(months=1)}
_COLUMNS = {"Open": "open", "High": "high", "Low": "low", "Close": "close", "Adj Close": "adj_close"}


def now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def earliest_start(interval: str) -> date:
    today: date = now().date()
    return today - timedelta(days=_INTRADAY_DAYS[interval]) if interval in _INTRADAY_DAYS else date(1950, 1, 1)


def download(ticker: str, start: date, end: date, interval: str) -> pd.DataFrame:
    """Bars from `start` to `end`, both inclusive, by exchange date or, within a day, by UTC."""
    yf.set_tz_cache_location(str(home() / "cache" / "yahoo" / "yfinance"))
    hid_exceptions, yf.config.debug.hide_exceptions = yf.config.debug.hide_exceptions, False
    logger = logging.getLogger("yfinance")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        bars = _with_retries(ticker, start, end, interval)
    finally:
        yf.config.debug.hide_exceptions = hid_exceptions
        logger.setLevel(level)
    bars = bars[_finished(bars.index, interval) & bars["Close"].notna()] if len(bars) else bars
    if bars.empty:
        raise _empty(ticker, start, end, interval)
    times = bars.index.tz_convert(None) if interval in _INTRADAY_DAYS else bars.index.tz_localize(None).normalize()
    frame = bars[[*_COLUMNS, "Volume"]].rename(columns={**_COLUMNS, "Volume": "volume"}).astype(float)
    return frame.set_axis(pd.DatetimeIndex(times.to_numpy("datetime64[us]")))


def _empty(ticker: str, start: date, end: date, interval: str) -> InputError:
    return InputError(f"Yahoo has no {interval} bars for {ticker} from {start} to {end}. Widen the dates.")


def _with_retries(ticker: str, start: date, end: date, interval: str) -> pd.DataFrame:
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
        except exceptions.YFTzMissingError as error:
            raise _unknown(ticker) from error
        except exceptions.YFPricesMissingError as error:
            raise (
                _unknown(ticker) if "No data found" in str(error) else _empty(ticker, start, end, interval)
            ) from error
        except Exception as error:
            if getattr(getattr(error, "response", None), "status_code", None) == 404:
                raise _unknown(ticker) from error
            # yfinance can trip over its own handling of a failed connection, which hides the cause.
            cause = error.__context__ if isinstance(error.__context__, OSError) else error
            trouble = "could not be reached" if isinstance(cause, OSError) else "gave an answer that makes no sense"
            raise InputError(
                f"Yahoo {trouble} for {ticker} ({type(cause).__name__}). "
                "Check the network, or give a file of prices instead."
            ) from error
    raise InputError(f"Yahoo's rate limit still refuses {ticker} after {len(RETRY_WAITS)} retries. Try again later.")


def _unknown(ticker: str) -> InputError:
    return InputError(f"Yahoo does not know the ticker {ticker!r}, and there is no such file. Check the spelling.")


def _finished(starts: pd.DatetimeIndex, interval: str) -> pd.Series:
    """A daily bar counts once its exchange's day is over, since Yahoo does not flag a bar that is still trading."""
    if interval in _INTRADAY_DAYS:
        return starts + pd.Timedelta(interval.replace("m", "min")) <= now()
    local_now = now().tz_convert(starts.tz).tz_localize(None)
    return starts.tz_localize(None).normalize() + _LENGTHS[interval] <= local_now
