"""Whether a signal knows anything about returns: when they come (timing), or to which symbols (selection)."""

import math
from dataclasses import dataclass, field

import numpy as np

from outsample.engine.base.arrays import Array, ratio
from outsample.engine.base.files import NOT_IN_JSON
from outsample.engine.evidence.accuracy import returns_forecast
from outsample.engine.evidence.cross_section import PairedTest, Selection
from outsample.engine.evidence.error_tests import ErrorTests, error_tests, slope_test
from outsample.engine.evidence.inference import LEVEL, Test
from outsample.engine.evidence.outcomes import Outcomes
from outsample.engine.evidence.timing import Timing
from outsample.engine.forecasts.ranks import pooled_rank_correlation
from outsample.engine.forecasts.table import Forecasts

_MOST_POOLED = 1_000_000  # larger markets are sampled evenly


@dataclass(frozen=True, kw_only=True)
class SkillEvidence(ErrorTests):
    """Only `timing` and `selection` decide, and neither depends on the signal's scale or level."""

    kind: str  # "return" or "score"
    horizon: int
    independent_forecasts: int
    timing: Test
    market_timing: Test  # the part of `timing` that the symbols have in common
    selection: Selection | None  # None for one symbol
    against_reversal: PairedTest | None
    information_coefficient: float  # the rank correlation with outcomes, over all dates and symbols together
    share_before_fill: float
    p_value: float  # of timing or selection, whichever is stronger, allowing for having tried both
    p_value_after_search: float = math.nan
    timing_by_date: Array = field(metadata=NOT_IN_JSON, repr=False)  # [D] NaN where there is no position

    def kinds_found(self, trials: int) -> tuple[str, ...]:
        """Which of "timing" and "selection" pass, allowing for every trial."""
        if not self.p_value_after_search < LEVEL:
            return ()
        tests = _defined_tests(self.timing, self.selection)
        level = max(LEVEL / (2 * trials), min(tests.values()))
        passed = [kind for kind, p_value in tests.items() if p_value <= level]
        # Picking the right symbols also times each of them, which is no second skill.
        return ("selection",) if len(passed) == 2 and not self.market_timing.p_value < LEVEL / 5 else tuple(passed)


def _defined_tests(timing: Test, selection: Selection | None) -> dict[str, float]:
    p_values = {"timing": timing.p_value, "selection": selection.p_value if selection else math.nan}
    return {kind: p_value for kind, p_value in p_values.items() if not math.isnan(p_value)}


def skill_p_value(timing: Test, selection: Selection | None) -> float:
    """The stronger test's p-value, doubled wherever symbols can be compared, since there are then two chances."""
    tests = _defined_tests(timing, selection)
    return min((1 + ("selection" in tests)) * min(tests.values()), 1) if tests else math.nan


def skill_evidence(
    outcomes: Outcomes,
    forecasts: Forecasts,
    timing: Timing,
    selection: Selection | None,
    against_reversal: PairedTest | None,
    before_fill: Array,
    independent_dates: int,
) -> SkillEvidence:
    """`before_fill` is [R] the return from each close to the price at which its order would fill."""
    tests = error_tests(outcomes, returns_forecast(outcomes, forecasts))
    signal = outcomes.of(forecasts)
    made, sample = np.isfinite(signal), slice(None, None, len(signal) // _MOST_POOLED + 1)
    dates = int(np.count_nonzero(outcomes.by_date(made)))
    return SkillEvidence(
        **vars(tests),
        kind=forecasts.kind,
        horizon=round(float(np.median(outcomes.bars))) if np.size(outcomes.bars) else outcomes.horizon,
        independent_forecasts=min(independent_dates, dates),
        timing=timing.test,
        market_timing=timing.of_market,
        selection=selection,
        against_reversal=against_reversal,
        information_coefficient=pooled_rank_correlation(signal[sample], outcomes.actual[sample]),
        share_before_fill=_share_before_fill(outcomes, signal, made, before_fill),
        p_value=skill_p_value(timing.test, selection),
        timing_by_date=timing.by_date,
    )


def _share_before_fill(outcomes: Outcomes, signal: Array, made: Array, before_fill: Array) -> float:
    weights = made / outcomes.volatility**2
    signal[~made] = 0
    signal /= np.abs(signal).max(initial=0) or 1
    whole = slope_test(outcomes, signal, outcomes.close_to_close, weights)
    if not whole.p_value < LEVEL:  # a share of nothing is noise
        return math.nan
    early = np.nan_to_num(outcomes.at_origins(before_fill), copy=False)
    return ratio(slope_test(outcomes, signal, early, weights).estimate, whole.estimate)
