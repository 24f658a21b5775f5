"""Observations as SigMF annotations, which inspectrum and IQEngine draw over the samples."""

import json
import os
import shutil
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gr_rogue.errors import InputError
from gr_rogue.files import write_atomically
from gr_rogue.formats.sigmf import DATA, GENERATOR, META, annotation, encode, new_metadata
from gr_rogue.radio.recordings import Recording
from gr_rogue.radio.recordings.sigmf import sibling
from gr_rogue.records import Observation

_CHUNK_SAMPLES = 2**20
# The types that inspectrum reads. Any other is converted.
_VIEWABLE = ("cu8", "ci8", "ci16_le", "ci32_le", "cf32_le")


class Box(NamedTuple):
    """Where in a recording one observation lies."""

    sample_start: int
    sample_count: int
    #: The frequency to which the receiver was tuned then.
    center_hz: float
    observation: Observation


def find_boxes(recording: Recording, observations: Iterable[Observation]) -> list[Box]:
    """Place observations in the file that they came from, in the order of its samples."""
    if recording.sample_count is None:
        raise InputError(f"{recording.path} can be read only once: save its samples to a file first")
    ends = [*(capture.sample_start for capture in recording.captures[1:]), recording.sample_count]
    stretches = sorted(
        (capture.time or 0.0, capture.sample_start, end, capture.center_hz)
        for capture, end in zip(recording.captures, ends, strict=True)
    )
    boxes = []
    for observation in observations:
        duration_s = observation.duration_s or 0.0
        # Its middle decides, since rounding may put its start just before its capture's.
        number = bisect_right(stretches, (observation.time + duration_s / 2, float("inf")))
        time, first, end, center_hz = stretches[max(number - 1, 0)]
        start = max(first, min(first + round((observation.time - time) * recording.samp_rate), end - 1))
        count = max(1, min(round(duration_s * recording.samp_rate), end - start))
        boxes.append(Box(start, count, center_hz, observation))
    return sorted(boxes, key=lambda box: box.sample_start)


def write_annotations(path: Path | str, recording: Recording, observations: Iterable[Observation]) -> Path:
    """Write a recording's observations to ``NAME.sigmf-meta``, and return that path.

    Viewers want the samples beside it as ``NAME.sigmf-data``, so that becomes a link to them, or a
    converted copy if they have a header or an unusual type. Metadata that already describes these
    samples, such as the recording's own, keeps everything but the annotations of an earlier run.

    Raises
    ------
    InputError
        If the name is taken by other samples. Nothing is changed then.
    """
    path = Path(path)
    if path.suffix.lower() != META:
        path = path.with_suffix(META) if path.suffix.lower() == DATA else path.with_name(path.name + META)
    added = [
        annotation(box.observation, box.sample_start, box.sample_count)
        for box in find_boxes(recording, observations)
    ]
    existed = path.exists()
    metadata = _existing(path, recording) if existed else _create(path, recording)
    _merge(metadata, added, recording)
    with write_atomically(path, "wb") as file:
        file.write(encode(metadata))
        if existed:
            os.fchmod(file.fileno(), path.stat().st_mode)
    return path


def _merge(metadata: dict[str, Any], added: list[dict[str, Any]], recording: Recording) -> None:
    """Replace our annotations, numbering samples and frequencies as this metadata does."""
    captures = sorted(metadata.get("captures") or [{}], key=_start)
    offset = min(int(metadata["global"].get("core:offset", 0)), _start(captures[0]))
    starts = [_start(capture) for capture in captures]
    tunings = [capture.sample_start for capture in recording.captures]
    for entry in added:
        tuned_hz = recording.captures[bisect_right(tunings, _start(entry)) - 1].center_hz
        entry["core:sample_start"] += offset
        # A flag may have overruled the file's frequency. A viewer goes by the file's.
        stated_hz = float(
            captures[max(bisect_right(starts, _start(entry)) - 1, 0)].get("core:frequency") or 0
        )
        entry["core:freq_lower_edge"] += stated_hz - tuned_hz
        entry["core:freq_upper_edge"] += stated_hz - tuned_hz
    kept = [entry for entry in metadata.get("annotations", []) if entry.get("core:generator") != GENERATOR]
    metadata["annotations"] = sorted([*kept, *added], key=_start)


def _start(entry: dict[str, Any]) -> int:
    return int(entry.get("core:sample_start", 0))


def _existing(path: Path, recording: Recording) -> dict[str, Any]:
    try:
        metadata = json.loads(path.read_bytes())
        dataset = metadata["global"].get("core:dataset")
        for entry in (*metadata.get("captures", []), *metadata.get("annotations", [])):
            _start(entry)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"{path} is not SigMF metadata, and would be overwritten: choose another name"
        ) from None
    _require_same(path.parent / Path(dataset).name if dataset else sibling(path, DATA), recording, path)
    return metadata


def _create(path: Path, recording: Recording) -> dict[str, Any]:
    data, source = path.with_suffix(DATA), _viewable_file(recording)
    if os.path.lexists(data):
        _require_same(data, recording, data)
    elif source:
        data.symlink_to(os.path.relpath(source.resolve(), data.parent.resolve()))
    else:
        with write_atomically(data, "wb", private=True) as file:
            file.writelines(_converted(recording))
        # Samples carry content, so the copy is as private as the original.
        shutil.copymode(recording.path, data)
    captures = [(capture.sample_start, capture.center_hz, capture.time) for capture in recording.captures]
    return new_metadata(recording.datatype if source else "cf32_le", recording.samp_rate, captures)


def _viewable_file(recording: Recording) -> Path | None:
    """The file that holds these samples and nothing else, in a type that viewers know."""
    path, size = recording.data_path, recording.sample_format.bytes_per_sample
    whole = path is not None and path.stat().st_size // size == recording.sample_count
    return path if whole and not recording.data_offset and recording.datatype in _VIEWABLE else None


def _converted(recording: Recording) -> Iterator[bytes]:
    return (chunk.astype("<c8", copy=False).tobytes() for chunk in recording.chunks(_CHUNK_SAMPLES))


def _require_same(data: Path | None, recording: Recording, taken: Path) -> None:
    if data and data.exists():
        if recording.data_path and data.samefile(recording.data_path):
            return
        with data.open("rb") as file:
            if all(file.read(len(part)) == part for part in _converted(recording)) and not file.read(1):
                return
    raise InputError(f"{taken} belongs to other samples than {recording.path}: choose another name")
