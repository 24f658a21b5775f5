"""Decides which patches are one burst.

A patch may *join* a stronger one, as a later pulse or the other tone of FSK does, and then widens it. Or
it may *fold* into it, as ghosts, images and splatter do, and then leaves no trace.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.detection.grid import Cells
from gr_rogue.radio.detection.kinship import (
    DEPENDENT,
    OPPOSED,
    UNCLEAR,
    Scene,
    compare_envelopes,
    is_harmonic,
)
from gr_rogue.radio.loops import Record, uncounted

_APART, _JOIN, _FOLD = range(3)

#: FSK's tones, and the ghosts that no rule of frequency predicts, lie no further apart than this.
NEAR_HZ = 260e3
#: This many even lines are one signal that repeats quickly, as a sweep does.
COMB_TEETH = 8
#: How far the ends of one burst's patches may differ, in rows.
_SLACK = 2
#: A loud burst disturbs the floor near it by enough to pass the threshold this many times over.
MARGINAL_RANK = 1.6
#: A bare tone fills at most this many bins, and a packet whose carrier the cells can tell at least so many.
_TONE_BINS, _PACKET_BINS = 4, 8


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
def _shadows(scene: Scene, weak: Record, strong: Record, reach: int) -> bool:
    """Whether the weak band, or one within `reach` of it, seems to be on whenever the strong one is."""
    cells, low, high = scene.cells, max(weak.low - reach, 0), min(weak.high + reach, len(scene.noise))
    if low < strong.high and strong.low < high:
        low, high = weak.low, weak.high
    inside = _excess(cells, weak.start, weak.stop, weak.low, weak.high)
    source = _excess(cells, weak.start, weak.stop, strong.low, strong.high)
    seen = expected = 0.0
    rows = 0
    for start, stop in ((strong.start, weak.start - 1), (weak.stop + 1, strong.stop)):
        seen += _excess(cells, start, stop, low, high)
        expected += _excess(cells, start, stop, strong.low, strong.high) * inside / max(source, 1e-9)
        rows += max(0, stop - start)
    spread = math.sqrt(1.5 * rows * (high - low) / scene.frames)
    return rows <= 1 or seen > 0.15 * expected - spread or expected < 0.1 * inside


@uncounted
def _has_own_edge(scene: Scene, weak: Record, strong: Record) -> bool:
    """Whether a weak patch with clear sides comes or goes at another time than the strong one."""
    cells, width, rows = scene.cells, weak.high - weak.low, weak.stop - weak.start
    level = _excess(cells, weak.start, weak.stop, weak.low, weak.high) / rows
    beside = _excess(cells, weak.start, weak.stop, max(weak.low - 2 * width, 0), max(weak.low - width, 0))
    bins = len(scene.noise)
    beside += _excess(
        cells, weak.start, weak.stop, min(weak.high + width, bins), min(weak.high + 2 * width, bins)
    )
    if rows < 3 or level < 2 * width or beside > level * rows / 4:
        return False
    source = _excess(cells, strong.start, strong.stop, strong.low, strong.high) / (strong.stop - strong.start)
    for row in (
        weak.start,
        weak.start + 1,
        weak.stop - 2,
        weak.stop - 1,
        strong.start,
        strong.start + 1,
        strong.stop - 2,
        strong.stop - 1,
    ):
        own = _excess(cells, row, row + 1, weak.low, weak.high) / level
        parent = _excess(cells, row, row + 1, strong.low, strong.high) / source
        error = math.sqrt(1.5 * (width + 2 * level * max(own, parent, 0.0)) / scene.frames) / level
        if min(own, parent) < max(own, parent) / 3 and abs(own - parent) > 0.15 + 3 * error:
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
    if pause <= 1 and as_wide and strong.stop - strong.start > 4 * bridge_rows:
        # A long signal has time to fade, which leaves no pause.
        return True
    return weak.power > strong.power / ((30 if brief else 12) if as_wide else 6) and (brief or as_wide)


@uncounted
def _has_hopped(scene: Scene, weak: Record, strong: Record) -> bool:
    """Whether two packets with a pause between them are on different carriers, though their bands overlap.

    The long frames of a cheap remote wander, and so does whatever clips.
    """
    narrower = min(weak.high - weak.low, strong.high - strong.low)
    below, above = weak.low - strong.low, weak.high - strong.high
    if narrower < _PACKET_BINS or below * above <= 0 or min(abs(below), abs(above)) <= narrower / 5:
        return False
    is_short = min(weak.stop - weak.start, strong.stop - strong.start) <= scene.bridge_rows
    pauses = max(weak.start, strong.start) > min(weak.stop, strong.stop)
    return bool(is_short and pauses and not scene.clipped[max(strong.start, 0) : strong.stop].sum())


@uncounted
def _hands_over(cells: Cells, weak: Record, strong: Record) -> bool:
    """Whether two tones take turns so slowly that the rows show it: one goes off as the other comes on."""
    rows = weak.stop - weak.start
    if max(weak.high - weak.low, strong.high - strong.low) > _TONE_BINS:
        return False
    if min(rows, strong.stop - strong.start) < 3:
        return False
    either = both = 0.0
    for row in range(weak.start, weak.stop):
        own = _excess(cells, row, row + 1, weak.low, weak.high)
        other = _excess(cells, row, row + 1, strong.low, strong.high)
        either, both = either + max(own, other), both + min(own, other)
    before = _excess(cells, weak.start - 2, weak.start, strong.low, strong.high)
    after = _excess(cells, weak.stop, min(weak.stop + 2, len(cells)), strong.low, strong.high)
    return both < either / 6 and 0.5 < max(before, after) / 2 / (either / rows) < 2


@uncounted
def _by_product(scene: Scene, weak: Record, strong: Record, near: bool, due: bool) -> bool:
    """Whether a much weaker patch, within the strong one's time, is a ghost, an image or splatter."""
    if scene.clipped[max(weak.start - 1, 0) : weak.stop].sum() > weak.stop - weak.start:
        return True
    if due and is_harmonic(scene, weak, strong):
        return True
    if not near and (weak.power > strong.power / 300 or _has_own_edge(scene, weak, strong)):
        return False
    if near and weak.rank < MARGINAL_RANK and weak.power < strong.power / 20:
        return True
    # A by-product of one part of a burst, such as its preamble, still starts or stops with it.
    apart = abs(weak.low + weak.high - strong.low - strong.high) / 2
    close = min(apart, len(scene.noise) - apart) * scene.bin_hz < NEAR_HZ / 2
    if (
        close
        and weak.power < strong.power / 50
        and min(abs(weak.start - strong.start), abs(weak.stop - strong.stop)) <= 1
    ):
        return True
    at_an_end = weak.stop <= strong.start + _SLACK + 1 or weak.start >= strong.stop - _SLACK - 1
    # A transmitter's own faint harmonics move about as it does, only further.
    reach = strong.high - strong.low if near and weak.power < strong.power / 5000 else 0
    return (at_an_end and weak.stop - weak.start <= _SLACK) or _shadows(scene, weak, strong, reach)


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
    near = apart * scene.bin_hz < NEAR_HZ

    # A narrow signal that stands out of a wide one is not its skirt, though it has less power.
    density = ratio * (strong.high - strong.low) / (weak.high - weak.low)
    if within and strong.low - 1 <= weak.low and weak.high <= strong.high + 1:
        # A stretch of a chirp, or one tone of slow FSK, is narrow too, but brief or as strong as the whole.
        return _APART if density > 12 and rows > 10 and ratio < 0.3 else _FOLD
    if within and density < 4 and _attached(scene.cells, weak, strong):
        return _JOIN if density > 1 / 6 and ratio > 0.1 else _FOLD
    if not within and _continues(weak, strong, scene.bridge_rows) and (apart < 0 or shared < rows / 2):
        return _APART if _has_hopped(scene, weak, strong) else _JOIN
    if near and apart >= 0 and shared >= -1 and ratio > 0.4 and _hands_over(scene.cells, weak, strong):
        return _JOIN
    # Comparing envelopes is costly, and can wait until the answer is final.
    due = min(weak.stop, strong.stop) < scene.ended_by or min(weak.start, strong.start) <= scene.begun_by
    if due and near and apart >= 0 and ratio > 0.03 and shared >= 0.7 * min(rows, strong.stop - strong.start):
        envelopes = compare_envelopes(scene, weak, strong)
        together = within and strong.stop - strong.start - shared <= 2 * slack
        if envelopes == OPPOSED and (shared > 8 or together):
            return _JOIN
        if envelopes == DEPENDENT and together:
            return _FOLD
        if envelopes == UNCLEAR and together and ratio > 0.15:
            return _JOIN
    if within and ratio < 0.15 and _by_product(scene, weak, strong, near, due):
        return _FOLD
    # The splatter of a loud burst can seed a patch that then grows into plain noise.
    if shared >= 0 and near and ratio < 1e-3 and weak.level < 0.8:
        return _FOLD
    # What mostly lies under a stronger burst cannot be measured apart from it.
    if apart <= 0 and 2 * shared >= rows and density < 4:
        return _FOLD
    wrapped = max(weak.high, strong.high) - min(weak.low, strong.low) >= len(scene.noise) - 1
    return _FOLD if within and wrapped and apart > 0 and _shadows(scene, weak, strong, 0) else _APART


@uncounted
def _in_step(one: Record, other: Record) -> bool:
    together = abs(one.start - other.start) <= 1 and abs(one.stop - other.stop) <= 1
    return together and one.parent == other.parent and other.power > one.power / 8


@uncounted
def _join_combs(groups: NDArray[np.void]) -> None:
    """Join patches that start and stop together at a like power, if they are too many for chance.

    All come with a parent of -1, and leave with their own number or that of their comb's first.
    """
    for i in range(len(groups)):
        first, teeth = groups[i], 0
        if first.parent >= 0:
            continue
        for j in range(i, len(groups)):
            teeth += _in_step(first, groups[j])
        # The ghosts of a loud burst are in step too.
        for j in range(i):
            teeth *= groups[j].start > first.start + _SLACK or groups[j].stop < first.stop - _SLACK
        for j in range(i + 1, len(groups) if teeth >= COMB_TEETH else 0):
            if _in_step(first, groups[j]):
                first.low, first.high = min(first.low, groups[j].low), max(first.high, groups[j].high)
                groups[j].parent = i
        first.power *= teeth if teeth >= COMB_TEETH else 1
        first.parent = i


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
        groups[i].parent = -1
    _join_combs(groups)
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
