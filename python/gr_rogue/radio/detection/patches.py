"""Grows seeds into patches: the rectangles of cells that best explain them.

The strongest seed goes first and claims its patch, so that weaker ones see only what is left. A claimed
cell is marked by a minus sign and counts as plain noise.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.detection.grid import MOST_BINS, SPARE_BINS, Cells
from gr_rogue.radio.lanes import LANES, Lanes, Place, Run, address_of, in_lanes
from gr_rogue.radio.loops import Record, uncounted

#: Rows `start` to `stop` and bins `low` to `high`. `level` is the mean of its cells above the floor, and
#: `power` its power while it is on. `parent` is the patch that it belongs to, which may be itself.
PATCH = np.dtype(
    [
        *((name, "i8") for name in ("start", "stop", "low", "high", "parent")),
        *((name, "f8") for name in ("level", "power", "rank")),
    ]
)

#: The rows that must lie in memory after the last of any cells, since rows are summed so many at a time.
SPARE_ROWS = LANES

_NUMBERS = np.arange(MOST_BINS + LANES, dtype=np.float32)
_ROUNDS = 8
_RANKS = 512
#: Whatever else lies in a box this far above its threshold has smaller seeds of its own.
_LOUD_RANK = 1.5
# A patch ends where its cells fall this far below its mean. The remainder makes patches of its own.
_DEPTH_IN_TIME = 1 / 40
_DEPTH_IN_FREQUENCY = 1 / 8


@in_lanes
def _sum_rows(rows: Run, end: Place, numbers: Place, out: Place, width: Lanes, one: Lanes) -> None:
    """The sums of the first `width` cells of `LANES` rows, in which a claimed cell counts as `one`."""
    places, zero = rows(LANES), one * 0

    def add(at: Any, sums: list[Lanes]) -> list[Lanes]:
        is_inside, cells = width > (numbers + at)[0], [(place + at)[0] for place in places]
        return [
            total + it.where(it > zero, one).where(is_inside, zero)
            for total, it in zip(sums, cells, strict=True)
        ]

    out[0] = places[0].totals_until(end, add)


@uncounted
def _row_means(
    cells: Cells, start: int, stop: int, low: int, high: int, profile: NDArray[np.float32]
) -> None:
    """Put each row's mean into `profile`, whose last `LANES` floats are scratch. Claimed cells count as 1."""
    sums, width, step = profile[-LANES:], np.float32(high - low), 4 * cells.shape[1]
    for first in range(start, stop, LANES):
        at = address_of(cells) + first * step + 4 * low
        _sum_rows(
            ((at, step), at + 4 * (high - low), address_of(_NUMBERS), address_of(sums), width, np.float32(1))
        )
        for row in range(first, min(first + LANES, stop)):
            profile[row] = sums[row - first] / width


@uncounted
def _unclaimed_mean(
    cells: Cells, start: int, stop: int, low: int, high: int, profile: NDArray[np.float32]
) -> float:
    total = np.float32(0)
    if 2 * (stop - start) >= LANES and high - low < 2 * LANES:
        _row_means(cells, start, stop, low, high, profile)
        for row in range(np.uint64(start), np.uint64(stop)):
            total += profile[row]
        return float(total) / (stop - start)
    for row in range(start, stop):
        for k in range(np.uint64(low), np.uint64(high)):
            total += cells[row, k] if cells[row, k] > 0 else np.float32(1)
    return float(total) / ((stop - start) * (high - low))


@uncounted
def _best_run(profile: NDArray[np.float32], first: int, last: int, limit: float, gap: int) -> tuple[int, int]:
    """The run from `first` to `last` with the greatest sum above `limit`, grown outwards over gaps."""
    best, total, begun = -np.inf, 0.0, first
    start, stop = first, last
    for i in range(first, last):
        if total <= 0:
            total, begun = 0.0, i
        total += profile[i] - limit
        if total > best:
            best, start, stop = total, begun, i + 1
    total, i = 0.0, stop
    while i < len(profile) and i - stop <= gap:
        total += profile[i] - limit
        i += 1
        if total > 0:
            total, stop = 0.0, i
    total, i = 0.0, start
    while i > 0 and start - i <= gap:
        i -= 1
        total += profile[i] - limit
        if total > 0:
            total, start = 0.0, i
    return start, stop


@uncounted
def _dividing_level(level: float, depth: float) -> float:
    """The cell that is as likely under noise as under a signal `level` above it, or else `depth` of that."""
    level = max(level, 0.2)
    return max((1 + level) * math.log1p(level) / level, 1 + level * depth)


@uncounted
def _fit_time(
    cells: Cells,
    start: int,
    stop: int,
    low: int,
    high: int,
    limit: float,
    gap: int,
    profile: NDArray[np.float32],
) -> tuple[int, int]:
    """The `_best_run` of rows, whose means are left in `profile`. Only rows that it reaches are summed."""
    reach = max(48, 2 * (stop - start))
    earliest, latest = max(0, start - reach), min(len(cells), stop + reach)
    first = last = begins = start
    ends, stride = stop, gap + 1
    while first > max(earliest, begins - gap - 1) or last < min(latest, ends + gap + 1):
        _row_means(cells, max(earliest, min(begins - stride, first)), first, low, high, profile)
        _row_means(cells, last, min(latest, ends + stride), low, high, profile)
        first, last = max(earliest, min(begins - stride, first)), max(last, min(latest, ends + stride))
        begins, ends = _best_run(profile[first:last], start - first, stop - first, limit, gap)
        begins, ends, stride = begins + first, ends + first, 2 * stride
    return begins, ends


@uncounted
def _fit(
    cells: Cells, seed: Record, level: float, gap_rows: int, patch: Record, profile: NDArray[np.float32]
) -> None:
    bins = cells.shape[1] - SPARE_BINS
    start, stop, low, high = max(seed.start, 0), seed.stop, seed.low, seed.high
    for _ in range(_ROUNDS):
        before = (start, stop, low, high)

        # A weak signal sinks below the limit by chance for longer than a strong one.
        gap = gap_rows if level * (high - low) > 8 else 3 * gap_rows
        start, stop = _fit_time(
            cells, start, stop, low, high, _dividing_level(level, _DEPTH_IN_TIME), gap, profile
        )
        level = profile[start:stop].sum() / (stop - start) - 1

        reach = max(8, high - low)
        first, last = max(0, low - reach), min(bins, high + reach)
        profile[first:last] = 0
        share = np.float32(1 / (stop - start))
        for row in range(start, stop):
            for k in range(np.uint64(first), np.uint64(last)):
                profile[k] += share * (cells[row, k] if cells[row, k] > 0 else np.float32(1))
        gap = 1 + (high - low) // (16 if level > 4 else 4)
        limit = _dividing_level(level, _DEPTH_IN_FREQUENCY)
        low, high = _best_run(profile[first:last], low - first, high - first, limit, gap)
        low, high = low + first, high + first
        level = profile[low:high].sum() / (high - low) - 1

        if before == (start, stop, low, high):
            break
    patch.start, patch.stop, patch.low, patch.high = start, stop, low, high
    patch.level, patch.rank = level, seed.rank


@uncounted
def _claim(cells: Cells, gains: NDArray[np.float32], noise: NDArray[np.float32], patch: Record) -> None:
    """Claim the patch, and note its power, weighted towards the rows where it is on."""
    total = squares = 0.0
    for row in range(patch.start, patch.stop):
        power = np.float32(0)
        for k in range(np.uint64(patch.low), np.uint64(patch.high)):
            power += (cells[row, k] - np.float32(1)) * noise[k] if cells[row, k] > 0 else np.float32(0)
            cells[row, k] = -abs(cells[row, k])
        excess = max(float(power), 0.0) * gains[row]
        total, squares = total + excess, squares + excess**2
    patch.power = squares / total if total else 0.0


@compiled
def _by_rank(seeds: NDArray[np.void]) -> NDArray[np.int64]:
    """The seeds' numbers by falling rank, to within a few percent, which a counting sort gives quickly."""
    classes, places = np.empty(len(seeds), np.int64), np.zeros(_RANKS + 1, np.int64)
    for i in range(len(seeds)):
        # The leading bits of a float are its logarithm, here in sixteenths of an octave above 1.
        sixteenths = int(np.float32(seeds[i].rank).view(np.int32) >> 19) - (127 << 4)
        classes[i] = _RANKS - 1 - min(max(sixteenths, 0), _RANKS - 1)
        places[classes[i] + 1] += 1
    for i in range(_RANKS):
        places[i + 1] += places[i]
    order = np.empty(len(seeds), np.int64)
    for i in range(len(seeds)):
        order[places[classes[i]]] = i
        places[classes[i]] += 1
    return order


@compiled
def grow_patches(
    cells: Cells,
    gains: NDArray[np.float32],
    noise: NDArray[np.float32],
    seeds: NDArray[np.void],
    gap_rows: int,
    patches: NDArray[np.void],
) -> int:
    """Fill `patches` from the `seeds`, and return how many there are.

    The patches come in order of falling power.
    """
    profile = np.empty(max(cells.shape) + LANES, np.float32)
    return int(_grow(cells, gains, noise, seeds, _by_rank(seeds), gap_rows, patches, profile))


@uncounted
def _grow(
    cells: Cells,
    gains: NDArray[np.float32],
    noise: NDArray[np.float32],
    seeds: NDArray[np.void],
    order: NDArray[np.int64],
    gap_rows: int,
    patches: NDArray[np.void],
    profile: NDArray[np.float32],
) -> int:
    count, spare = 0, patches[-1:]
    for index in order:
        seed = seeds[index]
        if count == len(patches) - 1:
            break
        start = max(seed.start, 0)
        if cells[start, seed.low] < 0 and cells[seed.stop - 1, seed.high - 1] < 0:
            continue
        # Most seeds are loud boxes around a patch that is already known, which has claimed their middle.
        if seed.rank > _LOUD_RANK and cells[(start + seed.stop) // 2, (seed.low + seed.high) // 2] < 0:
            continue
        mean = _unclaimed_mean(cells, start, seed.stop, seed.low, seed.high, profile)
        if mean > seed.least:
            _fit(cells, seed, mean - 1, gap_rows, patches[count], profile)
            _claim(cells, gains, noise, patches[count])
            count += 1
    for i in range(1, count):
        spare[0], j = patches[i], i
        while j and patches[j - 1].power < spare[0].power:
            patches[j] = patches[j - 1]
            j -= 1
        patches[j] = spare[0]
    return count


@uncounted
def _mark(cells: Cells, patch: Record, within: Record, sign: float) -> None:
    """Claim the part of a patch that lies `within` another, with a `sign` of -1, or give it back, with +1."""
    for row in range(max(patch.start, within.start, 0), min(patch.stop, within.stop)):
        for k in range(np.uint64(max(patch.low, within.low)), np.uint64(min(patch.high, within.high))):
            cells[row, k] = np.float32(sign) * abs(cells[row, k])


@uncounted
def settle(
    cells: Cells,
    patches: NDArray[np.void],
    groups: NDArray[np.void],
    finished: NDArray[np.void],
    ended_by: int,
    begun_by: int,
    frames: int,
    leaders: NDArray[np.int64],
    seeds: NDArray[np.void],
) -> tuple[int, int, int]:
    """Close the bursts that stopped before row `ended_by` or started by row `begun_by`.

    Their `leaders` are listed. Every other patch gives back its cells and becomes one of the `seeds`, to be
    fitted again with more rows. Returns the number of each, and the first row of any seed.
    """
    closed = reopened = 0
    earliest = len(cells)
    for i in range(len(patches)):
        parent = groups[i].parent
        if parent == i and (groups[i].stop < ended_by or groups[i].start <= begun_by):
            leaders[closed] = i
            closed += 1
    for i in range(len(patches)):
        patch, parent = patches[i], groups[i].parent
        if parent < 0 or groups[parent].stop < ended_by or groups[parent].start <= begun_by:
            continue
        # A patch's rectangle may cover cells of closed bursts, which must not be found again.
        _mark(cells, patch, patch, 1.0)
        for j in range(closed):
            _mark(cells, patch, groups[leaders[j]], -1.0)
        for j in range(len(finished)):
            if finished[j].stop > patch.start:
                _mark(cells, patch, finished[j], -1.0)
        seed = seeds[reopened]
        seed.start, seed.stop, seed.low, seed.high = patch.start, patch.stop, patch.low, patch.high
        looks = frames * (patch.stop - patch.start) * (patch.high - patch.low)
        seed.least, seed.rank = 1 + max(patch.level / 4, 5 / math.sqrt(looks)), patch.rank
        reopened += 1
        earliest = min(earliest, max(patch.start, begun_by))
    return closed, reopened, earliest
