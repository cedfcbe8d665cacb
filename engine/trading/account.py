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
from outsample.engine.trading.orders import Orders
from outsample.engine.trading.portfolio import Costs, EquityCurve, Portfolio, by_period
from outsample.engine.trading.rates import Rates
from outsample.engine.trading.simulate import Fills, fill_orders
from outsample.engine.trading.targets import Targets
from outsample.engine.trading.window import Book, Window, booked, guessed, make_window, net_value, total

_MOST_PASSES = 10
_FIRST_BARS, _MOST_BARS = 32, 4096
# Bars times symbols. A window of the least size costs about as much as starting a pass does.
_LEAST_CELLS, _MOST_CELLS = 2_500, 60_000
# As shares of equity: how far a row's trades, and its impact, may be from those that were due.
_TRADES_AGREE, _IMPACTS_AGREE = 1e-11, 1e-13
_RUINED_BELOW = 1e-40


@dataclass(frozen=True)
class _Marks:
    """The account at each close of a window, in the book's money."""

    value: Array
    cash: Array
    long: Array
    short: Array
    scale: Array  # equity over value: what interest and borrow cost have come to so far


class Account:
    """One simulation, which runs when the account is made.

    With `constant_capital`, orders have the impact that they would have if equity always were that sum.
    """

    def __init__(
        self,
        targets: Targets,
        market: Market,
        settings: TradingSettings,
        costs: TradingCosts,
        rates: Rates,
        fill: Fill,
        keeps_orders: bool = True,
        constant_capital: float | None = None,
    ) -> None:
        self._market, self._settings, self._costs, self._rates = market, settings, costs, rates
        self._constant_capital, self._keeps_orders = constant_capital, keeps_orders
        bars, symbols = targets.weights.shape
        self._cash, self._shares, self._waiting = settings.capital, np.zeros(symbols), np.zeros(symbols, bool)
        self._marks = _Marks(*np.zeros((5, bars)))
        self._turnover, self._impact_paid = np.zeros((2, bars))
        self._orders: list[Orders] = []
        self._round_trips, self._shortfalls, self._largest_shortfall = 0, 0, 0.0
        self._next_bar, self._ruined = 0, False
        self._run(_standing_through_suspensions(targets, market), fill)

    def _run(self, targets: Targets, fill: Fill) -> None:
        points, bars = fill_points(self._market, fill), len(self._turnover)
        length = _FIRST_BARS
        while self._next_bar < bars and not self._ruined:
            span = slice(self._next_bar, min(self._next_bar + length, bars))
            window = make_window(self._market, points, targets, self._costs.liquidity, span, self._shares != 0)
            passes = self._trade(window)
            width = len(window.columns)
            length = (self._next_bar - span.start) * 4 if passes <= 2 else length // 2
            length = min(max(length, _LEAST_CELLS // width, 1), max(_MOST_CELLS // width, 1), _MOST_BARS)

    def _trade(self, window: Window) -> int:
        """Settle as much of the window as a few passes can. Returns how many were made."""
        shares, rows = self._shares[window.columns], len(window.bars)
        due = sent = self._instruct(window, guessed(window, self._cash, shares), np.zeros(rows, bool))
        settled, passes = 1, 0
        while True:
            slippage = self._costs.spread + sent.impact
            fills = fill_orders(
                self._cash, shares, window.price, sent.weights, sent.most_shares, slippage, self._costs.fee, sent.credit
            )
            book, passes = booked(window, self._cash, shares, fills), passes + 1
            due = self._instruct(window, book, sent.lacks_cash)
            wrong = settled + np.flatnonzero(_differ(window, book, sent, due)[settled:])
            if not len(wrong) or passes == _MOST_PASSES:
                self._record(window, book, fills, sent, due, wrong[0] if len(wrong) else rows)
                return passes
            sent.replace_from(wrong[0], due)
            settled = wrong[0] + 1

    def _instruct(self, window: Window, book: Book, lacks_cash: Array) -> Instructions:
        scale = np.ones(len(window.bars))
        if self._constant_capital:
            scale = self._constant_capital / np.where(book.value > 0, book.value, 1)
        elif window.liquidity is not None:
            so_far = np.append(self._previous(self._marks.scale, 1), self._mark(window, book).scale)
            scale = np.where(so_far > 0, so_far, 1)[window.bars - self._next_bar]
        return instruct(
            window, book, self._waiting[window.columns], lacks_cash, scale, self._costs, self._settings.band
        )

    def _previous(self, by_bar: Array, at_first: float) -> float:
        return float(by_bar[self._next_bar - 1]) if self._next_bar else at_first

    def _mark(self, window: Window, book: Book) -> _Marks:
        """vectorbt knows no interest or borrow cost. Each bar's is added to its return, and so scales the account."""
        after = window.last_rows + 1
        cash, positions = book.cash[after], book.shares[after] * window.close
        long, short = total(np.maximum(positions, 0)), total(np.maximum(-positions, 0))
        value = net_value(cash, long - short)
        earlier_cash, earlier_short = (
            np.append(self._previous(so_far, 0), now[:-1])
            for so_far, now in ((self._marks.cash, cash), (self._marks.short, short))
        )
        periods = np.maximum(window.bars[window.last_rows] - 1, 0)
        interest, financing, borrow = self._rates.accrued(earlier_cash, earlier_short, periods)
        growth = 1 + (interest - financing - borrow) / np.where(value > 0, value, np.inf)
        return _Marks(value, cash, long, short, np.append(self._previous(self._marks.scale, 1), growth).cumprod()[1:])

    def _record(
        self, window: Window, book: Book, fills: Fills, sent: Instructions, due: Instructions, settled_rows: int
    ) -> None:
        """Keep the whole bars among the settled rows, up to any ruin."""
        marks, first = self._mark(window, book), self._next_bar
        # vectorbt rejects every order once equity is gone and lets the short ride, so a bankrupt account could recover.
        failed = (marks.value <= _RUINED_BELOW * self._settings.capital) | (marks.scale <= 0)
        failed[window.bars[(book.value <= 0) & due.attempted.any(axis=1)] - first] = True
        count = int(window.last_rows.searchsorted(settled_rows))
        if failed[:count].any():
            count, self._ruined = int(failed.argmax()) + 1, True
        rows, self._next_bar = int(window.last_rows[count - 1]) + 1, first + count
        for name, values in vars(marks).items():
            getattr(self._marks, name)[first : self._next_bar - self._ruined] = values[: count - self._ruined]
        self._cash = book.cash[rows]
        self._shares[window.columns], self._waiting[window.columns] = book.shares[rows], due.waiting[rows - 1]
        kept = slice(fills.row.searchsorted(rows))
        row, column, shares = fills.row[kept], fills.column[kept], fills.shares[kept]
        share_traded = np.abs(shares) * window.price[row, column] / book.value[row]
        impact = sent.impact[row, column] if window.liquidity else None
        bars = window.bars[row]
        self._turnover[first : self._next_bar] = np.bincount(bars - first, share_traded, count)
        if impact is not None:
            self._impact_paid[first : self._next_bar] = np.bincount(bars - first, share_traded * impact, count)
        if not self._keeps_orders:
            return
        before = book.shares[row, column]
        self._round_trips += int(((before != 0) & (np.sign(before + shares) != np.sign(before))).sum())
        short = np.flatnonzero(due.lacks_cash[:rows])
        self._shortfalls += int(np.count_nonzero(due.missing[short]))
        self._largest_shortfall = (due.missing[short] / book.value[short, None]).max(initial=self._largest_shortfall)
        columns, targets = window.columns[column].astype(np.int16), window.target[row, column]
        self._orders.append(
            Orders(
                self._market, self._costs, bars.astype(np.int32), columns, window.is_open[row], shares, targets, impact
            )
        )

    def curve(self) -> EquityCurve:
        marks = self._marks
        alive = marks.value > 0
        value = np.where(alive, marks.value, np.inf)
        return EquityCurve(
            times=self._market.times,
            capital=self._settings.capital,
            equity=marks.value * marks.scale,
            risk_free=np.where(alive[:-1], self._rates.risk_free, 0),
            long_exposure=marks.long / value,
            short_exposure=marks.short / value,
            turnover=by_period(self._turnover),
            impact=by_period(self._impact_paid),
        )

    def portfolio(self) -> Portfolio:
        marks, orders = self._marks, Orders.joined(self._orders)
        carried = self._rates.accrued(marks.cash[:-1], marks.short[:-1], np.arange(len(marks.cash) - 1))
        interest, financing, borrow = (part * marks.scale[:-1] for part in carried)
        fees, spread, impact = np.sum([part.paid() for part in self._orders], axis=0)
        return Portfolio(
            **vars(self.curve()),
            orders=orders,
            rates=self._rates,
            scale=marks.scale,
            cash_income=interest - financing,
            costs=Costs(fees, spread, impact, borrow.sum(), financing.sum()),
            interest_earned=interest.sum(),
            round_trips=self._round_trips,
            shortfalls=self._shortfalls,
            largest_shortfall=self._largest_shortfall,
        )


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
