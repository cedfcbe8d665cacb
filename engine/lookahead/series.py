"""A leak that is already in an outside series, where cutting off the future changes nothing."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.engine.base.errors import LeakError
from outsample.engine.panel.panel import Panel

# A market that closes later than the prices' own tells their next return with a correlation of about a half.
_MOST_CORRELATION = 0.7
_STANDARD_ERRORS = 5  # since thousands of symbols may be tried
_LEAST_VALUES = 12


def check_series_ignore_later_returns(panel: Panel) -> None:
    """Raises `LeakError` if a series, or its change, all but gives the return up to its own next value."""
    for name, grid in panel.series.items():
        for whose, values, closes in _beside_closes(grid, panel):
            known = ~np.isnan(values)
            new = np.flatnonzero(known)[np.diff(values[known], prepend=np.nan) != 0]
            if len(new) < _LEAST_VALUES:
                continue
            # The usual wait, since a series made from the prices may change because of the return itself.
            wait = int(np.median(np.diff(new)))
            new = new[new + wait < len(closes)]
            values, following = values[new], closes[new + wait] / closes[new]
            for what, given in (("value", values[1:]), ("change", np.diff(values))):
                if (correlation := _implausible_correlation(given, following[1:])) is not None:
                    raise LeakError(
                        f"Series {name} looks ahead: its {what} has a rank correlation of {correlation:.2f} with "
                        f"{whose} return up to its next value. Date each value when it became known, or raise its lag."
                    )


def _beside_closes(grid: Array, panel: Panel) -> Iterator[tuple[str, Array, Array]]:
    if grid.ndim == 1 and len(panel.symbols) > 1:
        moves = np.nan_to_num(panel.close / panel.shifted(panel.close, 1), nan=1)
        yield "the market's", grid, (np.bincount(panel.date, moves) / np.bincount(panel.date)).cumprod()
    for column, (symbol, rows) in enumerate(panel.spans.items()):
        yield f"{symbol}'s", (grid if grid.ndim == 1 else grid[:, column])[panel.date[rows]], panel.close[rows]


def _implausible_correlation(values: Array, returns: Array) -> float | None:
    if not (np.ptp(values) and np.ptp(returns)):
        return None
    correlation = float(pd.Series(values).rank().corr(pd.Series(returns).rank()))
    # Fisher's transformation of a correlation has a standard error of 1 / sqrt(n - 3).
    limit = np.tanh(np.arctanh(_MOST_CORRELATION) + _STANDARD_ERRORS / np.sqrt(len(values) - 3))
    return correlation if abs(correlation) > limit else None
