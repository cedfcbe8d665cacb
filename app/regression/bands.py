"""How far a network's forecasts may move on another processor, measured by disturbing its training."""

from dataclasses import replace

import numpy as np
import pandas as pd

from outsample.engine.forecasts.table import ForecastTable
from outsample.engine.panel.panel import Panel
from outsample.engine.walk.schedule import Resources
from outsample.regression.saved import wide_forecasts
from outsample.scenario.scenario import Scenario
from outsample.strategies.settings.base import SelectorSettings
from outsample.study import stages as study

_ROUNDING = 1e-7  # about one unit in the last place of a float32
_ROUNDING_TRIES = 2
_ROUNDING_MARGIN = 10
_SHARE_OF_A_RESEED = 0.5
_LEAST_SHARE_OF_A_MOVE = 0.01


def distance(before: pd.Series, after: pd.Series) -> float:
    """Root mean square, in returns. Infinite if the two are not for the same origins."""
    if not before.index.equals(after.index):
        return np.inf
    return float(np.sqrt(np.mean((before.to_numpy() - after.to_numpy()) ** 2)))


def measure_bands(
    scenario: Scenario, table: ForecastTable, networks: set[str], resources: Resources
) -> dict[str, float]:
    """A band for each network, and for each selector that picks among networks."""
    selectors = {m.name for m in scenario.models if isinstance(m, SelectorSettings) and networks & set(m.among)}
    if not networks:
        return {}
    saved = wide_forecasts(table)

    def moved_by(other: Scenario, prices: Panel) -> dict[str, float]:
        walked, _ = study.walk_forward(other, study.empty_table(other, prices), replace(resources, cache=False))
        forecasts = wide_forecasts(walked)
        return {name: distance(saved[name], forecasts[name]) for name in sorted(networks | selectors)}

    rounded = [moved_by(scenario, _disturbed(table.panel, seed)) for seed in range(_ROUNDING_TRIES)]
    # Rounding now and then changes where training stops, too seldom for two tries to show. Another seed always does.
    stop_early = selectors | {m.name for m in scenario.models if m.name in networks and dict(m)["validation"]}
    reseeded = moved_by(replace(scenario, seed=scenario.seed + 1), table.panel) if stop_early else {}
    move = np.sqrt(np.nanmean(np.concatenate([table.actual_of(symbol, 1) for symbol in table.first_origins]) ** 2))
    return {
        name: max(
            _ROUNDING_MARGIN * max(tried[name] for tried in rounded),
            _SHARE_OF_A_RESEED * reseeded[name] if name in stop_early else 0,
            _LEAST_SHARE_OF_A_MOVE * float(move),
        )
        for name in rounded[0]
    }


def _disturbed(prices: Panel, seed: int) -> Panel:
    random = np.random.default_rng(seed)
    noise = 1 + _ROUNDING * random.normal(size=len(prices))
    return replace(prices, columns={name: values * noise for name, values in prices.columns.items()})
