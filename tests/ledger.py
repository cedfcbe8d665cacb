"""An account kept by hand, one bar and one order at a time. It shares no code with the engine."""

import math


def ledger(bars, targets, fill, fee=1e-4, slippage=2e-4, borrow=0.005, interest=0.0, capital=100_000.0):
    """`bars` maps each symbol to its DataFrame; `targets` is a DataFrame of the weights decided at each close."""
    cash, equity, curve = capital, capital, []
    shares, sent, last_close = dict.fromkeys(bars, 0.0), dict.fromkeys(bars, 0.0), dict.fromkeys(bars, 0.0)
    dates, decided = list(targets.index), targets.to_dict("records")
    quotes = {symbol: frame.to_dict("index") for symbol, frame in bars.items()}

    def worth(prices):
        return cash + sum(shares[symbol] * prices[symbol] for symbol in bars)

    for bar, date in enumerate(dates):
        value_before = worth(last_close)
        short = sum(-shares[symbol] * last_close[symbol] for symbol in bars if shares[symbol] < 0)
        years = (date - dates[bar - 1]).days / 365 if bar else 0
        carry = (cash * interest - short * borrow) * years / value_before
        today = {symbol: quotes[symbol][date] for symbol in bars if date in quotes[symbol]}
        prices = last_close | {symbol: row["open" if fill == "next_open" else "close"] for symbol, row in today.items()}
        wanted = (
            (decided[bar] if bar < len(dates) - 1 else sent)
            if fill == "same_close"
            else decided[bar - 1]
            if bar
            else sent
        )
        value = worth(prices)
        orders = {s: wanted[s] * value - shares[s] * prices[s] for s in today if wanted[s] != sent[s]}
        for symbol in sorted(orders, key=orders.get):
            quantity = orders[symbol] / prices[symbol]
            paid = prices[symbol] * (1 + math.copysign(slippage, quantity))
            if quantity > 0:
                quantity = min(quantity, max(cash, 0) / (paid * (1 + fee)))
            cash -= quantity * paid + abs(quantity) * paid * fee
            shares[symbol] += quantity
            sent[symbol] = wanted[symbol]
        last_close |= {symbol: row["close"] for symbol, row in today.items()}
        equity *= worth(last_close) / value_before + carry
        curve.append(equity)
    return curve
