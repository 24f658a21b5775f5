"""The base of the blocks that turn a stream of samples into messages."""

import threading
import time
from collections.abc import Callable
from typing import Any

from gr_rogue.blocks.messages import OUT
from gr_rogue.blocks.publishers import Publisher
from gr_rogue.blocks.streams import Intake, StreamFollower
from gr_rogue.pipelines.inbox import GATHER_S
from gr_rogue.pipelines.streams import SampleStream
from gr_rogue.tracking.timeline.pacing import LEAD_S

#: How many messages may wait downstream before a replay pauses. A live stream gets far more room.
_QUEUE_LIMIT, _LIVE_QUEUE_LIMIT = 32, 3200


class SampleSink(StreamFollower):
    """Feeds a stream to a detector, following its tags, and delivers the last burst however it ends.

    GNU Radio tells a stream block of the end only after telling the block's readers. So one inner block
    takes the samples, and another, which ends later, publishes.

    Parameters
    ----------
    pack : callable
        Makes the message for a list of the stream's results.
    gathers : bool
        Results that come within a moment share a message. Otherwise each is a burst, and goes at once.
    """

    def __init__(
        self, name: str, stream: SampleStream[Any], *, pack: Callable[[list[Any]], Any], gathers: bool
    ) -> None:
        self._outlet = _Outlet(name, stream, pack=pack, gathers=gathers)
        super().__init__(name, stream, _OutletIntake(name, stream, self._outlet))
        self.message_port_register_hier_out("out")
        self.msg_connect(self._outlet, "out", self, "out")


class _Outlet(Publisher):
    """Publishes for an `Intake`, and ends only after it."""

    def __init__(
        self, name: str, stream: SampleStream[Any], *, pack: Callable[[list[Any]], Any], gathers: bool
    ) -> None:
        super().__init__(name)
        self.intake_stopped = threading.Event()
        self._stream, self._pack, self._gathers = stream, pack, gathers
        self._gathering = threading.RLock()
        self._gathered: list[Any] = []
        self._gathered_since = 0.0
        self._timer: threading.Timer | None = None

    def gather(self, results: list[Any]) -> None:
        """Publish `results` within a moment, along with any that follow.

        A message costs as much as measuring a burst, and a replay finds hundreds of bursts a second.
        """
        if not self._gathers:
            for result in results:
                self.publish_burst(self._pack([result]))
            return
        if not results and not self._gathered:
            return
        with self._gathering:
            now = self._stream.tuning.time or 0.0
            if not self._gathered:
                self._gathered_since = now
            self._gathered += results
            # Beside other streams, nothing may wait long in the time of the samples either.
            if self._stream.pace.peers and abs(now - self._gathered_since) >= LEAD_S:
                self.release()
            elif not self._timer:
                self._timer = threading.Timer(GATHER_S, self.attempt, (self._on_timer,))
                self._timer.start()

    def release(self) -> None:
        """Publish at once what has been gathered."""
        with self._gathering:
            results, self._gathered = self._gathered, []
            if results:
                self.message_port_pub(OUT, self._pack(results))

    def start(self) -> bool:
        super().start()
        outlets = [block for block in self.wiring.blocks.values() if isinstance(block, _Outlet)]
        readers = self._readers_of(self)
        self._stream.pace.peers = [
            other._stream.pace for other in outlets if other is not self and readers & self._readers_of(other)
        ]
        return True

    def close(self) -> None:
        self.intake_stopped.wait()

    def _readers_of(self, outlet: "_Outlet") -> set[str]:
        return {connection.target for connection in self.wiring.downstream(outlet.alias())}

    def _on_timer(self) -> None:
        with self._gathering:
            self._timer = None
            self.release()


class _OutletIntake(Intake):
    """Takes samples when the readers downstream, and the replays that share them, allow it."""

    def __init__(self, name: str, stream: SampleStream[Any], outlet: _Outlet) -> None:
        super().__init__(name, stream)
        self._outlet = outlet

    def deliver(self, results: list[Any]) -> None:
        self._outlet.gather(results)

    def may_take(self) -> bool:
        limit = _LIVE_QUEUE_LIMIT if self._stream.tuning.is_live() else _QUEUE_LIMIT
        if is_behind := self._outlet.readers_are_behind(limit):
            time.sleep(GATHER_S / 10)
        return not is_behind

    def start(self) -> bool:
        self._outlet.intake_stopped.clear()
        return super().start()

    def close(self) -> None:
        super().close()
        self._outlet.attempt(self._outlet.release)
        self._stream.pace.end()
        if self.detail().done():
            self._outlet.attempt(self._outlet.end)
        self._outlet.intake_stopped.set()
