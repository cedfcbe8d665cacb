"""A network's settings become a forecaster. Loads no TensorFlow."""

from dataclasses import replace

from outsample.engine.dataset.inputs import Inputs
from outsample.strategies.networks.forecaster import WARM_UP_WINDOWS, Network
from outsample.strategies.settings.networks import NetworkSettings


def make_network(settings: NetworkSettings, inputs: Inputs, identity: str) -> Network:
    """`settings` holds none of the user's functions, since it travels to workers."""
    inputs = replace(inputs, warm_up=WARM_UP_WINDOWS if settings.stateful else 0, piece=settings.piece)
    if settings.pooled:  # a market's features are its largest array; one symbol's keep their digits until scaled
        inputs = replace(inputs, dtype="float32")
    return Network(inputs, identity, "in_a_worker", True, settings)
