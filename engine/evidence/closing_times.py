"""When a period's value is final, so that series of different frequencies and habits of dating can be joined."""

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.tables.bar_times import DAY, is_intraday, spacing

# How far a series may fall short of a date through a weekend and a holiday alone.
HOLIDAYS = 4 * DAY
_MONDAY, _FRIDAY = 0, 4


def closing_times(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The end of each day, week, month, quarter or year, whether it is dated by its first day or by its last."""
    if is_intraday(times):
        return times
    days, period = spacing(times) / DAY, "D"
    if days >= 25 and np.mean((times.day <= 4) | (times.day >= 25)) > 0.9:
        is_dated_first = np.mean(times.day <= 4) > 0.5
        period = "M" if days < 80 or not is_dated_first else "Q" if days < 300 else "Y"
    elif 5 <= days < 10 and np.bincount(times.day_of_week).argmax() in (_MONDAY, _FRIDAY):
        period = "W"
    return (times.to_period(period).end_time.normalize() + DAY).as_unit("us") - pd.Timedelta(1, "us")


def as_of(values: Array, times: pd.DatetimeIndex, wanted: pd.DatetimeIndex) -> Array:
    """The last of the values at or before each wanted time, or else the first."""
    found: Array = values[np.maximum(times.searchsorted(wanted, side="right") - 1, 0)]
    return found
