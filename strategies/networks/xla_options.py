"""How XLA is to compile, and where it keeps what it has compiled. Must be applied before TensorFlow runs anything."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from outsample.engine.base.files import digest
from outsample.engine.base.versions import OWN_XLA_FLAGS, library_versions, processor

_MOST_PROGRAMS_KEPT = 200  # of about half a megabyte each
_FIRST_TRUSTED_CACHE = 2, 22


def apply_xla_options() -> None:
    _put_first("XLA_FLAGS", OWN_XLA_FLAGS)
    if not keeps_programs():
        return
    with suppress(OSError):  # without a cache folder, each process compiles for itself
        folder = f'--tf_xla_persistent_cache_directory="{_cache_folder()}"'
        _put_first("TF_XLA_FLAGS", f"{folder} --tf_xla_persistent_cache_device_types=CPU")


def keeps_programs() -> bool:
    """In TensorFlow 2.19, a program read back from disk trains differently from one just compiled."""
    return tuple(map(int, library_versions()["tensorflow"].split(".")[:2])) >= _FIRST_TRUSTED_CACHE


def _put_first(variable: str, flags: str) -> None:
    """The user's own flags follow, and so prevail. `os.environ`, which is in each cached fit's key, stays theirs."""
    os.putenv(variable, f"{flags} {os.environ.get(variable, '')}")


def _cache_root() -> Path:
    """It holds machine code, so it is the user's alone, and never a workspace's."""
    return platformdirs.user_cache_path("outsample", appauthor=False) / "xla"


def _cache_folder() -> Path:
    _cache_root().mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder := _cache_root() / digest(processor(), library_versions()["tensorflow"])).mkdir(exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()  # XLA would fail to compile where it cannot write
    forget_programs(keep=_MOST_PROGRAMS_KEPT)
    return folder


def forget_programs(keep: int = 0) -> None:
    """Deletes all but the newest from the cache."""
    with suppress(FileNotFoundError):  # another process is doing the same
        for program in sorted(_cache_root().glob("*/*.pb"), key=os.path.getmtime, reverse=True)[keep:]:
            program.unlink()
