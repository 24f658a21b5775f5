"""The order in which the hub takes what its listeners have sent.

After an outage each listener sends its spool as fast as it can, and a quiet one would be hours ahead of
a busy one within seconds. Matching needs them side by side, so their reports are merged by event time.
"""

import math
from bisect import bisect_right
from collections import deque
from dataclasses import dataclass, field
from itertools import accumulate, chain

from gr_rogue.network.batches import BATCHES_IN_FLIGHT, Batch, Receipt
from gr_rogue.records import Report, due

MAX_LISTENERS = 500
#: A listener that has restarted does not know what it has here already.
MAX_HELD_BATCHES = 2 * BATCHES_IN_FLIGHT

# However others behave, a listener advances this many times faster than real time. So one that is slow,
# floods, or lives in the past cannot make another fall behind.
_LEAST_PACE = 2.0
# A listener that keeps up is never held back, even if it reports only this often.
_HEAD_START_S = 30.0
# How long a new listener waits for others that are still in the past.
_FIRST_WAIT_S = 15.0
# How long a listener that promised more is waited for.
_PATIENCE_S = 6.0
# A listener that has waited this long for a receipt has probably heard more meanwhile, and is given as
# long again to send it, up to the patience above.
_STALE_S = 1.0
_RELEASE_REPORTS = 20_000


@dataclass(slots=True)
class _Held:
    """The reports of one batch that are not yet released, and the latest time up to each."""

    receipt: Receipt
    reports: list[Report]
    times: list[float]


@dataclass(slots=True)
class _Queue:
    """What the hub holds of one listener."""

    #: Its reports may be released up to this event time.
    allowed: float
    #: The event time of the latest report that it has sent.
    reached: float = -math.inf
    more: bool = False
    #: Its present run, and the highest number that it has sent in that.
    run: str = ""
    last: int = 0
    #: When it last sent a batch, and when it last did that or was given room for one.
    heard: float = 0.0
    active: float = 0.0
    batches: list[_Held] = field(default_factory=list)
    uncommitted: set[Receipt] = field(default_factory=set)
    committed: deque[Receipt] = field(default_factory=lambda: deque(maxlen=MAX_HELD_BATCHES))

    def is_awaited(self, now: float) -> bool:
        """Whether reports that follow on from `reached` are probably on their way."""
        if self.uncommitted:
            return self.more or now - self.heard > _STALE_S
        waited_s = _PATIENCE_S if self.more else self.active - self.heard
        return waited_s > _STALE_S and now - self.active < min(waited_s, _PATIENCE_S)


@dataclass(slots=True)
class Release:
    """Reports in order of event time, and the batches that are complete once they are committed."""

    reports: list[Report]
    receipts: list[tuple[str, Receipt]]


class Backlog:
    """Holds a few batches for each listener, and releases their reports in order of event time.

    Every `now` is in seconds on one steady clock.
    """

    def __init__(self) -> None:
        self._queues: dict[str, _Queue] = {}
        self._last_release: float | None = None

    @property
    def listeners(self) -> list[str]:
        """Those that have been heard."""
        return list(self._queues)

    def has_committed(self, listener: str, batch: Batch) -> bool:
        """Whether a batch is a copy of a recent one, which has crossed or missed its receipt."""
        return listener in self._queues and batch.receipt() in self._queues[listener].committed

    def wants(self, listener: str, batch: Batch) -> bool:
        """Whether a batch is new, in turn, and within its listener's share. If not, it will come again."""
        queue = self._queues.get(listener)
        if batch.after > (queue.last if queue and queue.run == batch.run else 0):
            return False
        if queue:
            return len(queue.uncommitted) < MAX_HELD_BATCHES and batch.receipt() not in queue.uncommitted
        return len(self._queues) < MAX_LISTENERS or bool(self._idle())

    def add(self, listener: str, batch: Batch, reports: list[Report], now: float) -> None:
        """Hold the `reports` of a batch that it `wants`."""
        times = list(accumulate(map(due, reports), max))
        if listener not in self._queues:
            if len(self._queues) >= MAX_LISTENERS:
                del self._queues[min(self._idle(), key=lambda name: self._queues[name].active)]
            start = times[0] if times else 0.0
            self._queues[listener] = _Queue(allowed=start - _LEAST_PACE * _FIRST_WAIT_S)
        queue = self._queues[listener]
        queue.batches.append(_Held(batch.receipt(), [*reports], times))
        queue.uncommitted.add(batch.receipt())
        queue.reached = max((held.times[-1] for held in queue.batches if held.times), default=queue.reached)
        queue.last = max(batch.last, queue.last if queue.run == batch.run else 0)
        queue.run, queue.more = batch.run, batch.more
        queue.heard = queue.active = now

    def release(self, now: float, *, gathering: bool = False) -> Release:
        """Hand over what no listener is expected to precede.

        While `gathering`, listeners that have not yet been heard are expected too.
        """
        elapsed_s = 0.0 if self._last_release is None else now - self._last_release
        self._last_release = now
        horizon = -math.inf if gathering else self._horizon(now)
        for queue in self._queues.values():
            paced = min(queue.allowed + _LEAST_PACE * elapsed_s, queue.reached + _HEAD_START_S)
            queue.allowed = max(paced, min(horizon, queue.reached))

        cutoff = self._cutoff()
        release = Release([], [])
        released: list[list[Report]] = []
        for listener, queue in self._queues.items():
            released.append([])
            for batch in queue.batches:
                count = bisect_right(batch.times, min(queue.allowed, cutoff))
                released[-1] += batch.reports[:count]
                del batch.reports[:count], batch.times[:count]
                if not batch.times:
                    release.receipts.append((listener, batch.receipt))
            queue.batches = [batch for batch in queue.batches if batch.times]
        # Each listener's reports keep their own order, which is the evidence of a step in its clock.
        times = [time for reports in released for time in accumulate(map(due, reports), max)]
        reports = list(chain(*released))
        release.reports = [reports[place] for place in sorted(range(len(times)), key=times.__getitem__)]
        return release

    def commit(self, release: Release, now: float) -> None:
        """Make room for the batches that follow those of `release`."""
        for listener, receipt in release.receipts:
            queue = self._queues[listener]
            queue.uncommitted.discard(receipt)
            queue.committed.append(receipt)
            queue.active = now

    def _horizon(self, now: float) -> float:
        return min(
            (queue.reached for queue in self._queues.values() if queue.is_awaited(now)), default=math.inf
        )

    def _cutoff(self) -> float:
        """Find the event time that keeps one release, and so one commit, short."""
        times = [
            time
            for queue in self._queues.values()
            for batch in queue.batches
            for time in batch.times[: bisect_right(batch.times, queue.allowed)]
        ]
        return sorted(times)[_RELEASE_REPORTS] if len(times) > _RELEASE_REPORTS else math.inf

    def _idle(self) -> list[str]:
        return [listener for listener, queue in self._queues.items() if not queue.uncommitted]
