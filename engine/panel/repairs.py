"""What was changed in the vendor's prices, and what could not be settled."""

from dataclasses import dataclass

import pandas as pd

# How many later bars a repair may consult, as the vendor's own correction would.
REPAIR_LOOKAHEAD = 5


@dataclass(frozen=True, slots=True)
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
    """A price that may be an error or may be real. The panel holds it as given."""

    symbol: str
    date: pd.Timestamp
    kind: str
    text: str
    scale: float = 1.0  # if it is an error, what would put right the prices from this date on
