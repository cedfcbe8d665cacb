"""The output folder's networks, their scalers and their TensorBoard logs."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import file_name, json_text
from outsample.engine.walk.protocol import CURVES
from outsample.engine.walk.walk import SavedNetwork, Training

SCALER_FORMAT = 1
_SCALER_ENDING = ".scaler.json"


def write_networks(networks: list[SavedNetwork], folder: Path) -> None:
    for network in networks:
        own = folder / "networks" / file_name(network.model)
        own.mkdir(parents=True, exist_ok=True)
        scalers = {symbol: vars(scaling) for symbol, scaling in network.scalings.items()}
        text = json_text({"format": SCALER_FORMAT, **network.description, "symbols": scalers})
        (own / f"{file_name(network.symbol)}.keras").write_bytes(network.keras_file)
        (own / f"{file_name(network.symbol)}{_SCALER_ENDING}").write_text(text, encoding="utf-8")


def scaler_files(folder: Path) -> set[Path]:
    """Relative to the folder. Only a network with its scaler beside it is one of ours."""
    return {path.relative_to(folder) for path in folder.glob(f"networks/*/*{_SCALER_ENDING}")}


def remove_networks(folder: Path, scalers: set[Path]) -> None:
    for scaler in (folder / path for path in scalers):
        scaler.with_name(scaler.name.removesuffix(_SCALER_ENDING) + ".keras").unlink(missing_ok=True)
        scaler.unlink(missing_ok=True)
        with suppress(OSError):
            scaler.parent.rmdir()


def check_tensorboard() -> None:
    if find_spec("tensorboard") is None:
        raise InputError("TensorBoard logs need TensorBoard. Install Outsample with its [tensorboard] extra.")


def write_tensorboard(trainings: list[Training], folder: Path) -> None:
    check_tensorboard()
    from tensorboard.summary import Writer

    for one in trainings:
        for seed, fit in enumerate(one.diagnostics):
            run = f"{one.origin:%Y-%m-%dT%H%M%S}-seed{seed}"
            writer = Writer(str(folder / file_name(one.model) / file_name(one.symbol) / run))
            for epoch, values in enumerate(fit["curves"], 1):
                for tag, value in zip(CURVES, values, strict=True):
                    if not np.isnan(value):
                        writer.add_scalar(tag, value, epoch)
            writer.close()
