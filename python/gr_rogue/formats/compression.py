"""Input that may be compressed with gzip, which its first bytes tell."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from gr_rogue.errors import InputError

#: Real logs and tables expand 3 to 40 times, and a file made to exhaust its reader a thousand times.
MAX_EXPANSION = 200
#: What any file may expand to.
FREE_BYTES = 32 << 20
CHUNK_BYTES = 1 << 18
#: The endings of archives and compressed files, of which only gzip is read.
PACKED = (".xz", ".bz2", ".zst", ".zip", ".7z", ".tar")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")

_MAGIC = b"\x1f\x8b"
_GZIP_FRAMING = 16 + zlib.MAX_WBITS


class CutShortError(InputError):
    """Compressed data ended early. All that came before the end has been given."""


def inner_suffix(path: Path) -> str:
    """Return the suffix that says what a file holds, in lower case: ``.csv`` for ``rows.CSV.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def require_plain(path: Path) -> None:
    """Refuse a file whose name shows that its text is out of reach."""
    if inner_suffix(path) in PACKED:
        raise InputError(f"{path} is packed, and only gzip is read: unpack it first")
    if inner_suffix(path) in _WORKBOOKS:
        raise InputError(f"{path} is a workbook: save its sheet as CSV")


def is_gzip(start: bytes) -> bool:
    """Tell gzip from a file's first bytes."""
    return start.startswith(_MAGIC)


def unpacked(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Pass chunks on as they come, expanded if they are gzip. An empty one stands for a pause in a pipe."""
    chunks, start = iter(chunks), b""
    for chunk in chunks:
        start += chunk
        if len(start) >= len(_MAGIC):
            break
        yield b""
    chunks = chain([start], chunks)
    yield from _expanded(chunks, name) if is_gzip(start) else chunks


def _expanded(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    # The gzip module would block on a pipe that has paused, where its reader must stay free to stop.
    member, allowed = None, FREE_BYTES
    for chunk in chunks:
        allowed += MAX_EXPANSION * len(chunk)
        if not chunk:
            yield b""
        # Zeros may pad the end of a member.
        while chunk := chunk if member else chunk.lstrip(b"\0"):
            member = member or zlib.decompressobj(_GZIP_FRAMING)
            data = b""
            while not member.eof and (chunk or data):
                try:
                    data = member.decompress(chunk, CHUNK_BYTES)
                except zlib.error:
                    raise InputError(f"{name} is a damaged gzip file: zcat saves what it can") from None
                allowed, chunk = allowed - len(data), member.unconsumed_tail
                if allowed < 0:
                    raise InputError(
                        f"{name} expands over {MAX_EXPANSION}-fold: if that is as meant, unpack it first"
                    )
                if data:
                    yield data
            if member.eof:
                chunk, member = member.unused_data, None
    if member:
        raise CutShortError(f"{name} is a gzip file that was cut short")
