"""The walk: every model forecasts every origin from the bars before it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.dataset.features import call_feature, feature_name
from outsample.engine.dataset.scaling import Scaling
from outsample.engine.forecasts.table import Forecast
from outsample.engine.lookahead.checks import check_ignores_later_rows
from outsample.engine.panel.panel import Panel
from outsample.engine.prices.history import History
from outsample.engine.settings.walk import WalkSettings
from outsample.engine.walk.chains import Chain, make_chains
from outsample.engine.walk.protocol import Forecaster, Formula
from outsample.engine.walk.schedule import Resources, run_chains
from outsample.engine.walk.steps import plan_steps
from outsample.engine.walk.store import workspace_store
from outsample.engine.walk.track import make_track

POOLED = "pooled"


@dataclass(frozen=True)
class Training:
    """One fit of a network, for the output folder and the report."""

    model: str
    symbol: str
    origin: pd.Timestamp
    action: str
    diagnostics: list[dict[str, Array]]  # one for each seed


@dataclass(frozen=True)
class SavedNetwork:
    model: str
    symbol: str
    keras_file: bytes
    description: dict[str, object]  # what a user needs to feed it and to read its output
    scalings: dict[str, Scaling]


@dataclass(frozen=True)
class Walked:
    forecasts: dict[str, dict[str, Forecast]]
    trainings: list[Training] = field(default_factory=list)
    networks: list[SavedNetwork] = field(default_factory=list)
    fits_trained: int = 0
    fits_reused: int = 0

    @property
    def network_names(self) -> set[str]:
        return {training.model for training in self.trainings}


@dataclass(frozen=True)
class Walk:
    prices: Panel
    price: str
    first_origins: dict[str, int]
    settings: WalkSettings
    seed: int
    exports: bool = False
    recent_origins: int | None = None  # walk only the chains that reach into this many last origins

    def run(
        self,
        forecasters: dict[str, Forecaster],
        formulas: dict[str, Formula],
        resources: Resources,
        meanwhile: Callable[[], object],
    ) -> Walked:
        self._check_price_column()
        chains = {name: self._chains(name, forecaster, resources.cache) for name, forecaster in forecasters.items()}
        every_chain = [chain for group in chains.values() for chain in group]
        run_chains(every_chain, resources, meanwhile)
        forecasts = {name: self._gathered(group) for name, group in chains.items()}
        forecasts |= {name: self._applied(formula) for name, formula in formulas.items()}
        trained = [
            segment.outcome.trained
            for chain in every_chain
            for segment in chain.segments
            if segment.trains and segment.outcome and chain.forecaster.runs != "anywhere"
        ]
        trainings = [training for chain in every_chain for training in _trainings(chain)]
        networks = [_saved_network(chain, self.price) for chain in every_chain if chain.network]
        return Walked(forecasts, trainings, networks, sum(trained), len(trained) - sum(trained))

    def _check_price_column(self) -> None:
        for symbol, origin in self.first_origins.items():
            if self.prices.histories[symbol].bars[self.price].iloc[: origin + 1].isna().all():
                raise InputError(f'data.price is "{self.price}", but {symbol} has none up to its first origin.')

    def _chains(self, name: str, forecaster: Forecaster, cache: bool) -> list[Chain]:
        inputs = forecaster.inputs
        histories = [self.prices.histories[s] for s in (self.prices.histories if inputs.pooled else self.first_origins)]
        tracks = [make_track(name, one, inputs, self.price, self.first_origins.get(one.symbol)) for one in histories]
        for feature in filter(callable, inputs.features):
            for history in histories:
                _check_feature(feature, history)
        store = workspace_store() if cache and forecaster.identity else None
        chains = []
        for group in [tracks] if inputs.pooled else [[track] for track in tracks]:
            times = self.prices.times.to_numpy("datetime64[us]") if inputs.pooled else group[0].times
            start = min(track.times[track.first_origin] for track in group if track.first_origin < len(track.times))
            steps = plan_steps(len(times), int(times.searchsorted(start)), self.settings)
            own = make_chains(Chain(name, forecaster, group, self.settings.horizon, self.seed, store), times, steps)
            own[-1].exports = self.exports and forecaster.runs == "in_a_worker"
            if self.recent_origins:
                since = min(track.times[max(len(track.times) - self.recent_origins, 0)] for track in group)
                own = [chain for chain in own if chain.segments[-1].spans[-1].last_origin >= since]
            chains += own
        return chains

    def _gathered(self, chains: list[Chain]) -> dict[str, Forecast]:
        parts: dict[str, list[Array]] = {symbol: [] for symbol in self.first_origins}
        for chain in chains:
            for segment in chain.segments:
                for symbol, returns in (segment.outcome.forecasts if segment.outcome else {}).items():
                    parts[symbol].append(returns)
        forecasts = {}
        for symbol, origin in self.first_origins.items():
            seeds = np.concatenate(parts[symbol], axis=1)
            skipped = len(self.prices.histories[symbol].times) - origin - seeds.shape[1]
            seeds = np.pad(seeds, ((0, 0), (skipped, 0), (0, 0)), constant_values=np.nan)
            # A running sum adds in one order whatever the shape, which a mean does not promise.
            forecasts[symbol] = Forecast(seeds.cumsum(axis=0)[-1] / len(seeds), seeds if len(seeds) > 1 else None)
        return forecasts

    def _applied(self, formula: Formula) -> dict[str, Forecast]:
        horizons = range(1, self.settings.horizon + 1)
        return {
            symbol: Forecast(
                np.column_stack([formula(self.prices.histories[symbol], self.price, h)[origin:] for h in horizons])
            )
            for symbol, origin in self.first_origins.items()
        }


def _check_feature(feature: Callable[[pd.DataFrame], object], history: History) -> None:
    check_ignores_later_rows(
        f"Feature {feature_name(feature)} on {history.symbol}",
        lambda rows: call_feature(feature, history.bars.iloc[:rows]),
        history.bars,
    )


def _symbol(chain: Chain) -> str:
    return POOLED if chain.forecaster.inputs.pooled else chain.tracks[0].symbol


def _trainings(chain: Chain) -> list[Training]:
    return [
        Training(
            chain.model,
            _symbol(chain),
            pd.Timestamp(segment.spans[0].first_origin),
            segment.spans[0].action,
            [fit.diagnostics for fit in segment.outcome.fits],
        )
        for segment in chain.segments
        if segment.trains and segment.outcome and segment.outcome.fits[0].diagnostics
    ]


def _saved_network(chain: Chain, price: str) -> SavedNetwork:
    inputs, track, last = chain.forecaster.inputs, chain.tracks[0], chain.segments[-1]
    description = {
        "features": track.feature_names,
        "lookback": inputs.lookback,
        "warm_up": inputs.warm_up,
        "target": inputs.target,
        "price": price,
        "scaler": inputs.scaler,
    }
    scalings = last.outcome.scalings if last.outcome else {}
    return SavedNetwork(chain.model, _symbol(chain), chain.network or b"", description, scalings)
