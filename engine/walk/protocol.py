"""What the walk asks of a model, and what it hands one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

import pandas as pd

from outsample.engine.arrays import Array, windows_ending_at
from outsample.engine.prices.history import History

Feature: TypeAlias = str | Callable[[pd.DataFrame], Any]
Target: TypeAlias = Literal["price", "difference", "return", "scaled_return"]
# A model that learns nothing: (history, price column, horizon) gives the forecast return at every bar.
Formula: TypeAlias = Callable[[History, str, int], Array]

# Windows always come this many at a time, so a forecast's bits do not depend on how many were wanted.
PREDICTION_BATCH = 64
# The columns of a network's "curves" diagnostic, which has a row for each epoch.
CURVES = ("loss", "validation_loss", "learning_rate")


@dataclass(frozen=True)
class Inputs:
    """How bars become a model's windows and labels."""

    lookback: int
    target: Target
    scaler: str
    features: tuple[Feature, ...] = ()  # none means the target's own series
    pooled: bool = False
    seeds: int = 1
    warm_up: int = 0  # further bars before each prediction window, for a model that carries a state


@dataclass(frozen=True)
class Past:
    """All that a fit may see, scaled and read-only. Pooled symbols lie end to end."""

    features: Array  # bars x features
    labels: Array  # bars x outputs: what followed each bar; NaN where it has not closed yet
    ends: Array  # the rows that end a whole window and have all their labels
    times: Array
    symbols: dict[str, slice]
    feature_names: tuple[str, ...]

    def windows(self, lookback: int) -> Array:
        return windows_ending_at(self.features, self.ends, lookback)


@dataclass(frozen=True)
class Fit:
    state: Any  # a dict of arrays can be cached; anything else lasts for one run
    diagnostics: dict[str, Array] = field(default_factory=dict)


class Forecaster(Protocol):
    """A model that learns. It keeps nothing between calls: all that it learnt is in the `Fit`."""

    @property
    def inputs(self) -> Inputs: ...

    @property
    def identity(self) -> str | None:
        """Changes whenever the same past could give another fit. None turns caching off."""

    @property
    def runs(self) -> Literal["anywhere", "in_parallel", "in_a_worker"]:
        """Whether it is quick, is worth a worker, or needs one because it loads TensorFlow."""

    @property
    def trusted(self) -> bool:
        """False has every run test that a window's forecast ignores later windows."""

    def fit(self, past: Past, seed: int, previous: Fit | None) -> Fit:
        """Train from nothing, or fine-tune `previous`."""

    def predict(self, fit: Fit, windows: Array) -> Array:
        """Windows (rows x bars x features) give scaled labels (rows x outputs)."""

    def export(self, fits: list[Fit]) -> bytes | None:
        """The fits' average as a .keras file, if this is a network."""
