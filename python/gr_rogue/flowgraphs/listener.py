"""The first half of a flowgraph: recordings and radios, each with its listener."""

import itertools
import math
import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from gnuradio import gr

from gr_rogue import blocks
from gr_rogue.blocks.base import MessageBlock
from gr_rogue.blocks.messages import REPORTS, Batch
from gr_rogue.errors import InputError
from gr_rogue.radio.detection.detector import DEFAULT_FALSE_BURSTS_PER_MIN
from gr_rogue.radio.devices.settings import DEFAULT_DWELL_S, is_device
from gr_rogue.radio.recordings import Recording
from gr_rogue.records import Observation

if TYPE_CHECKING:
    from gr_rogue.radio.evidence.clips import ClipStore

#: Each source costs three threads and a few megabytes of buffers.
SOURCE_LIMIT = 64
#: A recorder's own file names have a date or a running number, and say nothing of the receiver.
_MADE_BY_RECORDER = re.compile(r"\d{8}[_t]\d{6}|\d\d-\d\d-\d{4}|^g(file)?\d{3}", re.IGNORECASE)
_T = TypeVar("_T")


@dataclass(kw_only=True)
class Listeners:
    """The listeners of one flowgraph. Each list has an entry for each source."""

    names: list[str]
    sources: list[Any]
    #: The Listener blocks, whose ``out`` ports are still to be connected.
    blocks: list[Any]
    clips: "ClipStore | None"

    @property
    def recordings(self) -> list[Recording]:
        """The recordings among the sources."""
        return [source.recording for source in self.sources if isinstance(source, blocks.recording_source)]

    @property
    def finite(self) -> bool:
        """Whether every source is a file or a pipe, and so may end."""
        return len(self.recordings) == len(self.sources)

    @property
    def live(self) -> bool:
        """Whether any source is a radio or a pipe, whose samples come in real time."""
        return not self.finite or any(recording.sample_count is None for recording in self.recordings)

    def share_done(self) -> float:
        """How much of the files has been read, from 0 to 1. With a live source that is always 0."""
        total = 0 if self.live else sum(recording.sample_count or 0 for recording in self.recordings)
        return sum(source.samples_read for source in self.sources) / total if total else 0.0

    def close(self) -> None:
        """Finish writing the clips, once the flowgraph has ended."""
        if self.clips:
            self.clips.close()


def add_listeners(
    graph: gr.top_block,
    sources: Sequence[str | Path],
    *,
    names: Sequence[str] = (),
    positions: Sequence[tuple[float, float]] = (),
    bands_hz: Sequence[float] = (),
    samp_rate: float | None = None,
    start_time: float | None = None,
    sample_format: str | None = None,
    false_bursts_per_min: float = DEFAULT_FALSE_BURSTS_PER_MIN,
    dwell_s: float = DEFAULT_DWELL_S,
    gain_db: float | None = None,
    ppm: int = 0,
    clips: Path | None = None,
    clips_quota_bytes: int = 10**9,
) -> Listeners:
    """Add a source and a Listener to `graph` for each recording or osmosdr device string.

    Parameters
    ----------
    names, positions : sequence
        None, one for all sources, or one for each.
    bands_hz : sequence of float
        The same. Any other number of bands are scanned by every radio.
    """
    if len(sources) > SOURCE_LIMIT:
        raise InputError(f"{len(sources)} sources are too many: give at most {SOURCE_LIMIT} at a time")
    bands = [[band] for band in bands_hz] if len(bands_hz) == len(sources) else [bands_hz] * len(sources)
    given_names = _one_for_each(names, len(sources), "--name")
    places = _one_for_each(positions, len(sources), "--position")

    def open_source(source: str, bands: Sequence[float]) -> Any:
        if is_device(source):
            if start_time is not None or sample_format:
                raise InputError(f"--start and --format describe a recording, and {source} is a radio")
            return blocks.radio_source(
                device=source,
                samp_rate=samp_rate,
                center_hz=bands or None,
                dwell_s=dwell_s,
                gain_db=gain_db,
                ppm=ppm,
            )
        if len(bands) > 1:
            raise InputError(f"{source} is a recording and cannot be scanned: give it one --freq")
        return blocks.recording_source(
            path=source,
            samp_rate=samp_rate,
            center_hz=bands[0] if bands else None,
            start_time=start_time,
            sample_format=sample_format or "",
        )

    opened = [open_source(str(source), its_bands) for source, its_bands in zip(sources, bands, strict=True)]
    recordings = [
        source.recording if isinstance(source, blocks.recording_source) else None for source in opened
    ]
    listeners = Listeners(
        names=[
            given or default for given, default in zip(given_names, _default_names(recordings), strict=True)
        ],
        sources=opened,
        blocks=[],
        clips=_open_clips(clips, clips_quota_bytes) if clips else None,
    )
    for source, recording, name, place in zip(opened, recordings, listeners.names, places, strict=True):
        listener = blocks.listener(
            name=name,
            false_bursts_per_min=false_bursts_per_min,
            position=place or (recording.position if recording else None),
            on_burst=listeners.clips.add if listeners.clips else None,
        )
        graph.connect(source, listener)
        listeners.blocks.append(listener)
    return listeners


@contextmanager
def listener_graph(source: str | Path, **listening: Any) -> Iterator[tuple[gr.top_block, Listeners]]:
    """Build a flowgraph of one listener, to which the caller adds sinks. See `add_listeners`."""
    graph = gr.top_block()
    with closing(add_listeners(graph, [source], **listening)) as listeners:
        yield graph, listeners


class ObservationKeeper(MessageBlock):
    """Keeps a run's observations in memory, for what is drawn or written afterwards."""

    def __init__(self) -> None:
        super().__init__("observation_keeper", kinds=[REPORTS], outputs=())
        self.observations: list[Observation] = []

    def handle(self, batch: Batch) -> None:
        self.observations += [report for report in batch.records if isinstance(report, Observation)]


def _open_clips(folder: Path, quota_bytes: int) -> "ClipStore":
    from gr_rogue.radio.evidence.clips import ClipStore

    return ClipStore(folder, quota_bytes=quota_bytes)


def _one_for_each(values: Sequence[_T], count: int, flag: str) -> list[_T | None]:
    if len(values) not in (0, 1, count):
        raise InputError(f"give {flag} once, or once for each source, and not {len(values)} times")
    return list(values) if len(values) == count else [values[0] if values else None] * count


def _default_names(recordings: Sequence[Recording | None]) -> list[str]:
    """Name each listener after its file, or else after this machine.

    Files that follow each other in time can come from one receiver. Sources that overlap cannot, and
    so get numbers.
    """
    spans: dict[str, list[tuple[float, float]]] = {}
    names = []
    for recording in recordings:
        base, start, end = socket.gethostname().partition(".")[0] or "listener", -math.inf, math.inf
        if recording and recording.sample_count is not None:
            start = recording.captures[0].time or 0.0
            end = start + recording.sample_count / recording.samp_rate
            stem = re.sub(r"(\.sigmf)?\.[^.]*[a-z][^.]*$", "", recording.path.name, flags=re.IGNORECASE)
            if stem not in ("", "-") and not _MADE_BY_RECORDER.search(stem):
                base = stem.encode(errors="replace").decode()[:100]
        for name in itertools.chain([base], (f"{base}-{number}" for number in itertools.count(2))):
            if not any(
                start < other_end and other_start < end for other_start, other_end in spans.get(name, ())
            ):
                break
        spans.setdefault(name, []).append((start, end))
        names.append(name)
    return names
