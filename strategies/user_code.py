"""Loads the functions that a scenario names as "file.py:function", in a form that travels to workers."""

import inspect
import sys
import types
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from outsample.engine.errors import InputError
from outsample.engine.files import digest
from outsample.engine.user_errors import blamed_on, is_users_file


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
    # Named by content: an edit takes effect at once, and a user's engine.py shadows nothing.
    name = f"outsample_user_{digest(str(path), source.hex())}"
    if name not in sys.modules:
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(path)
        sys.path.append(str(path.parent))
        try:
            with blamed_on(f"Loading {path.name}"):
                exec(compile(source, str(path), "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        finally:
            sys.path.remove(str(path.parent))
    return sys.modules[name]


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


def fingerprint(thing: Any) -> str:
    """Tells one function or model object from another, the same way in every process."""
    if isinstance(thing, str):
        thing = load_function(thing) if ".py:" in thing else thing
    if thing is None or isinstance(thing, str | int | float):
        return repr(thing)
    if isinstance(thing, list | tuple):
        return digest([fingerprint(item) for item in thing])
    if inspect.isfunction(thing):
        return _function_fingerprint(thing, set())
    if hasattr(thing, "count_params"):
        layers = [{**layer.get_config(), "name": None} for layer in getattr(thing, "layers", [])]
        return digest([{key: value for key, value in layer.items() if _is_plain(value)} for layer in layers])
    state = thing.get_params(deep=False) if hasattr(thing, "get_params") and not inspect.isclass(thing) else None
    state = state or getattr(thing, "keywords", None) or getattr(thing, "__dict__", {})
    settings = {key: fingerprint(value) for key, value in state.items() if _is_plain(value) or hasattr(value, "fit")}
    steps = [fingerprint(step) for _, step in getattr(thing, "steps", [])]
    kind = thing if inspect.isclass(thing) else getattr(thing, "func", type(thing))
    settings.pop("__module__", None)
    return digest(_code_fingerprint(kind, set()), settings, steps)


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float)


def _code_fingerprint(thing: Any, seen: set[int]) -> object:
    if _is_plain(thing):
        return thing
    if isinstance(thing, dict):
        return {str(key): value for key, value in thing.items() if _is_plain(value)}
    if id(thing) in seen or not (inspect.isfunction(thing) or inspect.isclass(thing) or inspect.ismodule(thing)):
        return None
    seen.add(id(thing))
    if getattr(thing, "__module__", None) != "__main__" and not users_modules(thing):
        return thing.__name__
    if inspect.isfunction(thing):
        return _function_fingerprint(thing, seen)
    members = {name: member for name, member in vars(thing).items() if name == "__init__" or name[:2] != "__"}
    return {name: _code_fingerprint(member, seen) for name, member in members.items()}


def _function_fingerprint(function: types.FunctionType, seen: set[int]) -> str:
    """Its instructions and constants, and those of the user's code and settings that it refers to."""
    codes, parts = [function.__code__], []
    while codes:
        code = codes.pop()
        codes += [constant for constant in code.co_consts if inspect.iscode(constant)]
        referred = [_code_fingerprint(function.__globals__.get(name), seen) for name in code.co_names]
        parts.append((code.co_code.hex(), code.co_names, list(filter(_is_plain, code.co_consts)), referred))
    captured = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a cell that has no value yet
            captured.append(_code_fingerprint(cell.cell_contents, seen))
    return digest(parts, captured, _code_fingerprint(function.__defaults__, seen))
