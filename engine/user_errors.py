"""Failures in users' own code become one message that points at their line."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from outsample.engine.errors import InputError, OutsampleError

_ENGINE = Path(__file__).parent
_NOT_THE_USERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
    *(str(_ENGINE.with_name(name)) for name in ("engine", "strategies", "app")),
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
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users_file(frame.filename)]
        place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        raise InputError(f"{what} failed{place}: {type(error).__name__}: {error}") from error
