"""Vendors' errors, planted in clean bars at random sizes, lengths and dates.

Each function takes bars and a random generator. It gives the dirty bars, and the bars that they should become.
"""

import numpy as np
import pandas as pd
from simulated import clustered

PRICES = ["open", "high", "low", "close", "adj_close"]
HOLIDAYS = ("01-01", "07-04", "12-25")


def share(seed, bars=400):
    """Fat tails, changing volatility, a dividend each quarter and a few holidays."""
    frame = clustered(seed, bars)
    frame = frame[~frame.index.strftime("%m-%d").isin(HOLIDAYS)]
    return frame.assign(adj_close=frame["close"] * 0.8 * 1.005 ** (np.arange(len(frame)) // 63))


def scaled(bars, rows, factor, names=PRICES):
    bars = bars.copy()
    bars.loc[bars.index[rows], [name for name in names if name in bars]] *= factor
    return bars


def _row(bars, random, room=70):
    return int(random.integers(30, len(bars) - room))


def _stretch(bars, random, longest):
    row = _row(bars, random)
    return slice(row, row + int(random.integers(1, longest + 1)))


def _odd_factor(random):
    """Far from one, and from any power of ten."""
    return (random.uniform(2, 7) * random.choice([1, 10])) ** random.choice([-1, 1])


def other_unit_for_a_while(bars, random):
    return scaled(bars, _stretch(bars, random, random.choice([5, 60])), random.choice([1e-3, 0.01, 100, 1e3])), bars


def other_unit_for_good(bars, random):
    return scaled(bars, slice(_row(bars, random, 3), None), random.choice([1e-3, 0.01, 100, 1e3])), bars


def spike(bars, random):
    rows = _stretch(bars, random, 5)
    return scaled(bars, rows, _odd_factor(random)), bars.drop(bars.index[rows])


def close_in_another_unit(bars, random):
    names = ["close", "adj_close"][: random.integers(1, 3)]
    return scaled(bars, _stretch(bars, random, 8), random.choice([0.01, 0.1, 10, 100]), names), bars


def stray_close(bars, random):
    row = _row(bars, random)
    return scaled(bars, [row], _odd_factor(random), ["close", "adj_close"]), bars.drop(bars.index[row])


def open_in_another_unit(bars, random):
    return scaled(bars, _stretch(bars, random, 3), random.choice([0.01, 0.1, 10, 100]), ["open"]), bars


def stray_open(bars, random):
    row = [_row(bars, random)]
    factor = random.choice([0, -1, 0.7, 1.3, _odd_factor(random)])
    return scaled(bars, row, factor, ["open"]), scaled(bars, row, np.nan, ["open"])


def hole_of_zeros(bars, random):
    rows = _stretch(bars, random, 30)
    return scaled(bars, rows, random.choice([0, -1])), bars.drop(bars.index[rows])


def missed_split(bars, random):
    earlier, ratio = slice(_row(bars, random)), random.choice([2, 3, 4, 7, 10, 20, 1 / 2, 1 / 5, 1 / 10])
    return scaled(scaled(bars, earlier, ratio), earlier, 1 / ratio, ["volume"]), bars


def broken_adjusted_close(bars, random):
    factor = random.choice([-1, np.inf, 0, 100, 0.5])
    return scaled(bars, _stretch(bars, random, 3), factor, ["adj_close"]), bars


def filled_days(bars, random):
    return bars.asfreq(random.choice(["B", "D"])).ffill(), bars


def suspension(bars, random):
    row = _row(bars, random)
    days = bars.index[row : row + int(random.integers(5, 60))]
    dirty, last = bars.copy(), bars.iloc[row - 1]
    for name in bars:
        dirty.loc[days, name] = {"volume": 0, "adj_close": last.get("adj_close")}.get(name, last["close"])
    return dirty, bars.drop(days)


IN_CLOSES = (other_unit_for_a_while, other_unit_for_good, spike, hole_of_zeros, suspension)
IN_BARS = (
    *IN_CLOSES,
    *(close_in_another_unit, stray_close, open_in_another_unit, stray_open),
    *(missed_split, broken_adjusted_close, filled_days),
)


def disagreement(panel, twin, tolerance=1e-9):
    """How two panels of one symbol differ, other than in the unit of their prices. None if they do not."""
    if not panel.times.equals(twin.times):
        return f"dates: {list(panel.times.symmetric_difference(twin.times)[:3].date)}"
    for name in ("close", "open"):
        one, other = (pd.Series(own.columns[name] / own.close[0]) for own in (panel, twin))
        if not (same := np.isclose(one, other, rtol=tolerance, atol=0, equal_nan=True)).all():
            return f"{name}: {panel.times[same.argmin()].date()}"
    return None
