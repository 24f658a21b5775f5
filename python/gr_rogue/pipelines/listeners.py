"""Opening the listeners that a command asks for: one for each recording or radio."""

import itertools
import math
import re
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from gr_rogue.errors import InputError
from gr_rogue.pipelines.feeds import Feed, RadioFeed, RecordingFeed
from gr_rogue.pipelines.inbox import Source
from gr_rogue.pipelines.listening import listen
from gr_rogue.pipelines.positions import Route, open_route
from gr_rogue.pipelines.streams import ListenerStream
from gr_rogue.pipelines.sweeping import SweepStream
from gr_rogue.pipelines.tuning import Tuning
from gr_rogue.radio.detection.detector import DEFAULT_FALSE_BURSTS_PER_MIN
from gr_rogue.radio.devices.device_strings import is_device
from gr_rogue.radio.devices.reception import in_turn
from gr_rogue.radio.devices.settings import Settings, Span
from gr_rogue.radio.recordings import Recording, open_recording
from gr_rogue.radio.rehearsal import rehearse
from gr_rogue.radio.sweeping.tour import plan_tours

if TYPE_CHECKING:
    from gr_rogue.radio.evidence.clips import ClipStore

#: Each source costs a thread and a few megabytes of buffers.
SOURCE_LIMIT = 64
#: A recorder's own file names have a date or a running number, and say nothing of the receiver.
_MADE_BY_RECORDER = re.compile(r"\d{8}[_t]\d{6}|\d\d-\d\d-\d{4}|^g(file)?\d{3}", re.IGNORECASE)
_T = TypeVar("_T")


@dataclass(kw_only=True)
class Listeners:
    """The listeners of one command. Each has a feed and a stream."""

    feeds: list[Feed]
    streams: list[ListenerStream]
    clips: "ClipStore | None"
    routes: list[Route]

    @property
    def names(self) -> list[str]:
        return [stream.name for stream in self.streams]

    def ready_sources(self) -> list[Source]:
        """The work of each, for an `Inbox`. This may have to compile, so refuse bad settings before it."""
        rehearse()
        return [partial(listen, *pair) for pair in zip(self.feeds, self.streams, strict=True)]

    @property
    def recordings(self) -> list[Recording]:
        """The recordings among the feeds."""
        return [feed.recording for feed in self.feeds if isinstance(feed, RecordingFeed)]

    @property
    def samples_read(self) -> int:
        """How many samples have been read from the recordings."""
        return sum(feed.samples_read for feed in self.feeds if isinstance(feed, RecordingFeed))

    @property
    def finite(self) -> bool:
        """Whether every feed is a file or a pipe, and so may end."""
        return len(self.recordings) == len(self.feeds)

    @property
    def live(self) -> bool:
        """Whether any feed is a radio or a pipe, whose samples come in real time."""
        return not self.finite or any(recording.sample_count is None for recording in self.recordings)

    def share_done(self) -> float:
        """How much of the files has been read, from 0 to 1. With a live feed that is always 0."""
        total = 0 if self.live else sum(recording.sample_count or 0 for recording in self.recordings)
        return self.samples_read / total if total else 0.0

    def close(self) -> None:
        """Let go of the feeds, and finish writing the clips."""
        for feed in self.feeds:
            feed.stop()
        for route in self.routes:
            route.close()
        if self.clips:
            self.clips.close()


def open_listeners(
    sources: Sequence[str | Path],
    *,
    names: Sequence[str] = (),
    positions: Sequence[tuple[float, float] | str] = (),
    bands_hz: Sequence[float | Span] = (),
    samp_rate: float | None = None,
    start_time: float | None = None,
    sample_format: str | None = None,
    false_bursts_per_min: float = DEFAULT_FALSE_BURSTS_PER_MIN,
    dwell_s: float | None = None,
    gain_db: float | str | Mapping[str, float] | None = None,
    ppm: int = 0,
    clips: Path | None = None,
    clips_quota_bytes: int = 10**9,
) -> Listeners:
    """Make a listener for each recording or osmosdr device string.

    Parameters
    ----------
    names, positions : sequence
        None, one for all sources, or one for each. A position in words is for `open_route`.
    bands_hz : sequence of float or Span
        The same. Any other number of bands are scanned by every radio.
        Radios with the same ranges share them.
    """
    if len(sources) > SOURCE_LIMIT:
        raise InputError(f"{len(sources)} sources are too many: give at most {SOURCE_LIMIT} at a time")
    bands = [[band] for band in bands_hz] if len(bands_hz) == len(sources) else [bands_hz] * len(sources)
    given_names = _one_for_each(names, len(sources), "--name")
    places = _one_for_each(positions, len(sources), "--position")

    def describe(source: str, given: Sequence[float | Span]) -> Settings | Recording:
        bands = [band for band in given if not isinstance(band, Span)]
        if is_device(source):
            if start_time is not None or sample_format:
                raise InputError(f"--start and --format describe a recording, and {source} is a radio")
            return Settings.checked(
                source,
                samp_rate=samp_rate,
                center_hz=bands or None,
                ranges_hz=[band for band in given if isinstance(band, Span)],
                dwell_s=dwell_s,
                gain_db=gain_db,
                ppm=ppm,
            )
        if len(given) > min(len(bands), 1):
            raise InputError(f"{source} is a recording and cannot be scanned: give it one --freq")
        return open_recording(
            source,
            samp_rate=samp_rate,
            center_hz=bands[0] if bands else None,
            start_time=start_time,
            sample_format=sample_format or "",
        )

    described = [describe(str(source), its_bands) for source, its_bands in zip(sources, bands, strict=True)]
    recordings = [source if isinstance(source, Recording) else None for source in described]
    whereabouts = [
        open_route(place, recording) if isinstance(place, str) else place
        for place, recording in zip(places, recordings, strict=True)
    ]
    clip_store = _open_clips(clips, clips_quota_bytes) if clips else None
    tours = plan_tours([source.ranges_hz if isinstance(source, Settings) else () for source in described])
    streams = [
        (partial(SweepStream, tour) if tour else ListenerStream)(
            name=name or default_name,
            position=place or (recording.position if recording else None),
            on_burst=clip_store.add if clip_store else None,
            tuning=Tuning(),
            false_bursts_per_min=false_bursts_per_min,
        )
        for recording, name, default_name, place, tour in zip(
            recordings, given_names, _default_names(recordings), whereabouts, tours, strict=True
        )
    ]
    feeds: list[Feed] = [
        RecordingFeed(source)
        if isinstance(source, Recording)
        else RadioFeed(source, listener=stream.name, plan=tour or in_turn)
        for source, stream, tour in zip(described, streams, tours, strict=True)
    ]
    for stream in streams:
        stream.pace.peers = [other.pace for other in streams if other is not stream]
    routes = [it for it in whereabouts if isinstance(it, Route)]
    return Listeners(feeds=feeds, streams=streams, routes=routes, clips=clip_store)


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
