"""What this release corrected, so that `check` can tell a user that the change is ours and not theirs."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from outsample.engine.results.findings import Findings
from outsample.regression.differences import Difference, Stage

_STAGES: tuple[Stage, ...] = ("inputs", "forecasts", "trading", "statistics")


@dataclass(frozen=True)
class Correction:
    release: str
    stage: Stage  # the first that it can change
    text: str
    # From the saved summary and the replay: the models whose results it can have changed.
    touches: Callable[[dict[str, Any], Findings], Collection[str]]
    redefined: tuple[str, ...] = ()  # figures that mean something else since, and so are not compared


CORRECTIONS: tuple[Correction, ...] = ()


def redefined_figures(before: dict[str, Any], after: dict[str, Any]) -> tuple[str, ...]:
    return tuple(key for one in _between(before, after) for key in one.redefined)


def explanations(before: dict[str, Any], findings: Findings, differences: list[Difference]) -> Iterator[str]:
    """A sentence for each correction that applies to this study, and to a model and stage that differ."""
    for one in _between(before, findings.summary):
        reached = [found for found in differences if found.stage in _STAGES[_STAGES.index(one.stage) :]]
        touched = set(one.touches(before, findings)) if reached else set()
        if touched and any(touched & set(found.models) or not found.models for found in reached):
            yield f"Release {one.release} of Outsample changed this result: {one.text}"


def _between(before: dict[str, Any], after: dict[str, Any]) -> list[Correction]:
    first, last = sorted(_numbers(side["versions"]["outsample"]) for side in (before, after))
    return [one for one in CORRECTIONS if first < _numbers(one.release) <= last]


def _numbers(release: str) -> list[int]:
    return [int(part) for part in release.split(".") if part.isdecimal()]
