"""vectorbt's codes and record types, without the rest of it.

Importing the package would be over half of a small run, and its engine needs only `vectorbt.portfolio.enums`.
"""

import importlib
import importlib.util
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

_PACKAGES = ("vectorbt", "vectorbt.utils", "vectorbt.portfolio")
_set_aside: dict[str, ModuleType] = {}
_one_at_a_time = threading.Lock()


@contextmanager
def vectorbt_enums() -> Iterator[Any]:
    """The module, which the engine too can import meanwhile. Afterwards `import vectorbt` is as it always was."""
    with _one_at_a_time:
        is_imported = "vectorbt" in sys.modules
        try:
            if not is_imported:
                sys.modules.update(_set_aside)
                for name in (name for name in _PACKAGES if name not in sys.modules):
                    spec = importlib.util.find_spec(name)
                    assert spec
                    sys.modules[name] = importlib.util.module_from_spec(spec)  # its __init__ is never run
            yield importlib.import_module("vectorbt.portfolio.enums")
        finally:
            if not is_imported:
                ours = _set_aside or [name for name in list(sys.modules) if name.partition(".")[0] == "vectorbt"]
                _set_aside.update({name: sys.modules.pop(name) for name in ours})
