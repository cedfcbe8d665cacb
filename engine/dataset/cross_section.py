"""Each value set against those of the members on the same date. Grids are [T, N], with NaN for no value."""

import numpy as np

from outsample.engine.base.arrays import Array


def _of_members(grid: Array, member: Array | None) -> Array:
    return grid if member is None else np.where(member, grid, np.nan)


def _mean(grid: Array) -> Array:
    counts = (~np.isnan(grid)).sum(axis=1, keepdims=True)
    # A running sum adds in one order, so a symbol that has not listed yet changes no bit.
    means: Array = np.nancumsum(grid, axis=1)[:, -1:] / np.where(counts > 0, counts, np.nan)
    return means


def relative(grid: Array, member: Array | None) -> Array:
    """Less the members' mean."""
    difference: Array = grid - _mean(_of_members(grid, member))
    return difference


def zscore(grid: Array, member: Array | None) -> Array:
    """In the members' standard deviations from their mean."""
    deviations = relative(grid, member)
    spread = np.sqrt(_mean(_of_members(deviations, member) ** 2))
    scores: Array = deviations / np.where(spread == 0, 1, spread)
    return scores


def rank(grid: Array, member: Array | None) -> Array:
    """The share of members below, from 0 to 1. A tie counts as half, and a symbol that is no member is placed too."""
    shares = np.full(grid.shape, np.nan)
    for date, values in enumerate(grid):
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        ascending = values[order]
        peers = ascending if member is None else ascending[member[date, order]]
        if len(peers):
            below = peers.searchsorted(ascending) + peers.searchsorted(ascending, side="right")
            shares[date, order] = below / (2 * len(peers))
    return shares
