"""What is known of each model. The fields are the keys of results.json."""

from dataclasses import dataclass, field

from outsample.engine.evidence.accuracy import Accuracy
from outsample.engine.evidence.alpha import Alpha
from outsample.engine.evidence.cross_section import CrossSection
from outsample.engine.evidence.factors import FactorRegression
from outsample.engine.evidence.fading import Fade
from outsample.engine.evidence.leaks import LeakBounds
from outsample.engine.evidence.luck import SharpeEvidence
from outsample.engine.evidence.robustness import CostEvidence, Headline
from outsample.engine.evidence.skill import SkillEvidence
from outsample.engine.trading.attribution import Attribution
from outsample.engine.trading.capacity import Capacity
from outsample.engine.trading.performance import Performance

PASSIVE = "buy_and_hold"


@dataclass(frozen=True, kw_only=True)
class TradingEvidence(CostEvidence, SharpeEvidence, Alpha):
    """Alpha after costs, and how it holds up. An edge needs `at_auto_fill` and `over_holding` too, where they exist."""

    against: str  # buy_and_hold, or the user's benchmark
    alpha_before_costs: float
    auto_fill: str  # what fill = "auto" comes to
    at_auto_fill: Alpha | None  # only if the chosen fill comes sooner than that
    over_holding: Alpha | None  # only with a benchmark
    timing_rank: float
    without_best_days: Headline
    by_fill: dict[str, Headline]


@dataclass(frozen=True)
class Evidence:
    forecast: SkillEvidence
    trading: TradingEvidence
    leak: LeakBounds


@dataclass(frozen=True)
class SeedResult(Headline):
    r2_oos: float


@dataclass(frozen=True)
class SymbolResult:
    r2_oos: float
    exposure: float


@dataclass(frozen=True, kw_only=True)
class ModelResult:
    """A baseline has no verdict, nor anything from `evidence` on.

    Example:
        >>> result = evaluation.results["ridge"]
        >>> result.verdict, result.skill, result.cross_section.rank_ic
        ('skill_only', ('selection',), 0.0213)
    """

    candidate: bool
    verdict: str | None = None
    decided_by: str | None = None
    reason: str | None = None
    forecast: Accuracy  # one bar ahead
    trading: Performance
    by_horizon: dict[int, Accuracy]
    by_year: dict[int, Headline]
    diverged: bool = False
    cross_section: CrossSection | None = None  # None for one symbol
    factors: FactorRegression | None = None  # None without [verdict] factors
    evidence: Evidence | None = None
    skill: tuple[str, ...] = ()  # which of "timing" and "selection" it has
    faded: Fade | None = None
    profit: Attribution | None = None
    capacity: Capacity | None = None  # None without [trading] impact
    by_seed: list[SeedResult] = field(default_factory=list)
    by_symbol: dict[str, SymbolResult] = field(default_factory=dict)
    detectable_information_ratio: float | None = None
    years_needed: float | None = None


@dataclass(frozen=True)
class Search:
    trials: int
    earlier_trials: int
    overfitting_probability: float
