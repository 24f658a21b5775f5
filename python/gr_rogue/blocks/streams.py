"""The base of the blocks that turn a stream of samples into messages."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from gr_rogue.blocks.intake import Intake, Outlet
from gr_rogue.blocks.tuning import Tuning
from gr_rogue.errors import InputError, require_positive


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
        self.outlet = Outlet(name)
        self.tuning = Tuning(samp_rate=samp_rate, center_hz=center_hz, time=start_time)
        self._false_bursts_per_min = false_bursts_per_min
        self._detector: Any = None
        self._requests: list[Callable[[], None]] = []
        self._intake = Intake(
            name, outlet=self.outlet, tuning=self.tuning, room=self._room, take=self._take, flush=self._flush
        )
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

    def _room(self) -> NDArray[np.complex64] | None:
        return self._detector.room if self._detector else None

    def _take(self, samples: NDArray[np.complex64], tags: list[Any], first: int) -> None:
        """Process `samples`, which start at number `first` of the stream."""
        requests = len(self._requests)
        if requests or tags:
            # The samples may lie in the detector's room, which a retune clears.
            samples = samples.copy()
        for _ in range(requests):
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
