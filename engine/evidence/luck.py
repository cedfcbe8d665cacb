"""How much of a track record could be luck, or the product of searching. Sharpe ratios here are per bar."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from outsample.engine.base.arrays import Array, mean
from outsample.engine.evidence.inference import normal_quantile
from outsample.engine.trading.performance import FLAT

_OVERFITTING_BLOCKS = 16
_TIED = 1e-9
_SYMBOLS_AT_ONCE = 64


@dataclass(frozen=True, kw_only=True)
class SharpeEvidence:
    probabilistic_sharpe: float = math.nan
    deflated_sharpe: float = math.nan
    minimum_track_record_years: float = math.nan


def _sharpe_variance(sharpe: float, skew: float, kurtosis: float) -> float:
    return max(1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2, FLAT)


def probabilistic_sharpe(sharpe: float, bars: int, skew: float, kurtosis: float, against: float = 0) -> float:
    """Bailey and López de Prado (2012). Kurtosis is raw: 3 for a normal distribution."""
    return float(special.ndtr((sharpe - against) * math.sqrt((bars - 1) / _sharpe_variance(sharpe, skew, kurtosis))))


def minimum_track_record(sharpe: float, skew: float, kurtosis: float, against: float = 0) -> float:
    """The bars needed to show, at 95%, that the true Sharpe is above `against`."""
    if not sharpe > against:
        return math.nan
    return 1 + _sharpe_variance(sharpe, skew, kurtosis) * (normal_quantile(0.95) / (sharpe - against)) ** 2


def best_sharpe_by_luck(trials: int, variance: float) -> float:
    """What the deflated Sharpe (Bailey and López de Prado, 2014) has to beat."""
    if trials < 2:
        return 0
    first, second = normal_quantile(1 - 1 / trials), normal_quantile(1 - 1 / (trials * math.e))
    return math.sqrt(variance) * ((1 - np.euler_gamma) * first + np.euler_gamma * second)


def sharpe_evidence(excess: Array, bars_per_year: float, trial_sharpes: list[float]) -> SharpeEvidence:
    """`trial_sharpes` are annual, one for each trial, this one included."""
    if len(excess) < 3 or excess.std() <= FLAT:
        return SharpeEvidence()
    standard = (excess - excess.mean()) / excess.std()
    sharpe, skew, kurtosis = excess.mean() / excess.std(ddof=1), mean(standard**3), mean(standard**4)
    known = [value for value in trial_sharpes if math.isfinite(value)]
    # A few similar trials vary less than chance alone would make them.
    variance = max(float(np.var(known, ddof=1)) / bars_per_year if len(known) > 1 else 0, 1 / len(excess))
    luck = best_sharpe_by_luck(len(trial_sharpes), variance)
    return SharpeEvidence(
        probabilistic_sharpe=probabilistic_sharpe(sharpe, len(excess), skew, kurtosis),
        deflated_sharpe=probabilistic_sharpe(sharpe, len(excess), skew, kurtosis, luck),
        minimum_track_record_years=minimum_track_record(sharpe, skew, kurtosis) / bars_per_year,
    )


def timing_rank(positions: Array, returns: Array) -> float:
    """The share of circular shifts of the positions that earn less. Shifts keep exposure and turnover as they are."""
    spectrum = np.zeros(len(positions) // 2 + 1, complex)
    for first in range(0, positions.shape[1], _SYMBOLS_AT_ONCE):
        held, earning = (np.fft.rfft(grid[:, first : first + _SYMBOLS_AT_ONCE].T) for grid in (positions, returns))
        spectrum += (held.conj() * earning).sum(axis=0)
    earned = np.fft.irfft(spectrum, len(positions))
    if np.ptp(earned) < 1e-9:
        return math.nan
    return mean((earned[1:] < earned[0] - 1e-12) + 0.5 * (np.abs(earned[1:] - earned[0]) <= 1e-12))


def overfitting_probability(excess: Array) -> float:
    """How often the best candidate (a column) on half of the history is below the median on the other half.

    This is the probability of backtest overfitting of Bailey, Borwein, López de Prado and Zhu (2017).
    """
    if excess.shape[1] < 2 or len(excess) < 4 * _OVERFITTING_BLOCKS:
        return math.nan
    blocks = np.array_split(excess, _OVERFITTING_BLOCKS)
    first, second = (np.array([(block**power).mean(axis=0) for block in blocks]) for power in (1, 2))
    halves = np.array(list(itertools.combinations(range(_OVERFITTING_BLOCKS), _OVERFITTING_BLOCKS // 2)))
    means, squares = first[halves].mean(axis=1), second[halves].mean(axis=1)
    inside = means / np.sqrt(np.maximum(squares - means**2, FLAT))
    outside = inside[::-1]  # combinations come in the reverse order of their complements
    # Candidates that hold the same positions tie, however a processor rounds.
    best = (inside >= inside.max(axis=1, keepdims=True) - _TIED).argmax(axis=1)
    chosen = outside[np.arange(len(halves)), best][:, None]
    balance = (outside > chosen + _TIED).sum(axis=1) - (outside < chosen - _TIED).sum(axis=1)
    return mean((balance > 0) + 0.5 * (balance == 0))
