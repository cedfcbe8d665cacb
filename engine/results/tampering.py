"""Where an audit tampers with the future, and how."""

from dataclasses import replace

import numpy as np
import pandas as pd

from outsample.engine.base.errors import InputError
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.panel.panel import Panel
from outsample.engine.prices.quotes import Quotes
from outsample.engine.results.stage_outputs import Stage
from outsample.engine.settings.trading import TradingSettings
from outsample.engine.tables.bar_times import DAY, spacing
from outsample.engine.tables.columns import NUMBER_ROLES, PRICE_ROLES
from outsample.engine.walk.steps import Step

_PLACES = ("inside a step", "at a step's first origin", "at a step's last origin", "inside a step")


def dates_to_try(steps: list[Step], table: ForecastTable, count: int) -> dict[pd.Timestamp, str]:
    times, dates = table.panel.times, {}
    steps = [step for step in steps if step.last_origin > table.start]
    for number, at in enumerate(np.linspace(0, len(steps) - 1, count + 1)[:-1] if steps else []):
        step, place = steps[round(at + 0.4)], _PLACES[number % len(_PLACES)]
        inside = step.first_origin + (step.last_origin - step.first_origin) * (number + 2) // (count + 3)
        planned = {_PLACES[1]: step.first_origin, _PLACES[2]: step.last_origin}.get(place, inside)
        earliest = table.start + 1
        if earliest <= (bar := min(max(planned, earliest), len(times) - 2)):
            dates[times[bar]] = place if bar == planned else _PLACES[0]
    if not dates:
        raise InputError("There are too few bars out of sample to audit. Lower walk.train.")
    return dict(sorted(dates.items()))


def cut_off(quotes: list[Quotes], after: pd.Timestamp) -> list[Quotes]:
    cut = [one.where(np.flatnonzero(one.frame.index <= after)) for one in quotes]
    return [one for one in cut if len(one.frame)]


def scrambled(quotes: list[Quotes], after: pd.Timestamp) -> list[Quotes]:
    """Every number after the date changes, yet the bars stay plausible enough to pass the checks on prices."""
    random, tampered = np.random.default_rng(0), []
    for one in quotes:
        frame = one.frame.copy()
        later = frame.index > after
        # Repeated rows get the same noise, or they would come to conflict.
        times, rows = np.unique(frame.index[later], return_inverse=True)
        wander = np.exp(0.3 * np.sin(random.normal(0, 0.1, len(times)).cumsum()))[rows]
        for name in frame:
            noise = random.uniform(0.5, 1.5, len(times))[rows]
            if name in PRICE_ROLES:
                stretch = {"high": 1 + noise / 50, "low": 1 - noise / 50, "open": 1 + (noise - 1) / 50}.get(name, 1)
                frame.loc[later, name] *= wander * stretch
            elif name != "splits":
                flipped = 1 if name in NUMBER_ROLES else random.choice([-1, 1], len(times))[rows]
                frame.loc[later, name] *= noise * flipped
        tampered.append(replace(one, frame=frame))
    return tampered


def comparable_until(
    whole: Panel, tampered: Panel, after: pd.Timestamp, is_cut: bool, trading: TradingSettings
) -> dict[Stage, pd.Timestamp]:
    """The last date on which each stage must agree, given the little that may rightly depend on later bars."""
    instant = pd.Timedelta(microseconds=1)
    until = after
    holdings = until
    if is_cut:
        # Cut off in the middle of a long suspension, a symbol rightly looks delisted.
        grace = max(7 * DAY, 2 * spacing(whole.times))
        for symbol, rows in tampered.spans.items():
            if whole.times[whole.date[whole.spans[symbol].stop - 1]] > after:
                holdings = min(holdings, tampered.times[tampered.date[rows.stop - 1]] + grace)
    # No order is sent on the last close of a test, so a cut run rightly lacks that one.
    orders = min(holdings, after - instant) if is_cut and trading.fill == "same_close" else holdings
    return {"prices": until, "forecasts": until, "positions": holdings, "orders": orders}
