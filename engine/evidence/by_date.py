"""Signals against returns among a market's members, date by date.

Dates are taken a few at a time, so memory does not grow with the market, and each outcome is ranked once for all
signals.
"""

from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.progress import tracked
from outsample.engine.evidence.schedule import Schedule
from outsample.engine.forecasts.ranks import Ranks, quotient, rank_correlations, ranked, row_products
from outsample.engine.panel.panel import at_rows

QUANTILES = 5
DECAY_BARS = (1, 2, 5, 10, 21, 63)
_CELLS_AT_ONCE = 60_000
# Against the median symbol's volatility. No stale series may pass for the market, and no junk one may decide a spread.
_CALMEST, _WILDEST = 0.5, 4.0


@dataclass(frozen=True)
class ByDate:
    """One signal's figures on its K dates, with Q quantiles from worst to best. NaN is undefined."""

    times: pd.DatetimeIndex
    horizon: int  # the usual bars from a signal to its outcome
    overlap: int  # how many successive outcomes share a bar
    rank_ic: Array  # [K]
    members: Array  # [K] those with both a signal and an outcome
    # The rest are only worked out for signals that are studied in full.
    weighted_spread: Array  # [K] the return of weights in proportion to centred ranks, in median volatilities
    market: Array  # [K] the members' return, weighted by inverse variance, in the same units
    own_variance: Array  # [K] the part of market² that comes from each member's own move
    own_covariance: Array  # [K] likewise of market * weighted_spread
    quantile_returns: Array  # [K, Q]
    quantile_turnover: Array  # [K, Q] the share of each quantile that was not in it on the date before
    persistence: Array  # [K] the correlation of the ranks with those on the date before
    decay: Array  # [K, len(DECAY_BARS)] the rank IC with the return over that many bars

    @property
    def in_full(self) -> bool:
        return bool(self.quantile_returns.shape[1])


def by_date(schedule: Schedule, signals: dict[str, Array], in_full: list[str]) -> dict[str, ByDate]:
    """The figures of each signal, [R]. Those that are not named `in_full` get only their rank IC."""
    table, count = schedule.table, len(schedule.dates)
    quantiles = min(QUANTILES, len(table.symbols))
    found = {name: _undefined(schedule, quantiles if name in in_full else 0) for name in signals}
    step = max(_CELLS_AT_ONCE // len(table.symbols), 20)
    for first in tracked("Ranking symbols", range(0, count, step)):
        lead = min(first, 1)  # turnover needs the date before
        part = slice(first - lead, first + step)
        starts = schedule.starts(part)
        outcomes = ranked(schedule.returns(part, starts))
        if in_full:
            later = [
                outcomes
                if schedule.end_dates is None and bars == schedule.horizon
                else ranked(schedule.returns(part, starts, bars))
                for bars in DECAY_BARS
            ]
            market, relative, in_market = _against_market(outcomes, at_rows(table.panel.volatility, starts))
        for name, values in signals.items():
            signal = ranked(at_rows(values, starts))
            scored = signal.among(outcomes.known)
            figures = {"rank_ic": rank_correlations(scored, outcomes), "members": scored.count}
            if name in in_full:
                weights, side = scored.centred, np.abs(scored.centred).sum(axis=1) / 2
                figures |= _quantile_figures(scored, outcomes, quantiles) | {
                    "weighted_spread": quotient(row_products(weights, relative), side),
                    "market": market,
                    "own_variance": row_products(in_market, in_market),
                    "own_covariance": quotient(row_products(weights * relative, in_market), side),
                    "persistence": _persistence(scored),
                    "decay": np.column_stack([rank_correlations(signal, one) for one in later]),
                }
            for figure, computed in figures.items():
                getattr(found[name], figure)[first : first + step] = computed[lead:]
    return found


def _undefined(schedule: Schedule, quantiles: int) -> ByDate:
    widths = {"quantile_returns": [quantiles], "quantile_turnover": [quantiles], "decay": [len(DECAY_BARS)]}
    arrays = [np.full([len(schedule.dates), *widths.get(part.name, [])], np.nan) for part in fields(ByDate)[3:]]
    return ByDate(schedule.table.times[schedule.dates], schedule.horizon, schedule.overlap, *arrays)


def _against_market(outcomes: Ranks, volatility: Array) -> tuple[Array, Array, Array]:
    """[k] the market's return, [k, M] each member's beyond it, and [k, M] that times its weight in the market.

    All are in the median member's volatility. Weights of inverse variance let in the least of the members' own noise.
    """
    known = outcomes.known & ~np.isnan(volatility)
    volatility, returns = np.where(known, volatility, np.inf), np.where(known, outcomes.values, 0)
    middle = np.count_nonzero(known, axis=1)[:, None] // 2
    median = np.take_along_axis(np.sort(volatility, axis=1), middle, axis=1)
    calm = np.minimum(np.where(np.isinf(median), 0, median) / volatility, 1 / _CALMEST)
    weights = quotient(calm**2, row_products(calm, calm)[:, None])
    market = row_products(weights, returns)
    beyond = (returns - market[:, None]) / median
    return market / median[:, 0], beyond * np.minimum(_WILDEST * calm, 1), beyond * weights


def _quantile_figures(signal: Ranks, outcomes: Ranks, quantiles: int) -> dict[str, Array]:
    """Quantiles are cut as pandas.qcut cuts them. Symbols that tie across a cut belong in part to each side."""
    returns = np.where(signal.known, outcomes.values, 0)
    cuts = [signal.share_from((signal.count - 1) * cut // quantiles + 1) for cut in range(1, quantiles)]
    means, turnover = np.full((2, len(returns), quantiles), np.nan)
    for quantile, (lower, upper) in enumerate(pairwise([signal.known, *cuts, np.zeros(returns.shape)])):
        shares = lower - upper
        sizes = np.where(signal.count >= quantiles, shares.sum(axis=1), 0)
        means[:, quantile] = quotient(row_products(shares, returns), sizes)
        joined = np.maximum(shares[1:] - shares[:-1], 0).sum(axis=1)
        turnover[1:, quantile] = quotient(joined, sizes[1:] * (sizes[:-1] > 0))
    return {"quantile_returns": means, "quantile_turnover": turnover}


def _persistence(signal: Ranks) -> Array:
    both = signal.known[1:] & signal.known[:-1]
    x, y = signal.centred[1:] * both, signal.centred[:-1] * both
    count, x_sum, y_sum = np.count_nonzero(both, axis=1), x.sum(axis=1), y.sum(axis=1)
    variances = (count * row_products(x, x) - x_sum**2) * (count * row_products(y, y) - y_sum**2)
    correlations = quotient(count * row_products(x, y) - x_sum * y_sum, np.sqrt(np.maximum(variances, 0)))
    return np.concatenate([[np.nan], correlations])
