"""The walk: every model forecasts every origin from the bars before it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.base.files import digest
from outsample.engine.base.progress import tracked
from outsample.engine.dataset.content import content_by_date
from outsample.engine.dataset.dataset import Dataset, make_dataset
from outsample.engine.dataset.inputs import Inputs
from outsample.engine.dataset.scaling import Scaling
from outsample.engine.dataset.targets import read_back
from outsample.engine.forecasts.table import Forecasts, ForecastTable
from outsample.engine.settings.walk import WalkSettings
from outsample.engine.walk.chains import Chain, make_chains, schedule_key
from outsample.engine.walk.plan import POOLED, Plan, make_plans
from outsample.engine.walk.protocol import Forecaster, Formula, Solver
from outsample.engine.walk.schedule import Resources, run_chains
from outsample.engine.walk.store import workspace_store
from outsample.engine.walk.task import at_a_step

__all__ = ["POOLED", "SavedNetwork", "Training", "Walk", "Walked"]

# With fewer inputs than this, solving again is quicker than reading the answer back.
_LEAST_INPUTS_STORED = 16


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
    """What the walk did, beside its forecasts."""

    trainings: list[Training] = field(default_factory=list)
    networks: list[SavedNetwork] = field(default_factory=list)
    fits_trained: int = 0
    fits_reused: int = 0
    unchecked: dict[str, str] = field(default_factory=dict)  # why a model cannot be vouched for
    targets: dict[str, str] = field(default_factory=dict)  # as each model settled it: a classifier has its own default
    unsaved: tuple[str, ...] = ()  # the networks that Keras could not write to a file

    @property
    def network_names(self) -> set[str]:
        return {training.model for training in self.trainings}


@dataclass(frozen=True)
class Walk:
    table: ForecastTable  # gives the panel and the origins; its forecasts are not used
    trained_from: dict[str, int]  # each symbol's first origin for a model that learns
    settings: WalkSettings
    seed: int
    resources: Resources
    exports: bool = False
    recent_origins: int | None = None  # train only the chains that reach into this many last origins
    _datasets: list[tuple[object, Dataset]] = field(default_factory=list)

    def applied(self, formula: Formula) -> Forecasts:
        table = self.table
        values = np.column_stack([formula(table.panel, table.price, ahead + 1) for ahead in range(table.horizon)])
        values[~table.is_origin] = np.nan
        return Forecasts(values)

    def solved(self, name: str, solver: Solver) -> Forecasts:
        labels, inputs = np.full((len(self.table.panel), self.table.horizon), np.nan), solver.inputs
        if not self.trained_from:
            return Forecasts(labels)
        dataset, plans = self._planned(name, inputs)
        is_slow = inputs.lookback * len(dataset.feature_names) >= _LEAST_INPUTS_STORED
        store, key = workspace_store() if self.resources.cache and is_slow else None, ""
        for plan in tracked(f"Fitting {name}", plans):
            if store:
                seen = content_by_date(dataset, plan.symbols, inputs.pooled)
                key = digest("solved", solver.identity, self.table.horizon, schedule_key(plan, dataset, seen))
            if not (entry := store.get(key) if store else None):
                try:
                    entry = {"labels": solver.forecast(dataset, plan, self.table.horizon)}
                except InputError as error:
                    raise at_a_step(error, name, plan, dataset) from error
                if store:
                    store.put(key, entry)
            labels[plan.origins(dataset).row] = entry["labels"]
        return self._read_back(labels[None], dataset)

    def trained(self, forecasters: dict[str, Forecaster]) -> tuple[dict[str, Forecasts], Walked]:
        chains = {name: list(self._chains(name, forecaster)) for name, forecaster in forecasters.items()}
        every_chain = [chain for group in chains.values() for chain in group]
        run_chains(every_chain, self.resources)
        trained = [task.result.trained for chain in every_chain for task in chain.tasks if task.trains and task.result]
        walked = Walked(
            trainings=[training for chain in every_chain for training in _trainings(chain)],
            networks=[_saved_network(chain, self.table.price) for chain in every_chain if chain.network],
            fits_trained=sum(trained),
            fits_reused=len(trained) - sum(trained),
            unchecked={name: one.unchecked for name, one in forecasters.items() if one.unchecked},
            targets={name: target for name, one in forecasters.items() if isinstance(target := one.inputs.target, str)},
            unsaved=tuple(dict.fromkeys(chain.model for chain in every_chain if chain.exports and not chain.network)),
        )
        return {name: self._gathered(group) for name, group in chains.items()}, walked

    def _planned(self, name: str, inputs: Inputs) -> tuple[Dataset, list[Plan]]:
        """Models that ask for the same features and target, as in a grid, share a dataset."""
        table, key = self.table, (inputs.dtype, inputs.pooled, inputs.target, inputs.features)
        if (dataset := next((one for known, one in self._datasets if known == key), None)) is None:
            dataset = make_dataset(inputs, table.panel, table.price, table.horizon, table.start)
            self._datasets.append((key, dataset))
        return dataset, make_plans(name, inputs, dataset, table.panel, self.trained_from, self.settings)

    def _chains(self, name: str, forecaster: Forecaster) -> Iterator[Chain]:
        dataset, plans = self._planned(name, forecaster.inputs)
        store = workspace_store() if self.resources.cache and forecaster.identity else None
        # The dataset has the values of users' functions, and a worker may not be able to load them.
        inputs = replace(forecaster.inputs, features=(), target=dataset.target.name)
        forecaster = replace(forecaster, inputs=inputs)  # type: ignore[type-var]
        for plan in plans:
            chains = make_chains(Chain(name, forecaster, dataset, self.table.horizon, self.seed, store), plan)
            chains[-1].exports = self.exports and forecaster.runs == "in_a_worker"
            dates = (
                np.arange(len(dataset.times)) if plan.name == POOLED else dataset.date[dataset.rows(plan.symbols[0])]
            )
            since = dates[-(self.recent_origins or 0) :][0]
            yield from (chain for chain in chains if chain.tasks[-1].plan.steps.last_origin[-1] >= since)

    def _gathered(self, chains: list[Chain]) -> Forecasts:
        dataset = chains[0].dataset
        labels = np.full((chains[0].forecaster.inputs.seeds, len(dataset.date), self.table.horizon), np.nan)
        for task in (task for chain in chains for task in chain.tasks):
            assert task.result
            labels[:, task.plan.origins(dataset).row] = task.result.labels
            task.result = None
        return self._read_back(labels, dataset)

    def _read_back(self, seeds: Array, dataset: Dataset) -> Forecasts:
        target = dataset.target
        for labels in seeds:
            labels[:] = read_back(target, labels, self.table.panel, self.table.price, dataset.recursive)
        seeds[:, dataset.is_lapsed] = np.nan
        # Adding one seed at a time keeps one order whatever the shape, which a mean does not promise.
        average = sum(seeds[1:], seeds[0]) / len(seeds)
        return Forecasts(average, target.kind, seeds if len(seeds) > 1 else None, neutral=target.neutral)


def _trainings(chain: Chain) -> list[Training]:
    return [
        Training(
            chain.model,
            task.plan.name,
            pd.Timestamp(chain.dataset.times[task.plan.steps.first_origin[0]]),
            str(task.plan.steps.action[0]),
            [fit.diagnostics for fit in task.result.fits],
        )
        for task in chain.tasks
        if task.trains and task.result and task.result.fits[0].diagnostics
    ]


def _saved_network(chain: Chain, price: str) -> SavedNetwork:
    inputs, dataset, last = chain.forecaster.inputs, chain.dataset, chain.tasks[-1].plan.part(slice(-1, None))
    description: dict[str, object] = {
        "features": dataset.feature_names,
        "lookback": inputs.lookback,
        "warm_up": inputs.warm_up,
        "piece": inputs.piece,
        "target": dataset.target.name,
        "price": price,
        "scaler": inputs.scaler,
    }
    scaling, symbols = last.scaling(dataset, inputs), pd.unique(last.origins(dataset).symbol)
    scalings = {dataset.symbols[symbol]: scaling[span] for span, symbol in enumerate(symbols)}
    return SavedNetwork(chain.model, last.name, chain.network or b"", description, dict(sorted(scalings.items())))
