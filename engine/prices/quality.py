"""Oddities that do not stop a run, and that its reader should know about."""

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.base.notes import Note
from outsample.engine.prices.history import History
from outsample.engine.tables.bar_times import label, spacing

_STALE_RUN = 5
_DATES_SHOWN = 4


def some_dates(times: pd.DatetimeIndex) -> str:
    more = f" and {len(times) - _DATES_SHOWN:,} more" if len(times) > _DATES_SHOWN else ""
    return ", ".join(label(time) for time in times[:_DATES_SHOWN]) + more


def repeats_previous_close(history: History) -> Array:
    quoted_open = np.asarray(history.bars["open"]) / history.factor
    return np.asarray(np.isclose(quoted_open, shifted(history.quoted_close, 1), rtol=1e-7, atol=0))


def quality_notes(history: History) -> list[Note]:
    times, returns = history.times, history.returns
    unchanged = pd.Series(history.quoted_close).diff().eq(0)
    stale = unchanged.rolling(_STALE_RUN - 1).sum().eq(_STALE_RUN - 1).to_numpy()
    stale_starts = np.flatnonzero(stale[1:] & ~stale[:-1]) + 2 - _STALE_RUN
    long_gap = max(pd.Timedelta(days=6), 2.5 * spacing(times))
    gaps = np.flatnonzero(np.diff(times.to_numpy()) > long_gap)
    large = np.abs(np.log1p(returns)) > np.maximum(8 * shifted(history.volatility, 1), 0.02)
    undone = np.abs(np.log1p(returns) + np.log1p(shifted(returns, -1))) < 0.2 * np.abs(np.log1p(returns))
    spikes = np.flatnonzero(large & undone & (np.arange(len(times)) > 10))
    notes = [
        Note(history.symbol, kind, f"{text} {some_dates(times[bars])}.")
        for kind, text, bars in (
            ("stale", f"The close stands still for {_STALE_RUN} bars or more from", stale_starts),
            ("gap", f"No bars for more than {long_gap.days} days after", gaps),
            ("spike", "A jump that the next bar undoes, perhaps a bad print, on", spikes),
        )
        if len(bars)
    ]
    by_year = pd.Series(repeats_previous_close(history)).groupby(times.year).mean()
    if years := by_year.index[by_year > 1 / 3].tolist():
        text = f"Over a third of the opens merely repeat the previous close in {', '.join(map(str, years))}."
        notes.append(Note(history.symbol, "repeated_opens", text))
    return notes
