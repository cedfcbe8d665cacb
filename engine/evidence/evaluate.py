"""A forecast table becomes portfolios, figures, evidence and verdicts."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outsample.engine.base.arrays import Array, shifted
from outsample.engine.evidence import luck, robustness, verdict
from outsample.engine.evidence.accuracy import ACCURACY_FIGURES, accuracy, r_squared, r_squared_by
from outsample.engine.evidence.alpha import alpha_evidence
from outsample.engine.evidence.inference import holm
from outsample.engine.evidence.outcomes import Outcomes, make_outcomes
from outsample.engine.evidence.skill import SUSPECT_CORRELATIONS, leak_evidence, skill_evidence
from outsample.engine.forecasts.table import Forecast, ForecastTable
from outsample.engine.settings.trading import Fill
from outsample.engine.settings.verdict import VerdictSettings
from outsample.engine.trading.backtester import Backtester
from outsample.engine.trading.figures import trading_figures
from outsample.engine.trading.fills import fills_at_open
from outsample.engine.trading.market import Market
from outsample.engine.trading.portfolio import Portfolio

PASSIVE = "buy_and_hold"
_FILLS: tuple[Fill, ...] = ("same_close", "next_open", "next_close")


@dataclass(frozen=True)
class Evaluation:
    backtester: Backtester
    outcomes: list[Outcomes]  # by horizon, from 1
    portfolios: dict[str, Portfolio]
    models: dict[str, dict[str, Any]]
    search: dict[str, Any]

    def overruled(self, name: str, decided_by: str, reason: str) -> "Evaluation":
        """The evaluation with one candidate's verdict replaced by `suspect`."""
        ruling = {"verdict": "suspect", "decided_by": decided_by, "reason": reason, "years_needed": None}
        return replace(self, models=self.models | {name: self.models[name] | ruling})

    @property
    def traded_outcomes(self) -> Outcomes:
        return self.outcomes[self.backtester.settings.horizon - 1]


def evaluate(
    table: ForecastTable,
    backtester: Backtester,
    candidates: list[str],
    earlier_sharpes: list[float],
    settings: VerdictSettings,
) -> Evaluation:
    """`earlier_sharpes` has an entry for each earlier trial that counts against these candidates."""
    market = backtester.market
    outcomes = [
        make_outcomes(table, market, backtester.settings.fill, horizon) for horizon in range(1, table.horizon + 1)
    ]
    weights = {name: backtester.weights(forecasts) for name, forecasts in table.forecasts.items()}
    portfolios = {name: backtester.trade(targets) for name, targets in weights.items()}
    portfolios[PASSIVE] = passive = backtester.passive()
    models: dict[str, dict[str, Any]] = {}
    for name, portfolio in portfolios.items():
        scores = [accuracy(one, table.models[name]) for one in outcomes] if name != PASSIVE else []
        models[name] = {
            "candidate": name in candidates,
            "verdict": None,
            "forecast": scores[0] if scores else dict.fromkeys(ACCURACY_FIGURES),
            "trading": trading_figures(portfolio, passive, market.bars_per_year, table.panel.label),
            "by_horizon": dict(enumerate(scores, 1)),
            "by_year": robustness.by_year(portfolio, market.bars_per_year),
        }
    trial_sharpes = [*earlier_sharpes, *(models[name]["trading"]["sharpe"] for name in candidates)]
    for name in candidates:
        models[name] |= _evidence(
            table.models[name], weights[name], portfolios[name], passive, backtester, outcomes, trial_sharpes
        )
    _judge({name: models[name] for name in candidates}, models[PASSIVE], market, len(trial_sharpes), settings)
    excess = np.array([portfolios[name].excess_returns for name in candidates]).T
    search = {
        "trials": len(trial_sharpes),
        "earlier_trials": len(earlier_sharpes),
        "overfitting_probability": luck.overfitting_probability(excess) if candidates else math.nan,
    }
    return Evaluation(backtester, outcomes, portfolios, models, search)


def _evidence(
    forecasts: dict[str, Forecast],
    weights: Array,
    portfolio: Portfolio,
    passive: Portfolio,
    backtester: Backtester,
    outcomes: list[Outcomes],
    trial_sharpes: list[float],
) -> dict[str, Any]:
    market, settings, year = backtester.market, backtester.settings, backtester.market.bars_per_year
    traded = outcomes[settings.horizon - 1]
    forecast = traded.of(forecasts)
    leaks = [leak_evidence(one, one.of(forecasts)) for one in {1: outcomes[0], settings.horizon: traded}.values()]

    def headline(other: Portfolio) -> dict[str, float]:
        return robustness.headline(other.returns, other.excess_returns, year)

    seeds = next(iter(forecasts.values())).seeds
    fills = [fill for fill in _FILLS if fill != "next_open" or not np.isnan(market.open).all()]
    trading = alpha_evidence(portfolio.excess_returns, passive.excess_returns, year, settings.horizon)
    trading |= luck.sharpe_evidence(portfolio.excess_returns, year, trial_sharpes)
    trading |= robustness.cost_evidence(portfolio, passive, settings.cost_bps)
    trading |= {
        "timing_rank": luck.timing_rank(weights, _returns_between_fills(market, settings.fill)),
        "without_best_days": robustness.without_best_days(portfolio, year),
        "by_fill": {
            fill: headline(portfolio if fill == backtester.fill_used else backtester.trade(weights, fill))
            for fill in fills
        },
    }
    symbol_scores = r_squared_by(traded.column, len(market.symbols), traded.actual, np.nan_to_num(forecast))
    return {
        "evidence": {
            "forecast": skill_evidence(traded, forecast),
            "trading": trading,
            "leak": {name: np.fmax.reduce([bounds[name] for bounds in leaks]) for name in SUSPECT_CORRELATIONS},
        },
        "by_seed": [
            {"r2_oos": r_squared(traded.actual, traded.of(forecasts, seed))}
            | headline(backtester.trade(backtester.weights(backtester.table.joined(forecasts), seed)))
            for seed in range(0 if seeds is None else len(seeds))
        ],
        "by_symbol": {
            symbol: {"r2_oos": score, "exposure": exposure}
            for symbol, score, exposure in zip(
                market.symbols, symbol_scores, portfolio.exposure.mean(axis=0, dtype=float), strict=True
            )
        },
    }


def _returns_between_fills(market: Market, fill: Fill) -> Array:
    """What a weight that is decided at each close goes on to earn, before costs."""
    price = np.where(fills_at_open(market, fill), market.open, market.close)
    entry = price if fill == "same_close" else shifted(price, -1)
    return np.where(market.live, np.nan_to_num(shifted(entry, -1) / entry - 1), 0)


def _judge(
    candidates: dict[str, dict[str, Any]],
    passive: dict[str, Any],
    market: Market,
    trials: int,
    settings: VerdictSettings,
) -> None:
    years = (len(market.times) - 1) / market.bars_per_year
    skill_ps, alpha_ps = (
        holm([model["evidence"][part]["p_value"] for model in candidates.values()], trials)
        for part in ("forecast", "trading")
    )
    for model, skill_p, alpha_p in zip(candidates.values(), skill_ps, alpha_ps, strict=True):
        evidence = model["evidence"]
        evidence["forecast"]["p_value_after_search"], evidence["trading"]["p_value_after_search"] = skill_p, alpha_p
        case = verdict.Case(
            skill=evidence["forecast"],
            alpha=evidence["trading"],
            leak_bounds=evidence["leak"],
            skill_p=skill_p,
            alpha_p=alpha_p,
            trials=trials,
            years=years,
            min_edge=settings.min_edge,
            total_return=model["trading"]["total_return"],
            passive_return=passive["trading"]["total_return"],
            ruined=model["trading"]["ruin_date"] is not None,
        )
        model["verdict"], model["decided_by"], model["reason"] = verdict.decide(case)
        model["detectable_information_ratio"] = verdict.detectable_information_ratio(years, trials)
        model["years_needed"] = verdict.years_needed(case) if model["verdict"] == "inconclusive" else None
