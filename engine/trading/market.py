"""Every traded symbol's prices on one calendar, from the first origin on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.notes import Note
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.panel.panel import Panel
from outsample.engine.tables import bar_times

_MOST_REPEATED_OPENS = 1 / 3
_SATURDAY, _SUNDAY = 5, 6
_SYMBOLS_NOTED_SINGLY = 5


def suspension_grace(times: pd.DatetimeIndex) -> pd.Timedelta:
    """How long a symbol with bars at these times may go without one before it is taken to have left the market."""
    return max(7 * bar_times.DAY, 2 * bar_times.spacing(times))


@dataclass(frozen=True)
class Market:
    """A table's M tested symbols on its D dates. Each grid is [D, M], and is worked out when first needed."""

    table: ForecastTable

    @cached_property
    def times(self) -> pd.DatetimeIndex:
        return self.table.times

    @cached_property
    def symbols(self) -> list[str]:
        return self.table.symbols

    @cached_property
    def bars_per_year(self) -> float:
        is_long = self.times[-1] - self.times[0] > bar_times.YEAR
        return bar_times.bars_per_year(self.times if is_long else self.table.panel.times)

    @cached_property
    def close(self) -> Array:
        """The last close known. It is 1 before a symbol's first origin, when nothing is held."""
        return np.nan_to_num(self.table.wide(self.table.panel.close, carried=True), copy=False, nan=1)

    @cached_property
    def open(self) -> Array:
        """NaN where there is none."""
        return self.table.wide(self.table.panel.columns["open"])

    @cached_property
    def real_opens(self) -> Array:
        """[R] whether, as judged at the symbol's previous close, its opens are prices in their own right."""
        return _real_opens(self.table.panel)

    @cached_property
    def _graces(self) -> Array:
        return np.array([suspension_grace(self.table.panel.times_of(name)).to_timedelta64() for name in self.symbols])

    @cached_property
    def delisted(self) -> Array:
        """Whether the symbol's bars have ended for good, and its grace is over."""
        panel, times = self.table.panel, self.times.to_numpy()
        last_times = panel.times.to_numpy()[panel.date[self.table.latest_row[-1]]]
        gone: Array = times[:, None] > last_times + self._graces
        return gone

    @cached_property
    def listed(self) -> Array:
        """The universe: members from their first origin until they are delisted."""
        table = self.table
        listed: Array = (table.latest_row >= 0) & ~self.delisted
        return listed if table.panel.member is None else listed & table.panel.member[table.start :, table.columns]

    @cached_property
    def eligible(self) -> Array:
        """What a rule may hold: listed symbols with a recent bar, since a long suspension looks like a delisting."""
        table, eligible = self.table, self.listed.copy()
        bars, columns = np.nonzero(eligible & (table.row < 0))
        last_times = table.panel.times.to_numpy()[table.panel.date[table.latest_row[bars, columns]]]
        eligible[bars, columns] = self.times.to_numpy()[bars] <= last_times + self._graces[columns]
        return eligible

    @cached_property
    def can_buy(self) -> Array:
        """False where there is no bar, or nobody could have bought on it."""
        return self.table.wide(self.table.panel.can_buy)

    @cached_property
    def can_sell(self) -> Array:
        return self.table.wide(self.table.panel.can_sell)

    def with_history(self, values: Array, carried: bool = False) -> Array:
        """[R] floats as [T, M]: on all of the panel's dates, training bars included."""
        grid = self.table.panel.wide(values, carried)
        return grid if grid.shape[1] == len(self.symbols) else grid.take(self.table.columns, axis=1)

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        table, label = self.table, self.table.panel.label
        has_bar = table.row >= 0
        first, last = has_bar.argmax(axis=0), len(has_bar) - 1 - has_bar[::-1].argmax(axis=0)
        missing = last + 1 - first - has_bar.sum(axis=0)
        left_out = {
            symbol: f"Not forecast or traded: its {rows.stop - rows.start:,} bars are too few to train on."
            for symbol, rows in table.panel.spans.items()
            if symbol not in table.first_origins
        }
        late, ended, with_gaps = {}, {}, {}
        for column, symbol in enumerate(self.symbols):
            if first[column]:
                late[symbol] = f"Joins on {label(self.times[first[column]])}, once it has enough history."
            if self.delisted[-1, column]:
                end = label(self.times[last[column]])
                ended[symbol] = f"Ends on {end} and is sold at that close. A real delisting may pay less."
            if missing[column]:
                gap = label(self.times[first[column] + has_bar[first[column] :, column].argmin()])
                more = f" and {missing[column] - 1:,} more dates" if missing[column] > 1 else ""
                with_gaps[symbol] = f"Has no bar on {gap}{more}. Its orders wait for its next bar."
        return (
            *_notes("left_out", left_out, "have too few bars to train on, and are not forecast or traded"),
            *_notes("late", late, "join after the start, once they have enough history"),
            *_notes("delisted", ended, "end early and are sold at their last close; a real delisting may pay less"),
            *_notes("missing", with_gaps, "lack bars on some dates, when their orders wait"),
        )


def _notes(kind: str, texts: dict[str, str], of_many: str) -> list[Note]:
    if len(texts) <= _SYMBOLS_NOTED_SINGLY:
        return [Note(symbol, kind, text) for symbol, text in texts.items()]
    some = ", ".join(list(texts)[:_SYMBOLS_NOTED_SINGLY])
    return [Note("", kind, f"{len(texts):,} symbols {of_many}: {some} and others.")]


def _real_opens(panel: Panel) -> Array:
    """Opens are real unless, in the past year, over a third of them merely repeated the previous close."""
    times, weekdays = panel.times.to_numpy(), panel.times.day_of_week.to_numpy()
    year_starts = times.searchsorted(times - np.timedelta64(365, "D"), side="right")
    real = np.zeros(len(panel), bool)
    for rows in panel.spans.values():
        opens, quoted, dates = panel.columns["open"][rows], panel.quoted_close[rows], panel.date[rows]
        has_open = ~np.isnan(opens)
        if not has_open.any():
            continue
        quoted_opens = opens * quoted / panel.close[rows]
        repeats = np.append(False, np.abs(quoted_opens[1:] - quoted[:-1]) <= 1e-7 * quoted[:-1])
        starts = dates.searchsorted(year_starts[dates])
        known = _count_since(has_open, starts)
        is_real = _count_since(repeats, starts) <= _MOST_REPEATED_OPENS * known
        if (weekdays[dates] == _SUNDAY).any():
            # Where trading never stops, each bar rightly opens at the last close.
            weekend_bars = np.minimum(*(_count_since(weekdays[dates] == day, starts) for day in (_SATURDAY, _SUNDAY)))
            never_closes = weekend_bars > 0.1 * (np.arange(1, len(dates) + 1) - starts)
            is_real |= never_closes & (bar_times.spacing(panel.times[dates]) <= bar_times.DAY)
        real[rows][1:] = (is_real & (known > 0))[:-1]
    return real


def _count_since(flags: Array, starts: Array) -> Array:
    """For each row, how many flags are set from its start up to and including itself."""
    running = np.append(0, flags.cumsum())
    counts: Array = running[1:] - running[starts]
    return counts
