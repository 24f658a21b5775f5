"""Holding a stream back until its bursts are known, so that their first and last samples can be marked."""

import heapq
import itertools
import math
import threading
import time
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.pipelines.bursts.finding import Find, Transmission, longest_lag_s

#: Half a gigabyte, which shortens the delay above 9 MS/s.
MOST_HELD_SAMPLES = 2**26
#: How many samples may be due before the writer waits for the reader.
_MOST_DUE = 2**19
#: A radio may deliver half a second at once, of which a Qt sink would draw only the start. So this many due
#: samples go out in steps, a little faster than they were taken. A replay always has more, and never waits.
_MOST_SPREAD, _STEP_S, _HASTE = 2**18, 0.01, 1.1
#: An outline has the power of the noise in this band, and so stands out in the bins of any usual waterfall.
_OUTLINE_HZ = 1e6


class Edge(NamedTuple):
    """The mark on a transmission's first sample, or on its last."""

    id: int
    is_end: bool


class _Outline(NamedTuple):
    """Two steady tones beside a transmission."""

    cycles: tuple[float, float]
    amplitude: float


class DelayLine:
    """Samples and their marks, on the way from the thread that searches them to one that reads them.

    Parameters
    ----------
    delay_s : float, optional
        By default, as long as the detector may take. A mark that comes later goes on the next sample.
    outlines : bool
        Add a tone on either side of each transmission.
    """

    def __init__(self, *, delay_s: float | None = None, outlines: bool = False) -> None:
        self._delay_s, self._has_outlines = delay_s, outlines
        self._changed = threading.Condition()
        self._pieces: deque[NDArray[np.complex64]] = deque()
        #: The offsets up to which samples have been read, may be read, and have been written.
        self._read = self._due = self._written = 0
        self._marks: list[tuple[int, int, Any]] = []
        self._order = itertools.count()
        self._unended: set[Transmission] = set()
        self._outlines: dict[Transmission, _Outline] = {}
        self._has_ended = False
        self._samp_rate = self._read_at = 0.0

    def begin(self) -> None:
        """Expect more samples, even after an `end`."""
        self._has_ended = False

    def mark(self, offset: int, mark: Any) -> None:
        """Have `mark` come out with the sample at `offset`."""
        with self._changed:
            heapq.heappush(self._marks, (offset, next(self._order), mark))

    def note(self, finds: list[Find]) -> None:
        """Mark the transmissions that begin with `finds`, and those that have ended."""
        with self._changed:
            for find in finds:
                if (it := find.transmission) not in self._unended:
                    self._unended.add(it)
                    self.mark(it.start, Edge(it.id, is_end=False))
                if self._has_outlines:
                    self._outlines[it] = _outline(find)
            for it in sorted((it for it in self._unended if it.has_ended), key=lambda it: it.id):
                self._unended.remove(it)
                self.mark(max(it.start, it.stop - 1), Edge(it.id, is_end=True))

    def wait_for_room(self, timeout_s: float) -> bool:
        """Wait until the reader has nearly caught up, and return whether that came in time."""
        with self._changed:
            return self._changed.wait_for(lambda: self._due - self._read < _MOST_DUE, timeout_s)

    def write(self, samples: NDArray[np.complex64], samp_rate: float) -> None:
        """Take samples that have been searched."""
        delay_s = longest_lag_s(samp_rate) if self._delay_s is None else self._delay_s
        # The last sample stays, to carry the marks that come with the end of the stream.
        delay = min(max(round(delay_s * samp_rate), 1), MOST_HELD_SAMPLES)
        piece = samples.copy()
        with self._changed:
            self._pieces.append(piece)
            self._written, self._samp_rate = self._written + len(piece), samp_rate
            self._due = max(self._due, self._written - delay)
            self._changed.notify_all()

    def end(self) -> None:
        """Let all the rest be read."""
        with self._changed:
            self._due, self._has_ended = self._written, True
            self._changed.notify_all()

    def read_into(
        self, samples: NDArray[np.complex64], timeout_s: float
    ) -> tuple[int, list[tuple[int, Any]]] | None:
        """Fill the start of `samples`. Return how many, and the marks by index; or ``None`` at the end."""
        with self._changed:
            self._changed.wait_for(lambda: self._due > self._read or self._has_ended, timeout_s)
            first, count = self._read, min(len(samples), self._wait_for_step())
            if not count:
                return None if self._has_ended else (0, [])
            filled = 0
            while filled < count:
                piece = self._pieces.popleft()
                taken = min(len(piece), count - filled)
                samples[filled : filled + taken] = piece[:taken]
                filled += taken
                if taken < len(piece):
                    self._pieces.appendleft(piece[taken:])
            self._read += count
            marks = []
            while self._marks and self._marks[0][0] < self._read:
                offset, _, mark = heapq.heappop(self._marks)
                marks.append((max(offset - first, 0), mark))
            self._draw(samples[:count], first)
            self._changed.notify_all()
        return count, marks

    def _wait_for_step(self) -> int:
        """Return how many samples may go out."""

        def overdue() -> int:
            return self._due - self._read - (0 if self._has_ended else _MOST_SPREAD)

        self._changed.wait_for(
            lambda: self._has_ended or overdue() > 0, self._read_at + _STEP_S - time.monotonic()
        )
        since, self._read_at = self._read_at, time.monotonic()
        step = math.ceil(_HASTE * self._samp_rate * min(self._read_at - since, 3 * _STEP_S))
        return min(self._due - self._read, max(step, overdue()))

    def _draw(self, samples: NDArray[np.complex64], first: int) -> None:
        last = first + len(samples)
        for it, outline in list(self._outlines.items()):
            start, stop = max(it.start, first), min(it.stop, last) if it.has_ended else last
            for cycles in outline.cycles if start < stop else ():
                phase = (2 * np.pi * (cycles * np.arange(start, stop) % 1)).astype(np.float32)
                samples.real[start - first : stop - first] += outline.amplitude * np.cos(phase)
                samples.imag[start - first : stop - first] += outline.amplitude * np.sin(phase)
            if it.has_ended and it.stop <= last:
                del self._outlines[it]


def _outline(find: Find) -> _Outline:
    it, rate = find.transmission, find.stream_rate
    # On a screen of some hundred columns, a tone any nearer would merge with the signal.
    reach_hz = it.passband_hz / 2 + rate / 100
    low, high = (
        min(max((it.center_hz + side * reach_hz - find.stream_hz) / rate, -0.49), 0.49) for side in (-1, 1)
    )
    noise_density = 10 ** ((find.burst.noise_density_db or -300) / 10)
    return _Outline((low, high), math.sqrt(noise_density * min(_OUTLINE_HZ, rate)))
