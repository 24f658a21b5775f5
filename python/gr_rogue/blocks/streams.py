"""The bases of the blocks that make a stream of samples, and of those that search one."""

import itertools
import math
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import NDArray

from gr_rogue.blocks import wiring
from gr_rogue.blocks.base import Block
from gr_rogue.blocks.controls import number, refusing
from gr_rogue.blocks.tags import HIGHEST_HZ, from_tags, to_tags
from gr_rogue.errors import InputError, require_positive
from gr_rogue.pipelines.feeds import Feed
from gr_rogue.pipelines.inbox import GATHER_S
from gr_rogue.pipelines.streams import SampleStream
from gr_rogue.pipelines.tuning import Stated, Tuning
from gr_rogue.radio.detection.detector import require_tuning
from gr_rogue.radio.rehearsal import rehearse

_LARGEST_PIECE = 2**18
_PIECE_AT_UNKNOWN_RATE = 2**16
#: Some sources fill all the room that they are given before they hand any of it over.
_LONGEST_PIECE_S = 0.2

#: For each running source, how its undated samples are dated. All blocks start before any gets a sample.
_guesses: dict[str, dict[str, float]] = {}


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


class Intake(Block):
    """Gives samples to a stream, following their tags. A subclass defines `deliver` and `may_take`.

    Attributes
    ----------
    requests : deque of callable
        Changes that other threads ask for. Each is made before the next sample, and returns results.
    """

    def __init__(self, name: str, stream: SampleStream[Any]) -> None:
        super().__init__(name, in_sig=[np.complex64])
        self.requests: deque[Callable[[], list[Any]]] = deque()
        self._stream = stream
        #: The tags of the next sample have been followed, though it was not taken.
        self._is_held = False
        self._origin = ""
        # GNU Radio sizes the buffer before this block by its multiple, which `start` then withdraws. So
        # files arrive in large pieces with no setting, while slow streams and last samples do not wait.
        self._piece = piece_size(stream.tuning.samp_rate)
        self.set_output_multiple(self._piece)

    def deliver(self, results: list[Any]) -> None:
        """Pass on what the stream has returned."""
        raise NotImplementedError

    def may_take(self) -> bool:
        """Whether there is room downstream. It waits only briefly, so that the flowgraph can stop."""
        raise NotImplementedError

    def took(self, samples: NDArray[np.complex64], tags: list[gr.tag_t]) -> None:
        """Learn which samples the stream has taken, and their tags."""

    def start(self) -> bool:
        self.set_output_multiple(1)
        self._stream.pace.begin()
        super().start()
        if (graph := self.wiring.graph) is not None:
            self._origin = wiring.stream_origin(graph, self.alias())
            self._stream.tuning.agree(_guesses.setdefault(self._origin, {}))
        return True

    def process(self, input_items: list[NDArray[np.complex64]], output_items: list[Any]) -> int | None:
        with self._stream.pace.busy():
            while self.requests:
                self.deliver(self.requests.popleft()())
            if self.may_take():
                samples = input_items[0]
                tags = sorted(self.get_tags_in_window(0, 0, len(samples)), key=lambda tag: tag.offset)
                count = self._take(samples, tags)
                self.took(samples[:count], [tag for tag in tags if tag.offset < self.nitems_read(0) + count])
                self.consume(0, count)
        return 0

    def close(self) -> None:
        _guesses.pop(self._origin, None)
        self.attempt(lambda: self.deliver(self._stream.flush()))
        self.set_output_multiple(self._piece)

    def _take(self, samples: NDArray[np.complex64], tags: list[gr.tag_t]) -> int:
        """Push the samples up to each tag in turn, and return how many were taken."""
        first, taken = self.nitems_read(0), 0
        unheeded = [tag for tag in tags if tag.offset >= first + self._is_held]
        for offset, together in itertools.groupby(unheeded, key=lambda tag: tag.offset - first):
            if stated := from_tags(together, on_malformed=self.drop):
                if (taken := taken + self._push(samples[taken:offset])) < offset:
                    return taken
                self.deliver(self._stream.retune(stated))
                self._is_held = True
        return taken + self._push(samples[taken:])

    def _push(self, samples: NDArray[np.complex64]) -> int:
        count = self._stream.wait_for_turn(len(samples), timeout_s=GATHER_S) if len(samples) else 0
        if count:
            self.deliver(self._stream.push(samples[:count]))
            self._is_held = False
        return count


class StreamFollower(gr.hier_block2):
    """A block whose `intake` gives its input stream to a detector, with the settings that all such have."""

    def __init__(self, name: str, stream: SampleStream[Any], intake: Intake, *, streams_out: int = 0) -> None:
        size = gr.sizeof_gr_complex
        outputs = gr.io_signature(streams_out, streams_out, streams_out * size)
        gr.hier_block2.__init__(self, name, gr.io_signature(1, 1, size), outputs)
        self._stream, self._intake = stream, intake
        if stream.tuning.samp_rate is not None:
            self.require_rate(stream.tuning.samp_rate)
        self.connect(self, intake)
        rehearse()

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

    def require_rate(self, samp_rate: float) -> None:
        """Refuse a rate that this block cannot follow."""
        require_tuning(samp_rate, 0.0, 0.0)

    @refusing
    def set_center_hz(self, center_hz: float) -> None:
        """Follow a retuning that the source does not tag."""
        stated = Stated(center_hz=number("center_hz", center_hz))
        if abs(center_hz) >= HIGHEST_HZ:
            raise InputError(f"center_hz must be below 1000 GHz, got {center_hz:g}")
        self._intake.requests.append(lambda: self._stream.retune(stated))

    @refusing
    def set_samp_rate(self, samp_rate: float | None) -> None:
        """Follow a change of rate that the source does not tag."""
        if samp_rate is not None:
            stated = Stated(samp_rate=number("samp_rate", samp_rate))
            self.require_rate(samp_rate)
            self._intake.requests.append(lambda: self._stream.retune(stated))

    @refusing
    def set_false_bursts_per_min(self, false_bursts_per_min: float) -> None:
        """Move the threshold. The detector starts afresh."""
        require_positive(false_bursts_per_min=number("false_bursts_per_min", false_bursts_per_min))

        def restart() -> list[Any]:
            if false_bursts_per_min == self._stream.false_bursts_per_min:
                return []
            self._stream.false_bursts_per_min = false_bursts_per_min
            return self._stream.flush()

        self._intake.requests.append(restart)
