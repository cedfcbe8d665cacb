"""The report of a run."""

from outsample.engine.evidence import series
from outsample.engine.results.findings import Findings
from outsample.reports import forecast_charts, notes, symbol_charts, trading_charts, training_charts, wording
from outsample.reports.focus import focus_on
from outsample.reports.page import render


def report_page(findings: Findings) -> str:
    focus = focus_on(findings)
    charts = {
        "equity": trading_charts.equity(focus),
        "drawdown": trading_charts.drawdown(focus),
        "rolling-sharpe": trading_charts.rolling_sharpe(focus),
        "cost-curve": trading_charts.costs(focus),
        "scatter": forecast_charts.scatter(focus),
        "error-saved": forecast_charts.error_saved(focus),
        "by-step": forecast_charts.by_step(focus),
        "by-symbol": forecast_charts.by_symbol(focus),
        "timeline": training_charts.timeline(focus),
        "losses": training_charts.losses(focus),
        "attention": training_charts.attention(focus),
        "candles": symbol_charts.latest(focus),
        **symbol_charts.recent(focus),
    }
    monthly = {name: series.monthly_returns(findings.evaluation.portfolios[name]) for name in focus.models}
    return render(
        "report.html",
        charts,
        {"model": focus.models, "symbol": findings.table.symbols},
        {},
        summary=findings.summary,
        focus=focus,
        candidates=wording.ranked_candidates(findings.summary),
        monthly={
            name: dict(zip(table.index, table.to_numpy().tolist(), strict=True)) for name, table in monthly.items()
        },
        notes=notes.grouped(findings.summary["notes"]),
        trains_each_symbol=training_charts.trains_each_symbol(focus),
        trading=findings.evaluation.backtester.settings,
    )
