"""An opened recording, and the streaming of its samples."""

import logging
import select
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.radio.recordings.formats import SampleFormat

_PIPE_WAIT_S = 0.5
_log = logging.getLogger(__name__)


class Capture(NamedTuple):
    """The start of an unbroken stretch of samples on one frequency."""

    sample_start: int
    center_hz: float
    #: ``None`` for a pipe that was given no start, whose samples are as new as their arrival.
    time: float | None
    #: Bytes that stand before its first sample.
    header_bytes: int = 0


@dataclass(kw_only=True, frozen=True)
class Recording:
    """A source of samples with everything known about them. `open_recording` makes one."""

    path: Path
    #: The file that holds the samples as they are; ``None`` for a pipe or an archive.
    data_path: Path | None
    open_data: Callable[[], IO[bytes]]
    sample_format: SampleFormat
    samp_rate: float
    #: ``None`` for a pipe.
    sample_count: int | None
    #: In order. The first starts at sample 0.
    captures: list[Capture]
    #: Latitude and longitude in degrees.
    position: tuple[float, float] | None = None

    @property
    def datatype(self) -> str:
        """The SigMF name of the samples' format."""
        return self.sample_format.datatype

    @property
    def data_offset(self) -> int:
        """The bytes before the first sample in `data_path`."""
        return self.captures[0].header_bytes

    def chunks(self, size: int) -> Iterator[NDArray[np.complex64]]:
        """Yield the samples in new arrays of at most `size`, none of which spans two captures.

        A file can be read any number of times.
        """
        with closing(SampleReader(self)) as reader:
            while (count := reader.read_into(samples := aligned_empty(size, np.complex64, 0))) is not None:
                if count:
                    yield samples[:count]


class SampleReader:
    """Reads a recording from its start, straight into the caller's arrays.

    Attributes
    ----------
    samples_read : int
    """

    def __init__(self, recording: Recording) -> None:
        self.samples_read = 0
        self._recording = recording
        self._format = recording.sample_format
        self._file: Any = recording.open_data()
        self._captures = recording.captures[::-1]
        self._scratch = np.empty(0, np.uint8)
        #: The start of a sample whose end has not yet come through a pipe.
        self._torn = np.empty(0, np.uint8)
        if not self._format.is_native:
            # This readies the format's loop, for which a pipe would not wait.
            self._format.convert(np.zeros(self._format.bytes_per_sample, np.uint8), np.empty(1, np.complex64))

    def read_into(self, samples: NDArray[np.complex64]) -> int | None:
        """Fill the start of `samples`, never across the start of a capture, and return how many.

        That is 0 if a pipe has stayed silent for half a second, and ``None`` at the end.
        """
        wanted = len(samples)
        while self._captures and self._captures[-1].sample_start == self.samples_read:
            if header_bytes := self._captures.pop().header_bytes:
                self._file.seek(header_bytes, 1)
        if self._recording.sample_count is not None:
            end = self._captures[-1].sample_start if self._captures else self._recording.sample_count
            wanted = min(wanted, end - self.samples_read)
        elif not select.select([self._file], [], [], _PIPE_WAIT_S)[0]:
            return 0

        size = self._format.bytes_per_sample
        raw = self._space_for(samples[:wanted])
        kept = len(self._torn)
        raw[:kept] = self._torn
        arrived = self._file.readinto(raw[kept:])
        if not arrived:
            if kept:
                _log.warning("%s ends in the middle of a sample", self._recording.path)
            return None
        count = (kept + arrived) // size
        self._torn = raw[count * size : kept + arrived].copy()
        if not self._format.is_native:
            self._format.convert(raw[: count * size], samples[:count])
        self.samples_read += count
        return count

    def close(self) -> None:
        """Let go of the file."""
        self._file.close()

    def _space_for(self, samples: NDArray[np.complex64]) -> NDArray[np.uint8]:
        if self._format.is_native:
            return samples.view(np.uint8)
        size = len(samples) * self._format.bytes_per_sample
        if len(self._scratch) < size:
            self._scratch = aligned_empty(size, np.uint8, 0)
        return self._scratch[:size]
