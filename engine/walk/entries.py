"""How fits and outcomes are laid out as the store's named arrays."""

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.dataset.scaling import Scaling
from outsample.engine.walk.protocol import Fit
from outsample.engine.walk.task import Outcome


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


def pack_outcome(outcome: Outcome) -> dict[str, Array]:
    return pack_fits(outcome.fits, with_state=False) | {
        "symbols": np.array(list(outcome.forecasts), dtype=str),
        "origins": np.array([returns.shape[1] for returns in outcome.forecasts.values()], dtype=int),
        "forecasts": np.concatenate([*outcome.forecasts.values()] or [np.empty((0, 0, 0))], axis=1),
        "scalings": np.array([(scaling.offset, scaling.spread) for scaling in outcome.scalings.values()]),
    }


def unpack_outcome(entry: dict[str, Array]) -> Outcome:
    symbols = entry["symbols"].tolist()
    forecasts = np.split(entry["forecasts"], entry["origins"].cumsum(), axis=1)[:-1]
    scalings = [Scaling(*pair) for pair in entry["scalings"]]
    return Outcome(
        unpack_fits(entry), dict(zip(symbols, forecasts, strict=True)), dict(zip(symbols, scalings, strict=True))
    )
