"""The Burst Tagger block."""

import threading
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import NDArray

from gr_rogue.blocks.base import Block
from gr_rogue.blocks.controls import number
from gr_rogue.blocks.messages import BURST_END, BURST_START
from gr_rogue.blocks.streams import Intake, StreamFollower, piece_size
from gr_rogue.errors import InputError
from gr_rogue.pipelines.bursts.finding import Find, Finder
from gr_rogue.pipelines.bursts.marking import DelayLine, Edge
from gr_rogue.pipelines.streams import SampleStream
from gr_rogue.pipelines.tuning import Tuning
from gr_rogue.radio.detection.detector import DEFAULT_FALSE_BURSTS_PER_MIN

#: How long either half waits for the other, before it lets the flowgraph be stopped.
_WAIT_S = 0.1


class burst_tagger(StreamFollower):
    """Passes a complex stream on, with ``burst_start`` and ``burst_end`` tags whose value is the burst's id.

    Parameters
    ----------
    samp_rate, center_hz, false_bursts_per_min
        As for the Listener.
    delay_s : float, optional
        How long samples are held back. The default, about 7 s, puts every tag in its place. With less, a
        burst that lasts nearly as long as the delay gets its tags late.
    outlines : bool
        Add a tone on either side of each burst, for a waterfall, which draws no tags.
    """

    def __init__(
        self,
        *,
        samp_rate: float | None = None,
        center_hz: float = 0.0,
        false_bursts_per_min: float = DEFAULT_FALSE_BURSTS_PER_MIN,
        delay_s: float | None = None,
        outlines: bool = False,
    ) -> None:
        if delay_s is not None and number("delay_s", delay_s) < 0:
            raise InputError(f"delay_s must not be negative, got {delay_s:g}")
        tuning = Tuning(samp_rate=samp_rate, center_hz=center_hz)
        stream = SampleStream(Finder().begin, tuning=tuning, false_bursts_per_min=false_bursts_per_min)
        line = DelayLine(delay_s=delay_s, outlines=outlines)
        # GNU Radio calls a block no more once its input has ended, so a second one gives out the rest.
        self._reader = _Reader(line, piece_size(samp_rate))
        super().__init__("burst_tagger", stream, _Writer(stream, line, self._reader), streams_out=1)
        self.connect(self._reader, self)


class _Reader(Block):
    def __init__(self, line: DelayLine, piece: int) -> None:
        super().__init__("burst_tagger", out_sig=[np.complex64])
        self.is_unwanted = threading.Event()
        self._line = line
        self.set_min_output_buffer(0, 2 * piece)

    def start(self) -> bool:
        self.is_unwanted.clear()
        self._line.begin()
        return super().start()

    def process(self, input_items: list[Any], output_items: list[NDArray[np.complex64]]) -> int | None:
        if (read := self._line.read_into(output_items[0], _WAIT_S)) is None:
            return None
        count, marks = read
        for index, mark in marks:
            if isinstance(mark, Edge):
                mark = BURST_END if mark.is_end else BURST_START, pmt.from_long(mark.id), self.alias_pmt()
            self.add_item_tag(0, self.nitems_written(0) + index, *mark)
        return count

    def close(self) -> None:
        if self.detail().done():
            self.is_unwanted.set()


class _Writer(Intake):
    def __init__(self, stream: SampleStream[Find], line: DelayLine, reader: _Reader) -> None:
        super().__init__("burst_tagger", stream)
        self._line, self._reader = line, reader
        self._written = 0

    def process(self, input_items: list[NDArray[np.complex64]], output_items: list[Any]) -> int | None:
        return None if self._reader.is_unwanted.is_set() else super().process(input_items, output_items)

    def may_take(self) -> bool:
        return self._line.wait_for_room(_WAIT_S)

    def deliver(self, results: list[Find]) -> None:
        self._line.note(results)

    def took(self, samples: NDArray[np.complex64], tags: list[gr.tag_t]) -> None:
        for tag in tags:
            self._line.mark(self._written + tag.offset - self.nitems_read(0), (tag.key, tag.value, tag.srcid))
        self._line.write(samples, self._stream.tuning.samp_rate or 1.0)
        self._written += len(samples)

    def close(self) -> None:
        super().close()
        if self.detail().done():
            self._line.end()
