"""The report of a run."""

from outsample.engine.evidence import series
from outsample.engine.results.findings import Findings
from outsample.reports import candles, forecast_charts, trading_charts, training_charts, wording
from outsample.reports.focus import focus_on
from outsample.reports.page import render


def report_page(findings: Findings) -> str:
    focus = focus_on(findings)
    as_prices, as_returns = forecast_charts.recent(focus)
    charts = {
        "equity": trading_charts.equity(focus),
        "drawdown": trading_charts.drawdown(focus),
        "rolling-sharpe": trading_charts.rolling_sharpe(focus),
        "cost-curve": trading_charts.costs(focus),
        "as-prices": as_prices,
        "as-returns": as_returns,
        "scatter": forecast_charts.scatter(focus),
        "error-saved": forecast_charts.error_saved(focus),
        "by-step": forecast_charts.by_step(focus),
        "by-symbol": forecast_charts.by_symbol(focus),
        "timeline": training_charts.timeline(focus),
        "losses": training_charts.losses(focus),
        "attention": training_charts.attention(focus),
        "candles": candles.latest(focus),
    }
    monthly = {name: series.monthly_returns(findings.evaluation.portfolios[name]) for name in focus.models}
    return render(
        "report.html",
        {key: chart for key, chart in charts.items() if chart},
        summary=findings.summary,
        focus=focus,
        candidates=wording.ranked_candidates(findings.summary),
        monthly={
            name: dict(zip(table.index, table.to_numpy().tolist(), strict=True)) for name, table in monthly.items()
        },
        trading=findings.evaluation.backtester.settings,
        steps=len(findings.steps),
        scenario_text=findings.scenario_text,
    )
