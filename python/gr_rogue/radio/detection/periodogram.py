"""The power spectrum of one frame, with its window and its squares fused into the transform.

Every sample passes through here. With a library's transform, the passes before and after it cost half as
much again, and its interleaved numbers need shuffling at each step.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.radio.butterflies import (
    POINT,
    SAMPLE_OF_LANE,
    Point,
    joined,
    joining_turns,
    plan_passes,
    store_butterfly,
)
from gr_rogue.radio.lanes import LANES, Place, Run, address_of, in_lanes
from gr_rogue.radio.loops import uncounted

Floats = NDArray[np.float32]

#: The bytes of a float in each lane, and of a butterfly's turns.
_REALS, _TURNS = 4 * LANES, 32


class Periodogram(NamedTuple):
    """The tables and the scratch space for frames of one size."""

    window: Floats
    #: The four turns of each butterfly of each pass, and those that join the lanes.
    turns: Floats
    joining_turns: Floats
    #: Where in `points`, in floats, the short transforms leave each of their frequencies.
    places: NDArray[np.int32]
    #: For each point, the lanes' real and then their imaginary parts.
    points: Floats
    #: The DC offset, which is taken off, over and over.
    dc: Floats
    peaks: Floats


def periodogram_for(window: Floats) -> Periodogram:
    """Prepare for frames as long as `window`, whose length is a power of two from 64 up."""
    size, count = len(window), len(window) // LANES
    turns, places = plan_passes(count, 4)
    # Transforms with fewer frequencies than there are lanes are filled up with zeros.
    joining = np.pad(joining_turns(range(count), size), (0, 2 * LANES * (len(places) - count)))
    return Periodogram(
        window=_aligned(window.reshape(count, LANES)[:, SAMPLE_OF_LANE], 0),
        turns=_aligned(turns, 0),
        joining_turns=_aligned(joining, 0),
        places=places,
        points=_aligned(np.zeros(2 * size), 1088),
        dc=_aligned(np.zeros(LANES), 2944),
        peaks=_aligned(np.zeros(LANES), 3008),
    )


def _aligned(values: NDArray[np.floating], offset: int) -> Floats:
    floats = aligned_empty(values.size, np.float32, offset)
    floats[:] = values.ravel()
    return floats


def _fetch(ahead: Run, points: int) -> None:
    for place in ahead(2):
        for floats in range(0, 2 * LANES * points, 16):
            (place + floats).prefetch()


def _first_butterfly(*, copying: bool) -> Any:
    def butterfly(
        samples: Run, copies: Run, windows: Run, places: Run, turns: Place, dc: Place, peaks: Place
    ) -> None:
        points, peak, offset = [], peaks[0], dc[0]
        for sample, copy, window in zip(samples(4), copies(4), windows(4), strict=True):
            early, late = sample[0], sample[LANES]
            if copying:
                copy[0], copy[LANES] = early, late
            peak = peak.or_size_of(early).or_size_of(late)
            points.append(Point.of_samples(early - offset, late - offset).scaled(window[0]))
        peaks[0] = peak
        store_butterfly(points, places(4), turns)

    return in_lanes(butterfly)


_first_with_copy, _first_in_place = _first_butterfly(copying=True), _first_butterfly(copying=False)


@in_lanes
def _butterfly(places: Run, turns: Place, ahead: Run) -> None:
    _fetch(ahead, points=1)
    store_butterfly([Point.at(place) for place in places(4)], places(4), turns)


def _last_butterfly(span: int) -> Any:
    def butterfly(first: Place, ahead: Run) -> None:
        _fetch(ahead, points=span // 4)
        places = [first + 2 * LANES * k for k in range(span)]
        store_butterfly([Point.at(place) for place in places], places, None)

    return in_lanes(butterfly)


_last_of_two, _last_of_four, _last_of_eight = map(_last_butterfly, (2, 4, 8))


@in_lanes
def _join_lanes(first: Place, offsets: Place, turns: Place, cells: Run, ahead: Run) -> None:
    _fetch(ahead, points=LANES // 2)
    places = first.moved_by(offsets, LANES)
    points = [Point.at(place) * Point.at(turns + 2 * LANES * k) for k, place in enumerate(places)]
    spectrum = joined(points)
    # The negative frequencies come first.
    sums = list(zip(spectrum[LANES // 2 :] + spectrum[: LANES // 2], cells(LANES), strict=True))
    # In the shortest frames neighbouring sums overlap, and a load would wait for the store before it.
    for point, cell in sums[::4] + sums[1::4] + sums[2::4] + sums[3::4]:
        cell[0] = cell[0] + point.real * point.real + point.imag * point.imag


@uncounted
def take_frame(gram: Periodogram, source: int, target: int) -> int:
    """Begin on the frame at the address `source`, and copy it to `target`, which may be the same.

    Returns the bits of the largest size among its floats.
    """
    size = len(gram.window)
    window, points, turns = address_of(gram.window), address_of(gram.points), address_of(gram.turns)
    gram.peaks[:] = 0
    for j in range(size // LANES // 4):
        places = (
            (source + j * POINT, 2 * size),
            (target + j * POINT, 2 * size),
            (window + j * _REALS, size),
            (points + j * POINT, 2 * size),
            turns + j * _TURNS,
            address_of(gram.dc),
            address_of(gram.peaks),
        )
        if source == target:
            _first_in_place(places)
        else:
            _first_with_copy(places)
    peak, bits = np.int32(0), gram.peaks.view(np.int32)
    for lane in range(LANES):
        peak = max(peak, bits[lane])
    return int(peak)


@uncounted
def add_power(gram: Periodogram, cells: Floats, source: int, target: int) -> complex:
    """Add the power of the frame last taken to `cells`, from the lowest frequency up.

    There must be room for `LANES` floats after them, to which zeros may be added. Returns the frame's
    spectrum at 0 Hz. The next frame's `source` and `target` are fetched meanwhile.
    """
    count, points, apart = len(gram.window) // LANES, address_of(gram.points), target - source
    end, turns, span = points + count * POINT, address_of(gram.turns) + count // 4 * _TURNS, count // 4
    while span > 8:
        for first in range(points, end, span * POINT):
            for j in range(span // 4):
                _butterfly(((first + j * POINT, span // 4 * POINT), turns + j * _TURNS, (source, apart)))
                source += POINT
        turns, span = turns + span // 4 * _TURNS, span // 4
    for first in range(points, end, span * POINT):
        if span == 8:
            _last_of_eight((first, (source, apart)))
        elif span == 4:
            _last_of_four((first, (source, apart)))
        elif span == 2:
            _last_of_two((first, (source, apart)))
        source += span // 4 * POINT
    places, turns, cell = address_of(gram.places), address_of(gram.joining_turns), address_of(cells)
    for k in range(0, count, LANES):
        _join_lanes((points, places + 4 * k, turns + k * POINT, (cell + 4 * k, 4 * count), (source, apart)))
        source += LANES // 2 * POINT
    real = imag = np.float32(0)
    for lane in range(LANES):
        real, imag = real + gram.points[lane], imag + gram.points[LANES + lane]
    return complex(real, imag)
