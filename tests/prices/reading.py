"""One symbol of a panel, in the form that the tests of prices compare."""

from types import SimpleNamespace


def only(panel):
    (symbol,) = panel.symbols
    return SimpleNamespace(
        symbol=symbol,
        bars=panel.bars(symbol),
        times=panel.times,
        close=panel.close,
        quoted_close=panel.quoted_close,
        returns=panel.returns,
        in_utc=symbol in panel.in_utc,
    )
