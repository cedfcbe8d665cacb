"""Splits and dividends, applied exactly once and forward from the first bar."""

import math

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.base.errors import InputError
from outsample.engine.prices.bars import FACTOR, RULED_SPLIT, SHARES, Bars
from outsample.engine.prices.moves import usual_move
from outsample.engine.settings.data import DataSettings
from outsample.engine.tables.bar_times import label

# An adjustment this large shows in the quoted price if it is real.
_VISIBLE = 1.1


def adjust(bars: Bars, settings: DataSettings) -> None:
    """Add what multiplies each bar's quoted prices, and how many shares one first-bar share has become."""
    values, close = bars.values, bars.close
    splits = _splits_in_the_prices(close, values["splits"]) if "splits" in values else None
    listed = splits
    if (ruled := values.get(RULED_SPLIT)) is not None:
        splits = np.where(np.isnan(ruled), 1 if listed is None else listed, ruled)
    if splits is not None:
        values[SHARES] = np.cumprod(splits)
    if "adj_close" in values:
        values[FACTOR] = _vendors_factor(bars, listed)
        if ruled is not None:
            values[FACTOR] = values[FACTOR] * np.cumprod(_splits_in_the_prices(close * values[FACTOR], ruled))
    elif splits is not None:
        values[FACTOR] = values[SHARES]
    if "adj_close" in values or "dividends" not in values or not settings.adjust:
        return
    paid = _dividends(bars)
    # Whoever left the splits in the prices left the dividends out as well.
    has_raw_splits = listed is not None and (listed != 1).any()
    convention = settings.dividends or ("excluded" if has_raw_splits else bars.dividends)
    if convention is None and paid[1:].any():
        raise InputError(
            f"{bars.source} lists dividends but has no adjusted close, so its closes may or may not allow for them. "
            'Say which with dividends = "included" or dividends = "excluded" under [data].'
        )
    if convention == "excluded":
        _mend_dividends(bars, paid)
        reinvested = np.cumprod(1 + paid / close)
        values[FACTOR] = values.get(FACTOR, 1) * reinvested / reinvested[0]


def _dividends(bars: Bars) -> Array:
    paid = bars.column("dividends")
    return np.where((paid > 0) & np.isfinite(paid), paid, 0)


def _in_another_unit(paid: Array, close: Array) -> Array:
    """Dividends of a quarter of the price or more, which the price does not drop by: pence beside pounds."""
    previous = shifted(close, 1)
    wrong: Array = (paid > 0.25 * previous) & (previous - close < 0.25 * np.minimum(paid, previous))
    return wrong


def _mend_dividends(bars: Bars, paid: Array) -> None:
    for row in bars.unruled(np.flatnonzero(_in_another_unit(paid, bars.close))):
        action = "The price does not drop by the dividend: the dividend was divided by 100"
        bars.record(row, "adjustment", action, paid[row], paid[row] / 100)
        paid[row] /= 100


def _carried(values: Array, is_known: Array) -> Array:
    """Each unknown value takes the last known one, or the first where there is none before it."""
    carried: Array = values[np.maximum.accumulate(np.where(is_known, np.arange(len(values)), is_known.argmax()))]
    return carried


def _vendors_factor(bars: Bars, listed_splits: Array | None) -> Array:
    """The adjusted close over the close, without the steps that make a jump where the quoted price has none."""
    adjusted, close = bars.values["adj_close"], bars.close
    factor: Array = adjusted / close
    is_broken = None
    if not (factor.min() > 0 and factor.max() < np.inf):
        is_known = (factor > 0) & (factor < np.inf)
        is_broken = ~is_known & ~np.isnan(factor)
        factor = _carried(factor, is_known) if is_known.any() else np.ones(len(bars))
    steps = factor[1:] / factor[:-1]
    large = bars.unruled(np.flatnonzero((steps > _VISIBLE) | (steps < 1 / _VISIBLE)) + 1)
    false = [row for row in large.tolist() if _makes_a_jump(bars, row, math.log(steps[row - 1]))]
    if is_broken is None and not false:
        factor /= factor[0]
        return factor
    listed_steps = _listed_steps(bars, listed_splits)
    for row in false:
        step, steps[row - 1] = steps[row - 1], listed_steps[row - 1]
        done = "was not used"
        if (true_row := _where_it_shows(close, steps, row, step)) is not None:
            steps[row - 1], steps[true_row - 1] = 1, steps[true_row - 1] * step
            done = f"was moved to {label(pd.Timestamp(bars.times[true_row]))}"
        action = f"The adjusted close jumps where the quoted close does not: that adjustment {done}"
        bars.record(row, "adjustment", action, close[row] * step / steps[row - 1], close[row])
    if is_broken is not None:
        starts = np.flatnonzero(is_broken & ~np.append(False, is_broken[:-1]))
        action = "The adjusted close is not a price: until it is one again, the quoted close was used"
        bars.record_each(starts, "adjustment", action, adjusted)
        if "dividends" in bars.values:
            steps = np.where(is_broken[1:] | is_broken[:-1], listed_steps, steps)
    return np.cumprod(np.append(1, steps))


def _listed_steps(bars: Bars, splits: Array | None) -> Array:
    """[B - 1] the adjustment that the file's own dividends and splits give, for where the vendor's is no use."""
    paid, close = _dividends(bars), bars.close
    paid[_in_another_unit(paid, close)] /= 100
    steps: Array = 1 / (1 - np.minimum(paid[1:] / close[:-1], 0.99))
    return steps if splits is None else steps * splits[1:]


def _where_it_shows(close: Array, steps: Array, row: int, step: float) -> int | None:
    """A bar close by on which the quoted price drops by a step that the vendor dated wrongly."""
    for near in (row - 1, row + 1, row - 2, row + 2):
        if 0 < near < len(close):
            left = math.log(close[near] / close[near - 1] * steps[near - 1] * step)
            if abs(left) < 0.2 * abs(math.log(step)):
                return near
    return None


def _makes_a_jump(bars: Bars, row: int, step: float) -> bool:
    """A real split or payout moves the quoted price against the adjustment, by the open or by the close."""
    close = bars.close
    quoted = math.log(close[row] / close[row - 1])
    gap = math.log(bars.values["open"][row] / close[row - 1]) if "open" in bars.values else math.nan
    if abs(quoted) > abs(step) / 3 or abs(gap + step) < abs(step) / 2:
        return False
    usual = usual_move(np.diff(np.log(close[max(row - 61, 0) : row])))
    return abs(step) > min(4 * min(usual, abs(quoted) + 0.02), 1)


def _splits_in_the_prices(close: Array, listed: Array) -> Array:
    """The listed ratios, where the close really drops by them. Many vendors list splits that they have applied."""
    rows = np.flatnonzero((listed > 0) & (listed != 1) & np.isfinite(listed))
    applied, last_seen = np.ones(len(close)), None
    for row in rows.tolist():
        size, drop = math.log(listed[row]), math.log(close[row - 1] / close[row]) if row else math.nan
        shows = abs(drop - size) < abs(drop)
        # A stock dividend of a few percent hides in a day's move, so it follows the last split that could be seen.
        if abs(size) > 0.15:
            last_seen = shows
        if shows if last_seen is None else last_seen:
            applied[row] = listed[row]
    return applied
