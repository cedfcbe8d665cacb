"""The report of a run."""

from outsample.engine.evidence import series
from outsample.engine.results.findings import Findings
from outsample.reports import (
    data_charts,
    forecast_charts,
    notes,
    profit_charts,
    symbol_charts,
    trading_charts,
    training_charts,
    wording,
)
from outsample.reports.assumptions import assumptions
from outsample.reports.focus import focus_on
from outsample.reports.page import render
from outsample.reports.selection_charts import selection_charts


def report_page(findings: Findings) -> str:
    focus = focus_on(findings)
    changes = data_charts.PriceChanges(findings.table.panel)
    charts = {
        "members": data_charts.members(findings.table.panel),
        "repaired": changes.chart(),
        "equity": trading_charts.equity(focus),
        "drawdown": trading_charts.drawdown(focus),
        "rolling-sharpe": trading_charts.rolling_sharpe(focus),
        "cost-curve": trading_charts.costs(focus),
        "error-saved": forecast_charts.error_saved(focus),
        "by-step": forecast_charts.by_step(focus),
        "by-symbol": forecast_charts.by_symbol(focus),
        "timeline": training_charts.timeline(focus),
        "losses": training_charts.losses(focus),
        "attention": training_charts.attention(focus),
        "candles": symbol_charts.latest(focus),
        "sides": profit_charts.sides(focus),
        "exposure": profit_charts.exposure(focus),
        "profit-by-symbol": profit_charts.by_symbol(focus),
        "capacity": profit_charts.capacity(focus),
        "timing": forecast_charts.timing(focus),
        "loadings": trading_charts.loadings(focus),
        **forecast_charts.scatters(focus),
        **selection_charts(focus),
        **symbol_charts.recent(focus),
    }
    monthly = {name: series.monthly_returns(findings.evaluation.portfolios[name]) for name in focus.models}
    return render(
        "report.html",
        charts,
        {"model": focus.models, "symbol": findings.table.symbols, "repair": list(changes.drawn)},
        {"repair-made": changes.rows(), "of-symbol": symbol_charts.symbol_figures(focus)},
        changes=changes,
        assumptions=assumptions(findings),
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
