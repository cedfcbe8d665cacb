"""Charts of curves over time. Every point is sent, so that the figure under the pointer is that date's own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array
from outsample.reports.chart import DATES, Chart, Trace
from outsample.reports.encoding import Rounded

# In one chart, over all its curves: enough for a model and its benchmark on a million bars.
MOST_POINTS = 2_200_000
# Up to here, digits beyond those shown cost next to nothing.
_FEW_POINTS, _SPARE_DECIMALS = 50_000, 4


@dataclass(frozen=True)
class Scale:
    """How a curve's values are written under the pointer."""

    decimals: int
    percent: bool = False

    @property
    def axis(self) -> dict[str, Any]:
        kind = "%" if self.percent else "f"
        return {"tickformat": f",~{kind}", "hoverformat": f",.{self.decimals}{kind}"}


def time_chart(
    title: str,
    how_to_read: str,
    times: pd.DatetimeIndex,
    scale: Scale,
    shared: list[Trace],
    by_model: dict[str, list[Trace]] | None = None,
    y_axis: dict[str, Any] | None = None,
    height: int = 280,
) -> Chart:
    """A chart of curves that each have a value, or NaN, at every one of `times`.

    Past `MOST_POINTS`, only the dates of the curves' peaks and troughs are sent, and the caption says so.
    """
    traces = [*shared, *(trace for own in (by_model or {}).values() for trace in own)]
    curves = list({id(trace["y"]): trace["y"] for trace in traces}.values())
    rows: Array | slice = slice(None)
    if len(times) * len(curves) > MOST_POINTS:
        # Every curve is sent at every other's extremes too, and dates far apart compress less well.
        stretches = max(MOST_POINTS // (4 * len(curves) ** 2), 100)
        rows = np.unique(np.concatenate([extremes(values, stretches) for values in curves]))
        how_to_read += (
            f" The page holds {len(rows):,} of the {len(times):,} dates, with the peaks and troughs among them."
            " Each figure shown is exact for its date."
        )
    decimals = scale.decimals + 2 * scale.percent + _SPARE_DECIMALS * (len(times) * len(curves) <= _FEW_POINTS)

    def sent(own: list[Trace]) -> list[Trace]:
        return [trace | {"y": Rounded(trace["y"][rows], decimals)} for trace in own]

    views = None if by_model is None else {name: sent(own) for name, own in by_model.items()}
    layout = {"xaxis": DATES, "yaxis": scale.axis | (y_axis or {})}
    return Chart(title, how_to_read, sent(shared), views, layout, height, times[rows])


def extremes(values: Array, stretches: int) -> Array:
    """The rows of both ends, and of the highest and the lowest value in each of so many equal stretches."""
    length = -(-len(values) // stretches)
    parts = np.pad(values, (0, -len(values) % length), mode="edge").reshape(-1, length)
    starts = np.arange(len(parts)) * length
    highs = np.where(np.isnan(parts), -np.inf, parts).argmax(axis=1)
    lows = np.where(np.isnan(parts), np.inf, parts).argmin(axis=1)
    return np.unique(np.concatenate([[0, len(values) - 1], starts + highs, starts + lows]).clip(max=len(values) - 1))


def growth_axis(curves: list[Array]) -> dict[str, Any]:
    """For what 1 grew to: a log scale where the curves span several doublings."""
    low, high = min(map(np.nanmin, curves)), max(map(np.nanmax, curves))
    return {"type": "log", "tickformat": ",.4~g", "nticks": 7} if high > max(2, 4 * low) else {}
