"""Yahoo's bars, kept locally. New bars extend the old, which never change."""

from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import file_name, home, write_atomically
from outsample.engine.prices import yahoo
from outsample.engine.prices.quotes import Quotes
from outsample.engine.settings.data import DataSettings


def ticker_quotes(settings: DataSettings, refresh: bool) -> list[Quotes]:
    """Every ticker or an error: a universe never shrinks because a download failed."""
    interval = settings.interval or "1d"
    today = yahoo.now().date()
    start, end = settings.start or yahoo.earliest_start(interval), min(settings.end or today, today)
    found = []
    for ticker in dict.fromkeys(settings.tickers):
        bars = _bars(ticker, start, end, interval, refresh)
        found.append(Quotes(ticker, f"Yahoo's {ticker}", bars, np.arange(1, len(bars) + 1), in_utc=True))
    return found


def _bars(ticker: str, start: date, end: date, interval: str, refresh: bool) -> pd.DataFrame:
    path = home() / "cache" / "yahoo" / f"{file_name(ticker)}-{interval}.parquet"
    bars = None if refresh else _cached(path)
    # Somewhere on Earth, the last two days' bars may not have finished yet.
    settled = min(end, yahoo.now().date() - timedelta(days=2))
    if bars is None:
        bars = yahoo.download(ticker, start, end, interval)
    else:
        covered_from, covered_to = (date.fromisoformat(bars.attrs[key]) for key in ("from", "to"))
        if start >= covered_from and end <= covered_to:
            return bars
        if start < covered_from:
            bars = _extended(bars, ticker, start, bars.index[0].date(), interval)
        if end > covered_to:
            bars = _extended(bars, ticker, bars.index[-1].date(), end, interval)
        start, settled = min(start, covered_from), max(settled, covered_to)
    bars.attrs = {"from": start.isoformat(), "to": settled.isoformat()}
    write_atomically(path, bars.to_parquet())
    return bars


def _cached(path: Path) -> pd.DataFrame | None:
    with suppress(OSError, ValueError, pa.ArrowException):
        return pd.read_parquet(path)
    return None


def _extended(old: pd.DataFrame, ticker: str, start: date, end: date, interval: str) -> pd.DataFrame:
    try:
        new = yahoo.download(ticker, start, end, interval)
    except InputError as error:
        raise InputError(
            f"{error} The cache holds {ticker} from {old.index[0].date()} to {old.index[-1].date()}: "
            "set start and end within that to use it, or replace it with --refresh."
        ) from error
    shared = old.index.intersection(new.index)
    if shared.empty:
        raise InputError(f"Yahoo's new bars for {ticker} do not meet the cached ones. Replace those with --refresh.")
    # Yahoo restates history after each split and dividend. Linking the adjusted closes on a shared bar undoes that.
    new["adj_close"] *= old.loc[shared[-1], "adj_close"] / new.loc[shared[-1], "adj_close"]
    return pd.concat([new[new.index < old.index[0]], old, new[new.index > old.index[-1]]])
