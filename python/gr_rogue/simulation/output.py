"""Writing a simulated town to a folder: a log or a recording for each listener, and the truth apart."""

import csv
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.files import write_atomically
from gr_rogue.formats import sigmf
from gr_rogue.formats.gpx import write_gpx
from gr_rogue.formats.ground import Fix
from gr_rogue.formats.logs import LogWriter
from gr_rogue.quantities import MEASUREMENTS
from gr_rogue.records import Observation, Report
from gr_rogue.simulation.observations import observe
from gr_rogue.simulation.samples import render, sample_count
from gr_rogue.simulation.town import Town

TRUTH = "truth.json"
BURST_TRUTH = "truth.csv"

#: Each sample format's name in SigMF, and the type of its parts.
SAMPLE_FORMATS = {"cu8": ("cu8", "u1"), "cs16": ("ci16_le", "<i2"), "cf32": ("cf32_le", "<f4")}

_FORMAT = "gr-rogue simulation"


class _Contents(msgspec.Struct):
    """The part of the truth that says which files a simulation wrote."""

    format: str
    files: list[str]


def write_logs(town: Town, folder: Path, advance: Callable[[float], None] = lambda share: None) -> list[Path]:
    """Write each listener's reports to a log, and return the logs. `advance` gets the share done."""
    paths = {listener.name: folder / f"{listener.name}.jsonl" for listener in town.listeners}
    _start(town, folder, list(paths.values()))
    with _burst_truth(folder, ("listener", "time", "emitter")) as write_rows:
        for heard in observe(town):
            by_listener: dict[str, list[Report]] = defaultdict(list)
            for report in heard.reports:
                by_listener[report.listener].append(report)
            # Logs are opened in turn, since a town may have more listeners than a process may have files.
            for name, reports in by_listener.items():
                with closing(LogWriter(paths[name])) as log:
                    log.write(reports)
            write_rows(
                (report.listener, report.time, emitter)
                for report, emitter in zip(heard.reports, heard.emitters, strict=True)
                if isinstance(report, Observation)
            )
            advance(heard.share_done)
    return list(paths.values())


def write_recordings(
    town: Town,
    folder: Path,
    advance: Callable[[float], None] = lambda share: None,
    *,
    sample_format: str = "cu8",
) -> list[Path]:
    """Write each listener's samples as SigMF, and return the metadata files."""
    datatype, part = SAMPLE_FORMATS[sample_format]
    metas = [folder / (listener.name + sigmf.META) for listener in town.listeners]
    needed = len(metas) * sample_count(town) * 2 * np.dtype(part).itemsize
    tracks = [meta.with_suffix(".gpx") for meta in metas if town.scenario.layout == "streets"]
    _start(town, folder, [*metas, *(meta.with_suffix(sigmf.DATA) for meta in metas), *tracks], needed)
    if tracks:
        elapsed_s = np.arange(town.scenario.duration_s + 1)
        for listener, places in enumerate(zip(*town.listener_positions(elapsed_s), strict=True)):
            times = town.clock_time(listener, elapsed_s).tolist()
            write_gpx(
                tracks[listener], [Fix(time, *place) for time, place in zip(times, places, strict=True)]
            )
    columns = ("listener", "time", "emitter", *MEASUREMENTS)
    with _burst_truth(folder, columns) as write_rows:
        for listener, meta in enumerate(metas):
            with meta.with_suffix(sigmf.DATA).open("wb") as data:
                for rendered in render(town, listener):
                    data.write(_quantised(rendered.samples, np.dtype(part)).data)
                    write_rows([getattr(burst, column) for column in columns] for burst in rendered.bursts)
                    advance((listener + rendered.share_done) / len(metas))
            meta.write_bytes(sigmf.encode(_describe(town, listener, datatype)))
    return metas


def _quantised(samples: NDArray[np.complex64], part: np.dtype[Any]) -> NDArray[Any]:
    """Round and clip as a converter does."""
    parts = samples.view(np.float32)
    if part.kind == "f":
        return parts.astype(part, copy=False)
    low, high = np.iinfo(part).min, np.iinfo(part).max
    parts = parts * np.float32((high - low) / 2)
    parts += np.float32((high + low) / 2 if part.kind == "u" else 0)
    return np.rint(parts, out=parts).clip(low, high, out=parts).astype(part)


def _describe(town: Town, listener: int, datatype: str) -> sigmf.Metadata:
    receiver = town.listeners[listener]
    capture = (0, town.scenario.center_hz, float(town.clock_time(listener, 0)))
    further = {
        "core:description": f"Simulated listener {receiver.name}",
        "core:recorder": "gr-rogue simulate",
        "core:geolocation": {"type": "Point", "coordinates": [receiver.longitude, receiver.latitude]},
    }
    if town.scenario.layout == "streets":
        del further["core:geolocation"]
    return sigmf.new_metadata(datatype, town.scenario.samp_rate, [capture], further)


@contextmanager
def _burst_truth(folder: Path, columns: tuple[str, ...]) -> Iterator[Callable[[Any], None]]:
    with (folder / BURST_TRUTH).open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(columns)
        yield table.writerows


def _start(town: Town, folder: Path, paths: list[Path], needed_bytes: int = 0) -> None:
    """Replace any earlier simulation in `folder` with the truth of this one. Nothing else is touched."""
    folder.mkdir(parents=True, exist_ok=True)
    earlier = _earlier_files(folder)
    paths = [*paths, folder / BURST_TRUTH, folder / TRUTH]
    for path in paths:
        if path.exists() and path not in earlier:
            raise InputError(
                f"{path} is not from a simulation and would be overwritten: choose another folder"
            )
    room = shutil.disk_usage(folder).free + sum(path.stat().st_size for path in earlier)
    if needed_bytes > room:
        raise InputError(
            f"the samples need {needed_bytes / 1e9:,.1f} GB and {folder} has room for {room / 1e9:,.1f} GB: "
            "shorten the duration, or use fewer listeners"
        )
    for path in earlier - {folder / TRUTH}:
        path.unlink()
    places = town.positions()
    truth = {
        "format": _FORMAT,
        "version": 1,
        "files": [path.name for path in paths],
        "scenario": town.scenario,
        "listeners": town.listeners,
        "emitters": [
            msgspec.structs.asdict(emitter)
            | dict(zip(("latitude", "longitude"), places[emitter.name], strict=True))
            for emitter in town.emitters
        ],
    }
    with write_atomically(folder / TRUTH, "wb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(truth)) + b"\n")


def _earlier_files(folder: Path) -> set[Path]:
    try:
        contents = msgspec.json.decode((folder / TRUTH).read_bytes(), type=_Contents)
    except (FileNotFoundError, msgspec.DecodeError):
        return set()
    return {path for path in folder.iterdir() if contents.format == _FORMAT and path.name in contents.files}
