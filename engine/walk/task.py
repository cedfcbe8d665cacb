"""One unit of work, here or in a worker: at most one training, then the forecasts of some steps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.base.files import digest
from outsample.engine.dataset.dataset import Dataset
from outsample.engine.dataset.sharing import Handle
from outsample.engine.tables.bar_times import label
from outsample.engine.walk.past import past_of
from outsample.engine.walk.plan import POOLED, Plan
from outsample.engine.walk.predicting import forecast_labels
from outsample.engine.walk.protocol import Fit, Forecaster


@dataclass(frozen=True)
class TaskResult:
    fits: list[Fit]  # one for each seed
    labels: Array  # [seeds, the plan's origins, horizons], unscaled
    trained: bool = False


@dataclass(frozen=True)
class Task:
    model: str
    forecaster: Forecaster
    plan: Plan
    horizon: int
    seed: int
    fits: list[Fit] | None  # to continue from, or to forecast with
    trains: bool

    def __call__(self, handle: Handle) -> TaskResult:
        dataset = handle.open()
        try:
            fits = self._train(dataset) if self.trains or self.fits is None else self.fits
            origins, scaling = self.plan.origins(dataset), self.plan.scaling(dataset, self.forecaster.inputs)
            labels = forecast_labels(self.model, self.forecaster, fits, dataset, origins, scaling, self.horizon)
            if not np.isfinite(labels).all():
                raise InputError("a forecast is NaN or infinite. Check the model and its features.")
        except InputError as error:
            raise at_a_step(error, self.model, self.plan, dataset) from error
        return TaskResult(fits, labels, self.trains)

    def _train(self, dataset: Dataset) -> list[Fit]:
        inputs, step = self.forecaster.inputs, next(iter(self.plan.steps))
        time = int(dataset.times[step.first_origin].astype("int64"))
        seeds = [int(digest(self.seed, member, None, time)[:7], 16) for member in range(inputs.seeds)]
        previous = self.fits if step.action == "finetune" else None
        return self.forecaster.fit_seeds(past_of(dataset, self.plan, inputs), seeds, previous)


def at_a_step(error: InputError, model: str, plan: Plan, dataset: Dataset) -> InputError:
    when = label(pd.Timestamp(dataset.times[plan.steps.first_origin[0]]))
    return InputError(
        f"Model {model} on {'all symbols' if plan.name == POOLED else plan.name}, at the step from {when}: {error}"
    )
