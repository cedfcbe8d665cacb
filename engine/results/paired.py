"""Is a model worse than it was? Paired tests of two versions on the same dates.

Each measure is a smooth function of averages, so its error is that of a mean of one term a date (the delta method),
which Newey and West's estimator gives. For two Sharpe ratios this is the test of Ledoit and Wolf (2008); for R² it is
that of Diebold and Mariano (1995).
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from outsample.engine.base.arrays import Array
from outsample.engine.evidence.inference import LEVEL, mean_error, newey_west_lags
from outsample.engine.forecasts.ranks import quotient, ranked, row_products
from outsample.engine.results.comparison import Measure, Outcome, PairedTest

POWER = 0.9
# Two nearly equal versions can differ with certainty by an amount that nobody would notice.
NEGLIGIBLE: dict[Measure, float] = {"r2": 1e-4, "correlation": 1e-3, "rank_ic": 1e-3, "sharpe": 0.02}
_LEAST_SYMBOLS_TO_RANK = 5
# Student's value for an ensemble of two or three would excuse almost anything, and its members overstate its noise.
_MOST_SEED_DEVIATIONS = 3


@dataclass(frozen=True)
class Version:
    """What one version of a model did on D dates and M symbols."""

    forecasts: Array  # [D, M]; NaN where it says nothing, which counts as no information
    are_returns: bool  # or else scores, which have no R²
    excess_returns: Array  # [D - 1] its portfolio's


@dataclass(frozen=True)
class SeedNoise:
    """How much a model's results owe to its seed."""

    seeds: int  # how many were compared
    deviations: dict[Measure, float]  # each measure's standard deviation from one run of the model to another


@dataclass(frozen=True)
class Difference:
    """A measure before and after, and the standard error of the change."""

    measure: Measure
    before: float
    after: float
    error: float
    degrees_of_freedom: float

    def tested(self, noise: SeedNoise | None, tests: int) -> PairedTest:
        """A change counts if neither chance, over all `tests` together, nor another seed would often give as much."""
        error, change = self.error, self.after - self.before
        least = max(
            float(special.stdtrit(self.degrees_of_freedom, 1 - LEVEL / tests)) * error, NEGLIGIBLE[self.measure]
        )
        if noise:
            between_seeds = math.sqrt(2) * (noise.deviations.get(self.measure) or 0)
            error = max(error, between_seeds)
            critical = min(float(special.stdtrit(noise.seeds - 1, 1 - LEVEL / 2)), _MOST_SEED_DEVIATIONS)
            least = max(least, critical * between_seeds)
        detectable = least + float(special.ndtri(POWER)) * error
        outcome: Outcome = "worse" if change < -least else "better" if change > least else "same"
        return PairedTest(self.measure, self.before, self.after, error, detectable, outcome)


@dataclass(frozen=True)
class _Estimate:
    value: float
    terms: Array  # one a date. Their mean moves as the value does, to first order


def differences(before: Version, after: Version, actual: Array, horizon: int, bars_per_year: float) -> list[Difference]:
    """Every measure that both versions have.

    Args:
        actual: [D, M] the returns that were forecast; NaN where none is scored.
        horizon: how many bars each of them spans.
        bars_per_year: scales the Sharpe ratio.
    """
    actual = np.where(np.isfinite(before.forecasts) | np.isfinite(after.forecasts), actual, np.nan)
    old, new = (_forecast_measures(one.forecasts, one.are_returns, actual) for one in (before, after))
    old["sharpe"], new["sharpe"] = (_sharpe(one.excess_returns, bars_per_year) for one in (before, after))
    found = []
    for measure in [measure for measure in old if measure in new]:
        terms, overlap = new[measure].terms - old[measure].terms, 1 if measure == "sharpe" else horizon
        if len(terms) > 2 * overlap:
            error = mean_error(terms, newey_west_lags(len(terms)), overlap)
            degrees = len(terms) / (2 * overlap - 1) - 1
            found.append(Difference(measure, old[measure].value, new[measure].value, error, degrees))
    return found


def seed_noise(
    forecasts: Iterable[Array], sharpes: Sequence[float | None], are_returns: bool, actual: Array, averaged: int = 1
) -> SeedNoise:
    """From [D, M] forecasts and their portfolios' Sharpe ratios, for two seeds or more.

    They are either whole runs, or the `averaged` members of one ensemble.
    """
    values: dict[Measure, list[float]] = {"sharpe": np.nan_to_num(np.array(sharpes, dtype=float)).tolist()}
    for one in forecasts:
        for measure, found in _forecast_measures(one, are_returns, np.where(np.isfinite(one), actual, np.nan)).items():
            values.setdefault(measure, []).append(found.value)
    spreads = {name: float(np.std(one, ddof=1)) / math.sqrt(averaged) for name, one in values.items() if len(one) > 1}
    return SeedNoise(len(sharpes), spreads)


def excess_returns(equity: pd.Series, figures: Mapping[str, float | None], bars_per_year: float) -> Array:
    """A stored equity curve's returns, less the average risk-free rate, which its Sharpe ratio implies."""
    values = equity.to_numpy()
    returns = np.divide(values[1:], values[:-1], out=np.ones(len(values) - 1), where=values[:-1] > 0) - 1
    if (sharpe := figures["sharpe"]) is None:  # it never left cash
        return np.zeros(len(returns))
    excess: Array = returns - returns.mean() + sharpe * returns.std(ddof=1) / math.sqrt(bars_per_year)
    return excess


def _forecast_measures(forecasts: Array, are_returns: bool, actual: Array) -> dict[Measure, _Estimate]:
    scored = np.isfinite(actual)
    dates, counts = scored.any(axis=1), scored.sum(axis=1)
    if not dates.any():
        return {}
    outcome, given = actual[scored], forecasts[scored]
    given[~np.isfinite(given)] = np.nan
    starts = (counts.cumsum() - counts)[dates]

    def estimate(value: float, terms: Array) -> _Estimate:
        return _Estimate(float(value), np.add.reduceat(terms, starts) * len(starts) / len(terms))

    measures: dict[Measure, _Estimate] = {}
    if are_returns and (total := np.mean(outcome**2)) > 0:
        saved = (outcome**2 - (outcome - np.nan_to_num(given)) ** 2) / total
        measures["r2"] = estimate(saved.mean(), saved - saved.mean() * outcome**2 / total)
    x, y = _standardized(given), _standardized(outcome)
    correlation = np.mean(x * y)
    measures["correlation"] = estimate(correlation, x * y - correlation * (x**2 + y**2) / 2)
    if (wide := counts >= _LEAST_SYMBOLS_TO_RANK).any():
        # A symbol with no forecast stands in the middle, and so adds nothing.
        x, y = ranked(np.where(scored, forecasts, np.nan)[wide]).centred, ranked(actual[wide]).centred
        by_date = np.nan_to_num(quotient(row_products(x, y), np.sqrt(row_products(x, x) * row_products(y, y))))
        measures["rank_ic"] = _Estimate(float(by_date.mean()), by_date)
    return measures


def _standardized(values: Array) -> Array:
    """A gap takes the mean, and a constant becomes zero."""
    if np.isnan(values).all() or np.nanmin(values) == np.nanmax(values):
        return np.zeros(len(values))
    centred = np.nan_to_num(values - np.nanmean(values))
    scaled: Array = centred / centred.std()
    return scaled


def _sharpe(excess: Array, bars_per_year: float) -> _Estimate:
    if len(excess) < 2 or not (spread := excess.std(ddof=1)) > 0:
        return _Estimate(0, np.zeros(len(excess)))
    ratio, z = excess.mean() / spread, (excess - excess.mean()) / spread
    return _Estimate(float(ratio * math.sqrt(bars_per_year)), (z - ratio * z**2 / 2) * math.sqrt(bars_per_year))
