"""One verdict for a candidate, with the test that decided it and the reasons in a few sentences."""

import math
from dataclasses import dataclass

from outsample.engine.evidence.alpha import Alpha
from outsample.engine.evidence.fading import Fade
from outsample.engine.evidence.inference import LEVEL, normal_quantile
from outsample.engine.evidence.results import PASSIVE, Evidence, ModelResult

_LEAST_FORECASTS = 60
# A return across many symbols is nearly normal, so a slow signal on a market needs fewer dates.
_LEAST_ON_A_MARKET, _MARKET_SYMBOLS, _MARKET_YEARS = 24, 10, 2
_POWER = 0.8
# A slow signal that is lucky passes the tests of skill and of profit together, so one of them must be this clear.
_CLEAR = 0.01
_FILLS = {
    "next_open": "at the next open",
    "next_close": "at the next close",
    "mixed": "at the next open, or the next close where opens are not real",
}
_SKILLS = {"timing": "timing (when to hold)", "selection": "selection (which symbols to hold)"}
_DIVERGED = "Its forecasts diverged, to returns of over 1,000%. Check the model's learning rate, scaling and inputs."


@dataclass(frozen=True)
class Case:
    """What the verdict rests on. The evidence's p-values already allow for every trial."""

    model: ModelResult
    evidence: Evidence
    trials: int
    years: float
    min_edge: float
    passive_return: float

    @property
    def least_forecasts(self) -> int:
        is_market = len(self.model.by_symbol) >= _MARKET_SYMBOLS and self.years >= _MARKET_YEARS
        return _LEAST_ON_A_MARKET if is_market else _LEAST_FORECASTS

    @property
    def has_too_few(self) -> bool:
        return self.evidence.forecast.independent_forecasts < self.least_forecasts

    @property
    def ruin_date(self) -> str | None:
        return self.model.trading.ruin_date

    @property
    def unpaid(self) -> str | None:
        """The first test of profit that it fails."""
        trading = self.evidence.trading
        hurdles = {"alpha": trading, "fill": trading.at_auto_fill, "holding": trading.over_holding}
        failed = [name for name, alpha in hurdles.items() if alpha and not alpha.is_shown]
        return "alpha" if self.ruin_date else next(iter(failed), None)


@dataclass(frozen=True)
class Verdict:
    verdict: str
    decided_by: str
    reason: str
    years_needed: float | None = None


def detectable_information_ratio(years: float, trials: int) -> float:
    """The smallest true information ratio that the alpha test would find four times in five."""
    return (normal_quantile(1 - LEVEL / trials) + normal_quantile(_POWER)) / math.sqrt(years)


def decide(case: Case) -> Verdict:
    if too_good := case.evidence.leak.too_good:
        found = f"its rank correlation with {too_good[0]} is at least {too_good[1]:.2f}"
        reason = f"Too good to be true: {found}, where real forecasts reach a few hundredths. Look for a leak."
        return Verdict("suspect", "rank_correlation", reason)
    if case.model.skill:
        return _with_skill(case)
    if case.ruin_date:
        ruin = f"The account was ruined: it lost everything on {case.ruin_date}."
        return Verdict("no_edge", "ruin", _joined(ruin, _DIVERGED if case.model.diverged else f"{_lacks_skill(case)}."))
    if case.model.diverged:
        return Verdict("inconclusive", "diverged", _DIVERGED)
    if case.has_too_few:
        return Verdict("inconclusive", "sample_size", f"{_lacks_skill(case)}.", _years_needed(case))
    return _without_skill(case)


def _with_skill(case: Case) -> Verdict:
    model, trading, unpaid = case.model, case.evidence.trading, case.unpaid
    kinds = " and in ".join(_SKILLS[kind] for kind in model.skill)
    is_clear = case.evidence.forecast.p_value_after_search < _CLEAR
    is_real = f"skill in {kinds} is {'real' if is_clear else 'probably real'} ({_skill_figures(case)})"
    if unpaid is None and not (is_clear or trading.p_value_after_search < _CLEAR):
        unpaid, paid = "alpha", _alpha(trading, trading.against)
        outcome = f"and it may pay ({paid}), but an edge needs one of the two p-values below {_CLEAR:g}"
    elif unpaid is None:
        outcome = f"and trading it {'paid' if model.faded else 'pays'} after costs ({_alpha(trading, trading.against)})"
    elif unpaid == "fill":
        outcome = "but it pays only at a fill that nobody can get"
    elif unpaid == "holding" and trading.over_holding:
        outcome = f"but though it beats {trading.against}, it is not shown to beat holding its own symbols"
        outcome += f" ({_alpha(trading.over_holding)})"
    else:
        shortfall = (
            f"the account was ruined on {case.ruin_date}" if case.ruin_date else _alpha(trading, trading.against)
        )
        outcome = f"but trading it is not shown to pay ({shortfall})"
    early, trails = case.evidence.forecast.share_before_fill, model.trading.total_return < case.passive_return
    reason = _joined(
        model.faded and _faded(model.faded),
        f"{'Over the whole test its' if model.faded else 'Its'} {is_real}, {outcome}.",
        _factors(case),
        not case.ruin_date and _what_survives(case),
        unpaid and early > 0.5 and f"About {min(early, 1):.0%} of the skill arrives before an order can fill.",
        not unpaid and trails and "It still earned less than buying and holding.",
        _reversal(case),
        model.diverged and _DIVERGED,
    )
    return Verdict("skill_only", unpaid, reason) if unpaid else Verdict("edge", "skill_and_alpha", reason)


def _without_skill(case: Case) -> Verdict:
    trading, lacks, asides = case.evidence.trading, _lacks_skill(case), _joined(_factors(case), _reversal(case))
    if (trading.over_holding or trading).is_passive and case.years >= 1:
        reason = f"{lacks}, and its positions never differ from a passive holding."
        return Verdict("no_edge", "information_ratio", reason)
    if (upper := trading.information_ratio_interval[1]) < case.min_edge:
        ceiling = f"the information ratio is at most {upper:.2f} (95% bound), below the {case.min_edge:g} worth trading"
        return Verdict("no_edge", "information_ratio", _joined(f"{lacks}, and after costs {ceiling}.", asides))
    years = _years_needed(case)
    if not case.unpaid:
        paid = f"It paid in this sample ({_alpha(trading, trading.against)}), but not demonstrably through forecasting."
        return Verdict("inconclusive", "skill", _joined(paid, f"{lacks}.", asides), years)
    span = f"{case.years:.1f} years" if case.years >= 1 else f"{case.years * 365:.0f} days"
    room = f"{lacks}, but {span} cannot rule out an information ratio of {case.min_edge:g}."
    needed = f"At this rate, about {years:,.0f} year{'s' * (years > 1)} out of sample would settle whether it pays."
    return Verdict("inconclusive", "information_ratio", _joined(room, needed, asides), years)


def _joined(*sentences: object) -> str:
    """Those that apply."""
    return " ".join(sentence for sentence in sentences if sentence and isinstance(sentence, str))


def _p(value: float) -> str:
    return "p undefined" if math.isnan(value) else "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def _skill_p(case: Case) -> str:
    allowance = f" allowing for {case.trials:,} trials" if case.trials > 1 else ""
    return f"{_p(case.evidence.forecast.p_value_after_search)}{allowance}"


def _alpha(alpha: Alpha, against: str = PASSIVE) -> str:
    over = "" if against == PASSIVE else f" over {against}"
    return f"alpha {alpha.alpha:+,.1%} a year{over}, {_p(alpha.p_value_after_search)}"


def _skill_figures(case: Case) -> str:
    if "selection" in case.model.skill and (ranks := case.model.cross_section):
        return f"rank IC {ranks.rank_ic:.3f}, {_skill_p(case)}"
    return f"t = {case.evidence.forecast.timing.statistic:.1f}, {_skill_p(case)}"


def _lacks_skill(case: Case) -> str:
    skill, ranks = case.evidence.forecast, case.model.cross_section
    if case.has_too_few:
        count = skill.independent_forecasts
        return f"Too little data: {count} independent forecasts, where the tests need at least {case.least_forecasts}"
    why = _skill_p(case)
    if math.isnan(skill.p_value):
        why = "its forecast never varies"
    elif ranks and skill.selection and skill.selection.rank_ic.p_value < LEVEL / 2 <= skill.selection.p_value:
        why += f"; its rank IC of {ranks.rank_ic:.3f} is not matched by mean returns beyond what beta explains"
    return f"It shows no forecasting skill ({why})"


def _faded(fade: Fade) -> str:
    before, after = (f"{x:+,.1%} a year" if fade.of == "profit" else f"{x:.3f}" for x in (fade.before, fade.after))
    period = f"it held from {fade.held_from} to {fade.held_until}"
    return f"Its edge has faded: {period}, when its {fade.measure} was {before}, against {after} since."


def _what_survives(case: Case) -> str:
    trading = case.evidence.trading
    costs = f"Its alpha is {trading.alpha_before_costs:+,.1%} a year before costs"
    if (later := trading.at_auto_fill) is not None:
        filled = f"{later.alpha:+,.1%} ({_p(later.p_value_after_search)}) when orders fill {_FILLS[trading.auto_fill]}"
        return f"{costs}, {trading.alpha:+,.1%} after them, and {filled}."
    takes_much = trading.alpha_before_costs > max(2 * trading.alpha, 0)
    return f"{costs} and {trading.alpha:+,.1%} after them." if takes_much else ""


def _factors(case: Case) -> str:
    if not (found := case.model.factors) or not found.explains:
        return ""
    what = "its profit" if found.share_explained > 0.5 else "its returns"
    loading = f"it has a loading of {found.loadings[found.main_factor]:.2f} on {found.main_factor}"
    return (
        f"Known factors explain {what}: {loading}, and they leave {found.alpha:+,.1%} a year (t = {found.alpha_t:.1f})."
    )


def _reversal(case: Case) -> str:
    paired = case.evidence.forecast.against_reversal
    if paired is None or math.isnan(paired.rank_ic_difference) or paired.p_value < LEVEL:
        return ""
    figures = f"the rank ICs differ by {paired.rank_ic_difference:+z.3f}"
    figures += "" if math.isnan(paired.p_value) else f", {_p(paired.p_value)}"
    return f"It ranks no better than the reversal baseline, which buys recent losers ({figures})."


def _years_needed(case: Case) -> float:
    """When the present estimate would either show alpha or rule out `min_edge`."""
    estimate = case.evidence.trading.information_ratio
    estimate = 0 if math.isnan(estimate) else estimate
    to_rule_out = (
        (normal_quantile(1 - LEVEL) / (case.min_edge - estimate)) ** 2 if estimate < case.min_edge else math.inf
    )
    to_show = (normal_quantile(1 - LEVEL / case.trials) / estimate) ** 2 if estimate > 0 else math.inf
    return float(math.ceil(max(min(to_rule_out, to_show), 1.1 * case.years)))
