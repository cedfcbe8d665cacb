"""How much memory this machine can give a study."""

from contextlib import suppress
from pathlib import Path

import psutil

from outsample.engine.base import limits
from outsample.engine.base.errors import InputError

_LIMIT_FILES = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
# Measured on a study of `ridge` and the baselines, from the file to the report.
BYTES_A_BAR = 320
_SHARE_FOR_US = 0.85


def usable_bytes() -> int:
    """Within the container's limit, and with room left for the system."""
    sizes = [psutil.virtual_memory().total]
    for path in _LIMIT_FILES:
        with suppress(OSError, ValueError):
            sizes.append(int(path.read_text()))
    return int(_SHARE_FOR_US * min(sizes))


def refuse_too_many_bars(bars: int, what: str) -> None:
    """For use before the bars are read, as soon as their number is known or can be estimated."""
    limits.refuse_above(bars, limits.BARS, what)
    if bars * BYTES_A_BAR > usable_bytes():
        raise InputError(
            f"{what}: {bars:,} bars need about {bars * BYTES_A_BAR / 1e9:.1f} GB, and this machine can give "
            f"{usable_bytes() / 1e9:.1f} GB. Put fewer symbols or dates in data.files."
        )
