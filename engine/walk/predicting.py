"""A fitted model forecasts its origins, with windows cut a batch at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.dataset.dataset import Dataset
from outsample.engine.dataset.scaling import Scaling
from outsample.engine.lookahead.checks import check_rows_stand_alone
from outsample.engine.walk.plan import Origins
from outsample.engine.walk.protocol import Fit, Forecaster

Predict = Callable[[Array], Array]


def forecast_labels(
    model: str,
    forecaster: Forecaster,
    fits: list[Fit],
    dataset: Dataset,
    origins: Origins,
    scaling: Scaling,
    horizon: int,
) -> Array:
    """[seeds, origins, horizon] unscaled labels."""
    inputs = forecaster.inputs
    labels = np.empty((len(fits), len(origins.row), horizon))
    outputs = dataset.labels.shape[1]
    if inputs.piece:
        labels[:, :, :outputs] = _along_pieces(forecaster, fits, dataset, origins, scaling)
        if outputs == horizon:
            return labels
    # In order of time, so that later origins never change where an earlier one stands in its batch.
    by_date = np.argsort(dataset.date[origins.row], kind="stable")
    for start in range(0, len(by_date), inputs.batch):
        chosen = by_date[start : start + inputs.batch]
        rows, own = origins.row[chosen], scaling[origins.span[chosen]]
        raw = dataset.windows(origins.symbol[chosen], rows, inputs.lookback + inputs.warm_up - 1)
        for seed, fit in enumerate(fits):
            predict = partial(_in_a_full_batch, partial(forecaster.predict, fit), inputs.batch)
            if start == 0 and not forecaster.trusted:
                check_rows_stand_alone(model, predict, _scaled(raw, own), dataset.times[dataset.date[rows]])
            first = labels[seed, chosen, :outputs] if inputs.piece else None
            labels[seed, chosen] = every_horizon(predict, raw, own, horizon if dataset.recursive else 1, first)
    return labels


def every_horizon(predict: Predict, raw: Array, scaling: Scaling, rounds: int, first: Array | None = None) -> Array:
    """Unscaled labels for raw windows, each with its own scaling. A round after the first reads the last forecast."""
    labels = [] if first is None else [first]
    while len(labels) < rounds:
        if labels:
            raw = np.concatenate([raw[:, 1:], labels[-1][:, None].astype(raw.dtype)], axis=1)
        labels.append(predict(_scaled(raw, scaling)) * scaling.spread[:, -1:] + scaling.offset[:, -1:])
    return np.concatenate(labels, axis=1)


def _scaled(raw: Array, scaling: Scaling) -> Array:
    scaled: Array = (raw - scaling.offset[:, None, :-1]) / scaling.spread[:, None, :-1]
    return scaled.astype(raw.dtype, copy=False)


def _in_a_full_batch(predict: Predict, size: int, windows: Array) -> Array:
    return predict(windows[np.minimum(np.arange(size), len(windows) - 1)])[: len(windows)]


def _along_pieces(
    forecaster: Forecaster, fits: list[Fit], dataset: Dataset, origins: Origins, scaling: Scaling
) -> Array:
    """A network that carries its state reads a window and then goes on, which costs one bar for each origin."""
    inputs, count = forecaster.inputs, len(origins.row)
    labels = np.empty((len(fits), count, dataset.labels.shape[1]))
    firsts = np.flatnonzero((np.arange(count) - origins.span.searchsorted(origins.span)) % inputs.piece == 0)
    lengths = np.diff(firsts, append=count)
    by_date = np.argsort(dataset.date[origins.row[firsts]], kind="stable")
    for start in range(0, len(by_date), inputs.batch):
        pieces = by_date[start : start + inputs.batch]
        chosen, own = firsts[pieces], scaling[origins.span[firsts[pieces]]]
        raw = dataset.windows(origins.symbol[chosen], origins.row[chosen], inputs.lookback - 1, inputs.piece - 1)
        sequences, wanted = _scaled(raw, own), np.arange(inputs.piece) < lengths[pieces, None]
        sequences[:, inputs.lookback - 1 :][~wanted] = 0
        places = (chosen[:, None] + np.arange(inputs.piece))[wanted]
        for seed, fit in enumerate(fits):
            scaled = _in_a_full_batch(partial(forecaster.predict_along, fit), inputs.batch, sequences)
            unscaled = scaled[:, -inputs.piece :] * own.spread[:, None, -1:] + own.offset[:, None, -1:]
            labels[seed, places] = unscaled[wanted]
    return labels
