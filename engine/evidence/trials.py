"""The workspace's record of everything that was tried. One file a trial, so that runs can share it without locks."""

import math
from dataclasses import asdict, dataclass, replace
from datetime import datetime

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import home, json_text, read_stored, write_atomically

FORMAT = 1


@dataclass(frozen=True)
class Trial:
    key: str  # the same for the same model, walk, rule and symbols
    model: str
    kind: str
    rule: str
    symbols: list[str]
    scenario: str
    sharpe: float = math.nan
    first_run: str = ""


def read_trials() -> list[Trial]:
    trials = []
    for path in (home() / "trials").glob("*.json"):
        stored = read_stored(path, FORMAT)
        del stored["format"]
        try:
            trial = Trial(**stored)
        except TypeError as error:
            raise InputError(f"{path} is not a trial. Restore it, or delete it.") from error
        trials.append(replace(trial, sharpe=math.nan) if stored.get("sharpe") is None else trial)
    return sorted(trials, key=lambda trial: (trial.first_run, trial.key))


def record_trials(trials: list[Trial]) -> None:
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    for trial in trials:
        if not (path := home() / "trials" / f"{trial.key}.json").exists():
            write_atomically(path, json_text({"format": FORMAT, **asdict(trial), "first_run": now}).encode())
