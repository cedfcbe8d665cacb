"""Stretches in which a series leaps up and down so often that it is no security's price."""

import math

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.panel.repairs import REPAIR_LOOKAHEAD
from outsample.engine.prices.bars import FACTOR, Bars
from outsample.engine.prices.moves import SURGE, surge

# Above two, since the cheapest shares really do bounce between one tick and two.
WILD = math.log(2.2)
_WINDOW = 60
_LEAPS = 3


def _start_of_junk(recent: Array, returns: Array) -> int | None:
    """Where junk starts, given the wild moves of the last window: a few in quick succession, or more over time."""
    latest = recent[recent >= recent[-1] - REPAIR_LOOKAHEAD]
    is_sudden = len(latest) >= _LEAPS and (returns[latest] > 0).any() and (returns[latest] < 0).any()
    if not (is_sudden or min((returns[recent] > 0).sum(), (returns[recent] < 0).sum()) >= _LEAPS):
        return None
    # Falls that come first may be a real collapse, whose loss must not vanish.
    first_rise = recent[(returns[recent] > 0).argmax()]
    return int(latest[latest >= first_rise][0])


def leave_out_junk(bars: Bars) -> None:
    """Junk starts with wild moves in both directions that no volume backs, and lasts until a whole window has none."""
    adjusted = bars.close * bars.values.get(FACTOR, 1)
    returns = np.diff(np.log(adjusted), prepend=np.nan)
    wild, volume = bars.unruled(np.flatnonzero(np.abs(returns) > WILD)), bars.column("volume")
    if len(wild) < _LEAPS:
        return
    wild = wild[[not surge(volume, row) > SURGE for row in wild.tolist()]]
    is_junk = np.zeros(len(bars), bool)
    for row in wild.tolist():
        recent = wild[(wild > row - _WINDOW) & (wild <= row)]
        if not is_junk[row] and (first := _start_of_junk(recent, returns)) is not None:
            is_junk[first : row + 1] = True
            doubted = {doubt.date for doubt in bars.doubts}
            for earlier in recent[recent < first].tolist():
                if pd.Timestamp(bars.times[earlier]) not in doubted:
                    text = "The close leaps shortly before a stretch of junk."
                    bars.doubt(earlier, "jump", text, math.exp(-returns[earlier]))
        if is_junk[row]:
            is_junk[row : row + _WINDOW] = True
    rows = bars.unruled(np.flatnonzero(is_junk))
    if not len(rows):
        return
    gone = set(pd.DatetimeIndex(bars.times[rows]))
    bars.doubts = [doubt for doubt in bars.doubts if doubt.date not in gone]
    bars.repairs = [repair for repair in bars.repairs if repair.date not in gone]
    bars.oddities["junk"] = bars.times[rows]
    kept = np.delete(np.arange(len(bars)), rows)
    bars.remove(rows, "junk", "The series leaps up and down like no price")
    bars.values.setdefault(FACTOR, np.ones(len(bars)))
    for row in (np.flatnonzero(np.diff(kept) > 1) + 1).tolist():
        if abs(math.log(scale := adjusted[kept[row - 1]] / adjusted[kept[row]])) > WILD:
            action = f"The series resumes at another level: prices from here on were multiplied by {scale:.6g}"
            bars.record(row, "break", action, bars.close[row], bars.close[row] * scale)
            bars.multiply((FACTOR,), slice(row, None), scale)
