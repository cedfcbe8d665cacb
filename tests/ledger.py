"""An account kept one bar and one order at a time. It shares no code with the engine."""

import math
from dataclasses import dataclass, field

import pandas as pd


@dataclass
class Ledger:
    """`bars` maps each symbol to its DataFrame, which may have the flags `can_buy` and `can_sell`.

    Rates are a year. `interest` is a number, or a Series of the rate that holds from each date.
    """

    bars: dict
    fill: str
    fee: float = 1e-4
    slippage: float = 2e-4
    borrow: float = 0.005
    interest: float | pd.Series = 0.0
    financing: float | None = None  # the rate on borrowed cash, over `interest`; by default `borrow`
    impact: float = 0.0
    participation: float = math.inf
    band: float = 0.0
    capital: float = 100_000.0
    tops_up: bool = False  # back to the capital, before the first decision of each 21 bars is traded
    fills: list = field(default_factory=list)

    def equity(self, targets, decisions=None):
        """`targets` holds the weights as of each close, and `decisions` the dates on which all are restored."""
        self.cash, self.shares = self.capital, dict.fromkeys(self.bars, 0.0)
        self.waiting, self.quotes = set(), {symbol: self._quotes(frame) for symbol, frame in self.bars.items()}
        dates, weights = list(targets.index), targets.astype(float).to_dict("records")
        decisions = set(dates if decisions is None else decisions)
        last, wanted = dict.fromkeys(self.bars, 0.0), dict.fromkeys(self.bars, 0.0)
        equity, curve, topped_up = self.capital, [], 0
        for bar, date in enumerate(dates):
            decision = bar if self.fill == "same_close" else bar - 1
            if self.tops_up and decision // 21 > topped_up and dates[decision] in decisions:
                self.cash, topped_up = self.cash + self.capital - self._worth(last), decision // 21
            before = self._worth(last)
            carry = self._carry(last, dates[bar - 1], date) if bar else 0
            today = {symbol: quotes[date] for symbol, quotes in self.quotes.items() if date in quotes}
            gone = [symbol for symbol, frame in self.bars.items() if (date - frame.index[-1]).days > 7]
            closes = last | {symbol: quote["close"] for symbol, quote in today.items()}
            solvent = True
            if 0 <= decision < len(dates) - 1:
                self.waiting |= {s for s in wanted if dates[decision] in decisions or weights[decision][s] != wanted[s]}
                wanted = weights[decision]
                early = {s: quote for s, quote in today.items() if self.fill == "next_open" and quote["open"] > 0}
                late = {s: quote for s, quote in today.items() if s not in early}
                (early or late).update({s: {"volatility": 0, "usual": math.inf} for s in gone if not wanted[s]})
                opens = last | {symbol: quote["open"] for symbol, quote in early.items() if symbol in today}
                for quotes, prices in ((early, opens), (late, closes)):
                    solvent &= self._trade(date, quotes, prices, wanted, 1 if self.tops_up else equity / before)
            last = closes
            equity *= (self._worth(last) + carry) / before
            if not solvent or equity <= 0 or self._worth(last) <= 0:
                return curve + [0.0] * (len(dates) - bar)
            curve.append(equity)
        return curve

    def _quotes(self, frame):
        frame = frame.reindex(columns=frame.columns.union(["open", "volume"]))
        squares = frame["close"].pct_change() ** 2
        volatility = squares.ewm(halflife=20).mean().clip(lower=squares.expanding().mean() / 25) ** 0.5
        usual = (frame["close"] * frame["volume"]).rolling(21, min_periods=1).mean()
        return frame.assign(volatility=volatility.shift(), usual=usual.shift()).to_dict("index")

    def _worth(self, prices):
        return self.cash + sum(shares * prices[symbol] for symbol, shares in self.shares.items())

    def _carry(self, prices, start, end):
        short = sum(-shares * prices[symbol] for symbol, shares in self.shares.items() if shares < 0)
        spread = 0 if self.cash > 0 else self.borrow if self.financing is None else self.financing
        days = pd.date_range(start, end)[:-1]
        rates = [self.interest.asof(day) if isinstance(self.interest, pd.Series) else self.interest for day in days]
        return sum(self.cash * (rate + spread) - short * self.borrow for rate in rates) / 365

    def _largest_order(self, quote):
        moves = self.impact * quote["volatility"]
        share = min(self.participation, (0.05 / moves) ** 2 if moves else math.inf)
        return share * quote["usual"] if share < math.inf else math.inf

    def _trade(self, date, quotes, prices, wanted, scale):
        """False if there is no equity left."""
        value, orders, unfinished = self._worth(prices), {}, set()
        if value <= 0:
            return False
        for symbol in self.waiting & set(quotes):
            amount = wanted[symbol] * value - self.shares[symbol] * prices[symbol]
            if not quotes[symbol].get("can_buy" if amount > 0 else "can_sell", True):
                continue
            self.waiting.remove(symbol)
            if amount and (not wanted[symbol] or abs(amount) > (1e-9 + self.band) * abs(wanted[symbol]) * value):
                cap = self._largest_order(quotes[symbol]) / scale
                orders[symbol] = math.copysign(min(abs(amount), cap), amount)
                unfinished |= {symbol} if abs(amount) > cap else set()

        def slipped(symbol, amount):
            quote = quotes[symbol]
            impact = self.impact and self.impact * quote["volatility"] * math.sqrt(abs(amount) * scale / quote["usual"])
            return amount + abs(amount) * (self.slippage + impact)

        def cost(symbol, amount):
            return slipped(symbol, amount) + abs(slipped(symbol, amount)) * self.fee

        def execute(symbol, amount):
            self.cash -= cost(symbol, amount)
            closes_out = not wanted[symbol] and math.isclose(-amount, self.shares[symbol] * prices[symbol])
            self.shares[symbol] = 0.0 if closes_out else self.shares[symbol] + amount / prices[symbol]
            self.fills.append((date, symbol, amount / prices[symbol]))

        purchases = {symbol: amount for symbol, amount in orders.items() if amount > 0}
        credit = max(sum(wanted.values()) - 1, 0) * value
        if sum(orders.values()) > self.cash + credit + 1e-9 * value:
            unfinished |= set(purchases)
        for symbol in orders.keys() - purchases.keys():
            execute(symbol, orders[symbol])
        low, high = 0.0, 1.0
        if sum(cost(symbol, amount) for symbol, amount in purchases.items()) > self.cash + credit + 1e-9 * value:
            for _ in range(55):
                middle = (low + high) / 2
                too_dear = (
                    sum(cost(symbol, amount * middle) for symbol, amount in purchases.items()) > self.cash + credit
                )
                low, high = (low, middle) if too_dear else (middle, high)
        for symbol, amount in purchases.items():
            if high == 1 or amount * high > 1e-9 * value:
                execute(symbol, amount * high)
        self.waiting |= unfinished
        return True
