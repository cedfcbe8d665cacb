"""A page's arrays as one compressed block of bytes. templates/arrays.js reads it back."""

import base64
import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outsample.engine.base.arrays import Array

# A browser adds whole numbers exactly up to 2**53, and a step between two values, doubled, must fit too.
_LARGEST_WHOLE = 2**50


@dataclass(frozen=True)
class Rounded:
    """Values of which only `decimals` places are sent. A smooth curve then takes less than a byte a point."""

    values: Array
    decimals: int


@dataclass(frozen=True)
class PerChoice:
    """A piece of an array for each option of a choice, end to end. The page draws the chosen option's piece."""

    values: Array | pd.DatetimeIndex
    lengths: Array  # one for each option
    choice: str = "symbol"


@dataclass(frozen=True)
class ChosenRows:
    """The cells of a table's rows, for each option of a choice. The page shows the chosen option's."""

    rows: list[list[list[str]]]
    choice: str = "symbol"


def packed(content: Any) -> dict[str, Any]:
    """`content` for JSON, with each array replaced by a reference into `bytes`. Equal arrays travel once."""
    starts: dict[bytes, int] = {}
    size = 0

    def stored(block: bytes) -> int:
        nonlocal size
        if block not in starts:
            starts[block], size = size, size + len(block)
        return starts[block]

    def pack(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: pack(item) for key, item in value.items()}
        if isinstance(value, list):
            return [pack(item) for item in value]
        if isinstance(value, PerChoice):
            return {"$choice": value.choice, "values": pack(value.values), "stops": pack(value.lengths.cumsum())}
        if isinstance(value, ChosenRows):
            text = json.dumps(value.rows).encode()
            return {"choice": value.choice, "rows": {"$at": stored(text), "length": len(text), "json": True}}
        if not isinstance(value, np.ndarray | pd.DatetimeIndex | Rounded):
            return value
        wholes, given, reading = _whole_numbers(value)
        planes = _byte_planes(wholes, given)
        return {"$at": stored(planes.tobytes()), "planes": len(planes), "length": len(wholes), **reading}

    described = pack(content)
    compressor = zlib.compressobj(4, strategy=zlib.Z_FILTERED)  # suits small, somewhat random numbers
    compressed = b"".join([*map(compressor.compress, starts), compressor.flush()])
    return {"content": described, "bytes": base64.b64encode(compressed).decode()}


def _whole_numbers(values: Array | pd.DatetimeIndex | Rounded) -> tuple[Array, Array, dict[str, Any]]:
    """The values as whole numbers, which of them are not gaps, and how to read them back."""
    if isinstance(values, pd.DatetimeIndex):
        milliseconds = values.as_unit("ms").asi8
        unit = int(np.gcd.reduce(milliseconds)) or 1
        return milliseconds // unit, np.ones(len(values), bool), {"unit": unit, "dates": True}
    if isinstance(values, Rounded):
        scaled, given = np.rint(values.values.astype(float) * 10**values.decimals), np.isfinite(values.values)
        if np.abs(scaled[given]).max(initial=0) < _LARGEST_WHOLE:
            return np.where(given, scaled, 0).astype(np.int64), given, {"divisor": 10**values.decimals}
        values = values.values
    if values.dtype.kind in "iub":
        return values.astype(np.int64), np.ones(len(values), bool), {}
    bits = values.astype(float).clip(-1e38, 1e38).astype(np.float32).view(np.int32)
    return bits.astype(np.int64), np.isfinite(values), {"floats": True}


def _byte_planes(wholes: Array, given: Array) -> Array:
    """[bytes, values] each step from the last value, lowest bytes first, so that like bytes compress together.

    A step s is written as 2s + 1 if it is zero or more, and as -2s if not. That leaves 0 for a gap.
    """
    steps, codes = np.diff(wholes[given], prepend=0), np.zeros(len(wholes), "<u8")
    codes[given] = np.where(steps < 0, -2 * steps, 2 * steps + 1)
    width = (int(codes.max(initial=0)).bit_length() + 7) // 8
    return codes.view(np.uint8).reshape(-1, 8).T[:width]
