"""The one place that imports TensorFlow: quietly, and with a single thread."""

import logging
import os
import warnings
from contextlib import suppress

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["KERAS_BACKEND"] = "tensorflow"


def _quiet_import() -> None:
    # Start-up notices are written by C++ before any log level applies.
    with open(os.devnull, "wb") as nowhere, warnings.catch_warnings(action="ignore"):  # noqa: PTH123
        stderr = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            import tensorflow

            tensorflow.config.list_physical_devices()
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


_quiet_import()

import keras  # noqa: E402
import tensorflow as tf  # noqa: E402
from tensorflow.compiler.tf2xla.python import xla  # noqa: E402

tf.get_logger().setLevel(logging.ERROR)
GPUS = tf.config.list_physical_devices("GPU")
with suppress(RuntimeError):  # TensorFlow has already run in this process, so these are fixed
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    for gpu in GPUS:
        tf.config.experimental.set_memory_growth(gpu, True)

__all__ = ["GPUS", "keras", "tf", "xla"]
