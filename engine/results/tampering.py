"""Where an audit tampers with the future, and how."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from outsample.engine.base.errors import InputError
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.panel.panel import Panel
from outsample.engine.panel.repairs import REPAIR_LOOKAHEAD
from outsample.engine.prices.quotes import Quotes
from outsample.engine.results.stage_outputs import Stage
from outsample.engine.settings.trading import TradingSettings
from outsample.engine.tables.columns import NUMBER_ROLES, PRICE_ROLES
from outsample.engine.trading.market import suspension_grace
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
        # So does a row that copies the one before, or a copied holiday would turn into a day of trading.
        closes = frame["close" if "close" in frame else "adj_close"].groupby(level=0).first()
        moves = closes.diff().ne(0).to_numpy()[len(closes) - len(times) :]
        wander = np.exp(0.3 * np.sin((moves * random.normal(0, 0.03, len(times))).cumsum()))[rows]
        rows = np.cumsum(moves)[rows]
        for name in frame:
            noise = np.append(1, random.uniform(0.5, 1.5, len(times)))[rows]
            if name in PRICE_ROLES:
                stretch = 1 + {"high": abs(noise - 1), "low": -abs(noise - 1), "open": noise - 1}.get(name, 0) / 50
                frame.loc[later, name] *= wander * stretch
            elif name != "splits":
                flipped = 1 if name in NUMBER_ROLES else random.choice([-1, 1], len(times) + 1)[rows]
                frame.loc[later, name] *= noise * flipped
        tampered.append(replace(one, frame=frame))
    return tampered


def _repairs_in_question(whole: Panel, tampered: Panel, after: pd.Timestamp) -> Iterator[pd.Timestamp]:
    """A repair may look a few bars ahead, so one just before the tampering may come or go."""
    first, second = ({(one.symbol, one.date, one.action) for one in panel.repairs} for panel in (whole, tampered))
    for symbol, date, _ in first ^ second:
        times = (whole if symbol in whole.spans else tampered).times_of(symbol)
        if date <= after and times.searchsorted(after, side="right") - times.searchsorted(date) <= REPAIR_LOOKAHEAD + 1:
            yield date


def comparable_until(
    whole: Panel, tampered: Panel, after: pd.Timestamp, is_cut: bool, trading: TradingSettings
) -> dict[Stage, pd.Timestamp]:
    """The last date on which each stage must agree, given the little that may rightly depend on later bars."""
    instant = pd.Timedelta(microseconds=1)
    until = min([after, *(time - instant for time in _repairs_in_question(whole, tampered, after))])
    positions = orders = until
    if is_cut:
        # On the last bar, whether a calendar period has ended is a guess, which an unscheduled closure can fool.
        positions = min(until, after - instant) if isinstance(trading.rebalance, str) else until
        # No order is sent on the last close of a test, so a cut run rightly lacks that one.
        orders = min(until, after - instant) if trading.fill == "same_close" else until
        # Cut off in the middle of a long suspension, a symbol rightly looks delisted, and is sold.
        for symbol in tampered.symbols:
            if symbol in whole.spans and whole.times_of(symbol)[-1] > (known := tampered.times_of(symbol))[-1]:
                orders = min(orders, known[-1] + suspension_grace(known))
    return {"prices": until, "forecasts": until, "positions": positions, "orders": orders}
