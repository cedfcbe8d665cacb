"""Whole processes, timed and weighed, each in a scratch workspace."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import tomli_w

OUTSAMPLE = str(Path(sys.executable).with_name("outsample"))


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_bytes: int = 0  # of all its processes together


@contextmanager
def scratch() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["OUTSAMPLE_HOME"] = str(Path(folder, "home"))
        os.environ["XDG_CACHE_HOME"] = str(Path(folder, "cache"))  # so that nothing has been compiled yet
        yield


def scenario(path: str = "scenario.toml", **keys: Any) -> str:
    Path(path).write_text(tomli_w.dumps(keys))
    return path


def process(*command: object, status: int = 0, weigh: bool = False, env: dict[str, str] | None = None) -> Measured:
    peak = 0
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        running = psutil.Popen(
            list(map(str, command)), stdout=log, stderr=subprocess.STDOUT, env=os.environ | (env or {})
        )
        while weigh and running.poll() is None:
            with suppress(psutil.Error):
                # Proportional sizes, so that pages which processes share count once.
                peak = max(
                    peak, sum(one.memory_full_info().pss for one in (running, *running.children(recursive=True)))
                )
            time.sleep(0.2)
        ended, seconds = running.wait(), time.perf_counter() - start
        if ended != status:
            log.seek(0)
            raise SystemExit(f"{command} ended with {ended}:\n{log.read()[-2000:]}")
    return Measured(seconds, peak)


def uncached_run(path: str, *options: object, weigh: bool = False) -> Measured:
    return process(OUTSAMPLE, "run", path, "--no-cache", "--out", "out", *options, weigh=weigh)


def heading(*cells: str) -> None:
    print(f"\n| {' | '.join(cells)} |\n{'|---' * len(cells)}|", flush=True)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
