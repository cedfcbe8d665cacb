"""Charts of the prices themselves: who was in the market, and what was repaired or doubted."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, zip_longest

import numpy as np
import pandas as pd

from outsample.engine.panel.panel import Panel
from outsample.engine.panel.repairs import Doubt, Repair
from outsample.reports import wording
from outsample.reports.candles import units_at
from outsample.reports.chart import CHOSEN, DATES, INK, LOSS, MUTED, PRICES, Chart, curve, line, marks
from outsample.reports.curves import Scale, time_chart
from outsample.reports.encoding import ChosenRows, PerChoice
from outsample.reports.windows import Windows

_MOST_DRAWN = 400
_BARS_AROUND = 20


def members(panel: Panel) -> Chart | None:
    priced = np.bincount(panel.date, minlength=len(panel.times)).astype(float)
    if panel.member is None and priced.min() == priced.max():
        return None
    traces = [curve("Symbols with a price", priced, CHOSEN if panel.member is None else {"color": MUTED})]
    how = "A count that only ever rises suggests that the symbols were chosen with hindsight."
    if panel.member is not None:
        traces.append(curve("Members with a price", np.bincount(panel.date, panel.is_member), CHOSEN, 2))
        how = "Only members are trained on, scored and bought. Members that the prices lack are often the failures."
    return time_chart("Symbols over time", how, panel.times, Scale(0), traces, None, {"rangemode": "tozero"}, 240)


def _size(repair: Repair) -> float:
    """How far the price was moved, in logs."""
    return abs(math.log(repair.before / repair.after)) if repair.before > 0 and repair.after > 0 else 0


@dataclass(frozen=True)
class PriceChanges:
    """A panel's repairs and doubts, of which the reader chooses one to see among the bars around it."""

    panel: Panel

    @cached_property
    def by_kind(self) -> dict[str, list[Repair]]:
        """The kinds that moved prices furthest come first, as do the repairs within each."""
        kinds = defaultdict(list)
        for repair in sorted(self.panel.repairs, key=_size, reverse=True):
            kinds[repair.kind].append(repair)
        return dict(kinds)

    @cached_property
    def drawn(self) -> dict[str, Doubt | Repair]:
        """By label: doubts, then repairs from each kind in turn."""
        in_turn = chain.from_iterable(zip_longest(*self.by_kind.values()))
        listed: chain[Doubt | Repair] = chain(self.panel.doubts, in_turn)
        some = islice((one for one in listed if one and one.symbol in self.panel.spans), _MOST_DRAWN)
        return {self.label(one): one for one in some}

    def label(self, one: Doubt | Repair) -> str:
        kind = f"{'doubtful ' * isinstance(one, Doubt)}{one.kind.replace('_', ' ')}"
        return f"{one.symbol} {wording.moment(self.panel.label(one.date))}: {kind}"

    def said(self, one: Doubt | Repair) -> str:
        """Why it is doubted, or what was done."""
        if isinstance(one, Doubt):
            return one.text
        return f"{one.action.rstrip('.')}. As given: {wording.price(one.before)}. As used: {self.as_used(one)}."

    @staticmethod
    def as_used(repair: Repair) -> str:
        return "removed" if math.isnan(repair.after) else wording.price(repair.after)

    def rows(self) -> ChosenRows:
        return ChosenRows([[[self.said(one)]] for one in self.drawn.values()], "repair")

    def chart(self) -> Chart | None:
        if not (drawn := list(self.drawn.values())):
            return None
        panel = self.panel
        starts, stops = np.array([(panel.spans[one.symbol].start, panel.spans[one.symbol].stop) for one in drawn]).T
        dates = panel.times.searchsorted([one.date for one in drawn])
        rows = starts + [panel.date[panel.spans[one.symbol]].searchsorted(dates[at]) for at, one in enumerate(drawn)]
        around = Windows(np.maximum(rows - _BARS_AROUND, starts), np.minimum(rows + _BARS_AROUND + 1, stops), "repair")
        times, closes = around.sent(panel.times[panel.date[around.rows]]), around.sent(panel.quoted_close[around.rows])
        adjusted = panel.close[around.rows] / around.spread(units_at(panel, np.maximum(rows - 1, starts)))
        doubted = panel.quoted_close[np.minimum(rows, stops - 1)]
        given = [one.before if isinstance(one, Repair) else doubted[at] for at, one in enumerate(drawn)]
        used = [one.after if isinstance(one, Repair) else np.nan for one in drawn]
        each = np.ones(len(drawn), int)
        x = PerChoice(pd.DatetimeIndex([one.date for one in drawn]), each, "repair")
        traces = [
            line("Close, as quoted", times, closes, {"color": MUTED, "dash": "dot"}, 1.2),
            line("Close, as used", times, around.sent(adjusted), CHOSEN, mode="lines+markers", marker={"size": 4}),
            marks("As used", x, PerChoice(np.array(used), each, "repair"), INK),
            marks("As given", x, PerChoice(np.array(given), each, "repair"), LOSS, "x", 11),
        ]
        x_axis = DATES | {"hoverformat": "%Y-%m-%d" + " %H:%M" * panel.intraday}
        how = "The chosen price among the closes around it. The two lines part at a split or a dividend."
        return Chart("Before and after", how, traces, None, {"xaxis": x_axis, "yaxis": PRICES, "hovermode": "closest"})
