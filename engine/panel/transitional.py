# type: ignore
"""TRANSITIONAL: one symbol of a panel, for code that has not moved to the panel's arrays yet."""

from outsample.engine.base.arrays import shifted


class SymbolView:
    def __init__(self, panel, symbol):
        rows = panel.spans[symbol]
        self.symbol, self.bars, self.in_utc = symbol, panel.bars(symbol), symbol in panel.in_utc
        self.times, self.close, self.quoted_close = self.bars.index, panel.close[rows], panel.quoted_close[rows]
        self.factor, self.volatility = self.close / self.quoted_close, panel.volatility[rows]
        self.returns = self.close / shifted(self.close, 1) - 1
        self.digest, self.bar_hashes = panel.digests[symbol], panel.bar_marks[rows]

    def future_returns(self, price, horizon):
        return shifted(self.bars[price].to_numpy(), -horizon) / self.close - 1
