"""What the reader of a result should know about how it was traded."""

from outsample.engine.base.notes import Note
from outsample.engine.trading.backtester import Backtester
from outsample.engine.trading.performance import ruin_date
from outsample.engine.trading.portfolio import Portfolio

_NOTED = 0.01  # the least shortfall worth a note, as a share of equity
_NOTED_BORROWING = 0.001  # on average; a holding that is stuck in a suspension borrows less


def trading_notes(portfolios: dict[str, Portfolio], backtester: Backtester) -> list[Note]:
    """Notes on flattering settings, ruined accounts and purchases that lacked cash."""
    market, settings, notes = backtester.market, backtester.settings, []
    if settings.fill == "same_close":
        notes.append(Note("", "fill", "Orders fill at the very close that made the forecast, which nobody can do."))
    if settings.fill == "next_open" and market.table.wide(~market.real_opens)[1:][market.listed[:-1]].any():
        text = "Some orders fill at opens that repeat the last close, which flatters the result."
        notes.append(Note("", "fill", text))
    borrowed = ((one.long_exposure - one.short_exposure - 1).clip(0).mean() for one in portfolios.values())
    borrows = max(borrowed) > _NOTED_BORROWING
    if borrows and all(rate is None for rate in (settings.risk_free, settings.risk_free_bps, settings.cash_bps)):
        text = "Cash is borrowed at a risk-free rate of zero, which flatters leverage. Set trading.risk_free."
        notes.append(Note("", "financing", text))
    for name, portfolio in portfolios.items():
        if portfolio.ruined:
            notes.append(Note("", "ruin", f"{name} lost all its equity on {ruin_date(portfolio)}, and stops there."))
    if short := {name: portfolio for name, portfolio in portfolios.items() if portfolio.largest_shortfall >= _NOTED}:
        counts = ", ".join(f"{portfolio.shortfalls:,} for {name}" for name, portfolio in short.items())
        largest = max(portfolio.largest_shortfall for portfolio in short.values())
        text = f"Some purchases lacked cash that was tied up ({counts}), the largest by {largest:.1%} of equity."
        notes.append(Note("", "capped", f"{text} They were sent again, and all figures use what was really held."))
    return notes
