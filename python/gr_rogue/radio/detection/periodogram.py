"""The power spectrum of one frame, with its window and its squares fused into the transform.

Every sample passes through here. With a library's transform, the passes before and after it cost half as
much again, and its interleaved numbers need shuffling at each step.

Lane `l` takes every eighth sample from sample `l` on, so the lanes make eight short transforms side by side,
with no shuffling: in place, by decimation in frequency, four at a time. A last step joins them:
``X[k + j·N/8] = Σₗ exp(-2πi·jl/8) · exp(-2πi·kl/N) · Fₗ[k]``.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.radio.lanes import LANES, Lanes, Place, address_of, in_lanes, transposed
from gr_rogue.radio.loops import uncounted

Floats = NDArray[np.float32]

#: The bytes of eight floats, and of eight complex numbers.
_REALS, _POINT = 4 * LANES, 8 * LANES
#: Which of eight samples each lane takes. This order parts real and imaginary floats most cheaply.
_SAMPLE_OF_LANE = (0, 1, 4, 5, 2, 3, 6, 7)


class Periodogram(NamedTuple):
    """The tables and the scratch space for frames of one size."""

    window: Floats
    #: The four turns of each butterfly of each pass, and those that join the lanes.
    turns: Floats
    joining_turns: Floats
    #: Where in `points`, in bytes, the short transforms leave each of their frequencies.
    places: NDArray[np.int64]
    #: For each point, eight real and then eight imaginary parts.
    points: Floats
    #: The DC offset, which is taken off, four times over.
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
    return Periodogram(
        window=_aligned(window.reshape(count, LANES)[:, _SAMPLE_OF_LANE], 0),
        turns=_aligned(np.concatenate(turns).view(float), 0),
        joining_turns=_aligned(np.stack([joining.real, joining.imag], axis=1), 0),
        places=(places + frequencies) * _POINT,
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
    """Eight complex numbers."""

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

    def turned_back(self, eighths: int) -> "_Point":
        if eighths >= 2:
            return _Point(self.imag, -self.real).turned_back(eighths - 2)
        if eighths:
            return _Point((self.real + self.imag) * 0.5**0.5, (self.imag - self.real) * 0.5**0.5)
        return self


def _transform(points: list[_Point]) -> list[_Point]:
    """The discrete Fourier transform of one, two, four or eight points."""
    if len(points) == 1:
        return points
    odds = [odd.turned_back(8 * k // len(points)) for k, odd in enumerate(_transform(points[1::2]))]
    pairs = list(zip(_transform(points[::2]), odds, strict=True))
    return [even + odd for even, odd in pairs] + [even - odd for even, odd in pairs]


def _store_butterfly(points: list[_Point], places: list[Place], turns: Place) -> None:
    for k, (point, place) in enumerate(zip(_transform(points), places, strict=True)):
        turn = _Point((turns + 2 * k).spread(), (turns + 2 * k + 1).spread())
        (point * turn if k else point).store(place)


def _fetch(places: list[Place], lines: int) -> None:
    for place in places:
        for line in range(lines):
            (place + 2 * LANES * line).prefetch()


@in_lanes
def _first_butterfly(
    samples: list[Place],
    copies: list[Place],
    windows: list[Place],
    places: list[Place],
    turns: Place,
    dc: Place,
    peaks: Place,
) -> None:
    points, peak, offset = [], peaks[0], dc[0]
    for sample, copy, window in zip(samples, copies, windows, strict=True):
        copy[0], copy[LANES] = early, late = sample[0], sample[LANES]
        peak = peak.or_size_of(early).or_size_of(late)
        early, late, weight = early - offset, late - offset, window[0]
        real, imag = (early.pick(late, [2 * n + part for n in _SAMPLE_OF_LANE]) for part in (0, 1))
        points.append(_Point(real * weight, imag * weight))
    peaks[0] = peak
    _store_butterfly(points, places, turns)


@in_lanes
def _butterfly(places: list[Place], turns: Place, ahead: list[Place]) -> None:
    _fetch(ahead, lines=1)
    _store_butterfly([_Point.at(place) for place in places], places, turns)


@in_lanes
def _last_butterfly(places: list[Place]) -> None:
    for point, place in zip(_transform([_Point.at(place) for place in places]), places, strict=True):
        point.store(place)


@in_lanes
def _join_lanes(places: list[Place], turns: Place, cells: list[Place], ahead: list[Place]) -> None:
    _fetch(ahead, lines=6)
    points = [_Point.at(place) * _Point.at(turns + 2 * LANES * k) for k, place in enumerate(places)]
    reals, imags = transposed([it.real for it in points]), transposed([it.imag for it in points])
    spectrum = _transform([_Point(reals[lane], imags[lane]) for lane in np.argsort(_SAMPLE_OF_LANE)])
    # The negative frequencies come first.
    for point, cell in zip(spectrum[4:] + spectrum[:4], cells, strict=True):
        cell[0] = cell[0] + point.real * point.real + point.imag * point.imag


@uncounted
def _four(first: int, step: int) -> tuple[int, ...]:
    return first, first + step, first + 2 * step, first + 3 * step


@uncounted
def _eight(first: int, step: int) -> tuple[int, ...]:
    return _four(first, step) + _four(first + 4 * step, step)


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
                _four(source + j * _POINT, 2 * size),
                _four(target + j * _POINT, 2 * size),
                _four(window + j * _REALS, size),
                _four(points + j * _POINT, 2 * size),
                turns + j * _REALS,
                address_of(gram.dc),
                address_of(gram.peaks),
            )
        )
    peak, bits = 0, gram.peaks.view(np.int32)
    for lane in range(LANES):
        peak = max(peak, bits[lane])
    return peak


@uncounted
def add_power(gram: Periodogram, cells: Floats, source: int, target: int) -> complex:
    """Add the power of the frame last taken to `cells`, from the lowest frequency up.

    Returns its spectrum at 0 Hz. The next frame's `source` and `target` are fetched meanwhile.
    """
    size, points = len(gram.window), address_of(gram.points)
    end, turns, span = points + 8 * size, address_of(gram.turns) + size, size // LANES // 4
    while span > 8:
        for first in range(points, end, span * _POINT):
            for j in range(span // 4):
                places = _four(first + j * _POINT, span // 4 * _POINT)
                _butterfly((places, turns + j * _REALS, (source, target)))
                source, target = source + _POINT, target + _POINT
        turns, span = turns + span // 4 * _REALS, span // 4
    for first in range(points, end, span * _POINT):
        if span == 8:
            _last_butterfly((_eight(first, _POINT),))
        elif span == 4:
            _last_butterfly((_four(first, _POINT),))
        else:
            _last_butterfly(((first, first + _POINT),))
    turns, cell = address_of(gram.joining_turns), address_of(cells)
    for k in range(0, size // LANES, 8):
        # The frequencies of each four lie a quarter of the way apart.
        rows = _four(points + gram.places[k], 2 * size) + _four(points + gram.places[k + 4], 2 * size)
        _join_lanes((rows, turns + k * _POINT, _eight(cell + 4 * k, size // 2), (source, target)))
        source, target = source + 6 * _POINT, target + 6 * _POINT
    total = 0j
    for lane in range(LANES):
        total += complex(gram.points[lane], gram.points[LANES + lane])
    return total
