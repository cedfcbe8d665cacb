"""TensorFlow, set up for a worker: quiet, and with a single thread."""

import logging
from contextlib import suppress

from outsample.strategies.networks.loading import keras, silenced, tf, xla

tf.get_logger().setLevel(logging.ERROR)
with silenced():
    GPUS = tf.config.list_physical_devices("GPU")
with suppress(RuntimeError):  # TensorFlow has already run in this process, so these are fixed
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    for gpu in GPUS:
        tf.config.experimental.set_memory_growth(gpu, True)

__all__ = ["GPUS", "keras", "tf", "xla"]
