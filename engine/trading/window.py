"""A stretch of bars that is simulated at once, and the state of the account through it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.trading.costs import Liquidity
from outsample.engine.trading.fills import FillPoints, fill_prices
from outsample.engine.trading.market import Market
from outsample.engine.trading.simulate import Fills
from outsample.engine.trading.targets import Targets

# Less than this share of a sum of money is rounding.
DUST = 1e-9


def net_value(cash: Array, positions: Array) -> Array:
    """Their sum, which is zero where they cancel but for rounding."""
    return np.where(np.abs(cash + positions) > DUST * np.abs(cash), cash + positions, 0)


def total(values: Array) -> Array:
    """Sums over symbols, from left to right, so that a symbol which is only held later changes no digit."""
    sums: Array = values.cumsum(axis=1)[:, -1]
    return sums


@dataclass(frozen=True)
class Window:
    """Grids are rows by the symbols that are held or wanted in this stretch.

    A row is a moment at which orders fill. A bar has one, or two where some symbols trade at its open and others at
    its close.
    """

    bars: Array  # [rows] positions in the market's times
    last_rows: Array  # [bars] each bar's last row
    is_open: Array  # [rows]
    columns: Array  # positions in the market's symbols
    close: Array  # [bars, symbols]
    price: Array  # where orders fill; the last close for a symbol that does not trade in this row
    target: Array
    issued: Array  # whether a new order reaches the market in this row
    can_buy: Array
    can_sell: Array
    liquidity: Liquidity | None

    @cached_property
    def net_target(self) -> Array:
        """[rows]"""
        return total(self.target)


def make_window(
    market: Market, points: FillPoints, targets: Targets, liquidity: Liquidity | None, span: slice, held: Array
) -> Window:
    """The bars in `span`. `held` [M] says which symbols the account brings into it."""
    decisions = np.arange(span.start - 1, span.stop) - points.delay
    due = targets.weights[decisions]
    due[decisions < 0] = 0
    active = held | due[1:].any(axis=0)
    active[0] |= not active.any()
    columns = np.flatnonzero(active)

    def part(grid: Array) -> Array:
        return grid if len(columns) == len(active) else grid.take(columns, axis=1)

    due, at_open, close = part(due), part(points.at_open[span]), part(market.close[span])
    issued = (due[1:] != due[:-1]) | (targets.decided[decisions[1:]] & (decisions[1:] >= 0))[:, None]
    # An order on the last close could earn nothing within the test, so none is sent.
    in_time = (decisions[1:] < len(market.times) - 1)[:, None]
    opens, closes = points.trades_at_open[span], points.trades_at_close[span]
    own = np.arange(len(opens)).repeat(1 + (opens & closes))
    is_last = np.diff(own, append=-1) != 0
    is_open, bars = ~is_last | ~closes[own], own + span.start
    price = close[own]
    if opens.any():
        earlier = np.vstack([part(market.close[[max(span.start - 1, 0)]]), close[:-1]])
        price[is_open] = np.where(at_open, fill_prices(market, at_open, span, columns), earlier)[opens]
    trades_now = (at_open[own] == is_open[:, None]) & in_time[own]
    # A position in a delisted symbol can always be closed, at its last close.
    closes_out = part(market.delisted[span]) & (due[1:] == 0)
    return Window(
        bars=bars,
        last_rows=np.flatnonzero(is_last),
        is_open=is_open,
        columns=columns,
        close=close,
        price=price,
        target=due[1:][own],
        issued=issued[own] & (np.diff(own, prepend=-1) != 0)[:, None],
        can_buy=(part(market.can_buy[span]) | closes_out)[own] & trades_now,
        can_sell=(part(market.can_sell[span]) | closes_out)[own] & trades_now,
        liquidity=liquidity and liquidity.at(bars, columns),
    )


@dataclass(frozen=True)
class Book:
    """Shares and cash before each row of a window, and after the last. It knows no interest or borrow cost."""

    shares: Array  # [rows + 1, symbols]
    cash: Array  # [rows + 1]
    held: Array  # [rows, symbols] the value of each position, just before the row's orders
    value: Array  # [rows] and that of the whole account


def _book(window: Window, shares: Array, cash: Array) -> Book:
    held = shares[:-1] * window.price
    return Book(shares, cash, held, net_value(cash[:-1], total(held)))


def booked(window: Window, cash: float, shares: Array, fills: Fills) -> Book:
    """The running sums behind vectorbt's cash() and assets(), whose wrappers take longer than the simulation."""
    changes = np.zeros((len(window.bars) + 1, len(shares)))
    changes[0], changes[fills.row + 1, fills.column] = shares, fills.shares
    spent = np.bincount(fills.row, fills.shares * fills.price + fills.fee, minlength=len(window.bars))
    return _book(window, changes.cumsum(axis=0), np.append(cash, -spent).cumsum())


def guessed(window: Window, cash: float, shares: Array) -> Book:
    """Exact for the first row. After it, as if every target were met at once and equity stood still."""
    value = cash + total(shares * window.price[:1])
    later_shares, later_cash = window.target * value / window.price, (1 - window.net_target) * value
    return _book(window, np.vstack([shares, later_shares]), np.append(cash, later_cash))
