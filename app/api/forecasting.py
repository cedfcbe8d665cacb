"""`outsample.forecast`."""

from collections.abc import Callable
from datetime import date
from typing import Any

from outsample.engine.base.errors import InputError
from outsample.engine.prices.load import load_quotes
from outsample.engine.walk.schedule import Resources
from outsample.live.outlook import Outlook, make_outlook
from outsample.scenario.sources import scenario_and_frames

Progress = Callable[[int, int], None] | None


def forecast(
    source: Any = None,
    *,
    as_of: str | date | None = None,
    horizon: int = 4,
    prices: Any = None,
    jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    refresh: bool = False,
    progress: Progress = None,
    **keys: Any,
) -> Outlook:
    """The next `horizon` bars after the last bar on or before `as_of`, trained on nothing later. See `run`."""
    scenario, frames = scenario_and_frames(source, prices, keys)
    if not isinstance(horizon, int) or horizon < 1:
        raise InputError(f"The horizon is {horizon!r}: expected a whole number of bars, from 1.")
    scenario = scenario.changed(walk={"horizon": horizon}, trading={"horizon": min(scenario.trading.horizon, horizon)})
    quotes = load_quotes(scenario.data, frames, refresh)
    return make_outlook(scenario, quotes, as_of, Resources(jobs, cache, scheduler, progress))
