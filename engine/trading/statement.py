"""The account's record, which grows a window at a time and ends as a portfolio."""

from typing import NamedTuple

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.trading.costs import TradingCosts
from outsample.engine.trading.instructions import Instructions, standing
from outsample.engine.trading.market import Market
from outsample.engine.trading.orders import Orders
from outsample.engine.trading.portfolio import Costs, EquityCurve, Portfolio, by_period
from outsample.engine.trading.rates import Rates
from outsample.engine.trading.simulate import Fills
from outsample.engine.trading.window import DUST, Book, Window, net_value, total

_RUINED_BELOW = 1e-40


class _Marks(NamedTuple):
    """The account at some closes, in the book's money."""

    value: Array
    cash: Array
    long: Array
    short: Array
    scale: Array  # equity over value: what interest and borrow cost have come to so far


class Statement:
    """`cash`, `shares` and `waiting` are as they stand before `next_bar`."""

    def __init__(self, market: Market, capital: float, costs: TradingCosts, rates: Rates, keeps_orders: bool) -> None:
        self._market, self._capital, self._costs, self._rates = market, capital, costs, rates
        bars, symbols = len(market.times), len(market.symbols)
        self.next_bar, self.ruined = 0, False
        self.cash, self.shares, self.waiting = capital, np.zeros(symbols), np.zeros(symbols, bool)
        self._marks, self._last = _Marks(*np.zeros((5, bars))), _Marks(*np.array([[capital], [0], [0], [0], [1.0]]))
        self._turnover, self._impact_share = np.zeros((2, bars))
        self._keeps_orders = keeps_orders
        self._orders: list[Orders] = []
        self._fees = self._value_traded = self._impact_paid = self._largest_shortfall = 0.0
        self._round_trips = self._shortfalls = 0
        self._counted_as_short = np.zeros(symbols, bool)

    def scale_by_row(self, window: Window, book: Book) -> Array:
        """[rows] equity over the book's value, as of the close before each row."""
        scale = np.append(self._last.scale, self._marked(window, book).scale)
        by_row: Array = np.where(scale > 0, scale, 1)[window.bars - self.next_bar]
        return by_row

    def _marked(self, window: Window, book: Book) -> _Marks:
        """vectorbt knows no interest or borrow cost. Each bar's is added to its return, and so scales the account."""
        after = window.last_rows + 1
        cash, positions = book.cash[after], book.shares[after] * window.close
        long, short = total(np.maximum(positions, 0)), total(np.maximum(-positions, 0))
        value, periods = net_value(cash, long - short), np.maximum(window.bars[window.last_rows] - 1, 0)
        cash[np.abs(cash) <= DUST * value] = 0
        earlier_cash, earlier_short = np.append(self._last.cash, cash[:-1]), np.append(self._last.short, short[:-1])
        interest, financing, borrow = self._rates.accrued(earlier_cash, earlier_short, periods)
        growth = 1 + (interest - financing - borrow) / np.where(value > 0, value, np.inf)
        return _Marks(value, cash, long, short, np.append(self._last.scale, growth).cumprod()[1:])

    def add(self, window: Window, book: Book, fills: Fills, sent: Instructions, settled_rows: int) -> None:
        """Keep the whole bars among the settled rows, up to any ruin."""
        marks, first = self._marked(window, book), self.next_bar
        # vectorbt rejects every order once equity is gone and lets the short ride, so a bankrupt account could recover.
        failed = (marks.value <= _RUINED_BELOW * self._capital) | (marks.scale <= 0)
        failed[window.bars[book.value <= 0] - first] = True
        bars = alive = int(window.last_rows.searchsorted(settled_rows))
        if failed[:bars].any():
            alive, self.ruined = int(failed.argmax()), True
            bars = alive + 1
        for so_far, new in zip(self._marks, marks, strict=True):
            so_far[first : first + alive] = new[:alive]
        rows = int(window.last_rows[bars - 1]) + 1
        self._add_fills(window, book, fills, sent, rows)
        self.next_bar, self.cash, self._last = (
            first + bars,
            book.cash[rows],
            _Marks(*(new[[bars - 1]] for new in marks)),
        )
        self.shares[window.columns], self.waiting[window.columns] = book.shares[rows], sent.waiting[rows - 1]

    def _add_fills(self, window: Window, book: Book, fills: Fills, sent: Instructions, rows: int) -> None:
        kept = slice(fills.row.searchsorted(rows))
        row, column, shares = fills.row[kept], fills.column[kept], fills.shares[kept]
        cells, impact = row * len(window.columns) + column, None
        traded = np.abs(shares) * window.price.take(cells)
        value = np.where(book.value[:rows] > 0, book.value[:rows], np.inf)
        np.add.at(self._turnover, window.bars[:rows], np.bincount(row, traded, rows) / value)
        if window.liquidity is not None:
            impact = sent.impact.take(cells)
            paid = np.bincount(row, traded * impact, rows)
            np.add.at(self._impact_share, window.bars[:rows], paid / value)
            self._impact_paid += paid.sum()
        if not self._keeps_orders:
            return
        self._fees += fills.fee[kept].sum()
        self._value_traded += traded.sum()
        before = book.shares.take(cells)
        self._round_trips += int(np.count_nonzero((before != 0) & (np.sign(before + shares) != np.sign(before))))
        if sent.lacks_cash[:rows].any() or self._counted_as_short.any():
            self._add_shortfalls(window, sent.missing[:rows] / value[:, None])
        places = window.bars.astype(np.int32)[row], window.columns.astype(np.int16)[column], window.is_open[row]
        self._orders.append(Orders(self._market, self._costs, *places, shares, window.target.take(cells), impact))

    def _add_shortfalls(self, window: Window, missing: Array) -> None:
        """A purchase counts once, however often it is sent again."""
        short = missing > 0
        uncounted = standing(window.issued[: len(short)], short, ~self._counted_as_short[window.columns])
        self._counted_as_short[window.columns] = ~uncounted[-1] | short[-1]
        self._shortfalls += int(np.count_nonzero(short & uncounted))
        self._largest_shortfall = missing.max(initial=self._largest_shortfall)

    def top_up(self) -> None:
        """Pay cash in or out, so that the book is worth the capital again. Returns are not touched."""
        last = self._last
        paid_in = self._capital - last.value
        self.cash += float(paid_in[0])
        scale = last.scale * last.value / self._capital
        self._last = last._replace(value=last.value + paid_in, cash=last.cash + paid_in, scale=scale)

    def curve(self) -> EquityCurve:
        marks = self._marks
        value = np.where(marks.value > 0, marks.value, np.inf)
        return EquityCurve(
            times=self._market.times,
            capital=self._capital,
            equity=marks.value * marks.scale,
            risk_free=np.where(marks.value[:-1] > 0, self._rates.risk_free, 0),
            long_exposure=marks.long / value,
            short_exposure=marks.short / value,
            turnover=by_period(self._turnover),
            impact=by_period(self._impact_share),
        )

    def portfolio(self) -> Portfolio:
        marks = self._marks
        carried = self._rates.accrued(marks.cash[:-1], marks.short[:-1], np.arange(len(marks.cash) - 1))
        interest, financing, borrow = (part * marks.scale[:-1] for part in carried)
        spread = self._value_traded * self._costs.spread
        return Portfolio(
            **vars(self.curve()),
            orders=Orders.joined(self._orders),
            rates=self._rates,
            scale=marks.scale,
            cash_income=interest - financing,
            costs=Costs(self._fees, spread, self._impact_paid, borrow.sum(), financing.sum()),
            interest_earned=interest.sum(),
            round_trips=self._round_trips,
            shortfalls=self._shortfalls,
            largest_shortfall=self._largest_shortfall,
        )
