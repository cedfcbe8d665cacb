"""Failures in users' own code become one message that points at their line."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from outsample.engine.base.errors import InputError, OutsampleError

_ENGINE = Path(__file__).parents[1]
_NOT_THE_USERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
    *(str(_ENGINE.with_name(name)) for name in ("app", "engine", "reports", "strategies")),
)


def is_users_file(path: str) -> bool:
    return path.endswith(".py") and not path.startswith(_NOT_THE_USERS) and "site-packages" not in path


@contextmanager
def blamed_on(what: str) -> Iterator[None]:
    try:
        yield
    except OutsampleError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        # Code that travelled to a worker has lost its file's name, but not its line numbers.
        own = [frame for frame in frames if is_users_file(frame.filename) or frame.filename == "<dynamic-code>"]
        file = Path(own[-1].filename).name.replace("<dynamic-code>", "your code") if own else ""
        place = f" ({file}, line {own[-1].lineno})" if own else ""
        raise InputError(f"{what} failed{place}: {type(error).__name__}: {error}") from error
