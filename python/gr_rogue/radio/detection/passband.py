"""Chooses what is cut out for a burst: its patches and their skirts, but no neighbour."""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.detection.grid import SPARE_BINS, Cells
from gr_rogue.radio.loops import Record, uncounted

#: A skirt has ended when a stretch a quarter as wide as the band so far holds less than this share.
_NEGLIGIBLE = 0.0006
#: Rows of noise before and after a burst, against which its edges are found.
_MARGIN_ROWS = 3
_ZONES = 16


@uncounted
def _make_room(burst: Record, other: Record, bins: int, room: NDArray[np.float64]) -> None:
    """Shrink `room`, which is a first and last row and a lowest and highest bin, to leave out a neighbour."""
    if other.stop <= room[0] or other.start >= room[1]:
        return
    # A gap is shared out by the widths of the two, since a wide signal has wide skirts.
    width = burst.high - burst.low
    share = min(max(width / (width + other.high - other.low), 0.3), 0.7)
    if other.low > burst.high:
        room[3] = min(room[3], burst.high + (other.low - burst.high) * share)
        # The band wraps around, so the neighbour lies on the other side too.
        room[2] = max(room[2], burst.low - (burst.low + bins - other.high) * share)
    elif other.high < burst.low:
        room[2] = max(room[2], burst.low - (burst.low - other.high) * share)
        room[3] = min(room[3], burst.high + (other.low + bins - burst.high) * share)
    elif other.power > burst.power:
        # It would drown this burst, of which only the longer part before or after it can be measured.
        if other.start - burst.start > max(burst.stop - other.stop, 0):
            room[1] = other.start
        elif burst.stop > other.stop:
            room[0] = other.stop


@compiled
def _gain_beneath(spectrum: NDArray[np.float32], rows: int, frames: int) -> float:
    """The floor's gain in the quieter zones of a mean spectrum."""
    width, rank = len(spectrum) // _ZONES, _ZONES // 3
    zones = np.empty(_ZONES)
    for zone in range(_ZONES):
        zones[zone] = spectrum[zone * width : (zone + 1) * width].sum() / width
    for _ in range(rank):
        zones[zones.argmin()] = np.inf
    return zones.min() / (1 - 0.5 / math.sqrt(rows * frames * width))


@uncounted
def _skirts(
    spectrum: NDArray[np.float32], low: int, high: int, gain: float, looks: int, room: NDArray[np.float64]
) -> None:
    """Shrink the bins of `room` to those in which the `spectrum` stands above `gain`."""
    bins, total = len(spectrum), spectrum[low:high].sum() - gain * (high - low)
    # A skirt may go on after the null between two sidelobes, so only two empty stretches end it.
    lowest, highest, empty_below, empty_above = low, high, 0, 0
    while min(empty_below, empty_above) < 2:
        width = max(1, (high - low) // 4)
        least = gain * width + max(_NEGLIGIBLE * total, 2.5 * gain * math.sqrt(1.4 * width / looks))
        under = over = 0.0
        for k in range(width):
            under += spectrum[(lowest - 1 - k) % bins]
            over += spectrum[(highest + k) % bins]
        if empty_below < 2:
            empty_below = 0 if under > least and lowest > room[2] else empty_below + 1
            lowest -= width
            low = low if empty_below else lowest
        if empty_above < 2:
            empty_above = 0 if over > least and highest < room[3] else empty_above + 1
            highest += width
            high = high if empty_above else highest
    margin = 0.5 + (high - low) / 20
    room[2], room[3] = max(low - margin, room[2]), min(high + margin, room[3])


@compiled
def survey(
    cells: Cells,
    gains: NDArray[np.float32],
    clipped: NDArray[np.int64],
    frames: int,
    groups: NDArray[np.void],
    leader: int,
    finished: NDArray[np.void],
) -> tuple[int, int, float, float, float, bool, bool, bool]:
    """Look over the burst that group `leader` leads.

    Returns
    -------
    tuple
        The first and last row and the lowest and highest bin to cut out, which may lie beyond the cells;
        the gain of the floor; and whether the burst clips, pauses, and lies close around 0 Hz.
    """
    bins, burst = cells.shape[1] - SPARE_BINS, groups[leader]
    start, stop, low, high = burst.start, burst.stop, burst.low, burst.high
    room = np.empty(4)
    room[0], room[1], room[2], room[3] = start - _MARGIN_ROWS, stop + _MARGIN_ROWS, 0, bins
    # Only a signal at the very edge of the band goes on at the other edge.
    if min(low, bins - high) <= 1 + (high - low) // 2:
        room[2], room[3] = (low + high - bins) / 2, (low + high + bins) / 2
    for i in range(len(groups)):
        # The skirts of a loud neighbour may be stronger than this burst.
        if groups[i].parent == i or (groups[i].parent != leader and groups[i].power > 3 * burst.power):
            _make_room(burst, groups[i], bins, room)
    for i in range(len(finished)):
        _make_room(burst, finished[i], bins, room)

    spectrum = np.zeros(bins, np.float32)
    clipped_samples, least_on, most_on = 0, np.inf, 0.0
    for row in range(start, stop):
        weight, on = np.float32(gains[row] / (stop - start)), np.float32(0)
        for k in range(bins):
            spectrum[k] += abs(cells[row, k]) * weight
        for k in range(np.uint64(low), np.uint64(high)):
            on += (abs(cells[row, k]) - np.float32(1)) * weight
        most_on = max(most_on, float(on))
        if start < row < stop - 1:
            least_on = min(least_on, float(on))
        clipped_samples += clipped[row]

    gain, level = _gain_beneath(spectrum, stop - start, frames), spectrum[low:high].sum() / (high - low)
    # A loud burst may compress the receiver, or fill the band with its own leakage. Neither is the noise.
    if start >= _MARGIN_ROWS and gains[start - _MARGIN_ROWS]:
        before = gains[start - _MARGIN_ROWS]
        gain = before if gain < 0.75 * before else min(gain, 1.1 * before + level / 100)
    _skirts(spectrum, low, high, gain, (stop - start) * frames, room)
    at_dc = low <= bins // 2 < high and (high - low < 9 or spectrum[bins // 2] > 0.3 * level * (high - low))
    clips, pauses = clipped_samples > (stop - start) // 2, least_on < most_on / 20
    return int(room[0]), int(room[1]), room[2], room[3], gain, clips, pauses, at_dc
