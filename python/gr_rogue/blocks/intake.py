"""The two blocks inside a `SampleSink`, which decide when it takes samples and how many."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gr_rogue.blocks.base import Block, Publisher
from gr_rogue.blocks.messages import REPORTS, Batch
from gr_rogue.blocks.tuning import Tuning
from gr_rogue.records import Report

#: A turn of GNU Radio's scheduler in Python costs as much as detecting in tens of thousands of samples.
CHUNK_SAMPLES = 2**17
_LARGEST_CHUNK = 2**18
#: Some sources fill all the room that they are given before they hand any of it over.
_CHUNK_LIMIT_S = 0.2
#: How far one replay may run ahead of another, in the time of their samples.
_LEAD_S = 1.0
#: A stream that has brought nothing for this long holds up no other.
_STALLED_S = 5.0
_WAIT_S = 0.05
#: How many messages may wait downstream before a replay pauses. A live stream gets far more room.
_QUEUE_LIMIT = 32

_advanced = threading.Condition()


class Outlet(Publisher):
    """Publishes for an `Intake`, and ends only after it."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.intake_stopped = threading.Event()
        self._gathering = threading.RLock()
        self._gathered: list[Report] = []
        self._gathered_since = 0.0
        self._timer: threading.Timer | None = None
        self._may_be_behind = False
        #: Other streams feed the same flowgraph, so no report may wait long in the time of the samples.
        self.keeps_step = False

    def message_port_pub(self, port: Any, message: Any) -> None:
        self.gateway.message_port_pub(port, message)
        self._may_be_behind = True

    def readers_are_behind(self, limit: int) -> bool:
        # Asking after every piece of a quiet band would show in its speed, and only a message can
        # make it true.
        asked, self._may_be_behind = self._may_be_behind, False
        if asked and super().readers_are_behind(limit):
            self._may_be_behind = True
            return True
        return False

    def gather(self, reports: list[Report], *, stream_time: float) -> None:
        """Publish `reports` within a moment, along with any that follow.

        A message costs as much as measuring a burst, and a replay finds hundreds of bursts a second.
        """
        if not reports and not self.keeps_step:
            return
        with self._gathering:
            if not self._gathered:
                self._gathered_since = stream_time
            self._gathered += reports
            if self.keeps_step and abs(stream_time - self._gathered_since) >= _LEAD_S:
                self.release()
            elif self._gathered and not self._timer:
                self._timer = threading.Timer(_WAIT_S, self.attempt, (self._on_timer,))
                self._timer.start()

    def release(self) -> None:
        """Publish at once what has been gathered."""
        with self._gathering:
            reports, self._gathered = self._gathered, []
            self.publish(Batch(REPORTS, reports))

    def _on_timer(self) -> None:
        with self._gathering:
            self._timer = None
            self.release()

    def close(self) -> None:
        self.intake_stopped.wait()


class Intake(Block):
    """Passes samples to `take` when the readers downstream, and the flowgraph's other replays, allow it.

    Parameters
    ----------
    room : callable
        Returns the memory that the next samples will be copied to, if that is known.
    take : callable
        Gets samples, their tags in order, and the number of the first sample in the stream.
    flush : callable
        Called when the stream has ended or the flowgraph was stopped.
    """

    def __init__(
        self,
        name: str,
        *,
        outlet: Outlet,
        tuning: Tuning,
        room: Callable[[], NDArray[np.complex64] | None],
        take: Callable[[NDArray[np.complex64], list[Any], int], None],
        flush: Callable[[], None],
    ) -> None:
        super().__init__(name, in_sig=[np.complex64])
        self._outlet, self._tuning, self._take, self._flush = outlet, tuning, take, flush
        self.room = room
        self._taking = threading.Lock()
        self._peers: list[Intake] | None = None
        self._is_open = False
        #: The time of the next sample; infinity once the stream has ended.
        self._reached = -math.inf
        self._idle_since = math.inf
        # GNU Radio sizes the buffer before this block by its multiple, which `start` then withdraws. So
        # files arrive in large pieces with no setting, while slow streams and last samples do not wait.
        rate = tuning.samp_rate
        self._chunk = min(math.ceil(rate * _CHUNK_LIMIT_S), _LARGEST_CHUNK) if rate else CHUNK_SAMPLES
        self.set_output_multiple(self._chunk)

    def start(self) -> bool:
        self.set_output_multiple(1)
        self._outlet.intake_stopped.clear()
        self._idle_since, self._is_open = time.monotonic(), True
        return super().start()

    def general_work(self, input_items: list[NDArray[np.complex64]], output_items: list[Any]) -> int:
        samples = input_items[0]
        tags = sorted(self.get_tags_in_window(0, 0, len(samples)), key=lambda tag: tag.offset)
        self.consume(0, self.offer(samples, tags, self.nitems_read(0)))
        return -1 if self.failed else 0

    def offer(self, samples: NDArray[np.complex64], tags: list[Any], first: int) -> int:
        """Return how many of `samples` were taken. Any thread may call this.

        It waits only briefly, and then takes none, so that the flowgraph can be stopped.
        """
        with self._taking:
            self._idle_since = math.inf
            count = self.attempt(self._take_some, samples, tags, first) if self._is_open else 0
            self._idle_since = time.monotonic()
        return count or 0

    def _take_some(self, samples: NDArray[np.complex64], tags: list[Any], first: int) -> int:
        if self._peers is None:
            self._peers = [
                b for b in self.wiring.python_blocks.values() if isinstance(b, Intake) and b is not self
            ]
            self._outlet.keeps_step = bool(self._peers)
        live = self._tuning.is_live()
        if self._outlet.readers_are_behind(_QUEUE_LIMIT * (100 if live else 1)):
            time.sleep(_WAIT_S / 10)
            return 0
        if self._peers and not live:
            with _advanced:
                if not _advanced.wait_for(self._is_in_step, _WAIT_S):
                    return 0
            if self._reached > -math.inf:
                samples = samples[: math.ceil(_LEAD_S * (self._tuning.samp_rate or 1))]
            elif tags or self._tuning.time is not None:
                # One sample reveals when a replay starts. An undated stream is dated by a whole piece.
                samples = samples[:1]
        self._take(samples, [tag for tag in tags if first <= tag.offset < first + len(samples)], first)
        if self._peers:
            self._announce(self._tuning.time or 0.0)
        return len(samples)

    def _is_in_step(self) -> bool:
        """Replays run at any speed, but whatever they feed must get their reports in order of time."""
        ahead, stalled = self._reached - _LEAD_S, time.monotonic() - _STALLED_S
        return all(peer._reached >= ahead or peer._idle_since < stalled for peer in self._peers or ())

    def _announce(self, reached: float) -> None:
        with _advanced:
            self._reached = reached
            _advanced.notify_all()

    def close(self) -> None:
        with self._taking:
            self._is_open, self._peers = False, None
        self.attempt(self._flush)
        self._outlet.attempt(self._outlet.release)
        self._announce(math.inf)
        if self.detail().done():
            self.attempt(self._outlet.end)
        self.set_output_multiple(self._chunk)
        self._outlet.intake_stopped.set()
