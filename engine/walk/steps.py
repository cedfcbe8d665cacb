"""When the walk fits and forecasts. Only positions and times: no prices, and nothing from later bars."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import pandas as pd

from outsample.engine.base.errors import InputError
from outsample.engine.panel.panel import Panel
from outsample.engine.settings.walk import WalkSettings
from outsample.engine.tables.bar_times import DAY

Action = Literal["retrain", "finetune", "rescale"]
_BARS_FOR_A_LATE_LISTING = 756


@dataclass(frozen=True)
class Step:
    """Fits on bars `train_from` to `first_origin`, then forecasts from `first_origin` to `last_origin`."""

    action: Action
    train_from: int
    first_origin: int
    last_origin: int


def plan_steps(bars: int, first_origin: int, walk: WalkSettings) -> list[Step]:
    length = bars if walk.step == "all" else walk.step
    steps = []
    for number, origin in enumerate(range(first_origin, bars, length)):
        due = number == 0 or (walk.retrain_every != "never" and number % walk.retrain_every == 0)
        train_from = origin - first_origin if walk.window == "rolling" else 0
        steps.append(Step("retrain" if due else walk.update, train_from, origin, min(origin + length, bars) - 1))
    return steps


def first_origins(prices: Panel, walk: WalkSettings, least_test_bars: int = 1) -> dict[str, int]:
    """Each symbol's first origin. A symbol that never has enough bars is absent."""
    lengths = {symbol: len(history.times) for symbol, history in prices.histories.items()}
    if isinstance(walk.train, date):
        known = {
            symbol: int(history.times.searchsorted(pd.Timestamp(walk.train) + DAY))
            for symbol, history in prices.histories.items()
        }
        if max(known.values()) < 2:
            raise InputError(f"walk.train is {walk.train}, but the prices start on {prices.label(prices.times[0])}.")
        # Symbols that listed together differ by their holidays; one that listed later waits for as much history.
        enough = min(max(known.values()), _BARS_FOR_A_LATE_LISTING)
        needed = {symbol: bars if bars >= 0.9 * enough else enough for symbol, bars in known.items()}
    else:
        needed = dict.fromkeys(lengths, walk.train)
    if all(lengths[symbol] < needed[symbol] + least_test_bars for symbol in lengths):
        longest = max(lengths, key=lambda symbol: lengths[symbol])
        raise InputError(
            f"Too few bars: {longest} has {lengths[longest]:,}, and walk.train = {walk.train} leaves none to test on. "
            "Give more history, or lower train under [walk] in a scenario (outsample init writes one)."
        )
    return {symbol: needed[symbol] - 1 for symbol in lengths if lengths[symbol] >= needed[symbol]}
