"""Tells one of a user's functions or models from another, for the cache and the record of trials."""

import inspect
import types
from contextlib import suppress
from typing import Any

from outsample.engine.base.files import digest
from outsample.strategies.user_code import load_function, users_modules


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
