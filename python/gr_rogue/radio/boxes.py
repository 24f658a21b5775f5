"""Finds boxes of cells, of every size, that hold more power than noise can explain.

Boxes double in height and in width, and overlap by half, so that one of them fits any burst closely.
Each is the sum of two smaller tiles, so all sizes together cost a few additions a cell.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainccinv

from gr_rogue.jit import compiled
from gr_rogue.radio.floor import Cells, Floor
from gr_rogue.radio.grid import Grid

#: A box of rows `start` to `stop` and bins `low` to `high`, where the search for a patch may begin. It is
#: still worth a look while its mean exceeds `least`. Seeds of higher `rank` go first.
SEED = np.dtype(
    [("start", "i8"), ("stop", "i8"), ("low", "i8"), ("high", "i8"), ("least", "f8"), ("rank", "f8")]
)

_HEIGHTS = (1, 4, 8, 16, 32, 64)
_MOST_SEEDS = 8192
#: A real receiver's floor is never known better than this, however many cells are summed.
_LEAST_THRESHOLD = 1.5
_CHUNK = 64


class BoxSearch:
    """Sums the boxes of one stream as its rows arrive."""

    def __init__(self, grid: Grid, *, false_bursts_per_min: float) -> None:
        self._grid = grid
        self._false_bursts_per_min = false_bursts_per_min
        # The two latest tiles of 1, 2, 4, ... rows.
        self._tiles = np.empty((len(_HEIGHTS), 2, grid.bins), np.float32)
        self._seeds = np.empty(_MOST_SEEDS, SEED)

    def search(
        self, cells: Cells, start: int, stop: int, origin: int, floor: Floor, earlier: NDArray[np.void]
    ) -> NDArray[np.void]:
        """The `earlier` seeds, and those that end in rows `start` to `stop`.

        Row 0 of `cells` is row `origin` of the stream.
        """
        rows_learned = 1 << int(math.log2(max(floor.rows_learned, 1)))
        thresholds = _thresholds(self._grid, self._false_bursts_per_min, rows_learned, floor.gain_error)
        count = _search(cells, start, stop, origin, thresholds, self._tiles, earlier, self._seeds)
        return self._seeds[:count]


@lru_cache(maxsize=64)
def _thresholds(
    grid: Grid, false_bursts_per_min: float, rows_learned: int, gain_error: float
) -> NDArray[np.float32]:
    """The mean that noise seldom exceeds, for each height and width. Sizes share the false bursts equally."""
    heights = np.array(_HEIGHTS)[:, None]
    widths = 1 << np.arange(min(8, grid.bins.bit_length() - 1))
    looks = np.array([grid.looks(width) for width in widths])
    boxes_per_min = 60 / grid.row_s / np.maximum(heights / 2, 1) * grid.bins / np.maximum(widths / 2, 1)
    chance = np.minimum(false_bursts_per_min / boxes_per_min / boxes_per_min.size, 1e-3)
    # The error of the floor widens the distribution like a loss of looks.
    shape = 1 / (1 / (heights * looks) + 1 / (rows_learned * looks) + gain_error**2)
    return np.maximum(gammainccinv(shape, chance) / shape, _LEAST_THRESHOLD).astype(np.float32)


@compiled
def _search(
    cells: Cells,
    start: int,
    stop: int,
    origin: int,
    thresholds: NDArray[np.float32],
    tiles: NDArray[np.float32],
    earlier: NDArray[np.void],
    seeds: NDArray[np.void],
) -> int:
    bins = cells.shape[1]
    line, spare = np.empty(bins, np.float32), np.empty(bins, np.float32)
    count = len(earlier)
    for i in range(count):
        seeds[i] = earlier[i]
    for row in range(start, stop):
        done = origin + row + 1
        for level in range(len(tiles)):
            size = 1 << level
            if done % size:
                break
            newest = (done >> level) & 1
            tile, before = tiles[level, newest], tiles[level, 1 - newest]
            if level == 0:
                for k in range(bins):
                    tile[k] = line[k] = cells[row, k]
            else:
                one, other = tiles[level - 1, 0], tiles[level - 1, 1]
                for k in range(bins):
                    tile[k] = one[k] + other[k]
                    line[k] = tile[k] + before[k]
            height = 2 * size if level else 1
            if height <= done:
                count = _search_line(line, spare, thresholds[level], row + 1, height, seeds, count)
    return count


@compiled
def _search_line(
    line: NDArray[np.float32],
    spare: NDArray[np.float32],
    thresholds: NDArray[np.float32],
    stop: int,
    height: int,
    seeds: NDArray[np.void],
    count: int,
) -> int:
    """Test every width on a line of sums over `height` rows, which is used up."""
    size = len(line)
    for level in range(len(thresholds)):
        # Past single bins, a box is two neighbouring tiles.
        width, tile_width, reach = 1 << level, max(1, (1 << level) // 2), np.uint64(min(level, 1))
        scale = height * tile_width * 2
        limit = np.float32(thresholds[level] * scale)
        if level > 1:
            size //= 2
            for k in range(size):
                spare[k] = line[2 * k] + line[2 * k + 1]
            line, spare = spare, line
        boxes = size - min(level, 1)
        for chunk in range(0, boxes, _CHUNK):
            first, last = np.uint64(chunk), np.uint64(min(chunk + _CHUNK, boxes))
            above = np.int32(0)
            for k in range(first, last):
                above = np.int32(above | np.int32(line[k] + line[k + reach] > limit))
            if not above:
                continue
            for k in range(chunk, min(chunk + _CHUNK, boxes)):
                j = k + min(level, 1)
                total = line[k] + line[j]
                if total <= limit or count == len(seeds):
                    continue
                if (k and line[k - 1] > line[j]) or (j + 1 < size and line[j + 1] > line[k]):
                    continue
                # When one half holds nearly all the power, a narrower box fits better.
                if 8 * (min(line[k], line[j]) - scale / 2) < total - scale and total > 1.5 * limit:
                    continue
                seed = seeds[count]
                seed.start, seed.stop = stop - height, stop
                seed.low, seed.high = k * tile_width, k * tile_width + width
                seed.least, seed.rank = max(limit, (total + scale) / 2) / scale, total / limit
                count += 1
    return count
