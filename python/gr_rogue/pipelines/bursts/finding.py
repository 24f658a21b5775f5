"""Bursts with a number, a measurement, and their place among the samples of their stream."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gr_rogue.radio.burst import Burst, LastingPiece
from gr_rogue.radio.detection.detector import BurstDetector
from gr_rogue.radio.detection.grid import PIECE_S, grid_for
from gr_rogue.radio.measurement.measuring import measure
from gr_rogue.records import Observation


def longest_lag_s(samp_rate: float) -> float:
    """How long after a sample the detector may report the burst, or the piece, that holds it."""
    return PIECE_S + 1.5 + 4 * grid_for(samp_rate).step_samples / samp_rate


@dataclass(eq=False)
class Transmission:
    """One burst, or all the pieces so far of a signal that stays on."""

    id: int
    #: The offsets in the stream of its first sample, and of the one after its last.
    start: int
    stop: int
    center_hz: float
    passband_hz: float
    has_ended: bool = False


class Find(NamedTuple):
    """One burst or piece, and what is known of it."""

    transmission: Transmission
    burst: Burst
    observation: Observation
    #: The offset in the stream of the burst's first sample.
    offset: int
    #: The offsets between which the signal was on.
    span: tuple[int, int]
    #: The stream's rate and centre frequency.
    stream_rate: float
    stream_hz: float


class Finder:
    """A `BurstDetector` whose count of samples, and of bursts, goes on from one `begin` to the next.

    Attributes
    ----------
    offset : int
        How many samples it has taken.
    """

    def __init__(self) -> None:
        self.offset = 0
        self._count = 0
        self._going_on: list[Transmission] = []

    def begin(self, *, start_time: float, **settings: Any) -> "Finder":
        """Start a new detector, which takes these keywords."""
        # A float holds today's time to a quarter of a microsecond, which is too coarse to count samples.
        self._epoch = start_time
        self._detector = BurstDetector(**settings)
        return self

    @property
    def room(self) -> NDArray[np.complex64]:
        return self._detector.room

    def push(self, samples: NDArray[np.complex64]) -> list[Find]:
        """Take the next samples, and return the bursts and pieces that have ended."""
        detector = self._detector
        bursts = detector.push(samples)
        self.offset += len(samples)
        finds = self._place(bursts, detector.samp_rate, detector.center_hz, detector.time)
        if self._going_on:
            self._end_before(self.offset - longest_lag_s(detector.samp_rate) * detector.samp_rate)
        return finds

    def retune(
        self, samp_rate: float | None = None, center_hz: float | None = None, time: float | None = None
    ) -> list[Find]:
        """Break the stream as `BurstDetector.retune` does, and return what was open."""
        detector, time = self._detector, None if time is None else time - self._epoch
        if detector.trim_clock(samp_rate, center_hz, time):
            return []
        before = detector.samp_rate, detector.center_hz, detector.time
        finds = self._place(detector.retune(samp_rate, center_hz, time), *before)
        self._end_before(np.inf)
        return finds

    def flush(self) -> list[Find]:
        """End the stream, and return what was open."""
        return self.retune()

    def _place(self, bursts: list[Burst], rate: float, stream_hz: float, now: float) -> list[Find]:
        def offset_of(time: float) -> int:
            return self.offset - round((now - time) * rate)

        finds = []
        for burst in bursts:
            if (heard := measure(burst, listener="listener")) is None:
                continue
            span = offset_of(heard.time), min(offset_of(heard.time + (heard.duration_s or 0)), self.offset)
            dated = replace(burst, time=self._epoch + burst.time)
            if isinstance(dated, LastingPiece):
                dated.piece_time += self._epoch
            finds.append(
                Find(
                    self._transmission_of(burst, span, rate),
                    dated,
                    replace(heard, time=self._epoch + heard.time),
                    offset_of(burst.time),
                    span,
                    rate,
                    stream_hz,
                )
            )
        return finds

    def _transmission_of(self, burst: Burst, span: tuple[int, int], rate: float) -> Transmission:
        """A piece continues the signal that stopped, in its band, where the piece starts."""
        (start, stop), width_hz = span, burst.passband_hz or burst.samp_rate
        earlier = [
            it
            for it in (self._going_on if isinstance(burst, LastingPiece) else ())
            if abs(it.stop - start) < grid_for(rate).row_samples
            and abs(it.center_hz - burst.center_hz) < max(it.passband_hz, width_hz) / 2
        ]
        if earlier:
            it = min(earlier, key=lambda it: abs(it.center_hz - burst.center_hz))
            it.stop, it.center_hz, it.passband_hz = stop, burst.center_hz, width_hz
            self._going_on.remove(it)
        else:
            it = Transmission(self._count, start, stop, burst.center_hz, width_hz)
            self._count += 1
        # Only the last piece is short.
        it.has_ended = not isinstance(burst, LastingPiece) or burst.piece_duration_s < PIECE_S
        if not it.has_ended:
            self._going_on.append(it)
        return it

    def _end_before(self, offset: float) -> None:
        for it in self._going_on:
            it.has_ended = it.stop < offset
        self._going_on = [it for it in self._going_on if not it.has_ended]
