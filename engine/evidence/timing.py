"""Timing: does a signal say when a symbol will do better than usual?

Each bar's score is a position known at its start, times the return that follows. Without skill the scores are then
unpredictable, however persistent the signal is. A horizon of several bars averages the positions and not the returns,
as in Hodrick (1992), so no two scores overlap.
"""

from dataclasses import dataclass

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.evidence.inference import Test, mean_test
from outsample.engine.forecasts.ranks import quotient
from outsample.engine.forecasts.standard_scores import standard_scores
from outsample.engine.forecasts.table import ForecastTable

# In standard errors. A symbol's mean return is estimated on the very bars that are scored, which flatters slow
# contrarian signals (Stambaugh, 1999), so it is moved this far against the signal.
_DOUBT_ABOUT_MEAN = 1.0
_LARGEST_MOVE = 20  # in volatilities


@dataclass(frozen=True)
class Timing:
    test: Test
    of_market: Test  # the part in which the symbols' mean position times their mean return
    by_date: Array  # [D] the symbols' mean score; NaN where there is none


def timing(table: ForecastTable, signal: Array, horizon: int) -> Timing:
    """The timing test of `signal`, [R], each of whose values stands for `horizon` bars."""
    panel = table.panel
    target = panel.columns[table.price if horizon == 1 else "close"]
    scores, positions, surprises, counts = np.zeros((4, len(table.times)))
    for symbol in table.symbols:
        rows = table.origin_rows(symbol)
        origins, volatility = slice(rows.start, rows.stop - 1), panel.volatility[rows][:-1]
        moves = (target[rows][1:] / panel.close[origins] - 1) / volatility
        position = _mean_of_last(standard_scores(_without_outliers(signal[origins]), volatility), horizon)
        scored = panel.is_member[origins] & ~np.isnan(moves + position)
        if not (position := position[scored]).any():
            continue
        surprise = _beyond_drift(moves[scored].clip(-_LARGEST_MOVE, _LARGEST_MOVE), 1 / volatility[scored], position)
        dates = panel.date[origins][scored].astype(np.intp) - table.start
        scores[dates] += position * surprise
        positions[dates] += position
        surprises[dates] += surprise
        counts[dates] += position != 0
    # Symbols move together, so a date is one observation however many there are.
    test = mean_test(scores[counts > 0])
    return Timing(test, mean_test(quotient(positions * surprises, counts)), quotient(scores, counts))


def _without_outliers(signal: Array) -> Array:
    """One absurd value, such as a ratio over nearly nothing, would swamp the mean of all that follow it."""
    if not len(given := np.sort(signal[np.isfinite(signal)])):
        return signal
    low, high = float(given[len(given) // 100]), float(given[-1 - len(given) // 100])
    return signal.astype(float).clip(2 * low - high, 2 * high - low) if high > low else signal


def _mean_of_last(values: Array, bars: int) -> Array:
    return np.convolve(values, np.full(bars, 1 / bars))[: len(values)] if len(values) else values


def _beyond_drift(moves: Array, drift_unit: Array, position: Array) -> Array:
    """Moves, in volatilities, less the symbol's mean return. `drift_unit` is a return of 1 in the same units."""
    unit = drift_unit / np.linalg.norm(drift_unit)
    surprise = moves - (moves @ unit) * unit
    beyond: Array = surprise - _DOUBT_ABOUT_MEAN * surprise.std() * np.sign(position @ unit) * unit
    return beyond
