"""Drives chains to their ends, keeping every worker fed."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from outsample.engine.walk.chains import Chain, Segment, Work
from outsample.engine.walk.workers import cluster_workers, default_jobs, local_workers

# Quick fits pay for starting workers only in their thousands.
_MOST_QUICK_STEPS_HERE = 5_000
# Enough waiting tasks that workers stay busy while this process imports or writes; few enough to bound memory.
_TASKS_A_WORKER = 3


@dataclass(frozen=True)
class Resources:
    """How a run may use the machine. None of it changes a forecast."""

    jobs: int | None = None
    cache: bool = True
    scheduler: str | None = None
    progress: Callable[[int, int], None] | None = None  # is told steps done, and steps in all


def _resume(work: Work, result: Any) -> Callable[[], Any] | None:
    try:
        return work.send(result)
    except StopIteration:
        return None


def run_chains(chains: list[Chain], resources: Resources, meanwhile: Callable[[], object]) -> None:
    """`meanwhile` is called while the workers start up, perhaps twice."""
    jobs = resources.jobs or default_jobs()
    quick_steps = sum(_steps(chain) for chain in chains if chain.forecaster.runs == "anywhere")
    shared = jobs > 1 or resources.scheduler
    stays_here = {
        "anywhere": not shared or quick_steps <= _MOST_QUICK_STEPS_HERE,
        "in_parallel": not shared,
        "in_a_worker": False,
    }
    here = [chain for chain in chains if stays_here[chain.forecaster.runs]]
    # Later chains train on more bars, and starting with the longest lets the workers finish together.
    away = [chain for chain in chains if not stays_here[chain.forecaster.runs]]
    away.sort(key=lambda chain: chain.segments[0].spans[0].first_origin, reverse=True)
    total, done = sum(map(_steps, away or here)), 0

    def count(segment: Segment) -> None:
        nonlocal done
        done += len(segment.spans)
        if resources.progress:
            resources.progress(done, total)

    def work_here() -> None:
        with threadpool_limits(1):
            for chain in here:
                work = chain.work((lambda _: None) if away else count)
                task = _resume(work, None)
                while task:
                    task = _resume(work, task())
                dispatcher.collect(timeout=0)

    if resources.progress:
        resources.progress(0, total)
    with ExitStack() as stack:
        workers = (
            cluster_workers(resources.scheduler) if resources.scheduler else local_workers(len(away), jobs, meanwhile)
        )
        dispatcher = _Dispatcher([chain.work(count) for chain in away], lambda: stack.enter_context(workers))
        dispatcher.collect(timeout=0)
        meanwhile()
        if here:
            work_here()
        while dispatcher.running:
            dispatcher.collect(timeout=None)


def _steps(chain: Chain) -> int:
    return sum(len(segment.spans) for segment in chain.segments)


class _Dispatcher:
    """Starts workers only when a chain first asks for work, so a fully cached run starts none."""

    def __init__(self, works: list[Work], start_workers: Callable[[], tuple[Executor, int]]) -> None:
        self.waiting = deque(works)
        self.running: dict[Future[Any], Work] = {}
        self.start_workers = start_workers
        self.executor: Executor | None = None
        self.capacity = 1

    def collect(self, timeout: float | None) -> None:
        finished = wait(self.running, timeout, FIRST_COMPLETED).done if self.running else set()
        for future in finished:
            self._step(self.running.pop(future), future.result())
        while self.waiting and len(self.running) < self.capacity:
            self._step(self.waiting.popleft(), None)

    def _step(self, work: Work, result: Any) -> None:
        if task := _resume(work, result):
            if self.executor is None:
                self.executor, workers = self.start_workers()
                self.capacity = _TASKS_A_WORKER * workers
            self.running[self.executor.submit(_call, task)] = work


def _call(task: Callable[[], Any]) -> Any:
    return task()
