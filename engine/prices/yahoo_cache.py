"""Yahoo's bars, kept locally. New bars extend the old, whose returns never change."""

from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import file_name, home, write_atomically
from outsample.engine.base.progress import tracked
from outsample.engine.prices import yahoo
from outsample.engine.prices.bars import RANGE
from outsample.engine.prices.quotes import Quotes
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables.bar_times import trades_at_weekends
from outsample.engine.tables.symbols import symbol_key

# Yahoo dates these by their first day and adjusts them wrongly, so they are made from its daily bars.
_PERIODS = {"1wk": "W", "1mo": "M"}
_SHARED_BARS = 5
_LEAST_SPLIT = 0.005
# The newest cached bars may have been fetched before the feed had all their trades.
_UNSETTLED = pd.Timedelta(hours=1)


def ticker_quotes(settings: DataSettings, refresh: bool) -> list[Quotes]:
    """Every ticker or an error: a universe never shrinks because a download failed."""
    interval = settings.interval or "1d"
    today = yahoo.now().date()
    start, end = settings.start or yahoo.earliest_start(interval), min(settings.end or today, today)
    found = []
    for ticker in tracked("Fetching prices", list({symbol_key(name): name for name in settings.tickers}.values())):
        if interval in _PERIODS:
            first = pd.Period(start, _PERIODS[interval]).start_time.date()
            bars = _by_period(_bars(ticker, first, end, "1d", refresh), _PERIODS[interval], end)
        else:
            bars = _bars(ticker, start, end, interval, refresh)
        if bars.empty:
            raise InputError(f"No {interval} bar of {ticker} has finished between {start} and {end}. Widen the dates.")
        found.append(Quotes(ticker, f"Yahoo's {ticker}", bars, np.arange(1, len(bars) + 1), in_utc=True))
    return found


def _by_period(days: pd.DataFrame, period: str, end: date) -> pd.DataFrame:
    """Whole weeks or months, each dated by its last session and priced in that session's units."""
    days = days.loc[: pd.Timestamp(end)]
    if days.empty:
        return days
    periods = days.index.to_period(period)
    factor = days["adj_close"] / days["close"]
    to_last_units = (factor / factor.groupby(periods).transform("last")).where(factor > 0, 1)
    ranges = {name: days[name].where(days[name] > 0) * to_last_units for name in RANGE}
    how = {"open": "first", "high": "max", "low": "min", "close": "last", "adj_close": "last", "volume": "sum"}
    bars = days.assign(**ranges, date=days.index).groupby(periods).agg(how | {"date": "last"}).set_index("date")
    last_day = periods[-1].end_time.normalize()
    last_session = last_day if trades_at_weekends(days.index) else pd.offsets.BDay().rollback(last_day)
    # Its last weekday may be a holiday, which is known once the day is over everywhere.
    is_over = days.index[-1] >= last_session or last_session.date() <= min(end, _last_settled_day())
    return bars if is_over else bars.iloc[:-1]


def _last_settled_day() -> date:
    """Somewhere on Earth, the last two days' bars may not have finished yet."""
    today: date = yahoo.now().date()
    return today - timedelta(days=2)


def _bars(ticker: str, start: date, end: date, interval: str, refresh: bool) -> pd.DataFrame:
    path = home() / "cache" / "yahoo" / f"{file_name(ticker)}-{interval}.parquet"
    bars = None if refresh else _cached(path)
    settled = min(end, _last_settled_day())
    if bars is None:
        bars = yahoo.download(ticker, start, end, interval)
    else:
        covered_from, covered_to = (date.fromisoformat(bars.attrs[key]) for key in ("from", "to"))
        if start >= covered_from and end <= covered_to:
            return bars
        if start < covered_from:
            bars = _extended(bars, ticker, start, bars.index[:_SHARED_BARS][-1].date(), interval)
        if end > covered_to:
            since = (bars.index[-_SHARED_BARS:][0] - _UNSETTLED).date()
            since = min(max(since, yahoo.earliest_start(interval)), bars.index[-1].date())
            bars = _extended(bars, ticker, since, end, interval)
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
    settled = shared[shared < old.index[-1] - _UNSETTLED]
    shared = settled if len(settled) else shared[:1]
    # After a split Yahoo restates every earlier price and volume. The cached ones follow, so that there is no seam.
    split = (old.loc[shared, "close"] / new.loc[shared, "close"]).median()
    if abs(split - 1) > _LEAST_SPLIT:
        old = old.assign(**{name: old[name] / split for name in (*RANGE, "close")}, volume=old["volume"] * split)
    # It restates adjusted closes after each dividend too. Linking them on a shared bar undoes that.
    new["adj_close"] *= old.loc[shared[-1], "adj_close"] / new.loc[shared[-1], "adj_close"]
    kept = old.loc[: shared[-1]] if new.index[-1] >= old.index[-1] else old
    return pd.concat([new[new.index < old.index[0]], kept, new[new.index > kept.index[-1]]])
