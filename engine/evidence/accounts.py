"""What trading a model's forecasts earned, against the same passive portfolio, benchmark and factors for all."""

from dataclasses import dataclass

import numpy as np

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.evidence import luck, robustness
from outsample.engine.evidence.alpha import Alpha, alpha_evidence
from outsample.engine.evidence.factors import FactorRegression, factor_regression
from outsample.engine.evidence.reference_data import ReferenceData
from outsample.engine.evidence.results import PASSIVE, TradingEvidence
from outsample.engine.evidence.robustness import Headline
from outsample.engine.forecasts.table import Forecasts
from outsample.engine.trading.backtester import Backtester
from outsample.engine.trading.fills import fills_at_open
from outsample.engine.trading.portfolio import Portfolio


@dataclass(frozen=True)
class Variants:
    """The same forecasts traded in other ways. These need the target weights, which are too large to keep."""

    by_fill: dict[str, Headline]
    by_seed: list[Headline]
    auto_fill: str
    at_auto_fill: Alpha | None
    timing_rank: float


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

    @property
    def hurdle(self) -> Array:
        """[D - 1] the excess returns that alpha is measured against."""
        if (benchmark := self.references.benchmark) is None:
            return self.passive.excess_returns
        excess: Array = benchmark.returns - self.passive.risk_free
        return excess

    def trade(self, forecasts: Forecasts, is_candidate: bool) -> Traded:
        from dataclasses import replace

        backtester, market, fill = self.backtester, self.backtester.market, self.backtester.settings.fill
        targets = backtester.weights(forecasts)
        portfolio = backtester.trade(targets)
        if not is_candidate:
            return Traded(portfolio, None)
        fills = [
            f for f in ("same_close", "next_open", "next_close") if f != "next_open" or not np.isnan(market.open).all()
        ]
        curves = {one: portfolio if one == backtester.fill_used else backtester.trade(targets, one) for one in fills}
        auto = replace(backtester, settings=backtester.settings.model_copy(update={"fill": "auto"})).fill_used
        at_auto_fill = None
        if fill in ("same_close", "next_open") and fill != auto:
            at_auto_fill = self._alpha(curves.get(auto) or backtester.trade(targets, "auto"), self.hurdle)
        timing_rank = luck.timing_rank(targets, _returns_between_fills(market, fill))
        del targets
        seeds = (backtester.trade(backtester.weights(forecasts, seed)) for seed in range(forecasts.seed_count))
        by_fill = {one: self._headline(curve) for one, curve in curves.items()}
        return Traded(portfolio, Variants(by_fill, list(map(self._headline, seeds)), auto, at_auto_fill, timing_rank))

    def evidence(self, portfolio: Portfolio, variants: Variants, trial_sharpes: list[float]) -> TradingEvidence:
        benchmark, cost_bps = self.references.benchmark, self.backtester.settings.cost_bps
        before_costs = portfolio.excess_returns + portfolio.turnover * cost_bps / 1e4
        return TradingEvidence(
            **vars(self._alpha(portfolio, self.hurdle)),
            **vars(luck.sharpe_evidence(portfolio.excess_returns, self.year, trial_sharpes)),
            **vars(robustness.cost_evidence(portfolio, self.hurdle, cost_bps)),
            against=benchmark.name if benchmark else PASSIVE,
            alpha_before_costs=robustness.intercept(before_costs, self.hurdle) * self.year,
            auto_fill=variants.auto_fill,
            at_auto_fill=variants.at_auto_fill,
            over_holding=self._alpha(portfolio, self.passive.excess_returns) if benchmark else None,
            timing_rank=variants.timing_rank,
            without_best_days=robustness.without_best_days(portfolio, self.year),
            by_fill=variants.by_fill,
        )

    def factors(self, portfolio: Portfolio) -> FactorRegression | None:
        if self.references.factors is None:
            return None
        net_exposure = portfolio.exposure.sum(axis=1, dtype=float)[:-1]
        return factor_regression(portfolio.returns, portfolio.risk_free, net_exposure, self.references.factors)

    def _alpha(self, curve: Portfolio, against: Array) -> Alpha:
        return alpha_evidence(curve.excess_returns, against, self.year, self.backtester.settings.horizon)

    def _headline(self, curve: Portfolio) -> Headline:
        return robustness.headline(curve.returns, curve.excess_returns, self.year)


def _returns_between_fills(market, fill):  # TRANSITIONAL
    price = np.where(fills_at_open(market, fill), market.open, market.close)
    entry = price if fill == "same_close" else shifted(price, -1)
    return np.where(market.live, np.nan_to_num(shifted(entry, -1) / entry - 1), 0)


def returns_around_fill(table, market, fill, horizon):  # TRANSITIONAL
    at_open = fills_at_open(market, fill)
    before, after = np.full((2, len(table.panel)), np.nan)
    for column, symbol in enumerate(market.symbols):
        rows = market.rows[symbol]
        close = market.close[rows, column]
        opens_next = shifted(at_open[rows, column], -1) == 1
        entry = np.where(opens_next, shifted(market.open[rows, column], -1), shifted(close, -1))
        leave = np.where(opens_next, shifted(close, -horizon), shifted(close, -horizon - 1))
        if fill == "same_close":
            entry, leave = close, shifted(close, -horizon)
        before[table.origin_rows(symbol)], after[table.origin_rows(symbol)] = entry / close - 1, leave / entry - 1
    return before, after
