"""Recordings and radios as one kind of thing: pieces of samples, with what is known of each."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gr_rogue.pipelines.tuning import Stated
from gr_rogue.radio.devices.gains import Gain
from gr_rogue.radio.devices.holdback import Holdback
from gr_rogue.radio.devices.reception import Plan, in_turn
from gr_rogue.radio.devices.scanner import Chunk, Timeline
from gr_rogue.radio.devices.settings import Settings
from gr_rogue.radio.devices.supervisor import Supervisor
from gr_rogue.radio.recordings import Recording, SampleReader

#: Pieces of this size cost little in Python's overhead, and still fit in a core's cache.
PIECE_SAMPLES = 2**17
_RADIO_WAIT_S = 0.1


class Piece(NamedTuple):
    """How many samples were read, and what is stated of the first."""

    size: int
    stated: Stated


class Feed(Protocol):
    """A source of samples, for one thread at a time."""

    def read_into(self, samples: NDArray[np.complex64]) -> Piece | None:
        """Fill the start of `samples`, or return ``None`` at the end. An idle source soon gives none."""

    def stop(self) -> None:
        """Take in no more. `read_into` ends once it has given what has been taken in."""


class RecordingFeed:
    """The samples of a file or a pipe. Each capture starts a piece."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._reader = SampleReader(recording)
        self._captures = recording.captures[::-1]
        self._has_ended = False

    @property
    def samples_read(self) -> int:
        return self._reader.samples_read

    def read_into(self, samples: NDArray[np.complex64]) -> Piece | None:
        first = self.samples_read
        count = None if self._has_ended else self._reader.read_into(samples)
        if count is None:
            self.stop()
            return None
        stated = Stated()
        while count and self._captures and self._captures[-1].sample_start == first:
            capture = self._captures.pop()
            stated = Stated(samp_rate=self.recording.samp_rate, center_hz=capture.center_hz)
            if capture.time is not None:
                stated["time"] = capture.time
        return Piece(count, stated)

    def stop(self) -> None:
        self._has_ended = True
        self._reader.close()


class RadioFeed:
    """The samples of a radio, which opens at the first read. The parameters are those of `Supervisor`.

    The first piece, and the first after a retune or a gap, states everything. A time alone trims the
    crystal's drift against the system clock.
    """

    def __init__(self, settings: Settings, *, listener: str | None = "", plan: Plan = in_turn) -> None:
        self._supervisor = Supervisor(settings, listener=listener, plan=plan)
        self._holdback, self._timeline = Holdback(), Timeline()
        self._unread: NDArray[np.complex64] = np.empty(0, np.complex64)
        self._unstated = Stated()
        self._is_stopped = False

    @property
    def settings(self) -> Settings:
        """Those in force."""
        return self._supervisor.settings

    @property
    def gain(self) -> Gain:
        """The gain that the radio has. It is empty until the radio is heard."""
        return self._supervisor.gain

    def retune(self, settings: Settings) -> None:
        """Go on with `settings`, or raise `InputError` and keep the old. Any thread may call this."""
        self._supervisor.retune(settings)

    def read_into(self, samples: NDArray[np.complex64]) -> Piece | None:
        is_used_up = not len(self._unread) and not self._unstated
        if is_used_up and not self._take(0 if self._is_stopped else _RADIO_WAIT_S):
            return None if self._is_stopped else Piece(0, Stated())
        stated, self._unstated = self._unstated, Stated()
        filled = 0
        while True:
            count = min(len(self._unread), len(samples) - filled)
            samples[filled : filled + count], self._unread = self._unread[:count], self._unread[count:]
            filled += count
            if filled == len(samples) or not self._take(0) or self._unstated:
                return Piece(filled, stated)

    def stop(self) -> None:
        self._is_stopped = True
        self._supervisor.close()

    def _take(self, timeout_s: float) -> bool:
        while not (chunk := self._holdback.pop()) and (taken := self._supervisor.take(timeout_s)):
            self._holdback.push(taken)
            timeout_s = 0
        if not chunk and self._is_stopped:
            self._holdback.flush()
            chunk = self._holdback.pop()
        if chunk:
            self._unread, self._unstated = chunk.samples, self._news_of(chunk)
        return chunk is not None

    def _news_of(self, chunk: Chunk) -> Stated:
        change = self._timeline.follow(chunk)
        stated = Stated() if change == "same" else Stated(time=chunk.time)
        if change == "break":
            stated |= Stated(samp_rate=chunk.samp_rate, center_hz=chunk.center_hz)
            if chunk.cut_db:
                stated["cut_db"] = chunk.cut_db
            if dongle := self._supervisor.dongle:
                stated["radio"] = str(dongle)
        if chunk.lost:
            stated["lost"] = chunk.lost
        return stated
