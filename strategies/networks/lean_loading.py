"""Imports Keras without its optional libraries, which take a third of the time and which our networks never use.

Keras then has no scikit-learn wrappers, so this is not for a process that may run users' models.
"""

import importlib
import sys

_HIDDEN = [name for name in ("scipy", "sklearn", "matplotlib", "IPython") if name not in sys.modules]

sys.modules.update(dict.fromkeys(_HIDDEN))  # type: ignore[arg-type]
try:
    importlib.import_module("outsample.strategies.networks.loading")
finally:
    for name in _HIDDEN:
        del sys.modules[name]
