"""TRANSITIONAL"""

from dataclasses import asdict

from outsample.engine.trading.performance import FLAT, beta, compounded, performance, sharpe  # noqa: F401


def trading_figures(portfolio, passive, bars_per_year, label):  # type: ignore[no-untyped-def]
    return asdict(performance(portfolio, passive))
