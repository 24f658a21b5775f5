"""Decides which patches are one burst.

A patch may *join* a stronger one, as a later pulse or the other tone of FSK does, and then widens it. Or
it may *fold* into it, as ghosts, images and splatter do, and then leaves no trace.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.detection.floor import Cells
from gr_rogue.radio.detection.tape import tone_power
from gr_rogue.radio.loops import Record, uncounted

_APART, _JOIN, _FOLD = range(3)
_OPPOSED, _DEPENDENT, _UNRELATED, _UNCLEAR = range(4)

#: FSK's tones, and the ghosts that no rule of frequency predicts, lie no further apart than this.
_NEAR_HZ = 260e3
#: How far the ends of one burst's patches may differ, in rows.
_SLACK = 2
_ENVELOPE_POINTS = 800
#: A loud burst disturbs the floor near it by enough to pass the threshold this many times over.
_MARGINAL_RANK = 1.6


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
def _excess(cells: Cells, start: int, stop: int, low: int, high: int) -> float:
    """The sum of a rectangle's cells above the floor, claimed or not."""
    total = 0.0
    for row in range(max(start, 0), stop):
        part = np.float32(0)
        for k in range(np.uint64(low), np.uint64(high)):
            part += abs(cells[row, k])
        total += float(part) - (high - low)
    return total


@uncounted
def _attached(cells: Cells, weak: Record, strong: Record) -> bool:
    """Whether no deep valley parts the two bands, so that one is the skirt of the other."""
    low, high = min(weak.high, strong.high), max(weak.low, strong.low)
    width = max(2, (weak.high - weak.low) // 2)
    if high - low < 2:
        return True
    width = min(width, high - low)
    rows = weak.stop - weak.start
    for k in range(low, high - width + 1, max(1, width // 2)):
        if _excess(cells, weak.start, weak.stop, k, k + width) < weak.level * rows * width / 5:
            return False
    return True


@uncounted
def _shadows(scene: Scene, weak: Record, strong: Record) -> bool:
    """Whether the weak band is on whenever the strong one is, as far as noise lets one tell."""
    cells = scene.cells
    inside = _excess(cells, weak.start, weak.stop, weak.low, weak.high)
    source = _excess(cells, weak.start, weak.stop, strong.low, strong.high)
    seen = expected = 0.0
    rows = 0
    for start, stop in ((strong.start, weak.start - 1), (weak.stop + 1, strong.stop)):
        seen += _excess(cells, start, stop, weak.low, weak.high)
        expected += _excess(cells, start, stop, strong.low, strong.high) * inside / max(source, 1e-9)
        rows += max(0, stop - start)
    spread = math.sqrt(1.5 * rows * (weak.high - weak.low) / scene.frames)
    return rows <= 1 or seen > 0.15 * expected - spread or expected < 0.1 * inside


@uncounted
def _tune(taps: NDArray[np.complex64], patch: Record, bins: int) -> None:
    """Make `taps` a filter for a patch's band, with a Hann window of unit energy."""
    turn = np.exp(-2j * np.pi * ((patch.low + patch.high - 1) / 2 - bins / 2) / bins)
    phasor = 1 / math.sqrt(0.375 * len(taps)) + 0j
    for k in range(len(taps)):
        taps[k] = phasor * math.sin(math.pi * (k + 0.5) / len(taps)) ** 2
        phasor *= turn


@uncounted
def _power_while_on(mean: float, mean_square: float, noise: float) -> float:
    """The power of a keyed tone, from the first two moments of its power with the noise's."""
    signal = max(mean - noise, 0.01 * noise)
    return max(signal, (mean_square - 4 * signal * noise - 2 * noise**2) / signal)


@uncounted
def _compare_envelopes(scene: Scene, one: Record, other: Record) -> int:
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
        return _UNCLEAR
    taps_a, taps_b = scene.taps[0, :length], scene.taps[1, :length]
    _tune(taps_a, one, bins)
    _tune(taps_b, other, bins)
    mean_a = mean_b = square_a = square_b = product = 0.0
    for point in range(points):
        at = scene.first_sample + start * bins * scene.frames + point * span // points
        a, b = (
            tone_power(scene.pool, scene.slots, at, taps_a),
            tone_power(scene.pool, scene.slots, at, taps_b),
        )
        mean_a, mean_b = mean_a + a / points, mean_b + b / points
        square_a, square_b = square_a + a * a / points, square_b + b * b / points
        product += a * b / points
    noise_a, noise_b = scene.noise[one.low], scene.noise[other.low]
    signals = max(mean_a - noise_a, 0.0) * max(mean_b - noise_b, 0.0)
    spreads = math.sqrt(max((square_a - mean_a**2) * (square_b - mean_b**2), 0.0))
    error, covariance = spreads * math.sqrt(2 / points), product - mean_a * mean_b
    if covariance < -max(0.45 * signals, 3 * error):
        # Both tones are as strong while they are on. Anything weaker is merely suppressed by its parent.
        balance = _power_while_on(mean_a, square_a, noise_a) / _power_while_on(mean_b, square_b, noise_b)
        return _OPPOSED if 1 / 7 < balance < 7 else _DEPENDENT
    if covariance > max(0.3 * signals, 3 * error):
        return _DEPENDENT
    return _UNRELATED if 0.45 * signals + covariance > 3 * error else _UNCLEAR


@uncounted
def _mirrors(weak: Record, strong: Record, bins: int) -> bool:
    """Whether the weak band lies where unbalanced or clipped I and Q put a copy of the strong one."""
    offset = (strong.low + strong.high - 1 - bins) / 2
    for order in (-1, -3, 5):
        miss = ((weak.low + weak.high - 1) / 2 - order * offset) % bins - bins / 2
        if abs(miss) <= (weak.high - weak.low + abs(order) * (strong.high - strong.low)) / 2:
            return True
    return False


@uncounted
def _continues(weak: Record, strong: Record, bridge_rows: int) -> bool:
    """Whether the weak patch is more of the same signal, before or after the strong one."""
    pause = max(weak.start, strong.start) - min(weak.stop, strong.stop)
    apart = max(weak.low, strong.low) - min(weak.high, strong.high)
    narrower = min(weak.high - weak.low, strong.high - strong.low)
    wider = max(weak.high - weak.low, strong.high - strong.low)
    if pause > bridge_rows or apart > 1 + narrower // 4:
        return False
    # The longer the pause, the more alike the two must be.
    brief, as_wide = pause <= bridge_rows // 3, wider <= 4 * narrower + 4
    return weak.power > strong.power / ((30 if brief else 12) if as_wide else 6) and (brief or as_wide)


@uncounted
def _by_product(scene: Scene, weak: Record, strong: Record, near: bool) -> bool:
    """Whether a much weaker patch, within the strong one's time, is a ghost, an image or splatter."""
    if scene.clipped[max(weak.start - 1, 0) : weak.stop].sum() > weak.stop - weak.start:
        return True
    if not (near or weak.power < strong.power / 300 or _mirrors(weak, strong, len(scene.noise))):
        return False
    if near and weak.rank < _MARGINAL_RANK and weak.power < strong.power / 20:
        return True
    # A by-product of one part of a burst, such as its preamble, still starts or stops with it.
    apart = abs(weak.low + weak.high - strong.low - strong.high) / 2
    close = min(apart, len(scene.noise) - apart) * scene.bin_hz < _NEAR_HZ / 2
    if (
        close
        and weak.power < strong.power / 50
        and min(abs(weak.start - strong.start), abs(weak.stop - strong.stop)) <= 1
    ):
        return True
    at_an_end = weak.stop <= strong.start + _SLACK + 1 or weak.start >= strong.stop - _SLACK - 1
    return (at_an_end and weak.stop - weak.start <= _SLACK) or _shadows(scene, weak, strong)


@uncounted
def _relation(scene: Scene, weak: Record, strong: Record) -> int:
    shared = min(weak.stop, strong.stop) - max(weak.start, strong.start)
    if shared < -scene.bridge_rows:
        return _APART
    rows = weak.stop - weak.start
    ratio = weak.power / strong.power
    # The ends of a faint patch are uncertain.
    slack = _SLACK + int(min(40 / (scene.frames * (weak.high - weak.low) * weak.level**2), rows))
    overhang = max(strong.start - weak.start, weak.stop - strong.stop)
    within = overhang <= slack + (rows // 8 if ratio < 0.05 else 0) and shared >= 0
    apart = max(weak.low, strong.low) - min(weak.high, strong.high)
    near = apart * scene.bin_hz < _NEAR_HZ

    # A narrow signal that stands out of a wide one is not its skirt, though it has less power.
    density = ratio * (strong.high - strong.low) / (weak.high - weak.low)
    if within and strong.low - 1 <= weak.low and weak.high <= strong.high + 1:
        # A stretch of a chirp, or one tone of slow FSK, is narrow too, but brief or as strong as the whole.
        return _APART if density > 12 and rows > 10 and ratio < 0.3 else _FOLD
    if within and density < 4 and _attached(scene.cells, weak, strong):
        return _JOIN if density > 1 / 6 and ratio > 0.1 else _FOLD
    if not within and _continues(weak, strong, scene.bridge_rows) and (apart < 0 or shared < rows / 2):
        return _JOIN
    # Comparing envelopes is costly, and can wait until the answer is final.
    due = min(weak.stop, strong.stop) < scene.ended_by or min(weak.start, strong.start) <= scene.begun_by
    if due and near and apart > 0 and ratio > 0.03 and shared >= 0.7 * min(rows, strong.stop - strong.start):
        envelopes = _compare_envelopes(scene, weak, strong)
        together = within and strong.stop - strong.start - shared <= 2 * slack
        if envelopes == _OPPOSED and (shared > 8 or together):
            return _JOIN
        if envelopes == _DEPENDENT and together:
            return _FOLD
        if envelopes == _UNCLEAR and together and ratio > 0.15:
            return _JOIN
    if within and ratio < 0.15 and _by_product(scene, weak, strong, near):
        return _FOLD
    # What mostly lies under a stronger burst cannot be measured apart from it.
    if apart <= 0 and 2 * shared >= rows and density < 4:
        return _FOLD
    wrapped = max(weak.high, strong.high) - min(weak.low, strong.low) >= len(scene.noise) - 1
    return _FOLD if within and wrapped and apart > 0 and _shadows(scene, weak, strong) else _APART


@uncounted
def group_patches(
    scene: Scene, patches: NDArray[np.void], groups: NDArray[np.void], finished: NDArray[np.void]
) -> None:
    """Fill `groups` with the `patches`, which come strongest first, and merge them.

    Afterwards each has the number of its burst's leading group as `parent`, and the leader's rectangle
    takes in all that joined it. A by-product of a `finished` burst has a parent of -1.
    """
    for i in range(len(groups)):
        groups[i] = patches[i]
        groups[i].parent = i
    changed = True
    while changed:
        changed = False
        for j in range(1, len(groups)):
            weak = groups[j]
            for i in range(j):
                strong = groups[i]
                if weak.parent != j:
                    break
                if (
                    strong.parent != i
                    or max(weak.start - strong.stop, strong.start - weak.stop) > scene.bridge_rows
                ):
                    continue
                relation = _relation(scene, weak, strong)
                if relation == _JOIN:
                    strong.start, strong.stop = min(strong.start, weak.start), max(strong.stop, weak.stop)
                    strong.low, strong.high = min(strong.low, weak.low), max(strong.high, weak.high)
                    changed = True
                if relation != _APART:
                    weak.parent = i
    for j in range(len(groups)):
        weak = groups[j]
        if weak.parent != j:
            weak.parent = groups[weak.parent].parent
            continue
        for strong in finished:
            earlier = weak.stop <= strong.stop + scene.bridge_rows and weak.power < strong.power
            if earlier and _relation(scene, weak, strong) == _FOLD:
                weak.parent = -1
