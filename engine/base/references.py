"""The "file.py:name" by which a scenario points at a user's function. Light to import."""

from typing import NamedTuple


class Reference(NamedTuple):
    file: str
    name: str

    def __str__(self) -> str:
        return f"{self.file}:{self.name}"


def reference_in(value: object) -> Reference | None:
    """None for anything else, such as the name of a built-in rule, or the function itself."""
    if not isinstance(value, str):
        return None
    file, _, name = value.rpartition(":")
    return Reference(file, name) if file.endswith(".py") else None
