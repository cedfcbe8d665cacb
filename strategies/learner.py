"""What every forecaster that learns has in common."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.walk.protocol import Fit, Inputs, Past


@dataclass(frozen=True)
class Learner:
    inputs: Inputs
    identity: str | None
    runs: Literal["anywhere", "in_parallel", "in_a_worker"]
    trusted: bool

    unchecked: str | None = field(default=None, kw_only=True)

    def fit(self, past: Past, seed: int, previous: Fit | None) -> Fit:
        raise NotImplementedError

    def fit_seeds(self, past: Past, seeds: list[int], previous: list[Fit] | None) -> list[Fit]:
        return [self.fit(past, seed, previous[at] if previous else None) for at, seed in enumerate(seeds)]

    def predict_along(self, fit: Fit, sequences: Array) -> Array:
        raise NotImplementedError

    def export(self, fits: list[Fit]) -> bytes | None:
        return None


def split_for_validation(past: Past, fraction: float) -> tuple[Array, Array]:
    """Training and validation ends. Validation is the tail in time, and no training label reaches into it."""
    if not fraction:
        return past.ends, past.ends[:0]
    times = past.times[past.ends]
    boundary = np.sort(times)[min(int(len(times) * (1 - fraction)), len(times) - 1)]
    resolved = past.times[past.ends + past.labels.shape[1]] if past.known is None else past.known
    training = past.ends[resolved <= boundary]
    if not len(training):
        raise InputError("too few bars are left to train on after validation. Raise walk.train or lower validation.")
    return training, past.ends[times >= boundary]


def refuse_diverged(loss: float) -> None:
    if not np.isfinite(loss):
        raise InputError("the training loss turned NaN. Lower the learning rate, or check the features' scale.")
