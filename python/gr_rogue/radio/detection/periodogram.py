"""The power spectrum of one frame, with its window and its squares fused into the transform.

Every sample passes through here. With a library's transform, the passes before and after it cost half as
much again, and its interleaved numbers need shuffling at each step.

Of `L` lanes, lane `l` takes every `L`th sample from sample `l` on, so the lanes make short transforms side by
side, with no shuffling: in place, by decimation in frequency, four at a time. A last step joins them:
``X[k + j·N/L] = Σₗ exp(-2πi·jl/L) · exp(-2πi·kl/N) · Fₗ[k]``.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.radio.lanes import FOURS, LANES, Lanes, Place, Run, address_of, in_lanes, transposed
from gr_rogue.radio.loops import uncounted

Floats = NDArray[np.float32]

#: The bytes of a float in each lane, of a complex number in each, and of a butterfly's turns.
_REALS, _POINT, _TURNS = 4 * LANES, 8 * LANES, 32
#: Which sample each lane takes. This order parts real and imaginary floats most cheaply.
_SAMPLE_OF_LANE = [(at + side) // 2 + i for at in FOURS for side in (0, LANES) for i in (0, 1)]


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
    frequencies, places, turns, span = np.arange(count), np.zeros(count, np.int64), [], count
    while span > 8 or span == count:
        turns.append(np.exp(-2j * np.pi * np.outer(np.arange(span // 4), np.arange(4)) / span).ravel())
        span //= 4
        places, frequencies = places + frequencies % 4 * span, frequencies // 4
    joining = np.exp(-2j * np.pi * np.outer(np.arange(count), _SAMPLE_OF_LANE) / size)
    # Transforms with fewer frequencies than there are lanes are filled up with zeros.
    missing = max(LANES - count, 0)
    joining = np.pad(joining, [(0, missing), (0, 0)])
    return Periodogram(
        window=_aligned(window.reshape(count, LANES)[:, _SAMPLE_OF_LANE], 0),
        turns=_aligned(np.concatenate(turns).view(float), 0),
        joining_turns=_aligned(np.stack([joining.real, joining.imag], axis=1), 0),
        places=np.pad((places + frequencies) * 2 * LANES, (0, missing)).astype(np.int32),
        points=_aligned(np.zeros(2 * size), 1088),
        dc=_aligned(np.zeros(LANES), 2944),
        peaks=_aligned(np.zeros(LANES), 3008),
    )


def _aligned(values: NDArray[np.floating], offset: int) -> Floats:
    floats = aligned_empty(values.size, np.float32, offset)
    floats[:] = values.ravel()
    return floats


@dataclass
class _Point:
    """A complex number in each lane."""

    real: Lanes
    imag: Lanes

    @classmethod
    def at(cls, place: Place) -> "_Point":
        return cls(place[0], place[LANES])

    def store(self, place: Place) -> None:
        place[0], place[LANES] = self.real, self.imag

    def __add__(self, other: "_Point") -> "_Point":
        return _Point(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "_Point") -> "_Point":
        return _Point(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: "_Point") -> "_Point":
        real, imag = self.real, self.imag
        return _Point(real * other.real - imag * other.imag, real * other.imag + imag * other.real)

    def turned_back(self, cycles: float) -> "_Point":
        real, imag = self.real, self.imag
        if cycles >= 1 / 4:
            return _Point(imag, -real).turned_back(cycles - 1 / 4)
        if cycles == 1 / 8:
            return _Point((real + imag) * 0.5**0.5, (imag - real) * 0.5**0.5)
        cosine, sine = math.cos(2 * math.pi * cycles), math.sin(2 * math.pi * cycles)
        return _Point(real * cosine + imag * sine, imag * cosine - real * sine) if cycles else self


def _transform(points: list[_Point]) -> list[_Point]:
    """The discrete Fourier transform of a few points, whose number is a power of two."""
    if len(points) == 1:
        return points
    odds = [odd.turned_back(k / len(points)) for k, odd in enumerate(_transform(points[1::2]))]
    pairs = list(zip(_transform(points[::2]), odds, strict=True))
    return [even + odd for even, odd in pairs] + [even - odd for even, odd in pairs]


def _store_butterfly(points: list[_Point], places: list[Place], turns: Place) -> None:
    for k, (point, place) in enumerate(zip(_transform(points), places, strict=True)):
        turn = _Point((turns + 2 * k).spread(), (turns + 2 * k + 1).spread())
        (point * turn if k else point).store(place)


def _fetch(ahead: Run, points: int) -> None:
    for place in ahead(2):
        for floats in range(0, 2 * LANES * points, 16):
            (place + floats).prefetch()


@in_lanes
def _first_butterfly(
    samples: Run, copies: Run, windows: Run, places: Run, turns: Place, dc: Place, peaks: Place
) -> None:
    points, peak, offset = [], peaks[0], dc[0]
    for sample, copy, window in zip(samples(4), copies(4), windows(4), strict=True):
        copy[0], copy[LANES] = early, late = sample[0], sample[LANES]
        peak = peak.or_size_of(early).or_size_of(late)
        early, late, weight = early - offset, late - offset, window[0]
        real, imag = (early.pick(late, [2 * n + part for n in _SAMPLE_OF_LANE]) for part in (0, 1))
        points.append(_Point(real * weight, imag * weight))
    peaks[0] = peak
    _store_butterfly(points, places(4), turns)


@in_lanes
def _butterfly(places: Run, turns: Place, ahead: Run) -> None:
    _fetch(ahead, points=1)
    _store_butterfly([_Point.at(place) for place in places(4)], places(4), turns)


def _last_butterfly(span: int) -> Any:
    def butterfly(first: Place, ahead: Run) -> None:
        _fetch(ahead, points=span // 4)
        places = [first + 2 * LANES * k for k in range(span)]
        for point, place in zip(_transform([_Point.at(place) for place in places]), places, strict=True):
            point.store(place)

    return in_lanes(butterfly)


_last_of_two, _last_of_four, _last_of_eight = map(_last_butterfly, (2, 4, 8))


@in_lanes
def _join_lanes(first: Place, offsets: Place, turns: Place, cells: Run, ahead: Run) -> None:
    _fetch(ahead, points=LANES // 2)
    places = first.moved_by(offsets, LANES)
    points = [_Point.at(place) * _Point.at(turns + 2 * LANES * k) for k, place in enumerate(places)]
    reals, imags = transposed([it.real for it in points]), transposed([it.imag for it in points])
    spectrum = _transform([_Point(reals[lane], imags[lane]) for lane in np.argsort(_SAMPLE_OF_LANE)])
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
        _first_butterfly(
            (
                (source + j * _POINT, 2 * size),
                (target + j * _POINT, 2 * size),
                (window + j * _REALS, size),
                (points + j * _POINT, 2 * size),
                turns + j * _TURNS,
                address_of(gram.dc),
                address_of(gram.peaks),
            )
        )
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
    end, turns, span = points + count * _POINT, address_of(gram.turns) + count // 4 * _TURNS, count // 4
    while span > 8:
        for first in range(points, end, span * _POINT):
            for j in range(span // 4):
                _butterfly(((first + j * _POINT, span // 4 * _POINT), turns + j * _TURNS, (source, apart)))
                source += _POINT
        turns, span = turns + span // 4 * _TURNS, span // 4
    for first in range(points, end, span * _POINT):
        if span == 8:
            _last_of_eight((first, (source, apart)))
        elif span == 4:
            _last_of_four((first, (source, apart)))
        elif span == 2:
            _last_of_two((first, (source, apart)))
        source += span // 4 * _POINT
    places, turns, cell = address_of(gram.places), address_of(gram.joining_turns), address_of(cells)
    for k in range(0, count, LANES):
        _join_lanes((points, places + 4 * k, turns + k * _POINT, (cell + 4 * k, 4 * count), (source, apart)))
        source += LANES // 2 * _POINT
    real = imag = np.float32(0)
    for lane in range(LANES):
        real, imag = real + gram.points[lane], imag + gram.points[LANES + lane]
    return complex(real, imag)
