"""The stages under way, on standard error. A stage that ends quickly is never shown."""

import time
from dataclasses import dataclass

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

_QUIET_SECONDS = 1.5
_LEAST_SECONDS_TIMED = 1
_SECONDS_BETWEEN_LOG_LINES = 30


@dataclass
class Stage:
    name: str
    done: int
    total: int
    started: float
    # When the count first rose, and to what. Until then workers were starting, or the cache was answering.
    first: tuple[float, int] | None = None
    advanced: float = 0

    def advance(self, done: int, total: int, now: float) -> None:
        self.done, self.total, self.advanced, self.first = done, total, now, self.first or (now, done)

    def seconds_left(self, now: float) -> float | None:
        """At the mean pace since the first unit ended. None until enough has been timed."""
        if self.first is None or (timed := self.advanced - self.first[0]) < _LEAST_SECONDS_TIMED:
            return None
        return timed / (self.done - self.first[1]) * (self.total - self.done) - (now - self.advanced)

    def state(self, now: float) -> str:
        share, left = f"{self.done / self.total:.0%}", self.seconds_left(now)
        if left is None or left < 1:
            return share
        return f"{share}, about {f'{left:.0f} s' if left < 90 else f'{left / 60:.0f} min'} left"


class StageDisplay:
    """In a terminal, a bar for each stage that vanishes when it ends. In a log, a line now and then."""

    def __init__(self, console: Console) -> None:
        self._console, self._logged = console, -float("inf")
        self._stages: dict[str, Stage] = {}
        self.live = Live(console=console, get_renderable=self._bars, transient=True, refresh_per_second=4)

    def update(self, name: str, done: int, total: int) -> None:
        now, stage = time.monotonic(), self._stages.get(name)
        if done >= total:
            self._stages.pop(name, None)
            return
        if stage is None or done < stage.done:
            stage = self._stages[name] = Stage(name, done, total, now)
        elif done > stage.done:
            stage.advance(done, total, now)
        is_due = now - stage.started > _QUIET_SECONDS and now - self._logged > _SECONDS_BETWEEN_LOG_LINES
        if is_due and not self._console.is_interactive:
            self._logged = now
            self._console.print(Text(f"{name}: {stage.state(now)}"), soft_wrap=True)

    def _bars(self) -> Table:
        now, grid = time.monotonic(), Table.grid(padding=(0, 1))
        for stage in list(self._stages.values()):
            if now - stage.started > _QUIET_SECONDS:
                grid.add_row(Text(stage.name), ProgressBar(stage.total, stage.done, width=24), stage.state(now))
        return grid
