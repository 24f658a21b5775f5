"""The Recording Source block."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import NDArray

from gr_rogue.blocks.base import Block
from gr_rogue.blocks.intake import CHUNK_SAMPLES, Intake
from gr_rogue.blocks.messages import RECORDED, RX_FREQ, RX_RATE, RX_TIME, time_to_tag
from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.radio.recordings import SampleReader, open_recording

#: How long the block works before it lets GNU Radio stop it.
_TURN_S = 0.1


class recording_source(Block):
    """Streams a recording, and tags the start of each capture with its rate, frequency and time.

    Parameters
    ----------
    path : str
        Raw samples, SigMF or WAV; ``-`` is standard input.
    samp_rate, center_hz, start_time, sample_format : optional
        Each overrides the file's metadata and name. The start is in UTC seconds since 1970.

    Attributes
    ----------
    recording : gr_rogue.radio.recordings.Recording
    """

    def __init__(
        self,
        *,
        path: Path | str,
        samp_rate: float | None = None,
        center_hz: float | None = None,
        start_time: float | None = None,
        sample_format: str = "",
    ) -> None:
        self.recording = open_recording(
            path, samp_rate=samp_rate, center_hz=center_hz, start_time=start_time, sample_format=sample_format
        )
        super().__init__("recording_source", out_sig=[np.complex64])
        self._reader = SampleReader(self.recording)
        self._untagged = self.recording.captures[::-1]
        self._buffer = aligned_empty(CHUNK_SAMPLES, np.complex64, 0)
        self._unsent = self._buffer[:0]
        self._tags: list[Any] = []
        # GNU Radio offers a source half of its buffer at a time. Without the port, this call logs to stdout.
        self.set_min_output_buffer(0, 2 * CHUNK_SAMPLES)

    @property
    def samples_read(self) -> int:
        """How many samples have been read."""
        return self._reader.samples_read

    def general_work(self, input_items: list[Any], output_items: list[NDArray[np.complex64]]) -> int:
        count = self.attempt(self._send, output_items[0])
        return -1 if count is None else count

    def _send(self, output: NDArray[np.complex64]) -> int | None:
        readers = [
            self.wiring.python_blocks.get(c.target) for c in self.wiring.streams if c.source == self.alias()
        ]
        if len(readers) == 1 and isinstance(readers[0], Intake):
            return self._hand_over(readers[0])
        # Samples are left over only if the flowgraph was rewired during a hand-over.
        if count := min(len(self._unsent), len(output)):
            output[:count], self._unsent = self._unsent[:count], self._unsent[count:]
            return count
        filled, tags = self._read(output)
        for tag in tags:
            self.add_item_tag(0, self.nitems_written(0), tag.key, tag.value, tag.srcid)
        return filled

    def _hand_over(self, intake: Intake) -> int | None:
        """Run the only reader in this thread, while the samples are still in this core's cache.

        The way through GNU Radio's buffer and a second thread would cost a quarter of a listener's speed.
        """
        deadline = time.monotonic() + _TURN_S
        while time.monotonic() < deadline:
            if not len(self._unsent):
                room = intake.room()
                # Reading straight into the detector saves a copy, unless the pieces would be small.
                buffer = room if room is not None and 2 * len(room) > len(self._buffer) else self._buffer
                count, self._tags = self._read(buffer)
                if not count:
                    return count
                self._unsent = buffer[:count]
            taken = intake.offer(self._unsent, self._tags, self.samples_read - len(self._unsent))
            # What is left must outlast the detector's next move.
            self._unsent = self._unsent[taken:].copy()
            if not taken:
                return None if intake.failed else 0
        return 0

    def _read(self, samples: NDArray[np.complex64]) -> tuple[int | None, list[Any]]:
        """Fill `samples`, and return their count, which is ``None`` at the end, with the first one's tags."""
        first = self.samples_read
        count = self._reader.read_into(samples)
        if count is None:
            self._reader.close()
        values = {}
        while count and self._untagged and self._untagged[-1].sample_start == first:
            capture = self._untagged.pop()
            values = {
                RX_RATE: pmt.from_double(self.recording.samp_rate),
                RX_FREQ: pmt.from_double(capture.center_hz),
            }
            if capture.time is not None:
                values[RX_TIME] = time_to_tag(capture.time)
        return count, [gr.python_to_tag((first, key, value, RECORDED)) for key, value in values.items()]
