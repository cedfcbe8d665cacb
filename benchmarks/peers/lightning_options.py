"""Lightning with everything turned off that a timed run does not need."""

import logging

import torch

torch.set_flush_denormal(True)
logging.disable(logging.WARNING)
QUIET = {"accelerator": "cpu"} | dict.fromkeys(
    ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
)
