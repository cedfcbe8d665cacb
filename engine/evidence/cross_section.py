"""Selection: does a signal say which symbols will do better than the others?"""

import math
from dataclasses import dataclass, field

import numpy as np

from outsample.engine.base.arrays import Array, mean
from outsample.engine.base.files import NOT_IN_JSON
from outsample.engine.evidence.by_date import DECAY_BARS, ByDate
from outsample.engine.evidence.inference import Test, mean_test, newey_west_lags, regression, t_test


@dataclass(frozen=True)
class CrossSectionFigures:
    """Means over signal dates, among members. A baseline has only the first two."""

    rank_ic: float  # Spearman's correlation of the signal with the close-to-close return over its horizon
    rank_ic_t: float
    quantile_returns: tuple[float, ...]  # over one horizon and before costs, from the worst signals to the best
    spread: float  # the best quantile's return less the worst's
    spread_t: float
    decay: dict[int, float]  # the rank IC with the return over so many bars
    turnover: float  # the share of the best and worst quantiles that is new on a signal date
    quantile_turnover: tuple[float, ...]
    persistence: float  # the correlation of the signal's ranks with those on the signal date before


@dataclass(frozen=True)
class CrossSection(CrossSectionFigures):
    dates: int
    horizon: int  # the usual bars from a signal to its outcome
    by_year: dict[int, CrossSectionFigures]
    by_date: ByDate = field(metadata=NOT_IN_JSON, repr=False)


@dataclass(frozen=True)
class Selection:
    """Three tests that must all pass, so `p_value` is the weakest.

    Ranks alone reward skew, which lowers a volatile symbol's median return and not its mean. A spread alone rewards
    beta in a rising market, and a hedged one alone rewards low beta where it earns no more.
    """

    rank_ic: Test
    spread: Test
    hedged_spread: Test
    p_value: float


@dataclass(frozen=True)
class PairedTest:
    """Whether a signal ranks better than another, on the dates that both have."""

    rank_ic_difference: float
    statistic: float
    p_value: float


def cross_section(dated: ByDate) -> CrossSection:
    years, scored = dated.times.year.to_numpy(), ~np.isnan(dated.rank_ic)
    return CrossSection(
        **vars(_figures(dated, scored)),
        dates=int(scored.sum()),
        horizon=dated.horizon,
        by_year={int(year): _figures(dated, scored & (years == year)) for year in np.unique(years[scored])},
        by_date=dated,
    )


def _figures(dated: ByDate, dates: Array) -> CrossSectionFigures:
    def average(series: Array) -> float:
        return mean(series[dates & ~np.isnan(series)])

    returns, turnover = (tuple(map(average, part.T)) for part in (dated.quantile_returns, dated.quantile_turnover))
    spreads = dated.quantile_returns[:, -1] - dated.quantile_returns[:, 0] if returns else dated.weighted_spread
    return CrossSectionFigures(
        rank_ic=average(dated.rank_ic),
        rank_ic_t=mean_test(dated.rank_ic[dates], dated.overlap).statistic,
        quantile_returns=returns,
        spread=average(spreads),
        spread_t=mean_test(spreads[dates], dated.overlap).statistic,
        decay=dict(zip(DECAY_BARS, map(average, dated.decay.T), strict=True)) if returns else {},
        turnover=(turnover[0] + turnover[-1]) / 2 if turnover else math.nan,
        quantile_turnover=turnover,
        persistence=average(dated.persistence),
    )


def selection(dated: ByDate) -> Selection:
    """The tests of a signal that was studied in full. Each is a mean over dates, as in Fama and MacBeth (1973)."""
    scored = ~np.isnan(dated.rank_ic + dated.weighted_spread)
    spread = mean_test(dated.weighted_spread[scored], dated.overlap)
    tests = mean_test(dated.rank_ic, dated.overlap), spread, _hedged_test(dated, scored)
    return Selection(*tests, p_value=float(np.max([test.p_value for test in tests])))


def _hedged_test(dated: ByDate, scored: Array) -> Test:
    """The spread's intercept on the market's return.

    The members' own moves are in both, which would bias a plain regression in favour of high beta and of low
    volatility. So their part is taken out of the variance and the covariance.
    """
    spreads, market = dated.weighted_spread[scored], dated.market[scored]
    if (count := len(spreads)) < 3 or not market.var() > 0:
        return Test()
    covariance = np.mean((market - market.mean()) * spreads - dated.own_covariance[scored])
    beta = covariance / max(market.var() - dated.own_variance[scored].mean(), market.var() / 2)
    error = regression(spreads, market, newey_west_lags(count), dated.overlap)[1][0]
    return t_test(spreads.mean() - beta * market.mean(), error, count, dated.overlap)


def paired_test(dated: ByDate, other: ByDate) -> PairedTest:
    differences = dated.rank_ic - other.rank_ic
    return PairedTest(mean(differences[~np.isnan(differences)]), **vars(mean_test(differences, dated.overlap)))
