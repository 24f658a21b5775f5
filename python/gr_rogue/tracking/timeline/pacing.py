"""Keeping replays in step by the time of their samples.

A replay runs as fast as it can be read, but whatever several of them feed must get their reports in
order of time. So each waits for the one that is furthest behind.
"""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

#: How far a replay may start a piece ahead of another, and how long that piece may be.
LEAD_S = 1.0
#: A stream that has brought nothing for this long holds up no other.
STALLED_S = 5.0

_advanced = threading.Condition()


class Pace:
    """How far one stream has come. Each stream has a thread of its own.

    Attributes
    ----------
    peers : sequence of Pace
        The other streams that feed the same reader.
    """

    def __init__(self) -> None:
        self.peers: Sequence[Pace] = ()
        self.begin()

    def begin(self) -> None:
        """Hold up the others until this stream has shown its time, or has stalled."""
        self._reached = -math.inf
        self._idle_since = time.monotonic()

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Meanwhile the stream has samples in hand, and is not stalled however long they take."""
        self._idle_since = math.inf
        try:
            yield
        finally:
            self._idle_since = time.monotonic()

    def reach(self, stream_time: float) -> None:
        """Note the time of the stream's next sample."""
        with _advanced:
            self._reached = stream_time
            _advanced.notify_all()

    def end(self) -> None:
        """Hold up the others no longer."""
        self.reach(math.inf)

    def wait_for_peers(self, timeout_s: float) -> bool:
        """Wait until no peer is more than `LEAD_S` behind, and return whether that came in time."""
        with _advanced:
            return _advanced.wait_for(self._is_in_step, timeout_s)

    def _is_in_step(self) -> bool:
        earliest, stalled = self._reached - LEAD_S, time.monotonic() - STALLED_S
        return all(peer._reached >= earliest or peer._idle_since < stalled for peer in self.peers)
