"""Opening a recording: the caller's word counts first, then the file's metadata, then its name."""

import io
import logging
import os
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, TypeVar

import numpy as np

from gr_rogue.errors import InputError, require_positive
from gr_rogue.formats.compression import PACKED
from gr_rogue.formats.sigmf import DATA, META
from gr_rogue.formats.units import format_time
from gr_rogue.radio.recordings import portapack, sigmf
from gr_rogue.radio.recordings.formats import TWELVE_BITS, SampleFormat, probe_twelve_bits
from gr_rogue.radio.recordings.header import Header, Segment
from gr_rogue.radio.recordings.names import read_name
from gr_rogue.radio.recordings.recording import Capture, Recording
from gr_rogue.radio.recordings.wav import read_wav

_PACKED = (*PACKED, ".gz", ".coco")
_log = logging.getLogger(__name__)
_T = TypeVar("_T")


def open_recording(
    path: Path | str,
    *,
    samp_rate: float | None = None,
    center_hz: float | None = None,
    start_time: float | None = None,
    sample_format: str | None = None,
) -> Recording:
    """Find out what a recording holds, without reading its samples. ``-`` is standard input.

    Parameters
    ----------
    samp_rate : float, optional
        Samples a second. It is never guessed.
    center_hz : float, optional
        The first capture's frequency; later ones move with it. If nothing gives one it is 0, so that
        carriers are offsets from the centre.
    start_time : float, optional
        UTC seconds since 1970 of the first sample; later captures move with it. If nothing gives one,
        the recording is taken to have ended when its file was last written.
    sample_format : str, optional
        Such as ``cu8``, ``cs16``, ``cf32``, any complex SigMF datatype, or ``wav``.

    Raises
    ------
    InputError
        With the flag to give, if the rate or the format is unknown.
    """
    path = Path(path)
    is_wav = (sample_format or "").lower() == "wav"
    try:
        header = _read_header(path, is_wav=is_wav, format_given=bool(sample_format))
        samp_rate = _first(samp_rate, header.samp_rate)
        named = read_name(path.name, samp_rate=samp_rate)
        stored = (None if is_wav else sample_format) or header.sample_format or named.sample_format
        samp_rate = _first(samp_rate, named.samp_rate)
        if samp_rate is None or stored is None:
            raise InputError(_ask_for(rate=samp_rate is None, sample_format=stored is None))
        require_positive(samp_rate=samp_rate)
        storage = SampleFormat(stored)
        segments, count = _fit(path, header, storage.bytes_per_sample)
        is_stated = bool(sample_format or header.sample_format)
        if (
            stored != TWELVE_BITS
            and storage.datatype == "ci16_le"
            and _has_twelve_bits(path, header, is_stated)
        ):
            storage = SampleFormat(TWELVE_BITS)
        frequencies = _frequencies(path, segments, center_hz, named.center_hz)
        times = _times(segments, samp_rate, start_time, named.start_time)
        if times[0] is None and count is not None:
            times = _times(segments, samp_rate, _start_by_file_date(path, header, count / samp_rate), None)
    except InputError as error:
        raise InputError(f"{_spoken(path)}: {error}") from None
    return Recording(
        path=path,
        data_path=header.data_path,
        open_data=header.open_data,
        sample_format=storage,
        samp_rate=samp_rate,
        sample_count=count,
        captures=[
            Capture(segment.sample_start, frequency, time, segment.header_bytes)
            for segment, frequency, time in zip(segments, frequencies, times, strict=True)
        ],
        position=header.position,
    )


def _read_header(path: Path, *, is_wav: bool, format_given: bool) -> Header:
    name = path.name.lower()
    if str(path) != "-" and not path.exists() and Path(f"{path}{META}").exists():
        return sigmf.read_pair(Path(f"{path}{META}"))
    if path.is_dir():
        raise InputError("it is a folder, not a recording")
    if name.endswith(META):
        return sigmf.read_pair(path)
    if name.endswith(sigmf.ARCHIVES):
        return sigmf.read_archive(path)
    if name.endswith(DATA) and (meta_path := sigmf.sibling(path, META)):
        return sigmf.read_pair(meta_path)
    if name.endswith(_PACKED):
        raise InputError("unpack it first, or pipe its samples to standard input")
    plain = _plain_header(path)
    if name.endswith(portapack.EXTENSIONS) and not is_wav:
        return portapack.read_notes(path, plain)
    if not (is_wav or name.endswith((".wav", ".rf64"))):
        return plain
    if plain.end_byte is None:
        return read_wav(plain.open_data(), plain)
    with plain.open_data() as file:
        # With a format given, a raw file that is merely named like a WAV file is read as asked.
        if format_given and not is_wav and file.read(12)[8:] != b"WAVE":
            return plain
        file.seek(0)
        return read_wav(file, plain)


def _plain_header(path: Path) -> Header:
    place = Path("/dev/stdin") if str(path) == "-" else path
    status = place.stat()
    if stat.S_ISREG(status.st_mode):
        data_path = place.resolve()
        return Header(data_path=data_path, open_data=partial(io.FileIO, place), end_byte=status.st_size)
    pipe = _open_pipe(path)
    return Header(data_path=None, open_data=lambda: pipe, end_byte=None)


def _open_pipe(path: Path) -> IO[bytes]:
    pipe = os.fdopen(os.dup(0), "rb", buffering=0) if str(path) == "-" else path.open("rb", buffering=0)
    # Linux's usual 64 KiB would cut a fast stream into pieces too small to process cheaply.
    with suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2**20)
    return pipe


def _has_twelve_bits(path: Path, header: Header, is_stated: bool) -> bool:
    """A bladeRF fills only the lower 12 of 16 bits. Short of clipping, only a name tells that from quiet."""
    if header.data_path is None or header.end_byte is None:
        return False
    start = header.segments[0].header_bytes
    if (count := (min(header.end_byte, header.data_path.stat().st_size) - start) // 2) <= 0:
        return False
    parts = np.memmap(header.data_path, "<i2", "r", start, (count,))
    fits, clips = probe_twelve_bits(parts)
    if fits and (clips or "bladerf" in f"{path.name} {header.hardware}".lower()):
        return True
    if fits and not is_stated:
        _log.warning(
            "%s stays within 12 of its 16 bits: if it is a bladeRF's, give --format %s, or its powers read"
            " 24 dB low",
            *(_spoken(path), TWELVE_BITS),
        )
    return False


def _ask_for(*, rate: bool, sample_format: bool) -> str:
    if rate and sample_format:
        return "its sample rate and format are unknown: give them, like --rate 250k --format cu8"
    if rate:
        return "its sample rate is unknown: give it, like --rate 250k"
    return "its sample format is unknown: give --format cu8, cs8, cs16, cf32 or wav"


def _fit(path: Path, header: Header, bytes_per_sample: int) -> tuple[list[Segment], int | None]:
    """Count the samples, and leave out the segments that a file cut short has lost."""
    if header.end_byte is None:
        return header.segments, None
    segments: list[Segment] = []
    size = header.end_byte
    for segment in header.segments:
        start = segment.sample_start * bytes_per_sample
        if segments and size - segment.header_bytes <= start:
            size = min(size, start)
            break
        size -= segment.header_bytes
        segments.append(segment)
    count, spare = divmod(max(size, 0), bytes_per_sample)
    if not count:
        _log.warning("%s holds no samples", _spoken(path))
    elif spare:
        _log.warning("%s ends in the middle of a sample", _spoken(path))
    return segments, count


def _frequencies(
    path: Path, segments: list[Segment], given: float | None, named: float | None
) -> list[float]:
    stated = _first(*(segment.center_hz for segment in segments), named)
    if stated is None and given is None:
        _log.warning(
            "%s has no frequency, so carriers are offsets from its centre: see --freq", _spoken(path)
        )
    latest = stated or 0.0
    shift = 0.0 if given is None else given - latest
    frequencies = []
    for segment in segments:
        latest = latest if segment.center_hz is None else segment.center_hz
        frequencies.append(latest + shift)
    if not all(abs(frequency) < 1e12 for frequency in frequencies):
        raise InputError("its frequency must be below 1 THz")
    return frequencies


def _times(
    segments: list[Segment], samp_rate: float, given: float | None, named: float | None
) -> list[float | None]:
    # Each segment's date implies a time for sample 0, which holds until another segment has a date.
    origins = [None if s.time is None else s.time - s.sample_start / samp_rate for s in segments]
    latest = _first(*origins, named, given)
    if latest is None:
        return [None] * len(segments)
    shift = 0.0 if given is None else given - latest
    times = []
    for segment, origin in zip(segments, origins, strict=True):
        latest = latest if origin is None else origin
        times.append(latest + shift + segment.sample_start / samp_rate)
    if not all(0 <= time < 1e11 for time in times):
        raise InputError("its start must lie between the years 1970 and 5000")
    return list(times)


def _start_by_file_date(path: Path, header: Header, duration_s: float) -> float:
    start = max(round((header.data_path or path).stat().st_mtime - duration_s, 3), 0.0)
    _log.info(
        "%s has no start time, so its file's date gives %s: see --start", _spoken(path), format_time(start)
    )
    return start


def _first(*values: _T | None) -> _T | None:
    return next((value for value in values if value is not None), None)


def _spoken(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)
