"""What the reader of a result should know about its inputs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    symbol: str  # empty for a note on the whole study
    kind: str
    text: str
