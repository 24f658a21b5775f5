"""The bases of the blocks that make a stream of samples, and of those that turn one into messages."""

import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import NDArray

from gr_rogue.blocks import wiring
from gr_rogue.blocks.base import Block
from gr_rogue.blocks.messages import OUT
from gr_rogue.blocks.publishers import Publisher
from gr_rogue.blocks.tags import from_tags, to_tags
from gr_rogue.errors import require_positive
from gr_rogue.pipelines.feeds import Feed
from gr_rogue.pipelines.inbox import GATHER_S
from gr_rogue.pipelines.streams import SampleStream
from gr_rogue.pipelines.tuning import Stated, Tuning
from gr_rogue.tracking.timeline.pacing import LEAD_S

_LARGEST_PIECE = 2**18
_PIECE_AT_UNKNOWN_RATE = 2**16
#: Some sources fill all the room that they are given before they hand any of it over.
_LONGEST_PIECE_S = 0.2
#: How many messages may wait downstream before a replay pauses. A live stream gets far more room.
_QUEUE_LIMIT, _LIVE_QUEUE_LIMIT = 32, 3200


def piece_size(samp_rate: float | None) -> int:
    """How many samples to move in a turn of the scheduler, which in Python costs as much as thousands."""
    return (
        min(math.ceil(samp_rate * _LONGEST_PIECE_S), _LARGEST_PIECE) if samp_rate else _PIECE_AT_UNKNOWN_RATE
    )


class SampleSource(Block):
    """Streams the samples of `feed`, and tags what it states of them."""

    feed: Feed

    def __init__(self, name: str, *, tag_source: Any = pmt.PMT_F) -> None:
        super().__init__(name, out_sig=[np.complex64])
        self._tag_source = tag_source

    def process(self, input_items: list[Any], output_items: list[NDArray[np.complex64]]) -> int | None:
        if (piece := self.feed.read_into(output_items[0])) is None:
            return None
        for key, value in to_tags(piece.stated):
            self.add_item_tag(0, self.nitems_written(0), key, value, self._tag_source)
        return piece.size


class SampleSink(gr.hier_block2):
    """Feeds a stream to a detector, following its tags, and delivers the last burst however it ends.

    GNU Radio tells a stream block of the end only after telling the block's readers. So one inner block
    takes the samples, and another, which ends later, publishes.

    Parameters
    ----------
    pack : callable
        Makes the message for a list of the stream's results.
    gathers : bool
        Results that come within a moment share a message. Otherwise each has its own, at once.
    """

    def __init__(
        self, name: str, stream: SampleStream[Any], *, pack: Callable[[list[Any]], Any], gathers: bool
    ) -> None:
        gr.hier_block2.__init__(
            self, name, gr.io_signature(1, 1, gr.sizeof_gr_complex), gr.io_signature(0, 0, 0)
        )
        self._stream = stream
        self._outlet = _Outlet(name, stream, pack=pack, gathers=gathers)
        self._intake = _Intake(name, stream, self._outlet)
        self.connect(self, self._intake)
        self.message_port_register_hier_out("out")
        self.msg_connect(self._outlet, "out", self, "out")

    @property
    def tuning(self) -> Tuning:
        """The rate, frequency and time of the next sample."""
        return self._stream.tuning

    @property
    def malformed(self) -> int:
        """How many tags were dropped because they could not be read."""
        return self._intake.malformed

    def set_flowgraph(self, graph: Any) -> None:
        """Show all of this module's blocks in `graph` how other modules' blocks are connected to them."""
        wiring.introduce(graph)

    def set_center_hz(self, center_hz: float) -> None:
        """Follow a retuning that the source does not tag."""
        self._intake.requests.append(lambda: self._stream.retune(Stated(center_hz=center_hz)))

    def set_samp_rate(self, samp_rate: float | None) -> None:
        """Follow a change of rate that the source does not tag."""
        if samp_rate is not None:
            self._intake.requests.append(lambda: self._stream.retune(Stated(samp_rate=samp_rate)))

    def set_false_bursts_per_min(self, false_bursts_per_min: float) -> None:
        """Move the threshold. The detector starts afresh."""

        def restart() -> list[Any]:
            require_positive(false_bursts_per_min=false_bursts_per_min)
            self._stream.false_bursts_per_min = false_bursts_per_min
            return self._stream.flush()

        self._intake.requests.append(restart)


class _Outlet(Publisher):
    """Publishes for an `_Intake`, and ends only after it."""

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
                self.message_port_pub(OUT, self._pack([result]))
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


class _Intake(Block):
    """Takes samples when the readers downstream, and the replays that share them, allow it.

    It waits only briefly, and then takes none, so that the flowgraph can be stopped.

    Attributes
    ----------
    requests : deque of callable
        Changes that other threads ask for. Each is made before the next sample, and returns results.
    """

    def __init__(self, name: str, stream: SampleStream[Any], outlet: _Outlet) -> None:
        super().__init__(name, in_sig=[np.complex64])
        self.requests: deque[Callable[[], list[Any]]] = deque()
        self._stream, self._outlet = stream, outlet
        #: The tags of the next sample have been followed, though it was not taken.
        self._is_held = False
        # GNU Radio sizes the buffer before this block by its multiple, which `start` then withdraws. So
        # files arrive in large pieces with no setting, while slow streams and last samples do not wait.
        self._piece = piece_size(stream.tuning.samp_rate)
        self.set_output_multiple(self._piece)

    def start(self) -> bool:
        self.set_output_multiple(1)
        self._outlet.intake_stopped.clear()
        self._stream.pace.begin()
        return super().start()

    def process(self, input_items: list[NDArray[np.complex64]], output_items: list[Any]) -> int:
        with self._stream.pace.busy():
            while self.requests:
                self._outlet.gather(self.requests.popleft()())
            limit = _LIVE_QUEUE_LIMIT if self._stream.tuning.is_live() else _QUEUE_LIMIT
            if self._outlet.readers_are_behind(limit):
                time.sleep(GATHER_S / 10)
            else:
                self.consume(0, self._take(input_items[0]))
        return 0

    def close(self) -> None:
        self.attempt(lambda: self._outlet.gather(self._stream.flush()))
        self._outlet.attempt(self._outlet.release)
        self._stream.pace.end()
        if self.detail().done():
            self._outlet.attempt(self._outlet.end)
        self.set_output_multiple(self._piece)
        self._outlet.intake_stopped.set()

    def _take(self, samples: NDArray[np.complex64]) -> int:
        """Push the samples up to each tag in turn, and return how many were taken."""
        first, taken = self.nitems_read(0), 0
        tags = sorted(
            self.get_tags_in_window(0, int(self._is_held), len(samples)), key=lambda tag: tag.offset
        )
        for offset, together in itertools.groupby(tags, key=lambda tag: tag.offset - first):
            if stated := from_tags(together, on_malformed=self.drop):
                if (taken := taken + self._push(samples[taken:offset])) < offset:
                    return taken
                self._outlet.gather(self._stream.retune(stated))
                self._is_held = True
        return taken + self._push(samples[taken:])

    def _push(self, samples: NDArray[np.complex64]) -> int:
        count = self._stream.wait_for_turn(len(samples), timeout_s=GATHER_S) if len(samples) else 0
        if count:
            self._outlet.gather(self._stream.push(samples[:count]))
            self._is_held = False
        return count
