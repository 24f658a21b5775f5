"""The header of a stereo WAV file, with I on the left.

Python's own reader refuses floats, RF64 and unfinished files, and SciPy's drops the ``auxi`` chunk.
"""

import logging
import re
import struct
from dataclasses import replace
from datetime import datetime, timezone
from typing import IO

from gr_rogue.errors import InputError
from gr_rogue.radio.recordings.header import Header, Segment

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_FORMATS = {(_PCM, 8): "cu8", (_PCM, 16): "ci16_le", (_PCM, 24): "ci24_le", (_PCM, 32): "ci32_le"}
_FORMATS |= {(_FLOAT, 32): "cf32_le", (_FLOAT, 64): "cf64_le"}
_HEADER_LIMIT_BYTES = 2**22
#: Less than this beyond the stated end is a tag or padding, and not samples.
_TRAILER_LIMIT_BYTES = 1024
#: Programs that write to a pipe cannot go back, and leave a size of about 2 or 4 GiB.
_UNKNOWN_SIZE = 2**31 - 2**16

_log = logging.getLogger(__name__)


def read_wav(file: IO[bytes], plain: Header) -> Header:
    """Read `file` up to its first sample, and add what it says to `plain`, the header of a raw file."""
    magic, riff_size, kind = struct.unpack("<4sI4s", _read(file, 12))
    if magic not in (b"RIFF", b"RF64", b"BW64") or kind != b"WAVE":
        raise InputError("it is not a WAV file: rename it, or give the samples' --format")
    chunks: dict[bytes, bytes] = {}
    offset = 12
    while True:
        name, size = struct.unpack("<4sI", _read(file, 8))
        offset += 8
        if name == b"data":
            break
        offset += size + size % 2
        if offset > _HEADER_LIMIT_BYTES:
            raise InputError("its WAV header is damaged, or longer than 4 MiB")
        chunks[name] = _read(file, size + size % 2)
    if len(chunks.get(b"ds64", b"")) >= 16:
        riff_size, size = struct.unpack_from("<QQ", chunks[b"ds64"])
    sample_format, samp_rate = _read_format(chunks.get(b"fmt ", b""))
    auxi = chunks.get(b"auxi", b"")
    segment = _read_console_auxi(auxi) or _read_auxi(auxi)
    header = replace(plain, sample_format=sample_format, samp_rate=samp_rate or None, segments=[segment])
    if plain.end_byte is not None:
        header.segments = [segment._replace(header_bytes=offset)]
        # A recorder that dies leaves sizes that are zero or old, and one that passes 4 GiB wraps them.
        if size and plain.end_byte <= riff_size + _TRAILER_LIMIT_BYTES:
            header.end_byte = min(offset + size, plain.end_byte)
        if offset + size > plain.end_byte and size < _UNKNOWN_SIZE:
            _log.warning("%s is %d bytes shorter than it claims", file.name, offset + size - plain.end_byte)
    return header


def _read_format(chunk: bytes) -> tuple[str, int]:
    if len(chunk) < 16:
        raise InputError("its WAV header does not describe the samples")
    code, channels, samp_rate, _, _, bits = struct.unpack_from("<HHIIHH", chunk)
    if code == _EXTENSIBLE:
        code = int.from_bytes(chunk[24:26], "little")
    if channels != 2:
        found = "is mono, which is audio" if channels == 1 else f"has {channels} channels"
        raise InputError(f"it {found}: a recording of IQ samples has two channels")
    if (code, bits) not in _FORMATS:
        raise InputError(f"its WAV encoding ({code}, {bits} bits) is neither plain integers nor floats")
    return _FORMATS[code, bits], samp_rate


def _read_console_auxi(chunk: bytes) -> Segment | None:
    """SDR Console's chunk, which is XML in UTF-16 or UTF-8, often padded or cut off."""
    text = chunk.replace(b"\0", b"")
    if b"<SDR-XML-Root" not in text:
        return None

    def number(name: bytes, limit: float) -> float | None:
        found = re.search(rb"\b%b\s*=\s*[\"'](\d+(?:\.\d*)?)[\"']" % name, text)
        return float(found[1]) if found and 0 < float(found[1]) < limit else None

    return Segment(center_hz=number(b"RadioCenterFreq", 1e12), time=number(b"UTCSeconds", 2**32))


def _read_auxi(chunk: bytes) -> Segment:
    """SpectraVue's chunk, which others adopted: start and stop as Windows SYSTEMTIMEs, then frequency."""
    try:
        year, month, _, day, hour, minute, second, millisecond, center_hz = struct.unpack_from(
            "<8H16xI", chunk
        )
        start = datetime(year, month, day, hour, minute, second, 1000 * millisecond, timezone.utc)
    except (struct.error, ValueError):
        return Segment()
    return Segment(center_hz=center_hz or None, time=start.timestamp() if year >= 1970 else None)


def _read(file: IO[bytes], size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := file.read(size - len(data))):
            raise InputError("it ends inside its WAV header")
        data += more
    return data
