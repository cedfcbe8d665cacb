"""One symbol's signal in units that owe nothing to its scale, its level or its future."""

import numpy as np

from outsample.engine.base.arrays import Array

_LARGEST_SCORE = 2.5
_ROUNDING = 1e-13


def standard_scores(signal: Array, volatility: Array | float = 1.0, centre: float | None = None) -> Array:
    """[bars] each value's distance from the mean so far, per unit of `volatility`, over that distance's usual size.

    The size is the root mean square so far, and scores are cut at ±2.5. A given `centre` replaces the mean. A bar
    with no value scores 0.
    """
    given, scores = np.isfinite(signal), np.zeros(len(signal))
    if not given.any():
        return scores
    values = signal[given].astype(float)
    counts = np.arange(1, len(values) + 1)
    distances = values - (values[0] if centre is None else centre)
    if centre is None:
        distances -= distances.cumsum() / counts
    distances[np.abs(distances) <= _ROUNDING * np.abs(values)] = 0
    if distances.any():
        # A power of two changes no digit, and keeps the squares within range.
        distances = np.ldexp(distances, -np.frexp(np.abs(distances).max())[1])
        distances /= np.broadcast_to(volatility, given.shape)[given]
        sizes = np.sqrt((distances**2).cumsum() / counts)
        scores[given] = (distances / np.where(sizes > 0, sizes, 1)).clip(-_LARGEST_SCORE, _LARGEST_SCORE)
    return scores
