"""Single-precision transforms of many sizes, for compiled code.

Each burst needs other sizes than the last. A library then finds its code and its tables gone from the cache,
and takes three times its usual time. Here all sizes share their code, and their tables are small.
"""

import threading
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import inner
from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.radio.butterflies import POINT, Point, joined, joining_turns, plan_passes, store_butterfly
from gr_rogue.radio.lanes import LANES, Place, Run, address_of, in_lanes
from gr_rogue.radio.loops import uncounted

#: The shortest transform has 4 << this many samples, which is four of the widest points.
_LEAST_SHIFT = 4


class Transforms(NamedTuple):
    """Forward transforms of every `fast_size` up to that of their buffers."""

    points: NDArray[np.complex64]
    result: NDArray[np.complex64]
    #: By `_place`, the addresses of its `_tables`.
    plans: NDArray[np.int64]


#: Each thread has its own buffers. Python drops a `threading.local` whenever it returns to a thread of
#: GNU Radio's, so they are kept by the thread's number, which a later thread takes over.
_kept: dict[int, Transforms] = {}
_planning = threading.Lock()


def transforms_up_to(size: int) -> Transforms:
    """This thread's transforms, grown if need be to reach `size`."""
    thread = threading.get_ident()
    if thread not in _kept or len(_kept[thread].points) < size:
        shifts = range(_LEAST_SHIFT, max((size - 1).bit_length() - 1, _LEAST_SHIFT + 1))
        sizes = [units << shift for shift in shifts for units in (4, 5, 6)][:-2]
        # Of tables that two threads made at once only one would be kept, and the other's address dangle.
        with _planning:
            plans = np.array([[table.ctypes.data for table in _tables(size)] for size in sizes])
        points, result = (aligned_empty(sizes[-1] + LANES, np.complex64, offset) for offset in (2560, 1536))
        _kept[thread] = Transforms(points[:-LANES], result[:-LANES], plans)
    return _kept[thread]


@cache
def _tables(size: int) -> tuple[NDArray[Any], ...]:
    """The passes' turns and places; and fine and then coarse turns, whose products join the lanes."""
    count = size // LANES
    turns, places = plan_passes(count, 3 if count % 3 == 0 else 5 if count % 5 == 0 else 4)
    joining = joining_turns([*range(LANES), *range(0, count, LANES)], size)
    aligned = aligned_empty(len(joining), np.float32, 0)
    aligned[:] = joining
    return turns.astype(np.float32), places, aligned


@inner
def _place(least: int) -> tuple[int, int]:
    """The smallest size from `least` up that is 4, 5 or 6 times a power of two, and its number."""
    shift = _LEAST_SHIFT
    while 6 << shift < least:
        shift += 1
    units = max(4, -(-least >> shift))
    return units << shift, 3 * (shift - _LEAST_SHIFT) + units - 4


@inner
def fast_size(least: int) -> int:
    """The smallest size from `least` up that `transform` takes."""
    return _place(least)[0]


@in_lanes
def _deal(samples: Place, place: Place) -> None:
    Point.of_samples(samples[0], samples[LANES]).store(place)


def _butterfly_of(radix: int, *, is_last: bool = False) -> Any:
    def butterfly(places: Run, turns: Place) -> None:
        store_butterfly(
            [Point.at(place) for place in places(radix)], places(radix), None if is_last else turns
        )

    return in_lanes(butterfly)


_of_three, _of_four, _of_five = map(_butterfly_of, (3, 4, 5))
_last_of_two, _last_of_four, _last_of_eight = (_butterfly_of(radix, is_last=True) for radix in (2, 4, 8))


@in_lanes
def _join_lanes(first: Place, offsets: Place, fine: Run, coarse: Place, out: Run) -> None:
    places, base = first.moved_by(offsets, LANES), Point.at(coarse)
    turns = [Point.at(turn) * base for turn in fine(LANES)]
    points = [Point.at(place) * turn for place, turn in zip(places, turns, strict=True)]
    for point, place in zip(joined(points), out(LANES), strict=True):
        for half in (0, LANES):
            order = [(half + i) // 2 + i % 2 * LANES for i in range(LANES)]
            place[half] = point.real.pick(point.imag, order)


@uncounted
def _transform_points(points: int, count: int, turns: int, places: int, joining: int, result: int) -> None:
    end, span = points + count * POINT, count
    while span > 8 or span == count:
        radix = 3 if span % 3 == 0 else 5 if span % 5 == 0 else 4
        part = span // radix
        for first in range(points, end, span * POINT):
            for j in range(part):
                butterfly = (first + j * POINT, part * POINT), turns + 8 * radix * j
                if radix == 4:
                    _of_four(butterfly)
                elif radix == 3:
                    _of_three(butterfly)
                else:
                    _of_five(butterfly)
        turns, span = turns + 8 * span, part
    for first in range(points, end, span * POINT):
        if span == 8:
            _last_of_eight(((first, POINT), turns))
        elif span == 4:
            _last_of_four(((first, POINT), turns))
        elif span == 2:
            _last_of_two(((first, POINT), turns))
    # A last group that is not full spills into the place of the first, which must therefore come later.
    for group in range((count - 1) // LANES, -1, -1):
        coarse, out = joining + (LANES + group) * POINT, (result + group * POINT, 8 * count)
        _join_lanes((points, places + 4 * LANES * group, (joining, POINT), coarse, out))


@uncounted
def _deal_out(values: NDArray[np.float32], points: NDArray[np.float32]) -> None:
    whole = len(values) - len(values) % (2 * LANES)
    for at in range(0, 4 * whole, POINT):
        _deal((address_of(values) + at, address_of(points) + at))
    for i in range(np.uint64(whole), np.uint64(len(points))):
        points[i] = 0
    if whole < len(values):
        for i in range(whole, len(values)):
            points[i] = values[i]
        _deal((address_of(points) + 4 * whole, address_of(points) + 4 * whole))


@inner
def transform(values: NDArray[np.complex64], size: int, transforms: Transforms) -> NDArray[np.complex64]:
    """The transform of `values`, padded with zeros. The next transform overwrites it."""
    (points, result, plans), (planned, number) = transforms, _place(size)
    if not len(values) <= size == planned <= len(points):
        raise ValueError("no transform of this size was planned")
    _deal_out(values.view(np.float32), points[:size].view(np.float32))
    turns, places, joining = plans[number, 0], plans[number, 1], plans[number, 2]
    _transform_points(address_of(points), size // LANES, turns, places, joining, address_of(result))
    return result[:size]
