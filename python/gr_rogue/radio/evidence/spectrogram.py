"""A picture of a recording, with a box around each burst that was found."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyfftw
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.files import write_atomically
from gr_rogue.formats import units
from gr_rogue.formats.sigmf import label
from gr_rogue.radio.evidence.annotations import Box, find_boxes
from gr_rogue.radio.recordings import Recording
from gr_rogue.records import Observation

PICTURE_FORMATS = ("png", "jpg", "jpeg", "pdf", "svg")

# Fewer columns and bins than the axes have pixels, so that no short burst is lost in the drawing.
_COLUMNS = 1200
_MOST_BINS = 512
_CHUNK_SAMPLES = 2**17
_FRAMES = 64
_MOST_LABELS = 24
_BOX_COLOUR = "#4dff9a"


def peak_spectra(recording: Recording) -> NDArray[np.float32]:
    """Return the highest power in dBFS in each stretch of a file, shape (columns, bins), lowest bin first.

    The peak is kept and not the mean, so that a burst of a millisecond shows in a picture of an hour.
    """
    total = recording.sample_count or 0
    bins = int(np.clip(2 ** round(np.log2(max(total, 1)) / 2), 16, _MOST_BINS))
    hop = int(np.clip(total // (2 * _COLUMNS), 1, bins // 2))
    if total < bins:
        return np.full((1, bins), np.nan, np.float32)
    frames = (total - bins) // hop + 1
    peaks = np.zeros((min(_COLUMNS, frames), bins), np.float32)
    done = 0
    for power in _power_spectra(recording, bins, hop):
        columns, firsts = np.unique((done + np.arange(len(power))) * len(peaks) // frames, return_index=True)
        for column, part in zip(columns, np.split(power, firsts[1:]), strict=True):
            peaks[column] = np.fmax(peaks[column], np.fmax.reduce(part))
        done += len(power)
    peaks[(peaks == 0) | np.isinf(peaks)] = np.nan
    return 10 * np.log10(np.fft.fftshift(peaks, axes=1))


def _power_spectra(recording: Recording, bins: int, hop: int) -> Iterator[NDArray[np.float32]]:
    """Yield the power of every frame. A few are transformed at a time, within the processor's cache."""
    # Real and imaginary parts are worked on as plain floats, which NumPy does several times as fast.
    window = np.hanning(bins)
    window = (window / window.sum()).astype(np.float32).repeat(2)
    windowed, spectra = (pyfftw.zeros_aligned((_FRAMES, bins), np.complex64) for _ in range(2))
    transform = pyfftw.FFTW(windowed, spectra, flags=["FFTW_ESTIMATE"])
    rest = np.empty(0, np.complex64)
    for chunk in recording.chunks(_CHUNK_SAMPLES):
        rest = np.concatenate([rest, chunk])
        if len(rest) < bins:
            continue
        frames = sliding_window_view(rest.view(np.float32), 2 * bins)[:: 2 * hop]
        power = np.empty((len(frames), bins), np.float32)
        with np.errstate(invalid="ignore", over="ignore"):
            for first in range(0, len(frames), _FRAMES):
                some = frames[first : first + _FRAMES]
                np.multiply(some, window, out=windowed.view(np.float32)[: len(some)])
                transform.execute()
                parts = spectra.view(np.float32)[: len(some)]
                parts *= parts
                np.add(parts[:, ::2], parts[:, 1::2], out=power[first : first + _FRAMES])
        yield power
        rest = rest[len(frames) * hop :]


def draw_spectrogram(path: Path | str, recording: Recording, observations: Iterable[Observation]) -> None:
    """Draw a file of any length in bounded memory. The suffix of `path` is one of `PICTURE_FORMATS`."""
    from matplotlib.figure import Figure

    picture_format = Path(path).suffix.lower().lstrip(".") or "png"
    if picture_format not in PICTURE_FORMATS:
        raise InputError(f"{path}: a picture's name must end in one of {', '.join(PICTURE_FORMATS)}")
    boxes = find_boxes(recording, observations)
    power_db = peak_spectra(recording)
    known = power_db[np.isfinite(power_db)]
    floor_db, peak_db = np.percentile(known, [20, 100]) if len(known) else (-100, 0)

    # With one tuning the axis is absolute; a recording that retunes shares only its offsets.
    tunings = {capture.center_hz for capture in recording.captures}
    middle_hz = tunings.pop() if len(tunings) == 1 else 0.0
    unit, scale = ("MHz", 1e6) if middle_hz >= 1e6 else ("kHz", 1e3)
    band = (middle_hz + recording.samp_rate * (np.array([-0.5, 0.5]) - 0.5 / power_db.shape[1])) / scale
    length_s = max(recording.sample_count or 0, 1) / recording.samp_rate

    figure = Figure(figsize=(15, 7), dpi=100, layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(
        power_db.T,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        extent=(0, length_s, band[0], band[1]),
        cmap="magma",
        vmin=floor_db - 4,
        vmax=max(peak_db, floor_db + 20),
    )
    figure.colorbar(image, label="Peak power in a bin (dBFS)", pad=0.01, aspect=40)
    _draw_boxes(axes, boxes, recording.samp_rate, middle_hz, scale)
    axes.set(xlim=(0, length_s), ylim=band, facecolor="black", xlabel="Time in the recording (s)")
    axes.set_ylabel(f"{'Frequency' if middle_hz else 'Offset from the tuned frequency'} ({unit})")
    axes.ticklabel_format(useOffset=False)
    rate = units.format_hz(recording.samp_rate, unit="S/s")
    found = f"{len(boxes):,} burst{'' if len(boxes) == 1 else 's'}"
    axes.set_title(f"{recording.path.name}  ·  {rate}  ·  {found}", loc="left", parse_math=False)
    with write_atomically(path, "wb") as file:
        figure.savefig(file, format=picture_format)


def _draw_boxes(axes: Any, boxes: list[Box], samp_rate: float, middle_hz: float, scale: float) -> None:
    from matplotlib.collections import PolyCollection

    # A margin keeps the line from covering a narrow or short burst.
    margin_hz = 0.006 * samp_rate
    margin_s = 0.002 * axes.get_xlim()[1]
    outlines = []
    for box in boxes:
        start_s = box.sample_start / samp_rate - margin_s
        end_s = (box.sample_start + box.sample_count) / samp_rate + margin_s
        carrier_hz = box.observation.carrier_hz - box.center_hz + middle_hz
        half_hz = (box.observation.bandwidth_hz or 0.0) / 2 + margin_hz
        low, high = (carrier_hz - half_hz) / scale, (carrier_hz + half_hz) / scale
        outlines.append([(start_s, low), (end_s, low), (end_s, high), (start_s, high)])
        if len(boxes) <= _MOST_LABELS:
            axes.text(
                max(start_s, 0),
                min(high + margin_hz / scale, (middle_hz + 0.46 * samp_rate) / scale),
                label(box.observation),
                color=_BOX_COLOUR,
                fontsize=9,
                va="bottom",
                bbox={"facecolor": "black", "alpha": 0.6, "linewidth": 0, "pad": 1},
                clip_on=True,
                parse_math=False,
            )
    axes.add_collection(PolyCollection(outlines, facecolors="none", edgecolors=_BOX_COLOUR, linewidths=0.9))
