"""An invented market with known edges, members that come and go, and a vendor's errors. It needs no download."""

from pathlib import Path

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array

FILES = ("market.parquet", "members.csv", "signals.csv")
_SYMBOLS, _DAYS, _SECTORS = 80, 2016, 5
_REVERSAL = 0.07  # the share of a day's own move that the next days give back
_SLOW_EDGE = 0.0006  # the daily return of one standard deviation of the monthly signal


def write_demo_market(folder: Path) -> None:
    """Writes `FILES`: eight years of prices, the index's membership, and a vendor's monthly score."""
    random = np.random.RandomState(7)  # whose stream no release of NumPy changes
    days = pd.bdate_range("2016-01-04", periods=_DAYS, name="date")
    symbols = pd.Index([f"S{number:02}" for number in range(_SYMBOLS)], name="symbol")
    month, months = pd.factorize(days.to_period("M"))
    quality = pd.DataFrame(random.standard_normal((len(months) + 1, _SYMBOLS))).ewm(alpha=0.3).mean().to_numpy() * 2.4
    close = random.uniform(20, 200, _SYMBOLS) * np.cumprod(1 + _returns(random) + _SLOW_EDGE * quality[month], axis=0)
    opens = np.vstack([close[:1], close[:-1]]) * (1 + 0.003 * random.standard_normal(close.shape))
    reach = 1 + np.abs(0.005 * random.standard_normal((2, *close.shape)))
    columns = {
        "open": opens,
        "high": np.maximum(opens, close) * reach[0],
        "low": np.minimum(opens, close) / reach[1],
        "close": close,
        "volume": (random.lognormal(14, 0.4, close.shape)).round(),
    }
    bars = pd.DataFrame({name: pd.DataFrame(grid, days, symbols).stack() for name, grid in columns.items()}).round(4)
    bars.loc[(days[1200], "S03"), "open"] = 0
    for day in days[1500:1503]:
        bars.loc[(day, "S04"), ["open", "high", "low", "close"]] *= 100
    # The first ten join late. The last ten leave, and stop trading a month later.
    joins = np.where(np.arange(_SYMBOLS) < 10, random.randint(800, 1700, _SYMBOLS), 0)
    leaves = np.where(np.arange(_SYMBOLS) >= _SYMBOLS - 10, random.randint(900, 1900, _SYMBOLS), _DAYS)
    bars[(np.arange(_DAYS)[:, None] < leaves + 21).ravel()].reset_index().to_parquet(folder / FILES[0], index=False)
    ends = days[np.minimum(leaves, _DAYS - 1)].where(leaves < _DAYS)
    pd.DataFrame({"start": days[joins], "end": ends}, symbols).to_csv(folder / FILES[1])
    # Each month's score is a noisy reading of what the next month will bring.
    scores = pd.DataFrame(quality[1:] + random.standard_normal(quality[1:].shape), months.end_time.normalize(), symbols)
    scores.iloc[:-1].rename_axis("date").stack().round(3).rename("score").to_csv(folder / FILES[2])


def _returns(random: np.random.RandomState) -> Array:
    market = 0.0003 + 0.009 * random.standard_normal((_DAYS, 1)) * random.uniform(0.6, 1.4, _SYMBOLS)
    sectors = 0.005 * random.standard_normal((_DAYS, _SECTORS))[:, np.arange(_SYMBOLS) % _SECTORS]
    own = random.standard_t(6, (_DAYS, _SYMBOLS)) * random.uniform(0.007, 0.018, _SYMBOLS)
    given_back = pd.DataFrame(own).ewm(alpha=0.6).mean().shift(fill_value=0).to_numpy()
    returns: Array = market + sectors + own - _REVERSAL * given_back
    return returns
