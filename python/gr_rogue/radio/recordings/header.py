"""What a file says about its own samples."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple


class Segment(NamedTuple):
    """A stretch of samples as the file describes it. What the file leaves out is ``None``."""

    sample_start: int = 0
    center_hz: float | None = None
    time: float | None = None
    #: Bytes that stand before its first sample.
    header_bytes: int = 0


@dataclass(kw_only=True)
class Header:
    """Where the samples are, and whatever is stated about them."""

    #: The file that holds the samples as they are; ``None`` for a pipe or an archive.
    data_path: Path | None
    #: Opens the samples' file, at its start unless it is a pipe.
    open_data: Callable[[], IO[bytes]]
    #: Where the samples end in that file; ``None`` for a pipe.
    end_byte: int | None
    sample_format: str | None = None
    samp_rate: float | None = None
    segments: list[Segment] = field(default_factory=lambda: [Segment()])
    #: The receiver, in the recorder's words.
    hardware: str = ""
    #: Latitude and longitude in degrees.
    position: tuple[float, float] | None = None
