"""Drives chains to their ends, keeping every worker fed."""

from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from outsample.engine.base.progress import Progress
from outsample.engine.dataset.dataset import Dataset
from outsample.engine.dataset.sharing import Handle, InMemory
from outsample.engine.walk.chains import Call, Chain, PlannedTask, Work
from outsample.engine.walk.cluster import cluster_workers
from outsample.engine.walk.workers import Workers, default_jobs, local_workers

# Enough waiting tasks that workers stay busy while this process imports or writes; few enough to bound memory.
_TASKS_A_WORKER = 3


@dataclass(frozen=True)
class Resources:
    """How a run may use the machine. None of it changes a forecast."""

    jobs: int | None = None
    cache: bool = True
    scheduler: str | None = None
    progress: Progress | None = None  # is told the work done, and the work in all


def _resume(work: Work, result: Any) -> Call | None:
    try:
        return work.send(result)
    except StopIteration:
        return None


def run_chains(chains: list[Chain], resources: Resources) -> None:
    jobs = resources.jobs or default_jobs()
    shared = jobs > 1 or resources.scheduler
    stays_here = {"anywhere": True, "in_parallel": not shared, "in_a_worker": False}
    here = [chain for chain in chains if stays_here[chain.forecaster.runs]]
    # Later chains train on more bars, and starting with the longest lets the workers finish together.
    away = [chain for chain in chains if not stays_here[chain.forecaster.runs]]
    away.sort(key=lambda chain: int(chain.tasks[0].plan.steps.first_origin[0]), reverse=True)
    total, done = sum(task.size for chain in chains for task in chain.tasks), 0

    def count(task: PlannedTask | None) -> None:
        nonlocal done
        done += task.size if task else 0
        if resources.progress and total:
            resources.progress(done, total)

    count(None)
    with ExitStack() as stack:
        pool = cluster_workers(resources.scheduler) if resources.scheduler else local_workers(len(away), jobs)
        dispatcher = _Dispatcher([(chain.work(count), chain.dataset) for chain in away], stack, pool)
        dispatcher.collect(timeout=0)
        with threadpool_limits(1) if here else nullcontext():
            for chain in here:
                work = chain.work(count)
                call = _resume(work, None)
                while call:
                    call = _resume(work, call(InMemory(chain.dataset)))
                dispatcher.collect(timeout=0)
        while dispatcher.running:
            dispatcher.collect(timeout=None)


class _Dispatcher:
    """Starts workers, and shares a dataset, only when a chain first asks for work. A cached run does neither."""

    def __init__(
        self, works: list[tuple[Work, Dataset]], stack: ExitStack, pool: AbstractContextManager[Workers]
    ) -> None:
        self.waiting = deque(works)
        self.running: dict[Future[Any], tuple[Work, Dataset]] = {}
        self.stack, self.pool = stack, pool
        self.workers: Workers | None = None
        self.handles: dict[int, Handle] = {}

    def collect(self, timeout: float | None) -> None:
        finished = wait(self.running, timeout, FIRST_COMPLETED).done if self.running else set()
        for future in finished:
            self._step(*self.running.pop(future), future.result())
        while self.waiting and len(self.running) < (_TASKS_A_WORKER * self.workers.count if self.workers else 1):
            self._step(*self.waiting.popleft(), None)

    def _step(self, work: Work, dataset: Dataset, result: Any) -> None:
        if call := _resume(work, result):
            self.workers = self.workers or self.stack.enter_context(self.pool)
            if id(dataset) not in self.handles:
                self.handles[id(dataset)] = self.stack.enter_context(self.workers.share(dataset))
            self.running[self.workers.executor.submit(_make, call, self.handles[id(dataset)])] = work, dataset


def _make(call: Call, handle: Handle) -> Any:
    return call(handle)
