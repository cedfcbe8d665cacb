"""What a user's function returns, lined up with the dates and symbols that it was asked about."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array


def aligned(given: object, times: pd.DatetimeIndex, symbols: Sequence[str]) -> Array:
    """Floats in the order of `times` and `symbols`, NaN for labels that are left out. An array is taken as it is."""
    if isinstance(given, pd.DataFrame):
        if unknown := set(given.columns) - set(symbols):
            raise ValueError(f"it returned values for {unknown.pop()!r}, which is not a symbol")
        given = given.reindex(index=times, columns=symbols)
    elif isinstance(given, pd.Series):
        given = given.reindex(times)
    return np.asarray(given, dtype=float)
