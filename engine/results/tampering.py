"""The parts of an audit: where to tamper, how, and what counts as a difference."""

from dataclasses import replace

import numpy as np
import pandas as pd

from outsample.engine.base.errors import InputError
from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.prices.quotes import Quotes
from outsample.engine.tables.bar_times import DAY, spacing
from outsample.engine.tables.columns import NUMBER_ROLES, PRICE_ROLES
from outsample.engine.trading.backtester import Backtester
from outsample.engine.walk.steps import Step

BAR_COLUMNS = ["open", "high", "low", "close", "volume"]
_PLACES = ("inside a step", "at a step's first origin", "at a step's last origin", "inside a step")


def dates_to_try(steps: list[Step], table: ForecastTable, count: int) -> dict[pd.Timestamp, str]:
    times, dates = table.panel.times, {}
    steps = [step for step in steps if step.last_origin > times.searchsorted(table.times[0])]
    for number, at in enumerate(np.linspace(0, len(steps) - 1, count + 1)[:-1] if steps else []):
        step, place = steps[round(at + 0.4)], _PLACES[number % len(_PLACES)]
        inside = step.first_origin + (step.last_origin - step.first_origin) * (number + 2) // (count + 3)
        planned = {_PLACES[1]: step.first_origin, _PLACES[2]: step.last_origin}.get(place, inside)
        earliest = int(times.searchsorted(table.times[0])) + 1
        usable = (bar for bar in range(min(max(planned, earliest), len(times) - 2), earliest - 1, -1))
        if (bar := next((bar for bar in usable if _nothing_suspended(table, times[bar])), None)) is not None:
            dates[times[bar]] = place if bar == planned else _PLACES[0]
    if not dates:
        raise InputError("There are too few bars out of sample to audit. Lower walk.train.")
    return dict(sorted(dates.items()))


def _nothing_suspended(table: ForecastTable, time: pd.Timestamp) -> bool:
    """Cut off in the middle of a long suspension, a symbol would rightly look delisted."""
    for history in table.panel.histories.values():
        known = history.times.searchsorted(time, side="right")
        if 0 < known < len(history.times) and time - history.times[known - 1] > max(7 * DAY, spacing(history.times)):
            return False
    return True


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


def later_stages(table: ForecastTable, backtester: Backtester) -> dict[str, pd.DataFrame]:
    forecasts, intervals, positions, orders = {}, {}, {}, {}
    times, symbols = backtester.market.times, backtester.market.symbols
    for name, by_symbol in table.models.items():
        for symbol, forecast in by_symbol.items():
            forecasts[f"{name}'s forecasts of {symbol}"] = pd.DataFrame(forecast.returns, table.origins(symbol))
            intervals[f"{name}'s intervals for {symbol}"] = pd.DataFrame(forecast.margin, table.origins(symbol))
        weights = backtester.weights(table.forecasts[name])
        fills = backtester.trade(weights).orders
        traded = np.zeros(weights.shape)
        traded[fills["bar"], fills["column"]] = np.where(fills["is_buy"], 1, -1) * fills["size"] * fills["price"]
        positions[f"{name}'s positions"] = pd.DataFrame(weights, times, symbols)
        orders[f"{name}'s orders"] = pd.DataFrame(traded, times, symbols)
    return forecasts | intervals | positions | orders


def first_difference(
    original: dict[str, pd.DataFrame], tampered: dict[str, pd.DataFrame], until: pd.Timestamp, skips_last_order: bool
) -> tuple[str, pd.Timestamp] | None:
    """The first stage that differs up to `until`, and its first date that does."""
    for stage, whole in original.items():
        known = whole[whole.index < until] if skips_last_order and stage.endswith("orders") else whole.loc[:until]
        # A symbol that has not listed by the cut is absent, where the whole run holds none of it.
        other = tampered.get(stage, known.iloc[:0]).reindex(columns=known.columns, fill_value=0).reindex(known.index)
        # Forecasts must match to the bit, but for users' models that sum in threads.
        same = np.isclose(known, other, rtol=1e-12, atol=1e-18, equal_nan=True).all(axis=1)
        if not same.all():
            return stage, known.index[same.argmin()]
    return None
