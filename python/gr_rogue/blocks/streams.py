"""The base of the blocks that turn a stream of samples into messages."""

import itertools
import math
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from gr_rogue.blocks.base import Block, Publisher
from gr_rogue.blocks.tuning import Tuning
from gr_rogue.errors import InputError, require_positive

#: A turn of GNU Radio's scheduler in Python costs as much as detecting in tens of thousands of samples.
_USUAL_CHUNK, _LARGEST_CHUNK = 2**17, 2**19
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


def chunk_samples(samp_rate: float | None, *, may_wait: bool = True) -> int:
    """How many samples to move at a time. Where nobody `may_wait` for them, even a slow rate gets many."""
    if samp_rate is None:
        return _USUAL_CHUNK
    return int(min(max(samp_rate * _CHUNK_LIMIT_S, 1 if may_wait else _USUAL_CHUNK), _LARGEST_CHUNK))


class SampleSink(gr.hier_block2):
    """Feeds a stream to a detector, following its tags, and delivers the last burst however it ends.

    GNU Radio tells a stream block of the end only after telling the block's readers. So one inner block
    takes the samples, and another, which ends later, publishes.

    A subclass defines `make_detector` and `deliver`.
    """

    def __init__(
        self,
        name: str,
        *,
        samp_rate: float | None,
        center_hz: float,
        start_time: float | None,
        false_bursts_per_min: float,
    ) -> None:
        require_positive(false_bursts_per_min=false_bursts_per_min)
        if samp_rate is not None:
            require_positive(samp_rate=samp_rate)
        gr.hier_block2.__init__(
            self, name, gr.io_signature(1, 1, gr.sizeof_gr_complex), gr.io_signature(0, 0, 0)
        )
        self.outlet = _Outlet(name)
        self.tuning = Tuning(samp_rate=samp_rate, center_hz=center_hz, time=start_time)
        self._false_bursts_per_min = false_bursts_per_min
        self._detector: Any = None
        self._requests: list[Callable[[], None]] = []
        self._intake = _Intake(name, self)
        self.connect(self, self._intake)
        self.message_port_register_hier_out("out")
        self.msg_connect(self.outlet, "out", self, "out")

    def make_detector(self, **settings: float) -> Any:
        """Make the object, with ``push``, ``retune`` and ``flush``, that takes the samples."""
        raise NotImplementedError

    def deliver(self, results: list[Any]) -> None:
        """Publish what the detector has returned, through `outlet`."""
        raise NotImplementedError

    def set_center_hz(self, center_hz: float) -> None:
        """Follow a retuning that the source does not tag."""
        self._requests.append(lambda: self._retune({"center_hz": center_hz}))

    def set_samp_rate(self, samp_rate: float | None) -> None:
        """Follow a change of rate that the source does not tag."""
        if samp_rate is not None:
            self._requests.append(lambda: self._retune({"samp_rate": samp_rate}))

    def set_false_bursts_per_min(self, false_bursts_per_min: float) -> None:
        """Move the threshold. The detector starts afresh."""

        def restart() -> None:
            self._flush()
            self._false_bursts_per_min = false_bursts_per_min

        self._requests.append(restart)

    def _take(self, samples: NDArray[np.complex64], tags: list[Any], first: int) -> None:
        """Process `samples`, which start at number `first` of the stream."""
        while self._requests:
            self._requests.pop(0)()
        done = 0
        for offset, together in itertools.groupby(tags, key=lambda tag: tag.offset - first):
            changes = self.tuning.read_tags(together, on_malformed=self._intake.drop)
            if changes:
                self._push(samples[done:offset])
                self._retune(changes)
                done = offset
        self._push(samples[done:])

    def _retune(self, changes: dict[str, float]) -> None:
        changes = self.tuning.apply(changes)
        if changes and self._detector:
            self.deliver(self._detector.retune(**changes))

    def _push(self, samples: NDArray[np.complex64]) -> None:
        if not len(samples):
            return
        if self.tuning.samp_rate is None:
            raise InputError(f"{self.name()} needs samp_rate, because its source does not tag the rate")
        start_time = self.tuning.advance(len(samples))
        self._detector = self._detector or self.make_detector(
            samp_rate=self.tuning.samp_rate,
            center_hz=self.tuning.center_hz,
            start_time=start_time,
            false_bursts_per_min=self._false_bursts_per_min,
        )
        self.deliver(self._detector.push(samples))

    def _flush(self) -> None:
        if self._detector:
            self.deliver(self._detector.flush())
        self._detector = None


class _Outlet(Publisher):
    """Publishes for a `SampleSink`, and shows the flowgraph's other ones how far it has come."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.intake_stopped = threading.Event()
        #: The time of the next sample; infinity for a stream that is live or has ended.
        self.reached = -math.inf
        self.idle_since = math.inf

    def close(self) -> None:
        self.intake_stopped.wait()


class _Intake(Block):
    def __init__(self, name: str, sink: SampleSink) -> None:
        super().__init__(name, in_sig=[np.complex64])
        self._sink, self._outlet = sink, sink.outlet
        self._peers: list[_Outlet] | None = None
        # GNU Radio sizes the buffer before this block by its multiple, which `start` then withdraws. So
        # files arrive in large pieces with no setting, while slow streams and last samples do not wait.
        self._chunk = chunk_samples(sink.tuning.samp_rate)
        self.set_output_multiple(self._chunk)

    def start(self) -> bool:
        self.set_output_multiple(1)
        self._outlet.intake_stopped.clear()
        self._outlet.idle_since = time.monotonic()
        return super().start()

    def general_work(self, input_items: list[NDArray[np.complex64]], output_items: list[Any]) -> int:
        self._outlet.idle_since = math.inf
        self.attempt(self._work, input_items[0])
        self._outlet.idle_since = time.monotonic()
        return -1 if self.failed else 0

    def _work(self, samples: NDArray[np.complex64]) -> None:
        # Each wait is short and takes no samples, so that the flowgraph can be stopped meanwhile.
        if self._peers is None:
            others = self._outlet.wiring.python_blocks.values()
            self._peers = [b for b in others if isinstance(b, _Outlet) and b is not self._outlet]
        live = self._sink.tuning.is_live()
        if self._outlet.readers_are_behind(_QUEUE_LIMIT * (100 if live else 1)):
            time.sleep(_WAIT_S / 10)
            return
        if self._peers and not live:
            with _advanced:
                if not _advanced.wait_for(self._is_in_step, _WAIT_S):
                    return
            samples = samples[: self._step()]
        tags = sorted(self.get_tags_in_window(0, 0, len(samples)), key=lambda tag: tag.offset)
        self._sink._take(samples, tags, self.nitems_read(0))
        self.consume(0, len(samples))
        if self._peers:
            self._announce(math.inf if live else self._sink.tuning.time or 0.0)

    def _step(self) -> int | None:
        """How many samples a replay may take before it looks at the others again."""
        tuning = self._sink.tuning
        if self._outlet.reached > -math.inf:
            return math.ceil(_LEAD_S * (tuning.samp_rate or 1))
        # One sample reveals when a replay starts. An undated stream is dated by its whole first piece.
        return 1 if tuning.time is not None or self.get_tags_in_window(0, 0, 1) else None

    def _is_in_step(self) -> bool:
        """Replays run at any speed, but whatever they feed must get their reports in order of time."""
        stalled = time.monotonic() - _STALLED_S
        ahead = self._outlet.reached - _LEAD_S
        return all(peer.reached >= ahead or peer.idle_since < stalled for peer in self._peers or ())

    def _announce(self, reached: float) -> None:
        with _advanced:
            self._outlet.reached = reached
            _advanced.notify_all()

    def close(self) -> None:
        try:
            self.attempt(self._sink._flush)
            self._announce(math.inf)
            if self.detail().done() and not self.failed:
                self._outlet.end()
        finally:
            self._peers = None
            self.set_output_multiple(self._chunk)
            self._outlet.intake_stopped.set()
