"""Work on large arrays runs beside other such work, since NumPy and Arrow release Python's lock."""

import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from outsample.engine.base.progress import tracked

# Each thread holds grids of the whole market, and more would mostly wait for the lock.
_THREADS = 2
_LEAST_BARS = 200_000

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def in_threads(stage: str, function: Callable[[Item], Answer], items: Sequence[Item], bars: int) -> list[Answer]:
    """`function` of each item, in order, with progress. On few `bars` threads gain nothing, and none is started."""
    if bars < _LEAST_BARS:
        return [function(item) for item in tracked(stage, items)]
    threads = ThreadPoolExecutor(_THREADS)
    try:
        futures = [threads.submit(contextvars.copy_context().run, function, item) for item in items]
        return [future.result() for future in tracked(stage, futures)]
    finally:
        threads.shutdown(cancel_futures=True)
