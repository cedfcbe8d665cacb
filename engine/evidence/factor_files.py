"""Factor returns as Kenneth French's library publishes them, checked and laid on the test's dates."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.base.notes import Note
from outsample.engine.evidence.closing_times import HOLIDAYS, as_of, closing_times
from outsample.engine.settings.base import Reading
from outsample.engine.tables.bar_times import DAY, YEAR, interval_name, label, spacing
from outsample.engine.tables.series import read_series

_RISK_FREE = "RF"
# A year's volatility of a file's most volatile factor. The range is a hundredfold, so only one of the units fits.
_LEAST_VOLATILITY, _MOST_VOLATILITY = 0.012, 1.2
_MOST_AUTOCORRELATION = 0.85
_LEAST_COVERED = 0.9
_SPARE_OBSERVATIONS = 10


@dataclass(frozen=True)
class FactorReturns:
    """F factors over P periods: the test's bars, or the factors' own where those are slower."""

    names: list[str]
    returns: Array  # [P, F]
    risk_free: Array | None  # [P] from the files' RF column
    spans: Array  # [P, 2] the positions in the test's times at which each period starts and ends
    times: pd.DatetimeIndex  # the test's
    frequency: str
    periods_per_year: float
    notes: tuple[Note, ...]


def read_factors(paths: tuple[str, ...], reading: Reading) -> pd.DataFrame:
    """[dates, factors] as fractions, from files in percent or in fractions. NaN where a file has no value."""
    files = {Path(path).name: _as_fractions(read_series(path, reading), Path(path).name) for path in paths}
    intervals = {name: interval_name(frame.index) for name, frame in files.items()}
    if len(set(intervals.values())) > 1:
        listed = ", ".join(f"{name} has {interval}" for name, interval in intervals.items())
        raise InputError(f"verdict.factors: the files differ in frequency ({listed}). Give files of one frequency.")
    columns: dict[str, pd.Series] = {}
    for name, frame in files.items():
        for factor, values in frame.set_axis(closing_times(frame.index).normalize()).items():
            if (values - columns.setdefault(factor, values)).abs().max() > 2e-4 and factor != _RISK_FREE:
                raise InputError(f"verdict.factors: {name} and an earlier file give different returns for {factor}.")
    return pd.DataFrame(columns)


def _as_fractions(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    frame = frame.rename(columns=lambda column: _RISK_FREE if column.strip().upper() == _RISK_FREE else column.strip())
    factors, about = frame.drop(columns=_RISK_FREE, errors="ignore"), f"verdict.factors: {name}"
    if factors.empty or len(factors) < _SPARE_OBSERVATIONS:
        raise InputError(
            f"{about} holds too few factor returns: {len(factors)} rows of {len(factors.columns)} factors."
        )
    if closing_times(frame.index).has_duplicates:
        raise InputError(f"{about} mixes rows of different frequencies. Give one row for each day, week or month.")
    for factor, values in factors.items():
        if not np.isfinite(values.dropna()).all() or not values.std() > 0:
            raise InputError(f"{about}: {factor} never varies or is infinite, so it is no factor's return.")
        if values.autocorr() > _MOST_AUTOCORRELATION:
            raise InputError(
                f"{about}: each value of {factor} is close to the last, so it holds levels, or returns of a lower "
                "frequency repeated on each row. Give each period's own return, in percent."
            )
    volatility = factors.std().max() * math.sqrt(YEAR / spacing(frame.index))
    for unit in (1, 100):
        if _LEAST_VOLATILITY <= volatility / unit < _MOST_VOLATILITY:
            return frame / unit
    raise InputError(
        f"{about} is in the wrong units: read as percent, its factors vary by {volatility:,.3g}% a year. "
        "Give each period's return in percent, or as a fraction."
    )


def factors_over(factors: pd.DataFrame, times: pd.DatetimeIndex) -> FactorReturns:
    """The faster of the factors and the test's bars is compounded onto the slower."""
    own, bars = closing_times(factors.index), closing_times(times)
    is_slower, is_faster = spacing(own) > 1.5 * spacing(times), spacing(times) > 1.5 * spacing(own)
    ends = own if is_slower else bars if is_faster else own.intersection(bars)
    ends = ends[(ends >= max(own[0], bars[0])) & (ends <= min(own[-1], bars[-1]) + HOLIDAYS)]
    rows = as_of(np.arange(len(own)), own, ends)
    growth = np.log1p(factors.fillna(0).clip(lower=-0.999).to_numpy()).cumsum(axis=0)
    flawed = factors.isna().any(axis=1).to_numpy() | np.append(False, own[1:] - own[:-1] > 1.5 * spacing(own) + 7 * DAY)
    kept = (np.diff(flawed.cumsum()[rows]) == 0) & (np.diff(rows) > 0)
    places = as_of(np.arange(len(bars)), bars, ends)
    covered = (ends[1:] - ends[:-1])[kept].to_numpy().sum() / np.timedelta64(1, "D") * DAY
    # The test may start and end within one of the factors' periods.
    notes = _coverage_notes(factors, times, covered + 2 * spacing(own) if is_slower else covered)
    frequency = interval_name(factors.index if is_slower else times)
    if kept.sum() < factors.shape[1] + _SPARE_OBSERVATIONS:
        raise InputError(
            f"verdict.factors: at a frequency of {frequency}, the test holds {kept.sum()} periods, too few to regress "
            f"on {factors.shape[1]} columns. Give factors of a higher frequency, or test for longer."
        )
    if is_slower:
        text = f"The factors have a frequency of {frequency}, so returns are compounded to that before the regression."
        notes.append(Note("", "factors", text))
    returns = pd.DataFrame(np.expm1(np.diff(growth[rows], axis=0))[kept], columns=factors.columns)
    risk_free = returns.pop(_RISK_FREE).to_numpy() if _RISK_FREE in returns else None
    spans = np.column_stack([places[:-1], places[1:]])[kept]
    return FactorReturns(
        list(returns), returns.to_numpy(), risk_free, spans, times, frequency, len(spans) / (covered / YEAR), (*notes,)
    )


def _coverage_notes(factors: pd.DataFrame, times: pd.DatetimeIndex, covered: pd.Timedelta) -> list[Note]:
    """The library runs a month or two behind, so a small shortfall gets a note. A large one is refused."""
    if covered >= (length := times[-1] - times[0]) - 7 * DAY:
        return []
    firsts, lasts = factors.apply(pd.Series.first_valid_index), factors.apply(pd.Series.last_valid_index)
    causes = []
    if firsts.max() > times[0] + HOLIDAYS:
        causes.append(f"{firsts.idxmax()} starts on {label(firsts.max())}, after the test does on {label(times[0])}")
    if lasts.min() < times[-1] - HOLIDAYS:
        causes.append(f"{lasts.idxmin()} ends on {label(lasts.min())}, before the test does on {label(times[-1])}")
    cause = " and ".join(causes) or "some of their dates or values are missing"
    text = f"The factors cover {math.floor(100 * (covered / length))}% of the test: {cause}."
    if covered < _LEAST_COVERED * length:
        raise InputError(f"verdict.factors: {text} Get files that cover it, or set data.start or data.end.")
    return [Note("", "factors", f"{text} The regression on them leaves the rest out.")]
