"""Estimates a floor's shape from rows that may be full of bursts, and tells its noise from its signals."""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.detection.grid import Cells

#: Noise seldom sinks this far below its mean.
_KEYED = 10.0


def quiet_mean(power: Cells, frames: int) -> NDArray[np.float64]:
    """Each bin's mean over the stretches of time that noise alone could explain beside its quietest."""
    rows = min(max(1, len(power) // 16), max(1, 32 // frames))
    stretches = power[: len(power) // rows * rows].reshape(-1, rows, power.shape[1]).mean(axis=1)
    spread = 1 / math.sqrt(rows * frames)
    mean = stretches.min(axis=0) * math.exp(2 * spread)
    for _ in range(3):
        quiet = stretches <= mean * (1 + spread) ** 3
        mean = np.sum(stretches * quiet, axis=0, dtype=float) / quiet.sum(axis=0)
    # Most bins agree with their neighbours, whose median is then the better estimate.
    # On the steep edge of a filter, a mean of the middle three would be far too high.
    middle = np.sort(_neighbourhoods(mean, 4), axis=1)[:, 3:6]
    smooth = np.minimum(middle.mean(axis=1), 2 * middle[:, 1])
    mean = np.where(mean > smooth * (1 + 1 / math.sqrt(len(power) * frames)) ** 3, mean, smooth)
    # A tone that is keyed off in many rows, if never for a whole stretch, is no part of the floor.
    peaks = np.flatnonzero(mean > _KEYED * np.median(mean))
    lulls = np.sort(power[:, peaks], axis=0)[len(power) // 7]
    is_keyed = mean[peaks] > _KEYED * lulls
    mean[peaks[is_keyed]] = np.maximum(2 * lulls[is_keyed], np.median(mean))
    return mean


def noise_beneath(background: NDArray[np.float32], passband: tuple[int, int]) -> NDArray[np.float32]:
    """The background without its steady signals, for a receiver that passes these bins."""
    # A receiver's response is smooth, so what stands well above its surroundings is a carrier.
    # An opening of the medians of 64 zones removes peaks and keeps the slopes at the band's edges.
    width, (low, high) = len(background) // 64, passband
    zones = np.sort(background.reshape(64, width), axis=1)[:, width // 2]
    opened = _neighbourhoods(_neighbourhoods(zones, 3).min(axis=1), 4).max(axis=1)
    # It is also alike on both sides, so the lower side tells the noise beneath a wide signal.
    passed = np.sort(np.minimum(zones, zones[::-1])[low // width : -(-high // width)])
    most = 2 * passed[len(passed) // 3]
    beneath = np.where(opened > most, np.clip(opened[::-1], most / 2, most), opened)
    return np.where(
        background > 1.6 * np.minimum(opened, most).repeat(width), beneath.repeat(width), background
    )


def _neighbourhoods(values: NDArray[np.floating], reach: int) -> NDArray[np.floating]:
    """A row for each value, of those within `reach` of it."""
    return values.take(np.arange(len(values))[:, None] + np.arange(-reach, reach + 1), mode="clip")


def _is_free_of_noise(power: Cells) -> bool:
    """Whether the quieter bins hold only a signal's sidelobes, which unlike noise rise and fall together."""
    spectrum = power.mean(axis=0)
    if (middle := np.median(spectrum)) >= 1e-3 * spectrum.max():
        return False
    low, high = np.quantile(power[:, spectrum <= middle].sum(axis=1), [0.1, 0.5])
    return bool(middle < 1e-8 * spectrum.max() or high > low * (1 + 5 / math.sqrt(len(spectrum))))


def calm_rows(power: Cells) -> Cells:
    """The rows without a burst loud enough to splatter, or to compress the receiver."""
    totals = power.sum(axis=1, dtype=float)
    heard, totals = power[totals > 0], totals[totals > 0]
    if len(heard) < len(power) and _is_free_of_noise(heard):
        # Silence around a clean signal is a simulation without noise.
        return np.full_like(power, heard.max() * 1e-7)
    return heard[totals <= 2 * np.sort(totals)[min(len(totals) - 1, max(2, len(totals) // 16))]]
