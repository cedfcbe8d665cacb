"""The figures of results.json that people read: each one's name, where it is kept, and how it is written."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from outsample.reports.wording import fine_percent, moment, number, p_value, percent, price, whole

Summary = Mapping[str, Any]


@dataclass(frozen=True)
class Figure:
    heading: str
    path: str  # within a model's results. {horizon} stands for the one that is traded
    write: Callable[[Any], str]
    better: int = 0  # 1 if more is better, -1 if less is, 0 if neither

    def value(self, summary: Summary, model: str) -> Any:
        """None where the model has no such figure."""
        found = summary["models"][model]
        for key in self.path.format(horizon=summary["settings"]["trading"]["horizon"]).split("."):
            found = found.get(key) if isinstance(found, Mapping) else None
        return found

    def text(self, summary: Summary, model: str) -> str:
        return self.write(self.value(summary, model))


FIGURES = {
    figure.path.rpartition(".")[2]: figure
    for figure in (
        Figure("Total return", "trading.total_return", percent, 1),
        Figure("PnL", "trading.pnl", whole, 1),
        Figure("CAGR", "trading.cagr", percent, 1),
        Figure("Volatility", "trading.volatility", percent),
        Figure("Sharpe", "trading.sharpe", number, 1),
        Figure("Sortino", "trading.sortino", number, 1),
        Figure("Calmar", "trading.calmar", number, 1),
        Figure("Max drawdown", "trading.max_drawdown", fine_percent, 1),
        Figure("Trough", "trading.max_drawdown_date", moment),
        Figure("Beta", "trading.beta", number),
        Figure("Exposure", "trading.exposure", partial(percent, digits=0)),
        Figure("Turnover a year", "trading.turnover", partial(number, digits=1)),
        Figure("Round trips", "trading.round_trips", whole),
        Figure("Costs paid", "trading.costs_paid", whole, -1),
        Figure("Rank IC", "cross_section.rank_ic", partial(number, digits=4), 1),
        Figure("Its t-statistic", "cross_section.rank_ic_t", partial(number, digits=1), 1),
        Figure("R²", "by_horizon.{horizon}.r2_oos", fine_percent, 1),
        Figure("Hit rate", "by_horizon.{horizon}.hit_rate", percent, 1),
        Figure("RMSE", "by_horizon.{horizon}.rmse", price, -1),
        Figure("MAE", "by_horizon.{horizon}.mae", price, -1),
        Figure("Interval coverage", "by_horizon.{horizon}.interval_coverage", percent),
        Figure("Alpha a year", "evidence.trading.alpha", percent, 1),
        Figure("Information ratio", "evidence.trading.information_ratio", number, 1),
        Figure("Break-even cost, in bp", "evidence.trading.break_even_cost_bps", partial(number, digits=1), 1),
        Figure("Skill's p-value", "evidence.forecast.p_value_after_search", p_value, -1),
    )
}


def defined(summary: Summary, keys: Iterable[str], models: Iterable[str] | None = None) -> list[Figure]:
    """Those of these figures that any of `models` has. By default the models are the candidates, or else all."""
    names = list(
        models or [name for name, model in summary["models"].items() if model["candidate"]] or summary["models"]
    )
    return [FIGURES[key] for key in keys if any(FIGURES[key].value(summary, name) is not None for name in names)]


def headline(summary: Summary, models: Iterable[str] | None = None) -> list[Figure]:
    """The few figures that sum up a run. On several symbols the rank IC takes the hit rate's place."""
    last = "hit_rate" if len(summary["symbols"]) == 1 else "rank_ic"
    return defined(summary, ("total_return", "sharpe", "max_drawdown", "max_drawdown_date", "r2_oos", last), models)


def has_any(summary: Summary, model: str, figures: Iterable[Figure]) -> bool:
    return any(figure.value(summary, model) is not None for figure in figures)
