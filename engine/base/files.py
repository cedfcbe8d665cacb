"""Writing that either happens whole or leaves what was there."""

import hashlib
import json
import math
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from outsample.engine.base.errors import InputError

# The metadata of a dataclass field that `plain` leaves out, such as a long series that only a chart needs.
NOT_IN_JSON = {"in_json": False}


def home() -> Path:
    """The workspace: the cache and the record of trials."""
    return Path(os.environ.get("OUTSAMPLE_HOME") or ".outsample").absolute()


@contextmanager
def explained_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose another folder, "
            "then run again. What was already stored is intact."
        ) from error


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    with explained_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` once all are written. Other files there are kept."""
    stage = folder / f".{uuid.uuid4().hex}.partial"
    with explained_write_errors(folder):
        stage.mkdir(parents=True)
        try:
            yield stage
            moves = {path: folder / path.relative_to(stage) for path in sorted(stage.rglob("*")) if path.is_file()}
            for target in moves.values():
                target.parent.mkdir(parents=True, exist_ok=True)
            for path, target in moves.items():
                path.replace(target)
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def digest(*parts: object) -> str:
    """A stable name for plain values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def plain(value: Any) -> Any:
    """The value as strict JSON holds it: None for NaN and infinity, lists for tuples, no NumPy scalars."""
    if is_dataclass(value):
        kept = [part.name for part in fields(value) if part.metadata.get("in_json", True)]
        return {name: plain(getattr(value, name)) for name in kept}
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def json_text(value: Any) -> str:
    return json.dumps(plain(value), indent=2, allow_nan=False, ensure_ascii=False) + "\n"


def read_stored(path: Path, newest_format: int) -> dict[str, Any]:
    """A JSON file of ours, refused if it is damaged or from a later release."""
    try:
        stored: dict[str, Any] = json.loads(path.read_bytes())
        too_new = stored["format"] > newest_format
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or delete it.") from error
    if too_new:
        raise InputError(f"{path} has format {stored['format']}, from a later release. Upgrade Outsample to open it.")
    return stored


def file_name(text: str) -> str:
    """A name that is safe on every file system, and different for different texts."""
    safe = "".join(letter if letter.isalnum() or letter in "-_." else "_" for letter in text)[:60].strip(".")
    return safe if safe == text else f"{safe}-{digest(text)[:6]}"
