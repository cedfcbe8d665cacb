"""The candidates are judged together, since each one is a trial that counts against the others."""

from dataclasses import replace
from typing import Any

import numpy as np

from outsample.engine.evidence import verdict
from outsample.engine.evidence.accounts import Accounts
from outsample.engine.evidence.fading import Fade, fade
from outsample.engine.evidence.inference import holm
from outsample.engine.evidence.results import PASSIVE, Evidence, ModelResult
from outsample.engine.trading.portfolio import Portfolio


def judged(
    results: dict[str, ModelResult], portfolios: dict[str, Portfolio], accounts: Accounts, trials: int, min_edge: float
) -> dict[str, ModelResult]:
    """The results that hold evidence, with their verdicts."""
    gathered = {name: result.evidence for name, result in results.items() if result.evidence}
    years, passive_return = len(accounts.passive.returns) / accounts.year, results[PASSIVE].trading.total_return
    found, detectable = {}, verdict.detectable_information_ratio(years, max(trials, 1))
    for name, evidence in zip(gathered, _after_search(list(gathered.values()), trials), strict=True):
        model = replace(results[name], evidence=evidence, detectable_information_ratio=detectable)
        case = verdict.Case(model, evidence, trials, years, min_edge, passive_return)
        if not case.has_too_few and (skill := evidence.forecast.kinds_found(trials)):
            model = replace(model, skill=skill)
            model = replace(model, faded=_fade(model, evidence, portfolios[name], accounts))
        found[name] = replace(model, **vars(verdict.decide(replace(case, model=model))))
    return found


def _after_search(gathered: list[Evidence], trials: int) -> list[Evidence]:
    def corrected(tests: list[Any]) -> list[Any]:
        """Each candidate's test of one kind, or None where the study has no such test."""
        p_values = holm([test.p_value if test else np.nan for test in tests], trials)
        return [test and replace(test, p_value_after_search=p) for test, p in zip(tests, p_values, strict=True)]

    trading = [one.trading for one in gathered]
    return [
        Evidence(skill, replace(alpha, at_auto_fill=at_auto_fill, over_holding=over_holding), one.leak)
        for one, skill, alpha, at_auto_fill, over_holding in zip(
            gathered,
            corrected([one.forecast for one in gathered]),
            corrected(trading),
            corrected([one.at_auto_fill for one in trading]),
            corrected([one.over_holding for one in trading]),
            strict=True,
        )
    ]


def _fade(model: ModelResult, evidence: Evidence, portfolio: Portfolio, accounts: Accounts) -> Fade | None:
    """The clearer of a fall in skill and a fall in profit."""
    if "selection" in model.skill and model.cross_section:
        dated = model.cross_section.by_date
        in_skill = fade("skill", "rank IC", dated.rank_ic, dated.times, dated.overlap)
    else:
        in_skill = fade("skill", "timing score", evidence.forecast.timing_by_date, portfolio.times)
    beyond_beta = (portfolio.excess_returns - evidence.trading.beta * accounts.benchmark.excess_returns) * accounts.year
    in_profit = fade("profit", "alpha", beyond_beta, portfolio.times[1:])
    return max(filter(None, (in_skill, in_profit)), key=lambda one: one.statistic, default=None)
