"""Picks the rows that may hold a brief and wide burst, so that only those need a closer look.

Every row passes through here. A wrong yes costs only time, and a wrong no leaves the burst to the waterfall.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled, inner
from gr_rogue.radio.detection.grid import BRIEF_ROWS, SEAM_SHARE, Cells

Floats = NDArray[np.float32]

_ZONES = 16
#: How many standard deviations a zone or a seam must stand out by.
_DEVIATIONS = 5.5


@inner
def _zone_sums(cells: Floats, sums: Floats) -> None:
    width = len(cells) // _ZONES
    for zone in range(_ZONES):
        total = np.float32(0)
        for k in range(np.uint64(zone * width), np.uint64((zone + 1) * width)):
            total += cells[k]
        sums[zone] = total


@inner
def _effective_width(cells: Floats) -> float:
    total = squares = 0.0
    for cell in cells:
        total, squares = total + cell, squares + float(cell) ** 2
    return total**2 / squares


@compiled
def mark_flashes(
    power: Cells,
    seams: Floats,
    background: Floats,
    gain: float,
    frames: int,
    least_width: float,
    marks: NDArray[np.bool_],
) -> bool:
    """Mark the rows in which a wide stretch stands out from the rows before and after, and say if any does.

    The window of a frame hides what lies at its ends, so those `seams` are looked at as well.
    """
    rows, bins = power.shape
    width, found = bins // _ZONES, False
    # The rows beyond both ends are taken to be quiet.
    sums = np.empty((rows + 2 * BRIEF_ROWS, _ZONES), np.float32)
    for row in range(-BRIEF_ROWS, rows + BRIEF_ROWS):
        _zone_sums(power[row] if 0 <= row < rows else background, sums[row + BRIEF_ROWS])
    sums[:BRIEF_ROWS] *= np.float32(gain)
    sums[-BRIEF_ROWS:] *= np.float32(gain)
    usual, around = sums[0], np.empty(_ZONES, np.float32)
    rise = np.float32((1 + _DEVIATIONS / 3 * math.sqrt(1.4 / (width * frames))) ** 3)
    seam_rise = (1 + _DEVIATIONS / 3 / math.sqrt(2 * bins * SEAM_SHARE)) ** 3
    noise = usual.sum() / bins
    for row in range(rows):
        at, total, rises = row + BRIEF_ROWS, np.float32(0), 0
        for zone in range(_ZONES):
            total += sums[at, zone]
            rises += sums[at, zone] > rise * usual[zone]
        for zone in range(_ZONES if rises else 0):
            before = after = np.float32(np.inf)
            for step in range(1, BRIEF_ROWS + 1):
                before, after = min(before, sums[at - step, zone]), min(after, sums[at + step, zone])
            around[zone] = max(before, after, usual[zone])
        wide = narrow = 0.0
        for zone in range(_ZONES if rises else 0):
            if sums[at, zone] > rise * around[zone]:
                excess = sums[at, zone] - around[zone]
                if _effective_width(power[row, zone * width : (zone + 1) * width]) > min(
                    least_width, width / 2
                ):
                    wide = max(wide, excess)
                else:
                    narrow = max(narrow, excess)
        # The splatter of a narrow pulse is wide too, but far weaker than the pulse.
        marks[row] = wide > narrow / 20 or seams[row] > seam_rise * noise + 5 * max(total / bins - noise, 0)
        found |= marks[row]
    return found
