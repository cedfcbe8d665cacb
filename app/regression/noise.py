"""How far a model's results move for no good reason: on another processor, and from another seed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.forecasts.table import Forecasts, ForecastTable
from outsample.engine.panel.panel import Panel
from outsample.engine.results import paired
from outsample.engine.results.comparison import moved
from outsample.engine.results.findings import Findings
from outsample.engine.trading.performance import sharpe
from outsample.engine.walk.schedule import Resources
from outsample.scenario.scenario import Scenario
from outsample.strategies.settings.base import SelectorSettings, TrainedSettings
from outsample.study import stages as study

_ROUNDING = 1e-7  # about one unit in the last place of a float32
_ROUNDING_TRIES = 2
_ROUNDING_MARGIN = 10
_SHARE_OF_A_RESEED = 0.5
_LEAST_SHARE_OF_A_MOVE = 0.01
_RESEEDS = 4


def distance(before: Array, after: Array) -> float:
    """Root mean square. Infinite if the two are not for the same origins."""
    if before.shape != after.shape or (np.isnan(before) != np.isnan(after)).any():
        return np.inf
    return float(np.sqrt(np.nanmean((before - after) ** 2)))


def scored_returns(table: ForecastTable, horizon: int) -> Array:
    """[D, M] what the forecasts were about, for members only."""
    return table.wide(np.where(table.panel.is_member, table.actual(horizon), np.nan))


@dataclass(frozen=True)
class Noise:
    """Measured when first asked for, by walking again."""

    scenario: Scenario
    table: ForecastTable  # as it was walked
    findings: Findings
    resources: Resources

    @cached_property
    def bands(self) -> dict[str, float]:
        """How far each network's forecasts may move on another processor; likewise a selector's among networks."""
        networks = self.findings.walked.network_names
        selectors = self._selectors_among(networks)
        if not networks:
            return {}

        def moved_by(other: ForecastTable) -> dict[str, float]:
            return {
                name: distance(self.table.forecasts[name].values, other.forecasts[name].values)
                for name in sorted(networks | selectors)
            }

        panel = self.table.panel
        rounded = [moved_by(self._walk(self.scenario, _disturbed(panel, seed))) for seed in range(_ROUNDING_TRIES)]
        # Rounding can change where training stops, too seldom for two tries to show. Another seed always does.
        stop_early = selectors | {m.name for m in self.scenario.models if m.name in networks and dict(m)["validation"]}
        reseeded = moved_by(self._first_reseed) if stop_early else {}
        return {
            name: max(
                _ROUNDING_MARGIN * max(tried[name] for tried in rounded),
                _SHARE_OF_A_RESEED * reseeded[name] if name in stop_early else 0,
                _LEAST_SHARE_OF_A_MOVE * self._typical_size(self.table.forecasts[name]),
            )
            for name in rounded[0]
        }

    @cached_property
    def over_seeds(self) -> dict[str, paired.SeedNoise]:
        """For each candidate that depends on the seed."""
        trained = {model.name for model in self.scenario.candidates if isinstance(model, TrainedSettings)}
        single = sorted((trained | self._selectors_among(trained)) - set(self._within_ensembles))
        own = self.table.forecasts
        seeded = [name for name in single if moved(own[name].values, self._first_reseed.forecasts[name].values).any()]
        if not seeded:
            return self._within_ensembles
        walks = [self.table, self._first_reseed, *(self._reseed(step) for step in range(2, _RESEEDS + 1))]
        tables = [study.scored_table(self.scenario, walk) for walk in walks]
        return self._within_ensembles | {name: self._spread([one.forecasts[name] for one in tables]) for name in seeded}

    @cached_property
    def _within_ensembles(self) -> dict[str, paired.SeedNoise]:
        """The part of `over_seeds` that needs no walk, since these models average several seeds already."""
        return {
            name: self._spread([replace(one, values=values, seeds=None) for values in one.seeds], len(one.seeds))
            for name, one in self.findings.table.forecasts.items()
            if one.seeds is not None and len(one.seeds) > 1
        }

    def _spread(self, runs: list[Forecasts], averaged: int = 1) -> paired.SeedNoise:
        table, backtester, horizon = (
            self.findings.table,
            self.findings.evaluation.backtester,
            self.scenario.trading.horizon,
        )
        curves = (backtester.curve(backtester.targets(one)) for one in runs)
        sharpes = [sharpe(curve.excess_returns, backtester.market.bars_per_year) for curve in curves]
        grids = (table.wide(one.at(horizon)) for one in runs)
        return paired.seed_noise(grids, sharpes, runs[0].kind == "return", scored_returns(table, horizon), averaged)

    def _selectors_among(self, names: set[str]) -> set[str]:
        return {m.name for m in self.scenario.models if isinstance(m, SelectorSettings) and names & set(m.among)}

    def _typical_size(self, forecasts: Forecasts) -> float:
        """Of a bar's return or, for scores, which have units of their own, of a score's departure from the mean."""
        if forecasts.kind == "score":
            return float(np.nanstd(forecasts.values))
        return float(np.sqrt(np.nanmean(self.table.actual(1)[self.table.is_origin] ** 2)))

    @cached_property
    def _first_reseed(self) -> ForecastTable:
        return self._reseed(1)

    def _reseed(self, step: int) -> ForecastTable:
        return self._walk(self.scenario.changed(seed=self.scenario.seed + step), self.table.panel)

    def _walk(self, scenario: Scenario, panel: Panel) -> ForecastTable:
        return study.walk_forward(scenario, study.empty_table(scenario, panel), self.resources)[0]


def _disturbed(panel: Panel, seed: int) -> Panel:
    noise = 1 + _ROUNDING * np.random.default_rng(seed).normal(size=len(panel))
    return replace(panel, columns={name: values * noise for name, values in panel.columns.items()})
