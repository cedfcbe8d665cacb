"""What trading a model's forecasts earned, against the same passive portfolio, benchmark and factors for all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outsample.engine.evidence import luck, robustness
from outsample.engine.evidence.alpha import Alpha, alpha_evidence
from outsample.engine.evidence.factors import FactorRegression, factor_regression
from outsample.engine.evidence.reference_data import ReferenceData
from outsample.engine.evidence.results import PASSIVE, TradingEvidence
from outsample.engine.evidence.robustness import Headline
from outsample.engine.evidence.running import growth
from outsample.engine.forecasts.table import Forecasts
from outsample.engine.trading.backtester import Backtester
from outsample.engine.trading.capacity import Capacity, capacity
from outsample.engine.trading.fills import fill_used, possible_fills, returns_between_fills
from outsample.engine.trading.portfolio import EquityCurve, Portfolio


@dataclass(frozen=True)
class Variants:
    """The same forecasts traded in other ways. These need the target weights, which are too large to keep."""

    by_fill: dict[str, Headline]
    by_seed: list[Headline]
    auto_fill: str
    at_auto_fill: Alpha | None
    timing_rank: float
    capacity: Capacity | None


@dataclass(frozen=True)
class Traded:
    portfolio: Portfolio
    variants: Variants | None  # None for a baseline


@dataclass(frozen=True)
class Accounts:
    backtester: Backtester
    passive: Portfolio
    references: ReferenceData

    @property
    def year(self) -> float:
        return self.backtester.market.bars_per_year

    @cached_property
    def benchmark(self) -> EquityCurve:
        """What alpha is measured against: the user's benchmark, held at no cost, or else buying and holding."""
        if (chosen := self.references.benchmark) is None:
            return self.passive
        times, idle = self.passive.times, np.zeros(len(self.passive.times))
        risk_free = self.backtester.rates.risk_free
        return EquityCurve(times, 1, growth(chosen.returns), risk_free, idle + 1, idle, idle[1:], idle[1:])

    def trade(self, forecasts: Forecasts, is_candidate: bool) -> Traded:
        backtester, market, fill = self.backtester, self.backtester.market, self.backtester.settings.fill
        targets = backtester.targets(forecasts)
        portfolio = backtester.trade(targets)
        if not is_candidate:
            return Traded(portfolio, None)
        curves: dict[str, EquityCurve] = {
            one: portfolio if one == backtester.fill_used else backtester.curve(targets, one)
            for one in possible_fills(market)
        }
        auto_fill, at_auto_fill = backtester.fill_used if fill == "auto" else fill_used(market, "auto"), None
        if fill in ("same_close", "next_open") and fill != auto_fill:
            at_auto_fill = self._alpha(curves.get(auto_fill) or backtester.curve(targets, "auto"), self.benchmark)
        timing_rank = luck.timing_rank(targets.weights, returns_between_fills(market, fill))
        sizes = capacity(backtester, targets, self.benchmark)
        del targets
        by_fill = {one: self._headline(curve) for one, curve in curves.items()}
        seeds = range(forecasts.seed_count)
        by_seed = [self._headline(backtester.curve(backtester.targets(forecasts, seed))) for seed in seeds]
        return Traded(portfolio, Variants(by_fill, by_seed, auto_fill, at_auto_fill, timing_rank, sizes))

    def evidence(self, portfolio: Portfolio, variants: Variants, trial_sharpes: list[float]) -> TradingEvidence:
        benchmark, cost_bps = self.references.benchmark, self.backtester.settings.cost_bps
        against, borrow = self.benchmark.excess_returns, portfolio.short_exposure[:-1] * portfolio.rates.borrow
        before_costs = portfolio.excess_returns + portfolio.turnover * cost_bps / 1e4 + portfolio.impact + borrow
        return TradingEvidence(
            **vars(self._alpha(portfolio, self.benchmark)),
            **vars(luck.sharpe_evidence(portfolio.excess_returns, self.year, trial_sharpes)),
            **vars(robustness.cost_evidence(portfolio, against, cost_bps)),
            against=benchmark.name if benchmark else PASSIVE,
            alpha_before_costs=robustness.intercept(before_costs, against) * self.year,
            auto_fill=variants.auto_fill,
            at_auto_fill=variants.at_auto_fill,
            over_holding=self._alpha(portfolio, self.passive) if benchmark else None,
            timing_rank=variants.timing_rank,
            without_best_days=robustness.without_best_days(portfolio, self.year),
            by_fill=variants.by_fill,
        )

    def factors(self, portfolio: Portfolio) -> FactorRegression | None:
        if self.references.factors is None:
            return None
        net_exposure = (portfolio.long_exposure - portfolio.short_exposure)[:-1]
        return factor_regression(portfolio.returns, portfolio.risk_free, net_exposure, self.references.factors)

    def _alpha(self, curve: EquityCurve, against: EquityCurve) -> Alpha:
        return alpha_evidence(curve.excess_returns, against.excess_returns, self.year, self.backtester.settings.horizon)

    def _headline(self, curve: EquityCurve) -> Headline:
        return robustness.headline(curve.returns, curve.excess_returns, self.year)
