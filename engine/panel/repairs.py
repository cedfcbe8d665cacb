"""What was changed in the vendor's prices, and what could not be settled."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Repair:
    """A row of repairs.csv."""

    symbol: str
    date: pd.Timestamp
    kind: str
    action: str  # what was done, in words
    before: float  # the price as given
    after: float  # the price as used; NaN where it was removed


@dataclass(frozen=True)
class Doubt:
    """A price that may be an error or may be real."""

    symbol: str
    date: pd.Timestamp
    kind: str
    text: str
