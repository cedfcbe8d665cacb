"""What the walk asks of a model, and what it hands one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

import pandas as pd

from outsample.engine.base.arrays import Array, windows_ending_at

Feature: TypeAlias = str | Callable[[pd.DataFrame], Any]
Formula: TypeAlias = Any

PREDICTION_BATCH = 64
# The columns of a network's "curves" diagnostic, which has a row for each epoch.
CURVES = ("loss", "validation_loss", "learning_rate")
Target: TypeAlias = Any


@dataclass(frozen=True)
class Inputs:
    """How bars become a model's windows and labels."""

    lookback: int
    target: str | Callable[..., Any]  # a name, or a user's function of the panel
    scaler: str
    features: tuple[Feature, ...] = ()  # none means the target's own series
    pooled: bool = False
    seeds: int = 1
    warm_up: int = 0  # further bars before each prediction window, for a model that carries a state
    panel_features: tuple[Callable[..., Any], ...] = ()
    max_train: int | None = None  # the most dates that a fit looks back over
    dtype: Literal["float32", "float64"] = "float64"  # of the features and labels in `Past`, and of windows
    # Windows always come this many at a time, so a forecast's bits do not depend on how many were wanted.
    batch: int = PREDICTION_BATCH
    # Above 0, forecasts come from `predict_along`, on pieces of this many origins that start at a step's first.
    piece: int = 0


@dataclass(frozen=True)
class Past:
    """All that a fit may see, scaled and read-only. Pooled symbols lie end to end."""

    features: Array  # [bars, features]; NaN before a symbol's first whole row
    labels: Array  # [bars, outputs]: what followed each bar; NaN where it has not closed yet, or for no member
    ends: Array  # ascending: the rows that end a whole window, have all their labels and are a member's
    times: Array  # [bars]
    symbols: dict[str, slice]
    feature_names: tuple[str, ...]
    known: Array | None = None  # for each of `ends`, the time at which its last label closed
    binary: bool = False  # the labels are 0 or 1 and not scaled, and a forecast is the chance of 1

    def windows(self, lookback: int, ends: Array | None = None) -> Array:
        """[ends, lookback, features], as a copy."""
        return windows_ending_at(self.features, self.ends if ends is None else ends, lookback)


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

    @property
    def unchecked(self) -> str | None:
        """Why its forecasts cannot be vouched for as free of lookahead, if they cannot."""

    def fit_seeds(self, past: Past, seeds: list[int], previous: list[Fit] | None) -> list[Fit]:
        """A fit for each seed: trained from nothing, or fine-tuned from `previous`."""

    def predict(self, fit: Fit, windows: Array) -> Array:
        """Windows [batch, bars, features] give scaled labels [batch, outputs]."""

    def predict_along(self, fit: Fit, sequences: Array) -> Array:
        """[batch, lookback - 1 + piece, features] gives scaled labels at every bar, from it and earlier ones alone."""

    def export(self, fits: list[Fit]) -> bytes | None:
        """The fits' average as a .keras file, if this is a network."""
