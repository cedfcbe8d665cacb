"""Sizes past which input is refused. docs/data.md lists them."""

from outsample.engine.base.errors import InputError

FILE_BYTES = 8 * 1024**3
SCENARIO_BYTES = 1024**2
BARS = 30_000_000
SYMBOLS = 5_000
MODELS = 1_000
HORIZON = 1_000
LOOKBACK = 5_000
RIDGE_INPUTS = 2_000
UNITS = 2_048
LAYERS = 16
EPOCHS = 100_000
SEEDS = 100
BATCH = 65_536
ACTIVATIONS = 250_000_000


def refuse_above(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{what}: {count:,} is past the limit of {limit:,}.")
