"""One unit of work, here or in a worker: at most one training, then the forecasts of some steps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array, windows_ending_at
from outsample.engine.base.errors import InputError
from outsample.engine.base.files import digest
from outsample.engine.dataset.scaling import Scaling, fit_scaling
from outsample.engine.lookahead.checks import check_rows_stand_alone
from outsample.engine.tables.bar_times import label
from outsample.engine.walk.protocol import PREDICTION_BATCH, Fit, Forecaster, Past
from outsample.engine.walk.steps import Action
from outsample.engine.walk.track import Track

_LEAST_WINDOWS = 2


@dataclass(frozen=True)
class Span:
    """A step in times, which symbols with different calendars can share."""

    action: Action
    train_from: np.datetime64
    first_origin: np.datetime64
    last_origin: np.datetime64


@dataclass(frozen=True)
class Outcome:
    fits: list[Fit]  # one for each seed
    forecasts: dict[str, Array]  # by symbol: seeds x origins x horizons
    scalings: dict[str, Scaling]  # by symbol, at the last step
    trained: bool = False


@dataclass(frozen=True)
class Task:
    model: str
    forecaster: Forecaster
    tracks: list[Track]  # they end at the last origin: later bars never reach a worker
    spans: list[Span]
    horizon: int
    seed: int
    fits: list[Fit] | None  # to continue from, or to forecast with
    trains: bool

    def __call__(self) -> Outcome:
        scalings: dict[tuple[str, int, int], Scaling] = {}

        def scaling_of(track: Track, start: int, stop: int) -> Scaling:
            if (key := (track.symbol, start, stop)) not in scalings:
                scalings[key] = fit_scaling(track.between(start, stop), self.forecaster.inputs.scaler)
            return scalings[key]

        try:
            fits = self._train(scaling_of) if self.trains or self.fits is None else self.fits
            walked = {track.symbol: self._forecast(track, fits, scaling_of) for track in self.tracks}
        except InputError as error:
            when = label(pd.Timestamp(self.spans[0].first_origin))
            symbol = "all symbols" if self.forecaster.inputs.pooled else self.tracks[0].symbol
            raise InputError(f"Model {self.model} on {symbol}, at the step from {when}: {error}") from error
        found = {symbol: result for symbol, result in walked.items() if result}
        forecasts = {symbol: returns for symbol, (returns, _) in found.items()}
        return Outcome(fits, forecasts, {symbol: scaling for symbol, (_, scaling) in found.items()}, self.trains)

    def _train(self, scaling_of: Callable[[Track, int, int], Scaling]) -> list[Fit]:
        inputs, span = self.forecaster.inputs, self.spans[0]
        past = self._past(scaling_of)
        symbol = None if inputs.pooled else self.tracks[0].symbol
        time = int(span.first_origin.astype("int64"))
        seeds = [int(digest(self.seed, member, symbol, time)[:7], 16) for member in range(inputs.seeds)]
        return self.forecaster.fit_seeds(past, seeds, self.fits if span.action == "finetune" else None)

    def _past(self, scaling_of: Callable[[Track, int, int], Scaling]) -> Past:
        span, lookback = self.spans[0], self.forecaster.inputs.lookback
        parts, symbols, rows = [], {}, 0
        for track in self.tracks:
            start, stop = track.rows_before(span.train_from), track.rows_until(span.first_origin)
            past = track.between(start, stop)
            horizons = range(1, 2 if past.feeds_back else self.horizon + 1)
            labels = np.column_stack([past.labels(horizon) for horizon in horizons])
            ends = np.flatnonzero(~np.isnan(labels).any(axis=1))
            ends = ends[ends >= past.first_whole_row + lookback - 1]
            if len(ends) >= _LEAST_WINDOWS:
                scaling = scaling_of(track, start, stop)
                parts.append((scaling.features(past.features), scaling.labels(labels), ends + rows, past.times))
                symbols[track.symbol] = slice(rows, rows + len(labels))
                rows += len(labels)
        if not parts:
            raise InputError("too few bars to train on. Raise walk.train, or lower the lookback or the horizon.")
        features, labels, ends, times = arrays = [np.concatenate(part) for part in zip(*parts, strict=True)]
        for array in arrays:
            array.flags.writeable = False
        return Past(features, labels, ends, times, symbols, self.tracks[0].feature_names)

    def _forecast(
        self, track: Track, fits: list[Fit], scaling_of: Callable[[Track, int, int], Scaling]
    ) -> tuple[Array, Scaling] | None:
        steps = []
        for span in self.spans:
            first = max(track.rows_before(span.first_origin), track.first_origin)
            if first < (stop := track.rows_until(span.last_origin)):
                # A symbol that joins within a pooled step is scaled on its bars up to its own first origin.
                known = max(track.rows_until(span.first_origin), track.first_origin + 1)
                start = min(track.rows_before(span.train_from), max(known - self.forecaster.inputs.lookback - 2, 0))
                steps.append((np.arange(first, stop), scaling_of(track, start, known)))
        if not steps:
            return None
        origins = np.concatenate([rows for rows, _ in steps])
        offset = np.concatenate([np.tile(scaling.offset, (len(rows), 1)) for rows, scaling in steps])
        spread = np.concatenate([np.tile(scaling.spread, (len(rows), 1)) for rows, scaling in steps])
        labels = np.empty((len(fits), len(origins), self.horizon))
        for start in range(0, len(origins), PREDICTION_BATCH):
            rows = slice(start, start + PREDICTION_BATCH)
            for member, fit in enumerate(fits):
                labels[member, rows] = self._labels(track, fit, origins[rows], offset[rows], spread[rows], start == 0)
        if not np.isfinite(labels).all():
            raise InputError("a forecast is NaN or infinite. Check the model and its features.")
        return np.stack([track.returns_from(member, origins) for member in labels]), steps[-1][1]

    def _labels(self, track: Track, fit: Fit, origins: Array, offset: Array, spread: Array, check: bool) -> Array:
        """Each origin's unscaled labels, for every horizon. Each row has the scaling of its own step."""
        inputs = self.forecaster.inputs
        predict = partial(_in_a_full_batch, partial(self.forecaster.predict, fit))
        raw = windows_ending_at(track.features, origins, inputs.lookback + inputs.warm_up)
        labels: list[Array] = []
        for _ in range(self.horizon if track.feeds_back else 1):
            windows = (raw - offset[:, None, :-1]) / spread[:, None, :-1]
            if check and not labels and not self.forecaster.trusted:
                check_rows_stand_alone(self.model, predict, windows, track.times[origins])
            labels.append(predict(windows) * spread[:, -1:] + offset[:, -1:])
            if track.feeds_back:
                raw = np.concatenate([raw[:, 1:], labels[-1][:, None]], axis=1)
        return np.concatenate(labels, axis=1)


def _in_a_full_batch(predict: Callable[[Array], Array], windows: Array) -> Array:
    rows = np.minimum(np.arange(PREDICTION_BATCH), len(windows) - 1)
    return predict(windows[rows])[: len(windows)]
