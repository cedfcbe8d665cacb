"""A series of risk-free rates, as FRED or Kenneth French's library supplies it, on the test's own bars."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import InputError
from outsample.engine.settings.base import Reading
from outsample.engine.settings.trading import LOWEST_RATE, RateUnits
from outsample.engine.tables.bar_times import DAY, label, spacing
from outsample.engine.tables.series import read_series
from outsample.engine.tables.series_rows import Source

_YEAR = np.timedelta64(365, "D")
_FRENCHS_NAME = "RF"
_FREDS_NAME = re.compile(r"D?TB\d\w*|DGS\d\w*|DFF|EFFR|SOFR|FEDFUNDS")
_NAMES = ("rf", "riskfree", "riskfreerate", "rfree")
# Rates a year. Outside these, a series is more likely to be in other units than those that it was read in.
_LOWEST_GUESSED_PEAK, _HIGHEST_GUESSED, _HIGHEST_STATED = 0.0025, 0.3, 3
_KEYS_GO = "for prices; for this file, write dates as 2020-01-31 and numbers with a decimal point"
_SLOWEST_SPACING = 95 * DAY
_SHORTEST_GAP_REFUSED = 10 * DAY


def risk_free_returns(source: Source | str, units: RateUnits | None, times: pd.DatetimeIndex) -> Array:
    """Read a series of rates and accrue it from each of `times` to the next.

    A rate a year holds from its date until the next one's. A return for a period is earned evenly over the period
    that ends on its date.

    Args:
        source: a file, DataFrame or Series, with one column of rates or a column named RF.
        units: what its numbers are. By default a column named RF is in percent a period, any other in percent a year.
        times: [D] the closes.

    Returns:
        [D - 1] returns.

    Example:
        A rate of 3.65 (percent a year) earns 0.0003 from a Friday to a Monday.
    """
    name = f"trading.risk_free ({Path(source).name})" if isinstance(source, str | Path) else "trading.risk_free"
    rates = _rates_column(read_series(source, Reading(), _KEYS_GO), name)
    step = spacing(rates.index)
    if len(rates) < 2 or step > _SLOWEST_SPACING:
        raise InputError(f"{name} has values less often than every quarter. Use a daily or monthly series.")
    given = units or ("percent_a_period" if rates.name == _FRENCHS_NAME else "percent_a_year")
    values = rates.to_numpy() / (100 if given.startswith("percent") else 1)
    if given.endswith("year"):
        edges, annual = rates.index.append(rates.index[-1:] + step), values
    else:
        is_monthly = step > 25 * DAY and (rates.index.day == 1).all()
        ends = rates.index + pd.offsets.MonthEnd(round(step / (30.4 * DAY))) if is_monthly else rates.index
        edges = (ends[:1] - step).append(ends)
        annual = values / (np.diff(edges.to_numpy()) / _YEAR)
    _check_covers(edges, step, times, name)
    _check_units(rates, annual, given, units is not None, name)
    return _accrued(annual, edges, times)


def _simplified(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()


def _rates_column(table: pd.DataFrame, name: str) -> pd.Series:
    named = [column for column in table if _simplified(column) in _NAMES]
    if len(columns := named or list(table)) > 1:
        raise InputError(f"{name} has several columns ({', '.join(columns[:8])}). Keep only the one with the rates.")
    if re.fullmatch("mom|umd|strev|ltrev|mktrf|smb|hml", _simplified(columns[0])):
        raise InputError(f"{name} holds the factor {columns[0]}, and no risk-free rate. Use a file with a column RF.")
    return table[columns[0]].dropna()


def _check_covers(edges: pd.DatetimeIndex, step: pd.Timedelta, times: pd.DatetimeIndex, name: str) -> None:
    """Holidays and the wait for the latest value are bridged by the nearest rate."""
    allowed = max(_SHORTEST_GAP_REFUSED, 1.5 * step)
    if edges[0] > times[0] + _SHORTEST_GAP_REFUSED:
        raise InputError(
            f"{name} starts on {label(edges[0])}, after the test does on {label(times[0])}. "
            "Use a longer series, or start the test later."
        )
    if edges[-1] < times[-1] - _SHORTEST_GAP_REFUSED:
        raise InputError(
            f"{name} ends early: it covers up to {label(edges[-1])}, and the prices go on to {label(times[-1])}. "
            "Use a newer series, or set data.end."
        )
    if (gaps := (edges[1:] - edges[:-1] > allowed) & (edges[1:] > times[0]) & (edges[:-1] < times[-1])).any():
        first, last = edges[gaps.argmax() :][:2]
        raise InputError(f"{name} has no value between {label(first)} and {label(last)}. Fill in that gap.")


def _check_units(rates: pd.Series, annual: Array, units: str, is_stated: bool, name: str) -> None:
    advice = 'Say what its numbers are with trading.risk_free_units, such as "fraction_a_year" or "percent_a_period".'
    reading = f"{name}, read as {units.replace('_', ' ')},"
    low, high = np.quantile(annual, [0.02, 0.98])
    if low < LOWEST_RATE or high > (_HIGHEST_STATED if is_stated else _HIGHEST_GUESSED):
        raise InputError(f"{reading} gives rates from {low:.1%} to {high:.1%} a year. {advice}")
    # In years of rates near zero, FRED's percent still shows by its two decimals.
    is_freds = _FREDS_NAME.fullmatch(str(rates.name)) and rates.nunique() > 4 and np.allclose(rates, rates.round(2))
    if not (is_stated or is_freds) and (largest := np.abs(annual).max()) < _LOWEST_GUESSED_PEAK:
        raise InputError(f"{reading} never passes {largest:.4%} a year, so its units are in doubt. {advice}")


def _accrued(annual: Array, edges: pd.DatetimeIndex, times: pd.DatetimeIndex) -> Array:
    """`annual[i]` holds from `edges[i]` to the next edge. The first and last also hold beyond the edges."""
    edge_years, years = ((stamps.to_numpy() - edges.to_numpy()[0]) / _YEAR for stamps in (edges, times))
    so_far = np.append(0, np.cumsum(annual * np.diff(edge_years)))
    period = (edge_years.searchsorted(years, side="right") - 1).clip(0, len(annual) - 1)
    earned: Array = np.diff(so_far[period] + annual[period] * (years - edge_years[period]))
    return earned
