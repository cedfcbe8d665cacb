"""Whether forecasts know anything about returns, and whether they know too much."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array, mean, ratio
from outsample.engine.evidence.accuracy import r_squared
from outsample.engine.evidence.inference import LEVEL, Test, mean_test, newey_west_lags, normal_quantile
from outsample.engine.evidence.outcomes import Outcomes

# Real prices reach about 0.02 on both. Closes that bounce between bid and ask lift only the second.
SUSPECT_CORRELATIONS = {"after_fill": 0.25, "close_to_close": 0.5}


def _test(outcomes: Outcomes, scores: Array) -> Test:
    by_date = outcomes.by_date(scores)
    return mean_test(by_date, newey_west_lags(len(by_date), outcomes.horizon), outcomes.horizon)


def diebold_mariano(outcomes: Outcomes, forecast: Array) -> Test:
    """Squared errors against those of repeating the last price."""
    return _test(outcomes, (outcomes.actual - outcomes.last_value) ** 2 - (outcomes.actual - forecast) ** 2)


def clark_west(outcomes: Outcomes, forecast: Array) -> Test:
    """Against the past mean, since a test against zero takes drift for skill. In volatilities, so no crash decides."""
    departure = forecast - outcomes.past_mean
    if not (np.abs(departure) > 1e-9 * outcomes.volatility).any():
        return Test()
    return _test(outcomes, 2 * (outcomes.actual - outcomes.past_mean) * departure / outcomes.volatility**2)


def slope_test(outcomes: Outcomes, forecast: Array, actual: Array, weights: Array) -> tuple[float, Test]:
    """The weighted slope of outcomes on forecasts, with an intercept for each symbol."""

    def centred(values: Array) -> Array:
        totals = np.bincount(outcomes.column, weights)
        means = np.bincount(outcomes.column, weights * values) / np.where(totals > 0, totals, 1)
        deviations: Array = values - means[outcomes.column]
        return deviations

    x, y = centred(forecast), centred(actual)
    if not np.sum(weights * x**2) > 1e-18 * np.sum(weights * forecast**2):
        return math.nan, Test()
    # The score test takes its variance under no slope, which keeps a few lucky forecasts from passing.
    return ratio(np.sum(weights * x * y), np.sum(weights * x**2)), _test(outcomes, weights * x * y)


def pesaran_timmermann(outcomes: Outcomes, forecast: Array) -> Test:
    """In its regression form, which allows for overlap and for several symbols."""
    ups = (forecast > 0).astype(float), (outcomes.actual > 0).astype(float)
    return slope_test(outcomes, *ups, np.ones(len(forecast)))[1]


def correlation(first: Array, second: Array) -> float:
    if len(first) < 3 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return math.nan
    return float(np.corrcoef(first, second)[0, 1])


def rank_correlation(first: Array, second: Array) -> float:
    return correlation(pd.Series(first).rank().to_numpy(), pd.Series(second).rank().to_numpy())


def leak_evidence(outcomes: Outcomes, given: Array) -> dict[str, float]:
    """The 99.9% lower bound of each rank correlation that would be too good to be true."""
    made = ~np.isnan(given)
    independent = min(len(outcomes.dates) / outcomes.horizon, len(np.unique(outcomes.bar[made])))
    bounds = {}
    for name in SUSPECT_CORRELATIONS:
        found = np.clip(rank_correlation(given[made], getattr(outcomes, name)[made]), -0.999999, 0.999999)
        error = math.sqrt(1.06 / (independent - 3)) if independent > 3 else math.nan
        bounds[name] = math.tanh(math.atanh(found) - normal_quantile(0.999) * error)
    return bounds


def _price_correlations(outcomes: Outcomes, forecast: Array) -> tuple[float, float]:
    """How closely the forecast price follows the last price, and the price that it was meant to forecast."""
    prices = [(1 + returns) * outcomes.quoted_close for returns in (forecast, outcomes.last_value, outcomes.actual)]
    starts = np.flatnonzero(np.diff(outcomes.column)) + 1
    found = np.array(
        [
            (correlation(predicted, last), correlation(predicted, real))
            for predicted, last, real in zip(*(np.split(series, starts) for series in prices), strict=True)
        ]
    )
    found = found[~np.isnan(found).any(axis=1)]
    return mean(found[:, 0]), mean(found[:, 1])


def _share_before_fill(outcomes: Outcomes, forecast: Array) -> float:
    weights = outcomes.volatility**-2
    whole, test = slope_test(outcomes, forecast, outcomes.close_to_close, weights)
    # A share of nothing is noise.
    return (
        ratio(slope_test(outcomes, forecast, outcomes.before_fill, weights)[0], whole)
        if test.p_value < LEVEL
        else math.nan
    )


def skill_evidence(outcomes: Outcomes, given: Array) -> dict[str, Any]:
    """Skill needs all of: positive R2 against zero and against the past mean, Clark-West, and a positive slope."""
    forecast = np.nan_to_num(given)
    r2, r2_mean = r_squared(outcomes.actual, forecast), r_squared(outcomes.actual, forecast, outcomes.past_mean)
    nested = clark_west(outcomes, forecast)
    slope, sloped = slope_test(outcomes, forecast, outcomes.actual, outcomes.volatility**-2)
    with_last, with_outcome = _price_correlations(outcomes, forecast)
    beats_last = r_squared(outcomes.actual, forecast, outcomes.last_value) > 0.001
    return {
        "horizon": outcomes.horizon,
        "independent_forecasts": len(outcomes.dates) // outcomes.horizon,
        "r2_oos": r2,
        "r2_against_mean": r2_mean,
        "information_coefficient": rank_correlation(forecast, outcomes.actual),
        "diebold_mariano": asdict(diebold_mariano(outcomes, forecast)),
        "clark_west": asdict(nested),
        "slope": {"estimate": slope, **asdict(sloped)},
        "pesaran_timmermann": asdict(pesaran_timmermann(outcomes, forecast)),
        "p_value": float(np.max([nested.p_value, sloped.p_value])) if r2 > 0 and r2_mean > 0 else math.nan,
        "price_correlation": {"with_last_price": with_last, "with_outcome": with_outcome},
        "repeats_last_price": bool(with_last > max(with_outcome, 0.9) and not beats_last),
        "share_before_fill": _share_before_fill(outcomes, forecast),
    }
