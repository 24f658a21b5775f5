"""The Recording Source block."""

from pathlib import Path

from gr_rogue.blocks.streams import SampleSource, piece_size
from gr_rogue.blocks.tags import RECORDED
from gr_rogue.pipelines.feeds import RecordingFeed
from gr_rogue.radio.recordings import open_recording


class recording_source(SampleSource):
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

    feed: RecordingFeed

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
        self.feed = RecordingFeed(self.recording)
        super().__init__("recording_source", tag_source=RECORDED)
        # GNU Radio offers a source half of its buffer at a time. Without the port, this call logs to stdout.
        self.set_min_output_buffer(0, 2 * piece_size(self.recording.samp_rate))

    @property
    def samples_read(self) -> int:
        """How many samples have been read."""
        return self.feed.samples_read
