"""The parts of a Fourier transform that works on a vector of floats at a time.

Of `L` lanes, lane `l` takes every `L`th sample from sample `l` on, so the lanes make short transforms side by
side, with no shuffling: in place, by decimation in frequency. A last step joins them:
``X[k + j·N/L] = Σₗ exp(-2πi·jl/L) · exp(-2πi·kl/N) · Fₗ[k]``.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.lanes import FOURS, LANES, Lanes, Place, transposed

#: The bytes of a `Point` in memory, where the lanes' real parts come before their imaginary ones.
POINT = 8 * LANES
#: Which sample each lane takes. This order parts real and imaginary floats most cheaply.
SAMPLE_OF_LANE = [(at + side) // 2 + i for at in FOURS for side in (0, LANES) for i in (0, 1)]


@dataclass
class Point:
    """A complex number in each lane."""

    real: Lanes
    imag: Lanes

    @classmethod
    def at(cls, place: Place) -> "Point":
        return cls(place[0], place[LANES])

    @classmethod
    def of_samples(cls, early: Lanes, late: Lanes) -> "Point":
        """Deal out the samples that fill two vectors."""
        return cls(*(early.pick(late, [2 * n + part for n in SAMPLE_OF_LANE]) for part in (0, 1)))

    def store(self, place: Place) -> None:
        place[0], place[LANES] = self.real, self.imag

    def __add__(self, other: "Point") -> "Point":
        return Point(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Point") -> "Point":
        return Point(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: "Point") -> "Point":
        real, imag = self.real, self.imag
        return Point(real * other.real - imag * other.imag, real * other.imag + imag * other.real)

    def scaled(self, factor: Lanes | float) -> "Point":
        return Point(self.real * factor, self.imag * factor)

    def turned_back(self, cycles: float) -> "Point":
        real, imag = self.real, self.imag
        if cycles >= 1 / 4:
            return Point(imag, -real).turned_back(cycles - 1 / 4)
        if cycles == 1 / 8:
            return Point(real + imag, imag - real).scaled(0.5**0.5)
        cosine, sine = math.cos(2 * math.pi * cycles), math.sin(2 * math.pi * cycles)
        return Point(real * cosine + imag * sine, imag * cosine - real * sine) if cycles else self


def transformed(points: list[Point]) -> list[Point]:
    """The discrete Fourier transform of a few points."""
    count = len(points)
    if count % 2 == 0:
        odds = [odd.turned_back(k / count) for k, odd in enumerate(transformed(points[1::2]))]
        pairs = list(zip(transformed(points[::2]), odds, strict=True))
        return [even + odd for even, odd in pairs] + [even - odd for even, odd in pairs]
    # Opposite points share their cosines, and opposite frequencies all their products.
    half = range(1, count // 2 + 1)
    sums, gaps = [points[n] + points[-n] for n in half], [points[n] - points[-n] for n in half]
    spectrum = [sum(sums, points[0])] * count
    for k in half:
        angles = [2 * math.pi * k * n / count for n in half]
        even = sum(map(Point.scaled, sums, map(math.cos, angles)), points[0])
        first, *others = map(Point.scaled, gaps, map(math.sin, angles))
        odd = sum(others, first).turned_back(1 / 4)
        spectrum[k], spectrum[-k] = even + odd, even - odd
    return spectrum


def store_butterfly(points: list[Point], places: list[Place], turns: Place | None) -> None:
    """Transform some points, and turn each result by one of the `turns`, of which the last pass has none."""
    for k, (point, place) in enumerate(zip(transformed(points), places, strict=True)):
        turn = Point((turns + 2 * k).spread(), (turns + 2 * k + 1).spread()) if turns and k else None
        (point * turn if turn else point).store(place)


def joined(points: list[Point]) -> list[Point]:
    """The whole spectrum at `LANES` neighbouring `k`, for each `j`, from the lanes' own, already turned."""
    reals, imags = transposed([it.real for it in points]), transposed([it.imag for it in points])
    return transformed([Point(reals[lane], imags[lane]) for lane in np.argsort(SAMPLE_OF_LANE)])


def plan_passes(count: int, first_radix: int) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """Plan short transforms of `count` points: a first pass, passes of four, and a last of up to eight.

    Returns the turns of each butterfly of each pass, and where each frequency is left, in floats. Those
    are filled up to a multiple of `LANES`.
    """
    places, turns = np.zeros(1, np.int32), []
    span, radix = count, first_radix
    while span > 8 or span == count:
        first_turns = np.exp(-2j * np.pi / span * np.arange(span // radix))
        turns.append(np.vander(first_turns, radix, increasing=True).ravel())
        span //= radix
        places, radix = np.add.outer(span * np.arange(radix, dtype=np.int32), places).ravel(), 4
    places = np.add.outer(np.arange(span, dtype=np.int32), places).ravel()
    return np.concatenate(turns).view(float), np.pad(2 * LANES * places, (0, -count % LANES))


def joining_turns(frequencies: Sequence[int], size: int) -> NDArray[np.float64]:
    """The floats of a point for each of some `k`, by which the lanes are turned before they are joined."""
    first_turns = np.exp(-2j * np.pi / size * np.array(frequencies))
    turns = np.vander(first_turns, LANES, increasing=True)[:, SAMPLE_OF_LANE]
    return np.stack([turns.real, turns.imag], axis=1).ravel()
