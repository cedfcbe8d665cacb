"""Splits and dividends, applied exactly once and forward from the first bar."""

from datetime import date

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.base.errors import InputError
from outsample.engine.prices.quotes import Quotes
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables.bar_times import label, trades_at_weekends

_SPLIT_RATIOS = np.array([2, 2.5, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 16, 20, 25, 30, 40, 50, 100, 1000])
# A rise by half is common news and a rare reverse split, so three-for-two counts in one direction only.
_LOG_RATIOS = np.log([1.5, *_SPLIT_RATIOS, *1 / _SPLIT_RATIOS])


def adjustments(quotes: Quotes, settings: DataSettings) -> tuple[Array, Array]:
    """For each bar, what multiplies its quoted prices, and how many shares one first-bar share has become."""
    frame = quotes.frame
    close = frame["close"].to_numpy()
    declared = _declared_splits(frame.index, settings.splits.get(quotes.symbol, {}))
    if not {"adj_close", "splits"} & set(frame):
        _refuse_unexplained_splits(quotes, ~np.isnan(declared))
    if not settings.adjust:
        return np.ones(len(frame)), np.ones(len(frame))
    listed = _splits_in_the_prices(frame)
    shares = np.cumprod(np.where(np.isnan(declared), listed, declared))
    if "adj_close" in frame:
        factor = (frame["adj_close"] / close).ffill().to_numpy()
        if np.isnan(factor[0]):
            raise InputError(f"{quotes.source}, row {quotes.rows[0]}: the adjusted close is empty. Set a later start.")
        adjusted = pd.DataFrame({"close": close * factor, "splits": declared})
        return factor / factor[0] * np.cumprod(_splits_in_the_prices(adjusted)), shares
    paid = frame["dividends"].fillna(0).to_numpy() if "dividends" in frame else np.zeros(len(frame))
    # Whoever left the splits in the prices left the dividends out as well.
    convention = settings.dividends or ("excluded" if (listed != 1).any() else quotes.dividends)
    if convention is None and paid[1:].any():
        raise InputError(
            f"{quotes.source} lists dividends but has no adjusted close, so its closes may or may not allow for them. "
            'Say which with dividends = "included" or dividends = "excluded" under [data].'
        )
    reinvested = np.cumprod(1 + paid / close) if convention == "excluded" else np.ones(len(frame))
    return shares * reinvested / reinvested[0], shares


def _declared_splits(times: pd.DatetimeIndex, splits: dict[date, float]) -> Array:
    declared = np.full(len(times), np.nan)
    for day, ratio in splits.items():
        if 0 < (bar := times.searchsorted(pd.Timestamp(day))) < len(times):
            declared[bar] = ratio
    return declared


def _splits_in_the_prices(frame: pd.DataFrame) -> Array:
    """The listed ratios, where the close really drops by them. Many vendors list splits that they have applied."""
    if "splits" not in frame:
        return np.ones(len(frame))
    ratios = frame["splits"].where(frame["splits"] > 0, 1).to_numpy()
    drop = np.log(shifted(frame["close"].to_numpy(), 1) / frame["close"].to_numpy())
    shows = np.abs(drop - np.log(ratios)) < np.abs(drop)
    # A stock dividend of a few percent hides in a day's move, so it follows the last split that could be seen.
    visible = np.abs(np.log(ratios)) > 0.15
    verdicts = pd.Series(np.where(visible, shows, np.nan)).ffill().to_numpy()
    return np.where(np.where(np.isnan(verdicts), shows, verdicts == 1), ratios, 1.0)


def _refuse_unexplained_splits(quotes: Quotes, declared: Array) -> None:
    frame = quotes.frame
    close = frame["close"].to_numpy()
    drop = np.log(shifted(close, 1) / close)
    jumps = np.flatnonzero((np.abs(drop) > 0.3) & ~declared)
    if not len(jumps) or trades_at_weekends(frame.index):
        return
    opens = frame["open"].to_numpy() if "open" in frame else close
    found = {}
    for bar in jumps:
        usual = np.median(np.abs(drop[max(bar - 60, 1) : bar])) if bar > 5 else 0
        undone = [near for near in (bar - 1, bar + 1) if 0 < near < len(drop) and abs(drop[near] + drop[bar]) < 0.15]
        if abs(drop[bar]) < 8 * usual or undone:
            continue
        # The open is nearer to the split than the close is, so less news blurs the ratio.
        gap = np.log(close[bar - 1] / opens[bar])
        seen = gap if abs(gap) > 0.2 else drop[bar]
        nearest = _LOG_RATIOS[np.abs(_LOG_RATIOS - seen).argmin()]
        if abs(seen - nearest) < min(0.05 * abs(nearest), 0.1):
            found[label(frame.index[bar].normalize())] = float(np.exp(nearest))
    if found:
        entries = ", ".join(f"{day} = {ratio:.4g}" for day, ratio in found.items())
        raise InputError(
            f"{quotes.source}: {quotes.symbol} jumps like an unadjusted split on {', '.join(found)}, and nothing in "
            f'the file settles it. Add an adjusted close, or put splits."{quotes.symbol}" = {{ {entries} }} under '
            "[data], with 1 for a move that was real."
        )
