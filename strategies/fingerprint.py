"""Tells one of a user's functions or models from another, for the cache and the record of trials."""

import sys
from functools import cached_property
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

from outsample.strategies.users_objects import (
    contents,
    is_code,
    is_keras,
    is_users,
    library_of,
    reachable,
    wrapped_by_a_library,
)


def fingerprint(thing: Any) -> str | None:
    """A hash of an object and all the user's code that it leads to, the same in every process.

    It is `joblib.hash`, except that the user's functions and classes count by their instructions and by what those
    refer to, where joblib takes their names, and that Keras objects count by their design without their weights.
    None means that something in it cannot be hashed, such as an open connection.

    >>> fingerprint(Ridge(alpha=1)) == fingerprint(Ridge(alpha=2))
    False
    """
    try:
        return str(_Hasher().hash(thing))
    except Exception:
        return None


def versions_behind(thing: Any) -> dict[str, str]:
    """The version of each library that the thing is made from."""
    libraries = {library_of(one) for one in reachable(thing) if not is_users(one)}
    return {name: str(getattr(sys.modules.get(name), "__version__", "")) for name in libraries}


class _Hasher(NumpyHasher):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("sha1")
        self.met: dict[int, tuple[int, Any]] = {}  # each thing is kept, so that its id is not used again

    def save(self, thing: Any) -> None:
        super().save(self._stand_in(thing))

    def _stand_in(self, thing: Any) -> Any:
        if id(thing) in self.met:
            return "met before", self.met[id(thing)][0]
        if is_code(thing) and (held := contents(thing)) is not None:
            self.met[id(thing)] = len(self.met), thing
            return "code", thing.__code__ if isinstance(thing, FunctionType) else None, held
        if is_keras(thing):
            from outsample.strategies.networks import users_keras_design

            self.met[id(thing)] = len(self.met), thing
            return "keras", users_keras_design.without_names(thing)
        if inner := wrapped_by_a_library(thing):
            return "wrapped", inner
        return _picklable(thing)


def _picklable(thing: Any) -> Any:
    """A stand-in for each kind of object that pickle refuses, or writes differently in each process."""
    match thing:
        case CodeType():
            arguments = thing.co_varnames[: thing.co_argcount + thing.co_kwonlyargcount]
            return thing.co_code, thing.co_consts, thing.co_names, thing.co_exceptiontable, arguments
        case ModuleType():
            return "module", thing.__name__
        case frozenset():
            return ["frozenset", set(thing)]
        case MappingProxyType():
            return dict(thing)
        case property():
            return "property", thing.fget, thing.fset
        case cached_property():
            return "property", thing.func
        case staticmethod() | classmethod():
            return type(thing).__name__, thing.__func__
    return thing
