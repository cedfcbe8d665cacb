"""The output folder's networks, their scalers and their TensorBoard logs."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import file_name, json_text
from outsample.engine.walk.protocol import CURVES
from outsample.engine.walk.walk import SavedNetwork, Training
from outsample.output.recognition import SCALER_ENDING

SCALER_FORMAT = 1


def write_networks(networks: list[SavedNetwork], folder: Path) -> None:
    for network in networks:
        own = folder / "networks" / file_name(network.model)
        own.mkdir(parents=True, exist_ok=True)
        scalers = {symbol: vars(scaling) for symbol, scaling in network.scalings.items()}
        text = json_text({"format": SCALER_FORMAT, **network.description, "symbols": scalers})
        (own / f"{file_name(network.symbol)}.keras").write_bytes(network.keras_file)
        (own / f"{file_name(network.symbol)}{SCALER_ENDING}").write_text(text, encoding="utf-8")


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
