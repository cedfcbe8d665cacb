"""Which windows an epoch reads, and their cutting from the past a few batches at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from outsample.engine.base.arrays import Array
from outsample.engine.walk.protocol import Past
from outsample.strategies.networks.architecture import Architecture

_TRAINING, _VALIDATION, _FILLER = 1, 2, -1
# A chunk holds about this many bars: enough to hide the cost of a call, and few enough to be quick to copy.
_BARS_IN_A_CHUNK = 1 << 13
_BATCHES_IN_A_CHUNK = 8, 256


class Chunk(NamedTuple):
    """Batches for one call: those to train on, then those to validate on, then unread ones up to a fixed number.

    XLA compiles for each size of input, and a chunk's size does not depend on the past's.
    """

    windows: Array  # [batches, batch, lookback, features]
    labels: Array  # [batches, batch, bars with a loss, outputs]; NaN where no loss is taken
    offsets: Array  # like `labels`: the linear path's forecast, to which the network adds its own
    training: int
    validation: int


class Batches:
    """Cuts windows from the walk's own arrays, which are never copied whole."""

    def __init__(
        self, past: Past, offsets: Array, training: Array, validation: Array, shape: Architecture, batch: int
    ) -> None:
        self.shape, self.batch, self.training, self.validation_labels = shape, batch, training, len(validation)
        self.length = int(np.clip(_BARS_IN_A_CHUNK // (batch * shape.lookback), *_BATCHES_IN_A_CHUNK))
        roles = np.zeros((len(past.features), 1), np.int8)
        roles[training], roles[validation] = _TRAINING, _VALIDATION
        self.windows = _windows_by_start(past.features, shape.lookback)
        self.labels, self.offsets, self.roles = (
            _windows_by_start(rows, shape.lookback)[:, 0 if shape.every_bar else -1 :]
            for rows in (past.labels, offsets, roles)
        )
        self.phases, self.ends_a_run = (training % shape.lookback).astype(np.int16), _ends_a_run(training)
        self.validation = self._filled(
            _tiled(validation, shape.lookback) if shape.every_bar else validation, _VALIDATION
        )

    def drawn(self, random: np.random.Generator) -> Array:
        """The ends of one epoch's training windows, in the order of training."""
        ends = self.training
        if self.shape.every_bar:
            # Windows need not overlap, so they are laid end to end from a random bar. The last window of each run of
            # bars is always there, or its newest bars would be left out.
            ends = ends[(self.phases == random.integers(self.shape.lookback)) | self.ends_a_run]
        return ends if self.shape.stateful else random.permutation(ends)

    def chunks(self, ends: Array) -> Iterator[Chunk]:
        """An epoch: training on the windows that end at `ends`, then validation."""
        trained = self._filled(ends, _TRAINING)
        schedule = np.concatenate([trained, self.validation])
        for first in range(0, len(schedule), self.length):
            part = schedule[first : first + self.length]
            starts, roles = part[..., 0] - (self.shape.lookback - 1), part[..., 1, None, None]
            labels = np.where(self.roles[starts] == roles, self.labels[starts], np.nan)
            training = min(max(len(trained) - first, 0), len(part))
            arrays = map(self._at_full_length, (self.windows[starts], labels, self.offsets[starts]))
            yield Chunk(next(arrays), next(arrays), next(arrays), training, len(part) - training)

    def _filled(self, ends: Array, role: int) -> Array:
        """[batches, batch, 2]: each window's end and role. The last batch is filled with windows that do not count."""
        filled = np.full((-(-len(ends) // self.batch) * self.batch, 2), _FILLER)
        filled[:, 0], filled[: len(ends), 1] = np.resize(ends, len(filled)), role
        return filled.reshape(-1, self.batch, 2)

    def _at_full_length(self, batches: Array) -> Array:
        whole = np.empty((self.length, *batches.shape[1:]), np.float32)
        with np.errstate(over="ignore"):
            whole[: len(batches)] = batches
        return whole


def _windows_by_start(rows: Array, lookback: int) -> Array:
    """A view: [first bar, lookback, columns]."""
    return sliding_window_view(rows, lookback, axis=0).transpose(0, 2, 1)


def _ends_a_run(ends: Array) -> Array:
    is_last: Array = np.diff(ends, append=-1) != 1
    return is_last


def _tiled(ends: Array, lookback: int) -> Array:
    """The ends of windows that hold each of `ends` once, laid back from the last of each run of bars."""
    lasts = ends[_ends_a_run(ends)]
    tiles: Array = ends[(lasts[np.searchsorted(lasts, ends)] - ends) % lookback == 0]
    return tiles
