"""The page that sets two results side by side."""

from outsample.engine.results.comparison import Comparison
from outsample.reports import wording
from outsample.reports.chart import DATES, Chart, curve, model_styles, view
from outsample.reports.page import render

_MOST_CURVES = 3
_MAIN = (
    *("verdict", "forecast.rmse", "forecast.mae", "forecast.r2_oos", "forecast.hit_rate"),
    *("trading.total_return", "trading.sharpe", "trading.max_drawdown", "trading.max_drawdown_date"),
)


def changed_figures(comparison: Comparison) -> list[tuple[str, str, str, str]]:
    """Model, figure, before and after, the headline figures first."""

    def written(value: object) -> str:
        return wording.UNDEFINED if value is None else f"{value:.7g}" if isinstance(value, float) else str(value)

    changes = sorted(comparison.figures, key=lambda change: change.figure not in _MAIN)
    return [(change.model, change.figure, written(change.before), written(change.after)) for change in changes]


def comparison_lines(comparison: Comparison) -> list[str]:
    """For a terminal or a test report."""
    changes = changed_figures(comparison)
    figures = [f"{model} {figure}: {before} -> {after}" for model, figure, before, after in changes if figure in _MAIN]
    if others := len(changes) - len(figures):
        figures.append(f"{wording.counted(others, 'other figure')} moved; --html lists them.")
    return [*comparison.differences, *comparison.context, *comparison.tests, *figures]


def comparison_page(comparisons: list[Comparison]) -> str:
    charts = {}
    for number, comparison in enumerate(comparisons):
        before, after = comparison.equity
        moved = {change.model for change in comparison.figures}
        if names := [name for name in before if name in after and name in moved][:_MOST_CURVES]:
            styles = model_styles(list(before))
            traces = [
                curve(f"{name}, {when}", equity.index, equity[name].to_numpy(), styles[name] | {"dash": dash}, 1.5)
                for name in names
                for when, equity, dash in (("before", before, "dot"), ("after", after, "solid"))
            ]
            how = "Dotted is before and solid is after. These are the first portfolios whose figures moved."
            layout = {"xaxis": DATES, "yaxis": {"hoverformat": ",.0f"}}
            charts[f"equity-{number}"] = Chart("Equity before and after", how, {view(): traces}, layout)
    return render("comparison.html", charts, comparisons=comparisons, changed_figures=changed_figures)
