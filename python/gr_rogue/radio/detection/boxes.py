"""Finds boxes of cells, of every size, that hold more power than noise can explain.

Boxes double in height and in width, and overlap by half, so that one of them fits any burst closely.
Each is the sum of two smaller tiles, so all sizes together cost a few additions a cell.
"""

import math
from functools import lru_cache, reduce

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainccinv

from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.radio.detection.floor import Floor
from gr_rogue.radio.detection.grid import Cells, Grid
from gr_rogue.radio.lanes import LANES, Flags, Lanes, Place, address_of, first_lane, in_lanes
from gr_rogue.radio.loops import uncounted

#: A box of rows `start` to `stop` and bins `low` to `high`, where the search for a patch may begin. It is
#: still worth a look while its mean exceeds `least`. Seeds of higher `rank` go first.
SEED = np.dtype(
    [("start", "i8"), ("stop", "i8"), ("low", "i8"), ("high", "i8"), ("least", "f8"), ("rank", "f8")]
)

#: The two lowest heights are the most costly to search, and do not overlap.
_HEIGHTS = (2, 4, 8, 16, 32, 64)
_MOST_SEEDS = 32768
#: A real receiver's floor is never known better than this, however many cells are summed.
_LEAST_THRESHOLD = 1.5
#: Room on each side of a line for a zero, which the boxes at its ends may look at.
_PADDING = 16
#: So many tiles are tested at once, which are as many as the shortest line has.
_STRETCH = 64


class BoxSearch:
    """Sums the boxes of one stream as its rows arrive."""

    def __init__(self, grid: Grid, *, false_bursts_per_min: float) -> None:
        self._grid = grid
        self._false_bursts_per_min = false_bursts_per_min
        # The two latest tiles of 2**n rows, for n from 1.
        self._tiles = aligned_empty(len(_HEIGHTS) * 2 * grid.bins, np.float32, 1024).reshape(-1, 2, grid.bins)
        self._lines = aligned_empty(2 * (grid.bins + 2 * _PADDING), np.float32, 3072).reshape(2, -1)
        self._lines[:] = 0
        self._seeds = np.empty(_MOST_SEEDS, SEED)

    def search(
        self, cells: Cells, start: int, stop: int, origin: int, floor: Floor, earlier: NDArray[np.void]
    ) -> NDArray[np.void]:
        """The `earlier` seeds, and those that end in rows `start` to `stop`.

        Row 0 of `cells` is row `origin` of the stream.
        """
        rows_learned = 1 << int(math.log2(max(floor.rows_learned, 1)))
        thresholds = _thresholds(self._grid, self._false_bursts_per_min, rows_learned, floor.gain_error)
        count = _search(
            cells,
            start,
            stop,
            origin,
            thresholds,
            self._tiles,
            self._lines,
            earlier,
            self._seeds,
        )
        return self._seeds[:count]


@lru_cache(maxsize=64)
def _thresholds(
    grid: Grid, false_bursts_per_min: float, rows_learned: int, gain_error: float
) -> NDArray[np.float32]:
    """The mean that noise seldom exceeds, for each height and width. Sizes share the false bursts equally."""
    heights = np.array(_HEIGHTS)[:, None]
    widths = 1 << np.arange(min(8, grid.bins.bit_length() - 1))
    looks = np.array([grid.looks(width) for width in widths])
    boxes_per_min = (
        60 / grid.row_s / np.where(heights > 4, heights / 2, heights) * grid.bins / np.maximum(widths / 2, 1)
    )
    chance = np.minimum(false_bursts_per_min / boxes_per_min / boxes_per_min.size, 1e-3)
    # The error of the floor widens the distribution like a loss of looks.
    shape = 1 / (1 / (heights * looks) + 1 / (rows_learned * looks) + gain_error**2)
    return np.maximum(gammainccinv(shape, chance) / shape, _LEAST_THRESHOLD).astype(np.float32)


@uncounted
def _search(
    cells: Cells,
    start: int,
    stop: int,
    origin: int,
    thresholds: NDArray[np.float32],
    tiles: NDArray[np.float32],
    lines: NDArray[np.float32],
    earlier: NDArray[np.void],
    seeds: NDArray[np.void],
) -> int:
    bins, count = tiles.shape[2], len(earlier)
    for i in range(count):
        seeds[i] = earlier[i]
    # A loop vectorises only if what it reads and what it writes are different arrays, or views.
    line, spare, sums = lines[0], lines[1], lines[0, _PADDING:]
    for row in range(start, stop):
        done = origin + row + 1
        for level in range(1, len(tiles)):
            if done % (1 << level):
                break
            newest = (done >> level) & 1
            tile, before = tiles[level, newest], tiles[level, 1 - newest]
            if level == 1:
                one, other = cells[row - 1], cells[row]
            else:
                one, other = tiles[level - 1, 0], tiles[level - 1, 1]
            for k in range(bins):
                tile[k] = sums[k] = one[k] + other[k]
            if level <= 2:
                count = _search_line(line, spare, thresholds[level - 1], row + 1, 1 << level, seeds, count)
            if level >= 2 and done > 1 << level:
                for k in range(bins):
                    sums[k] = tile[k] + before[k]
                count = _search_line(line, spare, thresholds[level], row + 1, 2 << level, seeds, count)
    return count


@in_lanes
def _peaks(ones: Place, others: Place, limit: Lanes, noise: Lanes) -> Flags:
    """The boxes over the limit, unless one to either side holds more, or a narrower one nearly all."""
    one, other = ones[0], others[0]
    total = one + other
    least = (total + noise * 3) * (1 / 8)
    is_lopsided = ((least > one) | (least > other)) & (total > limit * 1.5)
    return (total > limit) & ~((ones[-1] > other) | (others[1] > one) | is_lopsided)


@in_lanes
def _pair_up(tiles: Place, pairs: Place, limit: Lanes, limit_of_one: Lanes) -> Flags:
    """Make the next width's tiles of a stretch, and flag the lanes with a box or a tile over its limit."""
    places = range(0, _STRETCH, LANES)
    ones = [tiles[at] for at in places]
    boxes = [one + tiles[at + 1] for one, at in zip(ones, places, strict=True)]
    for at, early, late in zip(places, boxes[::2], boxes[1::2], strict=False):
        pairs[at] = early.pick(late, range(0, 2 * LANES, 2))
    return (reduce(Lanes.or_greater, boxes) > limit) | (reduce(Lanes.or_greater, ones) > limit_of_one)


@uncounted
def _search_line(
    line: NDArray[np.float32],
    spare: NDArray[np.float32],
    thresholds: NDArray[np.float32],
    stop: int,
    height: int,
    seeds: NDArray[np.void],
    count: int,
) -> int:
    """Test every width of box on a line of sums over `height` rows, which is used up."""
    size, tiles, pairs = (
        len(line) - 2 * _PADDING,
        address_of(line) + 4 * _PADDING,
        address_of(spare) + 4 * _PADDING,
    )
    for depth in range(len(thresholds) - 1):
        # A box is two neighbouring tiles, or a single bin that is counted twice.
        line[_PADDING + size] = 0
        noise = np.float32(2 * height << depth)
        of_pairs, of_one = (
            thresholds[depth + 1] * noise,
            np.float32(np.inf if depth else thresholds[0] * height),
        )
        for stretch in range(0, size, _STRETCH):
            if not _pair_up((tiles + 4 * stretch, pairs + 2 * stretch, of_pairs, of_one)):
                continue
            for reach in range(min(depth, 1), 2):
                limit = thresholds[depth + reach] * noise
                for first in range(stretch, min(stretch + _STRETCH, size), LANES):
                    peaks = _peaks((tiles + 4 * first, tiles + 4 * (first + reach), limit, noise))
                    while peaks:
                        at, peaks = first + first_lane(peaks), peaks & (peaks - 1)
                        if at < size - reach and count < len(seeds):
                            seed, total = seeds[count], line[_PADDING + at] + line[_PADDING + at + reach]
                            seed.start, seed.stop = stop - height, stop
                            seed.low, seed.high = at << depth, at + 1 + reach << depth
                            seed.least, seed.rank = max(limit, (total + noise) / 2) / noise, total / limit
                            count += 1
        line, spare, tiles, pairs, size = spare, line, pairs, tiles, size // 2
    return count
