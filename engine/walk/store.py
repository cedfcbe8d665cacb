"""Finished fits and forecasts on disk, by content. Entries are arrays only: no pickle."""

import hashlib
import io
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from outsample.engine.base.arrays import Array
from outsample.engine.base.files import explained_write_errors, home, write_atomically

_CHECKSUM_BYTES = 32
_PARTS = ("fits", "yahoo")


def cache_folder() -> Path:
    return home() / "cache"


@dataclass(frozen=True)
class Store:
    folder: Path

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key

    def get(self, key: str) -> dict[str, Array] | None:
        """None for an entry that is missing or damaged, so that the work is simply done again."""
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        content = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] != _checksum(key, content):
            return None
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return dict(arrays)

    def put(self, key: str, arrays: dict[str, Array]) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        write_atomically(self._path(key), _checksum(key, buffer.getvalue()) + buffer.getvalue())


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def workspace_store() -> Store:
    return Store(cache_folder() / "fits")


def cache_usage() -> dict[str, tuple[int, int]]:
    """Files and bytes in each part of the cache."""
    usage = {}
    for part in _PARTS:
        sizes = [path.stat().st_size for path in (cache_folder() / part).rglob("[!.]*") if path.is_file()]
        usage[part] = len(sizes), sum(sizes)
    return usage


def clear_cache() -> None:
    """Only our own parts, in case the workspace is a folder that has a cache of its own."""
    for folder in (cache_folder() / part for part in _PARTS):
        if folder.exists():
            with explained_write_errors(folder):
                shutil.rmtree(folder)
