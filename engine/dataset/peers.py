"""What the symbols that move like a symbol are doing, found from the values alone, with no list of sectors."""

import math

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.dataset.cross_section import relative

_DATES_LEARNT_FROM = 504
_DATES_BETWEEN_FITS = 126
_MOST_FACTORS = 30


def peers(grid: Array, member: Array | None) -> Array:
    """[T, N] the value that the other members' values on the same date imply for each symbol.

    The factors are the leading principal components of earlier dates, after the members' mean is taken out, as in
    Avellaneda and Lee (2010), "Statistical arbitrage in the US equities market". A symbol's own value is left out of
    its result. The result is zero until there is a history to learn from, so it shuts out no new symbol.
    """
    values = np.nan_to_num(relative(grid, member), copy=False)
    implied = np.zeros(grid.shape)
    for first in range(_DATES_BETWEEN_FITS, len(grid), _DATES_BETWEEN_FITS):
        earlier, dates = values[max(first - _DATES_LEARNT_FROM, 0) : first], slice(first, first + _DATES_BETWEEN_FITS)
        # Each product has the same shape whatever comes later, so later symbols and dates change no bit.
        seen = np.flatnonzero(earlier.any(axis=0))
        counts = np.ones(len(seen), bool) if member is None else member[first - 1, seen]
        loadings = _loadings(earlier[:, seen], counts)
        lent, found = loadings * counts[:, None], len(values[dates])
        now = np.zeros((_DATES_BETWEEN_FITS, len(seen)))
        now[:found] = values[dates, seen]
        implied[dates, seen] = (now @ lent @ loadings.T - now * (lent * loadings).sum(axis=1))[:found]
    implied[np.isnan(grid)] = np.nan
    return implied


def _loadings(history: Array, counts: Array) -> Array:
    """[symbols, factors] from [dates, symbols]. Only the symbols that count shape the factors."""
    from scipy.linalg import eigh

    standard = history / np.linalg.norm(history, axis=0)
    members, dates = standard[:, counts], len(history)
    factors = min(max(math.isqrt(members.shape[1]), 1), _MOST_FACTORS)
    # Dates by dates, so the cost grows only in step with the symbols.
    variances, paths = eigh(members @ members.T, subset_by_index=(dates - factors, dates - 1))
    real = variances > 1e-9
    loadings: Array = standard.T @ paths[:, real] / np.sqrt(variances[real])
    return loadings
