"""One verdict for a candidate, with the test that decided it, in a sentence."""

import math
from dataclasses import dataclass
from typing import Any

from outsample.engine.evidence.inference import LEVEL, normal_quantile
from outsample.engine.evidence.skill import SUSPECT_CORRELATIONS

LEAST_FORECASTS = 60
_POWER = 0.8
_LEAK_PLACES = {"after_fill": "the return after the fill", "close_to_close": "the close-to-close return"}


@dataclass(frozen=True)
class Case:
    """What the verdict rests on. The p-values already allow for every trial."""

    skill: dict[str, Any]
    alpha: dict[str, Any]
    leak_bounds: dict[str, float]
    skill_p: float
    alpha_p: float
    trials: int
    years: float
    min_edge: float
    total_return: float
    passive_return: float
    ruined: bool

    @property
    def pays(self) -> bool:
        return bool(self.alpha_p < LEVEL and self.alpha["alpha_interval"][0] > 0 and not self.ruined)


def detectable_information_ratio(years: float, trials: int) -> float:
    """The smallest true information ratio that the alpha test would find four times in five."""
    return (normal_quantile(1 - LEVEL / trials) + normal_quantile(_POWER)) / math.sqrt(years)


def decide(case: Case) -> tuple[str, str, str]:
    """The verdict, the name of the deciding test, and the reason."""
    for name, bound in case.leak_bounds.items():
        if bound > SUSPECT_CORRELATIONS[name]:
            reason = f"its rank correlation with {_LEAK_PLACES[name]} is at least {bound:.2f}, where real forecasts"
            return (
                "suspect",
                "rank_correlation",
                f"Too good to be true: {reason} reach a few hundredths. Look for a leak.",
            )
    if (count := case.skill["independent_forecasts"]) < LEAST_FORECASTS:
        reason = f"Too little data: {count} independent forecasts, where the tests need at least {LEAST_FORECASTS}."
        return "inconclusive", "sample_size", reason
    if case.skill_p < LEVEL:
        return _with_skill(case)
    upper = case.alpha["information_ratio_interval"][1]
    lacks = f"It shows no forecasting skill ({_why_no_skill(case)})"
    if case.alpha["is_passive"] and case.years >= 1:
        return "no_edge", "information_ratio", f"{lacks}, and its positions never differ from a passive holding."
    if upper < case.min_edge:
        ceiling = f"the information ratio is at most {upper:.2f} (95% bound), below the {case.min_edge:g} worth trading"
        return "no_edge", "information_ratio", f"{lacks}, and after costs {ceiling}."
    if case.pays:
        return (
            "inconclusive",
            "skill",
            f"It paid in this sample ({_alpha(case)}), but not demonstrably through forecasting. {lacks}.",
        )
    room = f"{_years(case.years)} cannot rule out an information ratio of {case.min_edge:g}"
    return "inconclusive", "information_ratio", f"{lacks}, but {room}. {_data_needed(case)}"


def _with_skill(case: Case) -> tuple[str, str, str]:
    skill = f"It forecasts better than chance (R² {case.skill['r2_oos']:.2%}, {_p(case.skill_p)}{_allowance(case)})"
    if case.pays:
        lags = " It still earned less than buying and holding." if case.total_return < case.passive_return else ""
        return "edge", "skill_and_alpha", f"{skill}, and trading it pays after costs ({_alpha(case)}).{lags}"
    early = case.skill["share_before_fill"]
    cause = f" About {min(early, 1):.0%} of the skill arrives before an order can fill." if early > 0.5 else ""
    outcome = "the account was ruined" if case.ruined else _alpha(case)
    return "skill_only", "alpha", f"{skill}, but trading it is not shown to pay ({outcome}).{cause}"


def _p(value: float) -> str:
    return "p undefined" if math.isnan(value) else "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def _allowance(case: Case) -> str:
    return f" allowing for {case.trials:,} trials" if case.trials > 1 else ""


def _alpha(case: Case) -> str:
    return f"alpha {case.alpha['alpha']:+.1%} a year, {_p(case.alpha_p)}"


def _years(years: float) -> str:
    return f"{years:.1f} years" if years >= 1 else f"{years * 365:.0f} days"


def _why_no_skill(case: Case) -> str:
    if math.isnan(case.skill["slope"]["estimate"]):
        return "its forecast never varies"
    if not case.skill["r2_oos"] > 0:
        return f"R² {case.skill['r2_oos']:.2%} against forecasting no change"
    if not case.skill["r2_against_mean"] > 0:
        return f"R² {case.skill['r2_against_mean']:.2%} against forecasting the past mean"
    test = "Clark-West" if case.skill["clark_west"]["p_value"] >= case.skill["slope"]["p_value"] else "slope test"
    return f"{test} {_p(case.skill_p)}{_allowance(case)}"


def years_needed(case: Case) -> float:
    """When the present estimate would either show alpha or rule out `min_edge`."""
    estimate = case.alpha["information_ratio"]
    estimate = 0 if math.isnan(estimate) else estimate
    to_rule_out = (
        (normal_quantile(1 - LEVEL) / (case.min_edge - estimate)) ** 2 if estimate < case.min_edge else math.inf
    )
    to_show = (normal_quantile(1 - LEVEL / case.trials) / estimate) ** 2 if estimate > 0 else math.inf
    return float(math.ceil(max(min(to_rule_out, to_show), 1.1 * case.years)))


def _data_needed(case: Case) -> str:
    years = years_needed(case)
    return f"At this rate, about {years:.0f} year{'s' * (years > 1)} out of sample would settle whether it pays."
