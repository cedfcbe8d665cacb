"""Targets become a portfolio.

vectorbt fills a table of orders that is fixed in advance, but a real order depends on the account: its impact on its
size, its size on the cash, and whether it is sent at all on what filled before. So the bars are taken a window at a
time. Orders are worked out from a guess at the account, vectorbt fills them, and they are worked out again from what
it then held. Where the two differ, the later orders are replaced and filled again. Each such pass settles at least one
more row, and usually the first settles all.
"""

from dataclasses import dataclass, replace

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.settings.trading import Fill, TradingSettings
from outsample.engine.trading.costs import TradingCosts
from outsample.engine.trading.fills import fill_points
from outsample.engine.trading.instructions import Instructions, instruct
from outsample.engine.trading.market import Market
from outsample.engine.trading.rates import Rates
from outsample.engine.trading.simulate import fill_orders
from outsample.engine.trading.statement import Statement
from outsample.engine.trading.targets import Targets
from outsample.engine.trading.window import Book, Window, booked, guessed, make_window

_MOST_PASSES = 10
_TOP_UP_BARS = 21
_FIRST_BARS, _MOST_BARS = 32, 4096
# Bars times symbols. A window of the least size costs about as much as starting a pass does.
_LEAST_CELLS, _MOST_CELLS = 2_500, 60_000
# As shares of equity: how far a row's trades, and its impact, may be from those that were due.
_TRADES_AGREE, _IMPACTS_AGREE = 1e-11, 1e-13


@dataclass(frozen=True)
class Account:
    """The terms on which any targets are traded."""

    market: Market
    settings: TradingSettings
    costs: TradingCosts
    rates: Rates
    constant_capital: float | None = None  # cash is paid in or out, now and then, to bring equity back to this

    def simulate(self, targets: Targets, fill: Fill, keeps_orders: bool) -> Statement:
        statement = Statement(
            self.market, self.constant_capital or self.settings.capital, self.costs, self.rates, keeps_orders
        )
        targets, points = _standing_through_suspensions(targets, self.market), fill_points(self.market, fill)
        bars, length = len(self.market.times), _FIRST_BARS
        top_ups = _top_up_bars(targets, points.delay) if self.constant_capital else []
        while (first := statement.next_bar) < bars and not statement.ruined:
            if top_ups and top_ups[-1] == first:
                statement.top_up()
                top_ups.pop()
            span = slice(first, min(first + length, bars, *top_ups[-1:]))
            window = make_window(self.market, points, targets, self.costs.liquidity, span, statement.shares != 0)
            passes, width = self._settle(window, statement), len(window.columns)
            length = (statement.next_bar - first) * 4 if passes <= 2 else length // 2
            length = min(max(length, _LEAST_CELLS // width, 1), max(_MOST_CELLS // width, 1), _MOST_BARS)
        return statement

    def _settle(self, window: Window, statement: Statement) -> int:
        """Add as much of the window to the statement as a few passes can settle. Returns how many were made."""
        cash, shares, rows = statement.cash, statement.shares[window.columns], len(window.bars)
        sent = self._instruct(window, statement, guessed(window, cash, shares), np.zeros(rows, bool))
        settled, passes = 1, 0
        while True:
            slippage, fee = self.costs.spread + sent.impact, self.costs.fee
            fills = fill_orders(cash, shares, window.price, sent.weights, sent.most_shares, slippage, fee, sent.credit)
            book, passes = booked(window, cash, shares, fills), passes + 1
            due = self._instruct(window, statement, book, sent.lacks_cash) if rows > 1 else sent
            wrong = settled + np.flatnonzero(_differ(window, book, sent, due)[settled:])
            if not len(wrong) or passes == _MOST_PASSES:
                statement.add(window, book, fills, replace(due, impact=sent.impact), wrong[0] if len(wrong) else rows)
                return passes
            sent.replace_from(wrong[0], due)
            settled = wrong[0] + 1

    def _instruct(self, window: Window, statement: Statement, book: Book, lacks_cash: Array) -> Instructions:
        is_scaled = window.liquidity is not None and not self.constant_capital
        scale = statement.scale_by_row(window, book) if is_scaled else np.ones(len(window.bars))
        waiting = statement.waiting[window.columns]
        return instruct(window, book, waiting, lacks_cash, scale, self.costs, self.settings.band)


def _top_up_bars(targets: Targets, delay: int) -> list[int]:
    """Latest first. Cash moves just before a decision is traded, so that it is put to work at once."""
    decisions = np.flatnonzero(targets.decided)
    firsts = decisions[np.diff(decisions // _TOP_UP_BARS, prepend=0) > 0]
    bars: list[int] = (firsts[::-1] + delay).tolist()
    return bars


def _differ(window: Window, book: Book, sent: Instructions, due: Instructions) -> Array:
    """[rows] whether what vectorbt did is not what was due."""
    traded, value = np.diff(book.shares, axis=0) * window.price, np.abs(book.value)
    wrong = (np.abs(traded - due.amount).sum(axis=1) > _TRADES_AGREE * value) | (sent.lacks_cash != due.lacks_cash)
    wrong |= ((traded != 0) != (due.amount != 0)).any(axis=1)
    if window.liquidity is not None:
        wrong |= np.abs((sent.impact - due.impact) * traded).sum(axis=1) > _IMPACTS_AGREE * value
    return np.asarray(wrong)


def _standing_through_suspensions(targets: Targets, market: Market) -> Targets:
    """A rule gives up a symbol that has long had no bar. If it does trade again, its last order still stands."""
    columns = np.flatnonzero((market.listed & ~market.eligible).any(axis=0))
    if not len(columns):
        return targets
    suspended = market.listed[:, columns] & ~market.eligible[:, columns]
    source = np.maximum.accumulate(np.where(suspended, 0, np.arange(len(suspended), dtype=np.int32)[:, None]))
    weights = targets.weights.copy()
    weights[:, columns] = weights[source, columns]
    return replace(targets, weights=weights)
