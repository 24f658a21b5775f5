"""Compares the samples of two patches, where their rectangles cannot tell whether they are one burst."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.detection.grid import Cells
from gr_rogue.radio.detection.tape import fetch, tone_at
from gr_rogue.radio.loops import Record, uncounted

OPPOSED, DEPENDENT, UNRELATED, UNCLEAR = range(4)

_ENVELOPE_POINTS, _ROUND_POINTS = 800, 115
_PHASE_POINTS = 128
#: The points lie too far apart for the processor to foresee them, so they are fetched this many ahead.
_AHEAD = 4


class Scene(NamedTuple):
    """What the grouping may look at. Row 0 of `cells` starts at sample `first_sample` of the tape."""

    cells: Cells
    clipped: NDArray[np.int64]
    noise: NDArray[np.float32]
    pool: NDArray[np.complex64]
    slots: NDArray[np.int64]
    #: Room for two filters as long as a frame.
    taps: NDArray[np.complex64]
    first_sample: int
    #: The first row whose samples the tape still holds.
    first_held_row: int
    frames: int
    bin_hz: float
    bridge_rows: int
    #: A burst is about to be closed if it stopped before the first of these rows or started by the second.
    ended_by: int
    begun_by: int


@uncounted
def _power(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag


@uncounted
def _tune(taps: NDArray[np.complex64], patch: Record, bins: int) -> None:
    """Make `taps` a filter for a patch's band, with a Hann window of unit energy."""
    turn = np.exp(-2j * np.pi * ((patch.low + patch.high - 1) / 2 - bins / 2) / bins)
    phasor = 1 / math.sqrt(0.375 * len(taps)) + 0j
    rising = np.exp(0.5j * np.pi / len(taps))
    rise = rising * rising
    for k in range(len(taps)):
        taps[k] = phasor * rising.imag**2
        phasor, rising = phasor * turn, rising * rise


@uncounted
def _power_while_on(mean: float, mean_square: float, noise: float) -> float:
    """The power of a keyed tone, from the first two moments of its power with the noise's."""
    signal = max(mean - noise, 0.01 * noise)
    return max(signal, (mean_square - 4 * signal * noise - 2 * noise**2) / signal)


@uncounted
def compare_envelopes(scene: Scene, one: Record, other: Record) -> int:
    """Compare two bands sample by sample: FSK's tones take turns, and a ghost follows its parent."""
    bins = len(scene.noise)
    start, stop = max(one.start, other.start, scene.first_held_row), min(one.stop, other.stop)
    if stop - start > 2:
        start, stop = start + 1, stop - 1
    apart = max(2.0, abs(one.low + one.high - other.low - other.high) / 2)
    length = max(4, round(2 * bins / apart))
    span = (stop - start) * bins * scene.frames - length
    points = min(_ENVELOPE_POINTS, 2 * span // length)
    if points < 8:
        return UNCLEAR
    taps_a, taps_b = scene.taps[0, :length], scene.taps[1, :length]
    _tune(taps_a, one, bins)
    _tune(taps_b, other, bins)
    noise_a, noise_b = scene.noise[one.low], scene.noise[other.low]
    sum_a = sum_b = squares_a = squares_b = products = 0.0
    count, rounds = 0, -(-points // _ROUND_POINTS)
    # Each round spreads its points over the whole span. Two strong transmitters are plain after the first.
    for first in range(rounds):
        for point in range(first, points, rounds):
            at = scene.first_sample + start * bins * scene.frames + point * span // points
            fetch(scene.pool, scene.slots, at + _AHEAD * rounds * span // points, length)
            a = _power(tone_at(scene.pool, scene.slots, at, taps_a))
            b = _power(tone_at(scene.pool, scene.slots, at, taps_b))
            sum_a, sum_b, products, count = sum_a + a, sum_b + b, products + a * b, count + 1
            squares_a, squares_b = squares_a + a * a, squares_b + b * b
        mean_a, mean_b, square_a, square_b = (
            sum_a / count,
            sum_b / count,
            squares_a / count,
            squares_b / count,
        )
        signals = max(mean_a - noise_a, 0.0) * max(mean_b - noise_b, 0.0)
        spreads = math.sqrt(max((square_a - mean_a**2) * (square_b - mean_b**2), 0.0))
        error, covariance = spreads * math.sqrt(2 / count), products / count - mean_a * mean_b
        if 3 * error - 0.45 * signals < covariance < 0.3 * signals - 3 * error:
            break
    if covariance < -max(0.45 * signals, 3 * error):
        # Both tones are as strong while they are on. Anything weaker is merely suppressed by its parent.
        balance = _power_while_on(mean_a, square_a, noise_a) / _power_while_on(mean_b, square_b, noise_b)
        return OPPOSED if 1 / 7 < balance < 7 else DEPENDENT
    if covariance > max(0.3 * signals, 3 * error):
        return DEPENDENT
    return UNRELATED if 0.45 * signals + covariance > 3 * error else UNCLEAR


@uncounted
def is_harmonic(scene: Scene, weak: Record, strong: Record) -> bool:
    """Whether the weak patch is a copy that unbalanced or clipped I and Q make of the strong one.

    Its phase is then a whole multiple of its parent's, which that of another transmitter never is.
    """
    bins, width, parent_width = len(scene.noise), weak.high - weak.low, strong.high - strong.low
    start, stop = max(weak.start, strong.start, scene.first_held_row), min(weak.stop, strong.stop)
    length = max(4, bins // max(width, parent_width))
    span = (stop - start) * bins * scene.frames - length
    points = min(_PHASE_POINTS, span // length)
    taps, parent_taps = scene.taps[0, :length], scene.taps[1, :length]
    offset = (strong.low + strong.high - 1 - bins) / 2
    for order in (-1, -3, 5, -7):
        miss = ((weak.low + weak.high - 1) / 2 - order * offset) % bins - bins / 2
        if points < 16 or abs(miss) > (width + abs(order) * parent_width) / 2:
            continue
        _tune(taps, weak, bins)
        _tune(parent_taps, strong, bins)
        product, energy = 0j, 0.0
        for point in range(points):
            at = scene.first_sample + start * bins * scene.frames + point * span // points
            fetch(scene.pool, scene.slots, at + _AHEAD * span // points, length)
            parent = tone_at(scene.pool, scene.slots, at, parent_taps)
            term, back = (
                tone_at(scene.pool, scene.slots, at, taps),
                parent if order < 0 else parent.conjugate(),
            )
            unit = back * (1 / math.sqrt(_power(parent) + 1e-60))
            for _ in range(abs(order) - 1):
                term *= unit
            term *= back
            product, energy = product + term, energy + _power(term)
        if _power(product) > 8 * energy:
            return True
    return False
