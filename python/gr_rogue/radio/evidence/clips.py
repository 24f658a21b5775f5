"""Bursts kept as SigMF recordings, in a private folder under a quota.

A clip's name holds its observation's time, carrier and listener, so the folder needs no index.
"""

import fcntl
import hashlib
import heapq
import logging
import os
import re
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from gr_rogue.errors import InputError, RogueError
from gr_rogue.formats.sigmf import DATA, META, annotation, encode, new_metadata
from gr_rogue.radio.burst import Burst
from gr_rogue.records import Observation

LEAST_QUOTA_BYTES = 100_000
#: Beyond this many, the oldest go whatever the quota. It bounds the memory that the list takes.
MOST_CLIPS = 200_000
#: A clip's worth: it is of a flagged emitter, or it raised the alert. Any other's is zero.
FLAGGED, RAISING = 1, 2

#: An observation's listener, time and carrier, as they were received.
Key = tuple[str, float, float]

# The rest of the quota is left to new clips, which must last until the hub has judged their emitters.
_FLAGGED_SHARE = 0.8
_BLOCK_BYTES = 4096
#: An empty file beside a clip keeps its worth through a restart.
_MARKS = {FLAGGED: ".flagged", RAISING: ".raising"}
_EXTENSION = {"name": "gr_rogue", "version": "1.0.0", "optional": True}
_NAME = re.compile(r"(\d+\.\d{6}_-?\d+Hz_[\w-]*_[0-9a-f]{8})\.sigmf-(?:data|meta)")
_log = logging.getLogger(__name__)


class _Clip(NamedTuple):
    worth: int
    time: float
    name: str
    size_bytes: int


class _Identity(msgspec.Struct, rename=lambda name: f"gr_rogue:{name}"):
    """What a clip's metadata says of its observation, exactly as the hub received it."""

    listener: str
    time: float
    carrier_hz: float


class _Metadata(msgspec.Struct):
    identity: _Identity = msgspec.field(name="global")


def find_clips(folder: Path | str, observations: Iterable[Key]) -> list[Path | None]:
    """Return the metadata file of each observation's clip, or ``None`` where there is none."""
    paths = (Path(folder, _name(*observation) + META) for observation in observations)
    return [path if path.exists() else None for path in paths]


def _name(listener: str, time: float, carrier_hz: float) -> str:
    # The readable part is safe in any file system, and the digest tells similar names apart.
    readable = re.sub(r"[^A-Za-z0-9-]", "-", listener)[:40]
    digest = hashlib.sha256(listener.encode(errors="replace")).hexdigest()[:8]
    return f"{time:.6f}_{carrier_hz:.0f}Hz_{readable}_{digest}"


def _identify(metadata: bytes) -> Key | None:
    try:
        return msgspec.structs.astuple(msgspec.json.decode(metadata, type=_Metadata).identity)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return None


def _on_disk(size_bytes: int) -> int:
    return -(-size_bytes // _BLOCK_BYTES) * _BLOCK_BYTES


class ClipStore:
    """Keeps the newest bursts of any number of listeners, which may call it from their own threads.

    Parameters
    ----------
    folder : path
        Clips from earlier runs count toward the quota. Other files are neither counted nor touched.
    quota_bytes : int
        The most that the clips may take on disk.

    Attributes
    ----------
    worth : callable
        Takes the listener, time and carrier of the oldest clip when room is needed. Clips that have a worth,
        by this or by `mark`, go only when they fill four fifths of the quota, and the least worth first.
    """

    def __init__(self, folder: Path | str, *, quota_bytes: int) -> None:
        if quota_bytes < LEAST_QUOTA_BYTES:
            raise InputError(f"a quota of {quota_bytes} bytes holds no clips: give a size such as 500M")
        self.worth: Callable[[str, float, float], int] = lambda listener, time, carrier_hz: 0
        self._folder, self._quota_bytes = Path(folder), quota_bytes
        self._lock = threading.Lock()
        self._causes: set[str] = set()
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._descriptor: int | None = os.open(self._folder, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise RogueError(
                f"another program keeps its clips in {folder}: give each its own folder"
            ) from None
        # Heaps, oldest first: the clips not yet asked about, and those found to be flagged.
        self._waiting = sorted(self._earlier_clips())
        self._flagged: list[_Clip] = []
        self._used_bytes = sum(clip.size_bytes for clip in self._waiting)
        self._flagged_bytes = 0

    def add(self, burst: Burst, observation: Observation) -> None:
        """Keep one burst. A disk that fails costs the clip and a warning, never the observation."""
        key = observation.listener, observation.time, observation.carrier_hz
        self._keep(key, _describe(burst, observation), burst.samples.astype("<c8", copy=False).tobytes())

    def adopt(self, key: Key, metadata: bytes, samples: bytes) -> None:
        """Keep what another store's `read` gave. Raises `InputError` if that is not the clip of `key`."""
        if _identify(metadata) != key:
            raise InputError("it is not the clip that was asked for")
        self._keep(key, metadata, samples)

    def read(self, key: Key) -> tuple[bytes, bytes] | None:
        """Return a clip's metadata and samples, if it is here."""
        with self._lock, suppress(OSError):
            return self._path(_name(*key), META).read_bytes(), self._path(_name(*key), DATA).read_bytes()
        return None

    def has(self, key: Key) -> bool:
        """Tell whether a clip is here."""
        return self._path(_name(*key), META).exists()

    def mark(self, key: Key, worth: int) -> None:
        """Give a clip its worth, if it is here."""
        with self._lock, suppress(OSError):
            if self.has(key) and not (path := self._path(_name(*key), _MARKS[worth])).exists():
                path.touch(0o600, exist_ok=False)

    def close(self) -> None:
        """Leave the folder to the next program."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _path(self, name: str, suffix: str) -> Path:
        return self._folder / (name + suffix)

    def _keep(self, key: Key, metadata: bytes, samples: bytes) -> None:
        # The metadata comes last, so a clip that can be found is whole.
        files = {DATA: samples, META: metadata}
        clip = _Clip(0, key[1], _name(*key), sum(_on_disk(len(content)) for content in files.values()))
        with self._lock:
            if clip.size_bytes > (1 - _FLAGGED_SHARE) * self._quota_bytes:
                self._warn("a burst is larger than a fifth of the quota")
            elif not self.has(key):
                try:
                    self._make_room(clip.size_bytes)
                    self._write(clip, files)
                except OSError as error:
                    self._warn(error.strerror or str(error))

    def _earlier_clips(self) -> Iterable[_Clip]:
        sizes: dict[str, int] = {}
        with os.scandir(self._folder) as entries:
            for entry in entries:
                if match := _NAME.fullmatch(entry.name):
                    sizes[match[1]] = sizes.get(match[1], 0) + _on_disk(entry.stat().st_size)
        return (_Clip(0, float(name.partition("_")[0]), name, size) for name, size in sizes.items())

    def _make_room(self, size_bytes: int) -> None:
        while (
            self._used_bytes + size_bytes > self._quota_bytes
            or len(self._waiting) + len(self._flagged) >= MOST_CLIPS
        ):
            if max(self._flagged_bytes / self._quota_bytes, len(self._flagged) / MOST_CLIPS) > _FLAGGED_SHARE:
                oldest = heapq.heappop(self._flagged)
                self._flagged_bytes -= oldest.size_bytes
            elif worth := self._find_worth(oldest := heapq.heappop(self._waiting)):
                heapq.heappush(self._flagged, oldest._replace(worth=worth))
                self._flagged_bytes += oldest.size_bytes
                continue
            self._used_bytes -= oldest.size_bytes
            self._remove(oldest)

    def _find_worth(self, clip: _Clip) -> int:
        try:
            key = _identify(self._path(clip.name, META).read_bytes())
        except OSError:
            key = None
        if key is None:
            # A crash cut it short, or the user has taken it away.
            return 0
        marks = [worth for worth, suffix in _MARKS.items() if self._path(clip.name, suffix).exists()]
        return max([self.worth(*key), *marks])

    def _write(self, clip: _Clip, files: dict[str, bytes]) -> None:
        # Counted first, so that what a failed write leaves behind is removed in its turn.
        heapq.heappush(self._waiting, clip)
        self._used_bytes += clip.size_bytes
        for suffix, content in files.items():
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
            with os.fdopen(os.open(self._path(clip.name, suffix), flags, 0o600), "wb") as file:
                file.write(content)

    def _remove(self, clip: _Clip) -> None:
        for suffix in (META, DATA, *_MARKS.values()):
            self._path(clip.name, suffix).unlink(missing_ok=True)

    def _warn(self, cause: str) -> None:
        if cause not in self._causes:
            self._causes.add(cause)
            _log.warning("%s: some clips are not kept: %s", self._folder, cause)


def _describe(burst: Burst, observation: Observation) -> bytes:
    identity = _Identity(observation.listener, observation.time, observation.carrier_hz)
    further = msgspec.to_builtins(identity, enc_hook=float) | {"core:extensions": [_EXTENSION]}
    metadata = new_metadata("cf32_le", burst.samp_rate, [(0, burst.center_hz, burst.time)], further)
    # The samples of a continuous carrier are an excerpt, which its observation outlasts on both sides.
    edges_s = (observation.time - burst.time + after_s for after_s in (0, observation.duration_s or 0))
    start, end = (min(max(round(edge_s * burst.samp_rate), 0), len(burst.samples)) for edge_s in edges_s)
    metadata["annotations"] = [annotation(observation, start, end - start)]
    return encode(metadata, indent=None)
