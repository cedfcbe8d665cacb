"""The panel as users' functions see it."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from outsample.engine.base.aligning import aligned
from outsample.engine.base.arrays import Array
from outsample.engine.base.user_errors import blamed_on
from outsample.engine.dataset.formulas import formula_values
from outsample.engine.lookahead.checks import check_ignores_later_rows
from outsample.engine.panel.panel import Panel


class PanelView:
    """Hands out DataFrames of dates by symbols, with NaN where a symbol has no bar.

    `panel["close"]`, or `panel.close`, is any column, outside series, indicator or formula. `panel.members` is true
    where a symbol belongs to the universe. For a target, `panel.horizon` is the number of bars to look ahead.

    Example:
        def volume_share(panel):
            volume = panel["volume"].where(panel.members)
            return volume.div(volume.sum(axis=1), axis=0)
    """

    def __init__(self, frame: Callable[[str], pd.DataFrame], horizon: int) -> None:
        self._frame = frame
        self.horizon = horizon

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._frame(name)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._frame(name)


def checked_values(
    what: str, function: Callable[..., object], panel: Panel, price: str, horizon: int = 0, ahead: int = 0
) -> Array:
    """[R] a user's function of the panel, once it is shown to look no more than `ahead` dates ahead."""
    grids = {"members": np.ones(panel.row.shape, bool) if panel.member is None else panel.member}

    def compute(dates: int) -> Array:
        def frame(name: str) -> pd.DataFrame:
            if name not in grids:
                grids[name] = panel.wide(formula_values(name, panel, price))
            return pd.DataFrame(grids[name][:dates], panel.times[:dates].rename("date"), panel.symbols, copy=True)

        values = aligned(_by_date(function(PanelView(frame, horizon))), panel.times[:dates], panel.symbols)
        if values.shape not in ((dates,), (dates, len(panel.symbols))):
            raise ValueError(f"it must return a DataFrame of dates by symbols, not shape {values.shape}")
        return values

    with blamed_on(what):
        # Gaps inside a symbol's life are where a backward fill shows.
        gaps = (panel.row < 0) & (np.maximum.accumulate(panel.row) >= 0) & (np.roll(panel.row, -1, axis=0) >= 0)
        inputs = pd.DataFrame({"gap": np.where(gaps.any(axis=1), np.nan, 0)}, panel.times)
        return panel.long(check_ignores_later_rows(what, compute, inputs, ahead=ahead))


def _by_date(given: object) -> object:
    """A stacked result is unstacked. One with any other index would be aligned to nothing."""
    if isinstance(given, pd.Series) and given.index.nlevels == 2:
        given = given.unstack(int(isinstance(given.index.levels[0], pd.DatetimeIndex)))
    if isinstance(given, pd.Series | pd.DataFrame) and len(given) and not isinstance(given.index, pd.DatetimeIndex):
        raise ValueError(f"it must return values by date, and the first is labelled {given.index[0]!r}")
    return given
