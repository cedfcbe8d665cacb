"""Loads the functions that a scenario names as "file.py:function", in a form that travels to workers."""

import inspect
import sys
import types
from pathlib import Path
from typing import Any

import cloudpickle

from outsample.engine.base.errors import InputError
from outsample.engine.base.files import digest
from outsample.engine.base.user_errors import blamed_on, is_users_file

_added_folders: list[str] = []


def load_function(reference: str) -> Any:
    file, _, name = reference.rpartition(":")
    if not file:
        raise InputError(f'{reference!r} must look like "file.py:function".')
    path = Path(file).absolute()
    if not path.is_file():
        raise InputError(f"{file}: no such file. In a scenario, paths are relative to the scenario file.")
    function = getattr(_module(path), name, None)
    if not callable(function):
        raise InputError(f"{file} defines no function {name!r}.")
    return function


def _module(path: Path) -> types.ModuleType:
    source = path.read_bytes()
    _import_neighbours_from(path.parent)
    # Named by content: an edit takes effect at once, and a user's engine.py shadows nothing.
    name = f"outsample_user_{digest(str(path), source.hex())}"
    if name not in sys.modules:
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(path)
        try:
            with blamed_on(f"Loading {path.name}"):
                exec(compile(source, str(path), "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _import_neighbours_from(folder: Path) -> None:
    """Two scenarios in one process may each have a helper.py, so only one folder is importable at a time."""
    if str(folder) in sys.path:
        return
    if _added_folders and (earlier := _added_folders.pop()) in sys.path:
        sys.path.remove(earlier)
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__") or ""
            if is_users_file(file) and Path(file).is_relative_to(earlier) and name != "__main__":
                del sys.modules[name]
    sys.path.append(str(folder))
    _added_folders.append(str(folder))


def users_modules(thing: Any) -> list[types.ModuleType]:
    """The user's own modules that a function or object comes from or refers to."""
    found: dict[str, types.ModuleType] = {}
    pending = [thing, *getattr(thing, "__dict__", {}).values()]
    while pending:
        item = pending.pop()
        name = item.__name__ if inspect.ismodule(item) else getattr(item, "__module__", None)
        module = sys.modules.get(name) if isinstance(name, str) else None
        if module and name not in (*found, "__main__") and is_users_file(getattr(module, "__file__", None) or ""):
            found[module.__name__] = module
            pending += vars(module).values()
    return list(found.values())


def portable(thing: Any) -> bytes:
    """The thing with the user's code inside it, since a cluster's workers do not have the user's files."""
    modules = users_modules(thing)
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    with blamed_on("Copying the model for workers"):
        return bytes(cloudpickle.dumps(thing))
