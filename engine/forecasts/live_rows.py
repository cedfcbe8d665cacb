"""A live record, which `outsample forecast` appends to, read as a file of signals."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from outsample.engine.base.errors import InputError
from outsample.engine.tables.numbers import number_reader
from outsample.engine.tables.table import Table

RECORD_FORMAT = 1


@dataclass(frozen=True)
class LiveRows:
    table: Table
    neutral: float | Literal["auto", "none"] = "auto"
    notes: tuple[str, ...] = ()


def live_rows(table: Table, count_late: bool) -> LiveRows:
    """A record without the entries that were made once their outcome could be known. Any other table stays whole."""
    if not {"record_format", "live"} <= set(table.names):
        return LiveRows(table)
    numbers = number_reader(table, [], ".")
    if (newest := np.nan_to_num(numbers(table.names.index("record_format"))).max()) > RECORD_FORMAT:
        raise InputError(f"{table.source} has format {newest:g}, from a later release. Upgrade Outsample to open it.")
    is_live = numbers(table.names.index("live")) == 1
    if not (is_live.any() or count_late):
        raise InputError(
            f"{table.source} has no live entries: each was made after its outcome could be known. "
            "To judge them all the same, set count_late = true in its [[models]] table."
        )
    fate = "count all the same" if count_late else "are left out"
    late = (
        f"has {np.count_nonzero(~is_live):,} entries that were made after their outcome could be known, which {fate}."
    )
    kept = is_live | count_late
    level = numbers(table.names.index("neutral"))[kept][-1] if "neutral" in table.names else np.nan
    return LiveRows(table.rows(kept), "none" if np.isnan(level) else float(level), () if is_live.all() else (late,))
