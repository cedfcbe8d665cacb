"""A file, packed or not, becomes text, a few megabytes at a time."""

import bz2
import codecs
import gzip
import lzma
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import webencodings

from outsample.engine.base import limits
from outsample.engine.base.errors import InputError
from outsample.engine.base.memory import refuse_too_many_bars

_BLOCK_BYTES = 1 << 22
# Later rows may be longer than the first, and a file is never refused for an error of the estimate.
SURE_SHARE_OF_AN_ESTIMATE = 0.75


def _only_member(file: IO[bytes]) -> Any:
    archive = zipfile.ZipFile(file)
    members = [entry for entry in archive.infolist() if not entry.is_dir() and "__MACOSX" not in entry.filename]
    if len(members) != 1:
        raise InputError(f"{file.name} holds {len(members)} files. Unpack it and name the folder.")
    return archive.open(members[0])


UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": lambda file: pa.input_stream(file, compression="zstd"),
}


def text_blocks(path: Path, encoding: str | None) -> Iterator[str]:
    """The file's text, in pieces that end where lines do. A byte order mark overrules `encoding`, which is UTF-8."""
    try:
        codec = codecs.lookup(encoding or "utf-8")
        "".encode(codec.name)  # which refuses codecs that are not for text
    except LookupError as error:
        raise InputError(f'encoding = {encoding!r} is unknown. Use a name such as "cp1252" or "gb18030".') from error
    rest = ""
    try:
        for piece in webencodings.iter_decode(_blocks(path), webencodings.Encoding(codec.name, codec), "strict")[0]:
            text = rest + piece
            end = text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1
            # A short file stays whole, with its last line.
            end = end if len(piece) > _BLOCK_BYTES // 8 else 0
            if end:
                yield _plain(text[:end])
            rest = text[end:]
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in {encoding or 'UTF-8'}. Save it as CSV in UTF-8, or say what it is in with "
            'encoding = "cp1252" (Western Europe), "cp1251" (Cyrillic), "gb18030" (Chinese) or the like.'
        ) from error
    if rest:
        yield _plain(rest)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _blocks(path: Path) -> Iterator[bytes]:
    size, unpacked, lines = path.stat().st_size, 0, 0
    with path.open("rb") as file:
        stream = unpack(file) if (unpack := UNPACKERS.get(path.suffix.lower())) else file
        while block := stream.read(_BLOCK_BYTES):
            unpacked += len(block)
            limits.refuse_above(unpacked, limits.FILE_BYTES, f"{path}, unpacked size in bytes")
            if len(block) == _BLOCK_BYTES and unpacked <= 4 * _BLOCK_BYTES:
                lines += block.count(b"\n")
                estimate = int(SURE_SHARE_OF_AN_ESTIMATE * lines * size / file.tell())
                refuse_too_many_bars(estimate, f"{path}, rows at the least")
            yield block
