"""All the samples of a long transmission. The detector itself keeps only an excerpt of every five seconds."""

import math

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.units import format_hz
from gr_rogue.pipelines.bursts.finding import Find, Finder, Transmission, longest_lag_s
from gr_rogue.radio.burst import Burst, LastingPiece
from gr_rogue.radio.detection.tape import FLAT_SHARE, Tape

#: At this rate the last seconds of the stream take half a gigabyte.
FASTEST_RATE = 10e6
#: A transmission is given out in parts once it has grown to either of these.
LONGEST_S, MOST_SAMPLES = 60.0, 2**23
_PAGE_SAMPLES = 2**16


def require_keepable(samp_rate: float) -> None:
    """Refuse a stream whose last seconds would not fit in memory."""
    if samp_rate > FASTEST_RATE:
        raise InputError(
            f"long transmissions come whole from streams of up to {format_hz(FASTEST_RATE, unit='S/s')}, "
            f"not {format_hz(samp_rate, unit='S/s')}: decimate the stream first"
        )


class _History:
    """The last seconds of a stream at one rate, by their offsets in it."""

    def __init__(self, samp_rate: float, first: int) -> None:
        require_keepable(samp_rate)
        self.samp_rate, self._first = samp_rate, first
        self._kept = math.ceil(longest_lag_s(samp_rate) * samp_rate) + _PAGE_SAMPLES
        self._tape = Tape(page_samples=_PAGE_SAMPLES, pages=self._kept // _PAGE_SAMPLES + 3)
        self._room: NDArray[np.complex64] = np.empty(0, np.complex64)

    def add(self, samples: NDArray[np.complex64]) -> None:
        while len(samples):
            if not len(self._room):
                self._tape.release(self._tape.end_sample - self._kept)
                self._room = self._tape.new_page()
            count = min(len(samples), len(self._room))
            self._room[:count] = samples[:count]
            self._room, samples = self._room[count:], samples[count:]
            self._tape.end_sample += count

    def within(self, offset: int) -> int:
        """The nearest offset that is held."""
        return self._first + min(max(offset - self._first, self._tape.first_sample), self._tape.end_sample)

    def cut(self, start: int, stop: int, *, cycles: float, decimation: int) -> NDArray[np.complex64]:
        start, stop = start - self._first, stop - self._first
        dc = np.concatenate(list(self._tape.read(start, min(stop, start + _PAGE_SAMPLES)))).mean()
        return self._tape.cut(start, stop, cycles=cycles, decimation=decimation, dc=complex(dc))


class _Joint:
    """Pieces of one transmission, cut on one grid of samples with one phase, so that no seam shows."""

    def __init__(self, first: Find, start: int) -> None:
        self._first, self._start = first, start
        self._decimation = round(first.stream_rate / first.burst.samp_rate)
        self._parts: list[NDArray[np.complex64]] = []
        self._until, self._clipped = first.span[0], False
        #: The offset in the stream of its next sample.
        self.next = start

    @property
    def duration_s(self) -> float:
        return (self.next - self._start) / self._first.stream_rate

    def can_take(self, piece: Find) -> bool:
        """Whether a piece lies in its band. A signal widens when a bare carrier begins to speak."""
        own = self._first.burst
        off_hz = abs(piece.observation.carrier_hz - own.center_hz) + (piece.observation.bandwidth_hz or 0) / 2
        return self._decimation == 1 or off_hz <= (1 + FLAT_SHARE) / 4 * own.samp_rate

    def add(self, piece: Find, stop: int, history: _History) -> None:
        self._until, self._clipped = piece.span[1], self._clipped or piece.burst.clipped
        if stop <= self.next:
            return
        cycles = (self._first.burst.center_hz - piece.stream_hz) / piece.stream_rate
        samples = history.cut(self.next, stop, cycles=cycles, decimation=self._decimation)
        samples *= np.complex64(np.exp(-2j * np.pi * cycles * (self.next - self._start)))
        self._parts.append(samples)
        self.next += len(samples) * self._decimation

    def close(self, *, goes_on: bool) -> list[Find]:
        """Return it as one burst, with the measurements of its first piece."""
        if not self._parts:
            return []
        first, since = self._first, self._first.span[0]
        burst = replace(
            Burst(**{name: getattr(first.burst, name) for name in Burst.__struct_fields__}),
            samples=np.concatenate(self._parts),
            time=first.observation.time + (self._start - since) / first.stream_rate,
            clipped=self._clipped,
            cut_short=goes_on,
        )
        duration_s = (self._until - since) / first.stream_rate
        heard = replace(first.observation, duration_s=duration_s, length_bits=None)
        return [first._replace(burst=burst, observation=heard, offset=self._start, span=(since, self._until))]


class WholeFinder(Finder):
    """Finds a long transmission as one burst, once it has ended.

    Parameters
    ----------
    later_rate : float
        The rate to which its bursts will be resampled, which counts toward their size.
    """

    def __init__(self, *, later_rate: float = 0.0) -> None:
        super().__init__()
        self._later_rate = later_rate
        self._history: _History | None = None
        self._joints: dict[Transmission, _Joint] = {}

    def push(self, samples: NDArray[np.complex64]) -> list[Find]:
        if not self._history or self._history.samp_rate != self._detector.samp_rate:
            self._history = _History(self._detector.samp_rate, self.offset)
        finds = []
        for start in range(0, len(samples), _PAGE_SAMPLES):
            part = samples[start : start + _PAGE_SAMPLES]
            self._history.add(part)
            finds += self._join(super().push(part))
        return finds

    def retune(
        self, samp_rate: float | None = None, center_hz: float | None = None, time: float | None = None
    ) -> list[Find]:
        return self._join(super().retune(samp_rate, center_hz, time))

    def _join(self, finds: list[Find]) -> list[Find]:
        ready = []
        for find in finds:
            is_piece = isinstance(find.burst, LastingPiece)
            ready += self._add(find, self._history) if is_piece and self._history else [find]
        for ended in [it for it in self._joints if it.has_ended]:
            ready += self._joints.pop(ended).close(goes_on=False)
        return ready

    def _add(self, piece: Find, history: _History) -> list[Find]:
        ready, margin = [], round(piece.burst.margin_s * piece.stream_rate)
        joint = self._joints.get(piece.transmission) or _Joint(piece, history.within(piece.span[0] - margin))
        rate = max(piece.burst.samp_rate, self._later_rate)
        is_full = joint.duration_s >= min(LONGEST_S, MOST_SAMPLES / rate)
        is_held = history.within(joint.next) <= joint.next
        if joint.duration_s and (is_full or not is_held or not joint.can_take(piece)):
            ready, joint = joint.close(goes_on=True), _Joint(piece, history.within(joint.next))
        joint.add(piece, history.within(piece.span[1] + margin * piece.transmission.has_ended), history)
        self._joints[piece.transmission] = joint
        return ready
