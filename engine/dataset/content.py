"""A number for all that a dataset had shown by each date, by which the cache knows a fit."""

from dataclasses import astuple

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.dataset.dataset import Dataset


def _mixed_in(hashes: Array, column: Array) -> Array:
    bits = np.where(np.isnan(column), np.nan, column).astype(float).view(np.uint64)  # NaNs come with either sign
    mixed: Array = pd.util.hash_array(hashes ^ bits) + np.uint64(1)
    return mixed


def content_by_date(dataset: Dataset, symbols: Array, pooled: bool) -> Array:
    """[T] each changes with any feature or closed label of `symbols` up to that date, and with nothing later."""
    totals = np.zeros(len(dataset.times), np.uint64)
    for place, symbol in enumerate(symbols.tolist()):
        own = dataset.rows(symbol)
        stamps = pd.util.hash_array(dataset.times[dataset.date[own]].view(np.uint64)) + np.uint64(place)
        hashes = _mixed_in(pd.util.hash_array(stamps), dataset.is_member[own] & pooled)
        for column in (*dataset.features[own].T, *([dataset.price[own]] if len(dataset.price) else [])):
            hashes = _mixed_in(hashes, column)
        totals[dataset.date[own]] += hashes
        for horizon, labels in enumerate(dataset.labels[own].T, 1):
            given = np.flatnonzero(~np.isnan(labels))
            closing = dataset.closing_dates(own.start + given, horizon)
            np.add.at(totals, closing, _mixed_in(hashes[given] + np.uint64(horizon), labels[given]))
    totals[:1] += _mixed_in(
        np.arange(2 * len(dataset.feature_names), dtype=np.uint64), np.ravel(astuple(dataset.shared_scaling))
    ).sum()
    return totals.cumsum()
