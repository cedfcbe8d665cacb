"""A live record beside what the backtest before it led one to expect."""

from dataclasses import dataclass

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.reports.wording import counted, percent

_LEAST_STRETCHES = 3


@dataclass(frozen=True)
class Expectation:
    """One model's live return, against every stretch of as many bars in its backtest.

    Attributes:
        bars: The length of the live record.
        total_return: What it earned after costs.
        expected: The 5th, 50th and 95th percentiles of the stretches' returns; NaN if the backtest is too short.
        percentile: The share of the stretches that earned less.
    """

    bars: int
    total_return: float
    expected: tuple[float, float, float]
    percentile: float

    def sentence(self, model: str) -> str:
        earned = f"Live, {model} earned {percent(self.total_return)} over {counted(self.bars, 'bar')}."
        if np.isnan(self.percentile):
            return f"{earned} The backtest before it is too short to say what to expect."
        low, middle, high = map(percent, self.expected)
        place = (
            "below"
            if self.total_return < self.expected[0]
            else "above"
            if self.total_return > self.expected[2]
            else "within"
        )
        return (
            f"{earned} That is {place} what the backtest led one to expect: "
            f"its stretches of that length earned {middle} at the median, and {low} to {high} nine times in ten."
        )


def expectation(live_returns: Array, backtest_returns: Array) -> Expectation:
    bars, earned = len(live_returns), float(np.prod(1 + live_returns) - 1)
    if len(backtest_returns) < _LEAST_STRETCHES * bars:
        return Expectation(bars, earned, (np.nan, np.nan, np.nan), np.nan)
    growth = np.concatenate([[0], np.log(np.maximum(1 + backtest_returns, 1e-300)).cumsum()])
    stretches = np.expm1(growth[bars:] - growth[:-bars])
    low, middle, high = np.quantile(stretches, [0.05, 0.5, 0.95]).tolist()
    return Expectation(bars, earned, (low, middle, high), float(np.mean(stretches < earned)))
