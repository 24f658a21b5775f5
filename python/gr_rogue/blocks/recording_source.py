"""The Recording Source block."""

from pathlib import Path
from typing import Any

import numpy as np
import pmt
from numpy.typing import NDArray

from gr_rogue.blocks.base import Block
from gr_rogue.blocks.messages import RECORDED, RX_FREQ, RX_RATE, RX_TIME, time_to_tag
from gr_rogue.blocks.streams import chunk_samples
from gr_rogue.radio.recordings import SampleReader, open_recording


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
        # GNU Radio offers a source half of its buffer at a time. Without the port, this call logs to stdout.
        self.set_min_output_buffer(0, 2 * chunk_samples(self.recording.samp_rate, may_wait=False))

    @property
    def samples_read(self) -> int:
        """How many samples have gone out."""
        return self._reader.samples_read

    def general_work(self, input_items: list[Any], output_items: list[NDArray[np.complex64]]) -> int:
        count = self.attempt(self._fill, output_items[0])
        return -1 if count is None else count

    def _fill(self, samples: NDArray[np.complex64]) -> int | None:
        first = self._reader.samples_read
        count = self._reader.read_into(samples)
        if count is None:
            self._reader.close()
        while count and self._untagged and self._untagged[-1].sample_start == first:
            capture = self._untagged.pop()
            self._tag(RX_RATE, pmt.from_double(self.recording.samp_rate))
            self._tag(RX_FREQ, pmt.from_double(capture.center_hz))
            if capture.time is not None:
                self._tag(RX_TIME, time_to_tag(capture.time))
        return count

    def _tag(self, key: Any, value: Any) -> None:
        self.add_item_tag(0, self.nitems_written(0), key, value, RECORDED)
