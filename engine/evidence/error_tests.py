"""The classic tests of forecasts of returns. They depend on a forecast's scale and level, so they decide nothing."""

import math
from dataclasses import dataclass, field

import numpy as np

from outsample.engine.base.arrays import Array, mean, ratio
from outsample.engine.evidence.accuracy import r_squared
from outsample.engine.evidence.inference import Test, mean_test
from outsample.engine.evidence.outcomes import Outcomes
from outsample.engine.forecasts.ranks import quotient


@dataclass(frozen=True)
class Slope(Test):
    estimate: float = math.nan


@dataclass(frozen=True)
class PriceCorrelation:
    """How closely the forecast price follows the last price, and the price that it was meant to forecast."""

    with_last_price: float = math.nan
    with_outcome: float = math.nan


@dataclass(frozen=True, kw_only=True)
class ErrorTests:
    """All undefined for scores."""

    r2_oos: float = math.nan
    r2_against_mean: float = math.nan
    diebold_mariano: Test = field(default_factory=Test)
    clark_west: Test = field(default_factory=Test)
    slope: Slope = field(default_factory=Slope)
    pesaran_timmermann: Test = field(default_factory=Test)
    price_correlation: PriceCorrelation = field(default_factory=PriceCorrelation)
    repeats_last_price: bool = False


def error_tests(outcomes: Outcomes, forecast: Array | None) -> ErrorTests:
    if forecast is None:
        return ErrorTests()
    actual, prices = outcomes.actual, _price_correlation(outcomes, forecast)
    beats_last = r_squared(actual, forecast, outcomes.last_value) > 0.001
    return ErrorTests(
        r2_oos=r_squared(actual, forecast),
        r2_against_mean=r_squared(actual, forecast, outcomes.past_mean),
        diebold_mariano=diebold_mariano(outcomes, forecast),
        clark_west=clark_west(outcomes, forecast),
        slope=slope_test(outcomes, forecast, actual, 1 / outcomes.volatility**2),
        pesaran_timmermann=pesaran_timmermann(outcomes, forecast),
        price_correlation=prices,
        repeats_last_price=bool(prices.with_last_price > max(prices.with_outcome, 0.9) and not beats_last),
    )


def _test(outcomes: Outcomes, scores: Array) -> Test:
    return mean_test(outcomes.by_date(scores), outcomes.overlap)


def diebold_mariano(outcomes: Outcomes, forecast: Array) -> Test:
    """Diebold and Mariano (1995): squared errors against those of repeating the last price."""
    return _test(outcomes, (outcomes.actual - outcomes.last_value) ** 2 - (outcomes.actual - forecast) ** 2)


def clark_west(outcomes: Outcomes, forecast: Array) -> Test:
    """Clark and West (2007), against the past mean. Errors are in volatilities, so that no crash decides."""
    volatility = outcomes.volatility
    departure = (forecast - outcomes.past_mean) / volatility
    if not (np.abs(departure) > 1e-9).any():
        return Test()
    return _test(outcomes, 2 * (outcomes.actual - outcomes.past_mean) * departure / volatility)


def slope_test(outcomes: Outcomes, forecast: Array, actual: Array, weights: Array | None = None) -> Slope:
    """The weighted slope of outcomes on forecasts (Mincer and Zarnowitz, 1969), with an intercept for each symbol."""
    weighted = outcomes.centred(forecast, weights)
    if weights is not None:
        weighted *= weights
    variance = float(weighted @ outcomes.centred(forecast, weights))
    if not variance > 1e-18 * (forecast @ (forecast if weights is None else weights * forecast)):
        return Slope()
    weighted *= outcomes.centred(actual, weights)
    # The score test takes its variance under no slope, which keeps a few lucky forecasts from passing.
    return Slope(**vars(_test(outcomes, weighted)), estimate=ratio(weighted.sum(), variance))


def pesaran_timmermann(outcomes: Outcomes, forecast: Array) -> Test:
    """Pesaran and Timmermann (2009): the regression form, which allows for overlap and for several symbols."""
    slope = slope_test(outcomes, (forecast > 0).astype(float), (outcomes.actual > 0).astype(float))
    return Test(slope.statistic, slope.p_value)


def _price_correlation(outcomes: Outcomes, forecast: Array) -> PriceCorrelation:
    def centred_prices(returns: Array | float) -> Array:
        return outcomes.centred((1 + returns) * outcomes.quoted_close)

    predicted = centred_prices(forecast)
    spread = outcomes.by_symbol(predicted**2)
    found = np.column_stack(
        [
            quotient(outcomes.by_symbol(predicted * prices), np.sqrt(spread * outcomes.by_symbol(prices**2)))
            for prices in map(centred_prices, (outcomes.last_value, outcomes.actual))
        ]
    )
    found = found[~np.isnan(found).any(axis=1) & (outcomes.counts > 2)]
    return PriceCorrelation(mean(found[:, 0]), mean(found[:, 1]))
