"""How fits and forecasts are laid out as the store's named arrays."""

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.walk.protocol import Fit
from outsample.engine.walk.task import TaskResult


def _under(entry: dict[str, Array], prefix: str) -> dict[str, Array]:
    return {name.removeprefix(prefix): array for name, array in entry.items() if name.startswith(prefix)}


def _named(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {prefix + name: array for name, array in arrays.items()}


def pack_fits(fits: list[Fit], with_state: bool = True) -> dict[str, Array]:
    entry = {"seeds": np.array(len(fits))}
    for member, fit in enumerate(fits):
        entry |= _named(f"diagnostics{member}:", fit.diagnostics)
        if with_state:
            entry |= _named(f"state{member}:", fit.state)
    return entry


def unpack_fits(entry: dict[str, Array]) -> list[Fit]:
    return [
        Fit(_under(entry, f"state{member}:"), _under(entry, f"diagnostics{member}:"))
        for member in range(int(entry["seeds"]))
    ]


def pack_result(result: TaskResult) -> dict[str, Array]:
    return pack_fits(result.fits, with_state=False) | {"labels": result.labels}


def unpack_result(entry: dict[str, Array]) -> TaskResult:
    return TaskResult(unpack_fits(entry), entry["labels"])
