"""The metadata of a SigMF recording, as a pair of files or as an archive.

The ``sigmf`` package would map the samples whole, and refuses a file that is cut short.
"""

import io
import json
import lzma
import tarfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

import msgspec
from msgspec import Struct

from gr_rogue.errors import InputError
from gr_rogue.formats.causes import cause_of
from gr_rogue.formats.sigmf import DATA, META
from gr_rogue.formats.units import parse_time
from gr_rogue.radio.recordings.header import Header, Segment
from gr_rogue.records import Count

ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz")
_DAMAGED_ARCHIVE = (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError)
_META_LIMIT_BYTES = 2**28


class _Core(Struct, rename=lambda name: f"core:{name}"):
    pass


class _Point(Struct):
    coordinates: list[float]


class _Global(_Core):
    datatype: str | None = None
    sample_rate: float | None = None
    num_channels: int = 1
    hw: Any = None
    dataset: str | None = None
    offset: Count = 0
    trailing_bytes: Count = 0
    geolocation: _Point | None = None


class _Capture(_Core):
    sample_start: Count = 0
    frequency: float | None = None
    datetime: str | None = None
    header_bytes: Count = 0
    geolocation: _Point | None = None


class _Metadata(Struct, rename={"overall": "global"}):
    overall: _Global
    captures: list[_Capture] = []


def sibling(path: Path, suffix: str) -> Path | None:
    """The file beside `path` that has `suffix` in place of its own, in any letter case."""
    if path.with_suffix(suffix).exists():
        return path.with_suffix(suffix)
    return next(
        (p for p in path.parent.iterdir() if p.stem == path.stem and p.suffix.lower() == suffix), None
    )


def read_pair(meta_path: Path) -> Header:
    """Read a metadata file, and find its samples."""
    with meta_path.open("rb") as file:
        metadata = _parse(file, meta_path.stat().st_size)
    dataset = metadata.overall.dataset
    data_path = meta_path.parent / Path(dataset).name if dataset else sibling(meta_path, DATA)
    if data_path is None or not data_path.is_file():
        raise InputError(f"its samples, {(data_path or meta_path.with_suffix(DATA)).name}, are missing")
    return _header(metadata, data_path, partial(io.FileIO, data_path), data_path.stat().st_size)


def read_archive(path: Path) -> Header:
    """Read the one recording in an archive, without unpacking it."""
    try:
        with tarfile.open(path) as archive:
            # Archives made on a Mac have a hidden companion for each file.
            members = [m for m in archive if m.isfile() and not Path(m.name).name.startswith("._")]
            metas, samples = ([m for m in members if m.name.lower().endswith(end)] for end in (META, DATA))
            if len(metas) != 1 or len(samples) != 1:
                count = min(len(metas), len(samples))
                raise InputError(f"it holds {count} recordings, not one: unpack it with tar")
            metadata = _parse(archive.extractfile(metas[0]), metas[0].size)
    except _DAMAGED_ARCHIVE:
        raise InputError("it is not a whole tar archive, as a SigMF archive must be") from None
    return _header(metadata, None, partial(_Member, path, samples[0]), samples[0].size)


class _Member(io.BufferedReader):
    """One file of an archive, which it closes with itself."""

    def __init__(self, path: Path, member: tarfile.TarInfo) -> None:
        self._archive = tarfile.open(path)  # noqa: SIM115
        content: Any = self._archive.extractfile(member)
        super().__init__(content)

    def close(self) -> None:
        super().close()
        self._archive.close()


def _parse(file: Any, size: int) -> _Metadata:
    if size > _META_LIMIT_BYTES:
        raise InputError("its metadata is larger than 256 MiB")
    try:
        return msgspec.convert(json.loads(file.read(size)), _Metadata, strict=False)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"its SigMF metadata cannot be read: {cause_of(error)}") from None


def _header(
    metadata: _Metadata, data_path: Path | None, open_data: Callable[[], IO[bytes]], size: int
) -> Header:
    overall = metadata.overall
    if overall.num_channels != 1:
        raise InputError(f"it has {overall.num_channels} channels, and only one can be read")
    captures = sorted(metadata.captures, key=lambda capture: capture.sample_start) or [_Capture()]
    # Sample numbers count from the start of a series of files, though not every writer heeds that.
    offset = overall.offset if captures[0].sample_start >= overall.offset else 0
    segments = [
        Segment(
            capture.sample_start - offset,
            capture.frequency,
            parse_time(capture.datetime) if capture.datetime else None,
            capture.header_bytes,
        )
        for capture in captures
    ]
    point = captures[0].geolocation or overall.geolocation
    return Header(
        data_path=data_path,
        hardware=str(metadata.overall.hw or ""),
        open_data=open_data,
        end_byte=size - overall.trailing_bytes,
        sample_format=overall.datatype,
        samp_rate=overall.sample_rate,
        segments=segments if segments[0].sample_start == 0 else [Segment(), *segments],
        # GeoJSON puts the longitude first.
        position=(point.coordinates[1], point.coordinates[0]) if point and point.coordinates[1:] else None,
    )
