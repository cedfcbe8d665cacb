"""What one fit may see: a scaled copy of the dataset, cut at the step's first origin."""

import numpy as np

from outsample.engine.dataset.dataset import Dataset
from outsample.engine.dataset.inputs import Inputs
from outsample.engine.walk.plan import LEAST_WINDOWS, Plan, too_few_windows
from outsample.engine.walk.protocol import Past


def past_of(dataset: Dataset, plan: Plan, inputs: Inputs) -> Past:
    """For the plan's first step. A pooled fit learns from members alone; a symbol's own, from all its bars."""
    train_from, origin = plan.steps.train_from[:1], plan.steps.first_origin[:1]
    outputs, parts = dataset.labels.shape[1], []
    for symbol in plan.symbols.tolist():
        (start,), (stop,) = dataset.rows_before(symbol, train_from), dataset.rows_before(symbol, origin + 1)
        labels = dataset.labels[start:stop].copy()
        for horizon in range(1, outputs + 1):
            labels[max(dataset.rows_closed_by(symbol, origin, horizon)[0] - start, 0) :, horizon - 1] = np.nan
        if inputs.pooled:
            labels[~dataset.is_member[start:stop]] = np.nan
        ends = np.flatnonzero(~np.isnan(labels).any(axis=1))
        ends = ends[ends >= max(dataset.first_whole[symbol] - start, 0) + inputs.lookback - 1]
        if len(ends) >= LEAST_WINDOWS:
            parts.append((symbol, np.arange(start, stop), labels, ends))
    if not parts:
        raise too_few_windows()
    rows, labels = (np.concatenate([part[at] for part in parts]) for at in (1, 2))
    features, symbols, all_ends, done = dataset.features.take(rows, axis=0), {}, [], 0
    for symbol, own_rows, _, ends in parts:
        own = symbols[dataset.symbols[symbol]] = slice(done, done + len(own_rows))
        scaling = dataset.scaling(symbol, own_rows[:1], origin, inputs.scaler)[0]
        features[own] = (features[own] - scaling.offset[:-1]) / scaling.spread[:-1]
        labels[own] = (labels[own] - scaling.offset[-1]) / scaling.spread[-1]
        all_ends.append(ends + done)
        done = own.stop
    ends = np.concatenate(all_ends)
    times, known = dataset.times[dataset.date[rows]], dataset.times[dataset.closing_dates(rows[ends], outputs)]
    for array in (features, labels, ends, times, known):
        array.flags.writeable = False
    return Past(features, labels, ends, times, symbols, dataset.feature_names, known, dataset.target.binary)
