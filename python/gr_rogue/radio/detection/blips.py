"""Finds blips: the rectangles of slots that hold a brief signal, or a by-product of one."""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled, inner
from gr_rogue.radio.detection.grid import Cells
from gr_rogue.radio.loops import Record, uncounted

Floats = NDArray[np.float32]

#: Slots `start` to `stop` and bins `low` to `high`, with skirts from `lowest` to `highest`. `power` is the
#: sum over its bins of their mean above the `noise` of each. `parent` is the blip that it belongs to, and
#: is itself for a burst, or -1 for what is not brief.
BLIP = np.dtype(
    [
        *((name, "i8") for name in ("start", "stop", "low", "high", "lowest", "highest", "parent")),
        *((name, "f8") for name in ("power", "noise")),
    ]
)

#: Noise alone exceeds this mean of two slots and three bins about once in ten million times.
_THRESHOLD = 4.2
#: A blip ends where it has fallen this far below its mean in time, and below its peak in frequency.
_DEPTH_IN_TIME, _DEPTH_IN_FREQUENCY = 1 / 8, 1 / 25
#: On-off keying may pause for this many times one over its width, so only a longer silence ends a burst.
_PAUSE_SYMBOLS = 40
#: The splatter of a pulse is at least this much weaker than the pulse.
_LOUDER = 30.0
_CLEAR_LEVEL = 5.0


@uncounted
def _hottest(cells: Cells, slot: int, sums: Floats) -> int:
    """The middle bin of the strongest unclaimed box that begins at `slot`, or -1 if all may be noise."""
    one, other, bins = cells[slot], cells[slot + 1], cells.shape[1]
    for k in range(bins):
        sums[k] = one[k] + other[k]
    top, middle, upper = np.int32(0), sums[1:], sums[2:]
    for k in range(bins - 2):
        top = max(top, np.float32(sums[k] + middle[k] + upper[k]).view(np.int32))
    if top < np.float32(6 * _THRESHOLD).view(np.int32):
        return -1
    best, peak = np.float32(0), 1
    for k in range(bins - 2):
        if sums[k] + middle[k] + upper[k] > best:
            best, peak = sums[k] + middle[k] + upper[k], k + 1
    return peak


@uncounted
def _mean(cells: Cells, start: int, stop: int, low: int, high: int) -> float:
    total = np.float32(0)
    for slot in range(start, stop):
        for k in range(np.uint64(low), np.uint64(high)):
            total += cells[slot, k]
    return float(total) / max(1, (stop - start) * (high - low))


@uncounted
def _fit_time(cells: Cells, blip: Record, seed: int) -> None:
    """Grow a blip from slot `seed` in both directions, over gaps of one slot."""
    low, high = blip.low, blip.high
    level = _mean(cells, blip.start, blip.stop, low, high)
    limit = max(level * _DEPTH_IN_TIME, min(2.0, (1 + level) / 2))
    seed += _mean(cells, seed, seed + 1, low, high) < limit
    start, stop = seed, seed + 1
    for slot in range(stop, len(cells)):
        if _mean(cells, slot, slot + 1, low, high) > limit:
            stop = slot + 1
        elif slot > stop:
            break
    for slot in range(start - 1, -1, -1):
        if _mean(cells, slot, slot + 1, low, high) > limit:
            start = slot
        elif slot < start - 1:
            break
    blip.start, blip.stop = start, stop


@uncounted
def _edge(spectrum: Floats, at: int, direction: int, limit: float) -> int:
    """The last bin from `at` on that is above `limit`, over gaps of one bin."""
    k = at + direction
    while 0 <= k < len(spectrum) and abs(k - at) <= 2:
        at = k if spectrum[k] > limit else at
        k += direction
    return at


@uncounted
def _skirt(spectrum: Floats, at: int, direction: int, error: float) -> int:
    """The last bin beyond `at` before the spectrum sinks into the noise, or rises to a neighbour."""
    least, k, quiet = spectrum[at], at + direction, 0
    valley = at
    while 0 <= k < len(spectrum) and quiet < 2:
        if spectrum[k] > (2 + 4 * error) * least + 1:
            return valley
        if spectrum[k] < least:
            least, valley = spectrum[k], k
        quiet = quiet + 1 if spectrum[k] < 1.2 + error else 0
        k += direction
    return k - direction * max(quiet, 1)


@uncounted
def _fit_band(cells: Cells, blip: Record, spectrum: Floats) -> None:
    share = np.float32(1 / (blip.stop - blip.start))
    spectrum[:] = 0
    for slot in range(blip.start, blip.stop):
        for k in range(len(spectrum)):
            spectrum[k] += share * cells[slot, k]
    peak = blip.low
    for k in range(blip.low, blip.high):
        peak = k if spectrum[k] > spectrum[peak] else peak
    limit = max(spectrum[peak] * _DEPTH_IN_FREQUENCY, min(2.0, (1 + spectrum[peak]) / 2))
    blip.low, blip.high = _edge(spectrum, peak, -1, limit), _edge(spectrum, peak, 1, limit) + 1


@uncounted
def _fit(cells: Cells, slot: int, peak: int, spectrum: Floats, blip: Record) -> None:
    """Fit a blip around a box, and claim its cells by making them plain noise."""
    blip.start, blip.stop, blip.low, blip.high = slot, slot + 2, peak - 1, peak + 2
    for _ in range(4):
        before = blip.start, blip.stop, blip.low, blip.high
        _fit_time(cells, blip, min(max(slot, blip.start), len(cells) - 2))
        if before[:2] == (blip.start, blip.stop) and before[2:] != (peak - 1, peak + 2):
            break
        _fit_band(cells, blip, spectrum)
    error = 1 / math.sqrt(2 * (blip.stop - blip.start))
    blip.lowest = _skirt(spectrum, blip.low, -1, error)
    blip.highest = _skirt(spectrum, blip.high - 1, 1, error) + 1
    cells[max(blip.start - 1, 0) : blip.stop + 1, blip.lowest : blip.highest] = 1
    cells[slot : slot + 2, peak - 1 : peak + 2] = 1


@uncounted
def _centre(power: Cells, start: int, stop: int, low: int, high: int) -> float:
    total = moment = 1e-30
    for slot in range(start, stop):
        for k in range(low, high):
            total, moment = total + power[slot, k], moment + power[slot, k] * k
    return moment / total


@uncounted
def _sweeps_on(power: Cells, blip: Record) -> bool:
    """Whether it is a stretch of a longer sweep, which goes on beside it or jumps elsewhere."""
    bins, start, stop = power.shape[1], blip.start, blip.stop
    low, high = max(blip.low - 2, 0), min(blip.high + 2, bins)
    beside = max(_mean(power, start - 2, start - 1, low, high), _mean(power, stop + 1, stop + 2, low, high))
    if (beside - 2 * blip.noise) * (high - low) > blip.power / 2:
        return True
    part, low, high = min((stop - start) // 2, 4), max(blip.low - 1, 0), min(blip.high + 1, bins)
    drift = _centre(power, stop - part, stop, low, high) - _centre(power, start, start + part, low, high)
    if part < 2 or abs(drift) < max(0.6, (blip.high - blip.low) / 6):
        return False
    anywhere = max(_mean(power, start - 3, start - 1, 0, bins), _mean(power, stop + 1, stop + 3, 0, bins))
    return bool((anywhere - blip.noise) * bins > blip.power / 3)


@uncounted
def _stands_alone(power: Cells, blip: Record) -> bool:
    """Whether its band is silent before and after it, but for other signals that are wider."""
    bins, width = power.shape[1], blip.high - blip.low
    # A slot of two frames holds two independent values in each bin.
    pause = max(2, _PAUSE_SYMBOLS // (2 * width))
    if blip.start - 1 - pause < 0 or blip.stop + 1 + pause > len(power):
        return False
    if _sweeps_on(power, blip):
        return False
    error = 3 * blip.noise * math.sqrt(width / pause)
    for start in (blip.start - 1 - pause, blip.stop + 1):
        inside = _mean(power, start, start + pause, blip.low, blip.high)
        below = _mean(power, start, start + pause, max(blip.low - 2, 0), blip.low)
        above = _mean(power, start, start + pause, blip.high, min(blip.high + 2, bins))
        if (inside - max(min(below, above), blip.noise)) * width > blip.power / 8 + error:
            return False
    return True


@uncounted
def _is_overshadowed(power: Cells, floor: Floats, local: Floats, blip: Record, spectrum: Floats) -> bool:
    """Whether it may be only a peak of something longer, or the splatter of something narrow and loud."""
    lifted = 0
    for k in range(blip.low, blip.high):
        lifted += local[k] > 2.5 * floor[k]
    if lifted and blip.high - blip.low <= 4 + 2 * lifted:
        return True
    spectrum[:] = 0
    for slot in range(blip.start, min(blip.stop, blip.start + 8)):
        for k in range(len(spectrum)):
            spectrum[k] += power[slot, k] - 2 * floor[k]
    most = np.float32(_LOUDER / 2 * blip.power * min(blip.stop - blip.start, 8))
    louder = 0
    for k in range(len(spectrum)):
        louder += spectrum[k] > most
    return louder > 0


@uncounted
def _adopt(strong: Record, weak: Record) -> bool:
    """Whether a weak blip is part of a strong one, which then widens, or a by-product of it."""
    if weak.start < strong.start - 2 or weak.stop > strong.stop + 2:
        return False
    apart = max(weak.low, strong.low) - min(weak.high, strong.high)
    ends = (abs(weak.start - strong.start) <= 1) + (abs(weak.stop - strong.stop) <= 1)
    together = ends == 2 or strong.stop - strong.start <= 5
    if apart <= 1 or (together and apart < max(strong.high - strong.low, 12)):
        # Echoes cut notches into a wide signal, and pulses have nulls of their own.
        if weak.power > strong.power / 100:
            strong.lowest, strong.highest = min(strong.lowest, weak.lowest), max(strong.highest, weak.highest)
        return True
    click = weak.stop - weak.start <= 2
    return weak.power < strong.power / 10 and (ends == 2 or click or strong.parent < 0)


@uncounted
def _are_akin(one: Record, other: Record) -> bool:
    """Whether two blips may be stretches of one signal: as strong as each other, and close."""
    pause = max(one.start, other.start) - min(one.stop, other.stop)
    apart = max(one.lowest, other.lowest) - min(one.highest, other.highest)
    return bool(pause <= 3 and apart <= 6 and other.power / 4 < one.power < 4 * other.power)


@inner
def _relate(blips: NDArray[np.void]) -> None:
    """Give each blip that belongs to a stronger one that as its parent. They are in order of time."""
    # What is akin to a part of a longer signal is a part of it too. That spreads forwards, then backwards.
    for turn in range(2 * len(blips)):
        i = turn if turn < len(blips) else 2 * len(blips) - 1 - turn
        for j in range(max(0, i - 12), min(len(blips), i + 12) if blips[i].parent < 0 else 0):
            if _are_akin(blips[i], blips[j]):
                blips[j].parent = -1
    for i in range(len(blips)):
        for j in range(max(0, i - 24), min(len(blips), i + 24)):
            if blips[j].power > blips[i].power and _adopt(blips[j], blips[i]):
                blips[i].parent = j
                break
    for i in range(len(blips)):
        parent = blips[i].parent
        while parent >= 0 and blips[parent].parent != parent:
            parent = blips[parent].parent
        blips[i].parent = parent


@compiled
def find_blips(
    power: Cells, cells: Cells, floor: Floats, local: Cells, longest: int, blips: NDArray[np.void]
) -> int:
    """Fill `blips` from slots of `power`, and return how many there are.

    The `cells` are that power over the `local` floor of each block of slots, and are used up. That is the
    lasting `floor`, or higher.
    """
    count, block = 0, len(cells) // len(local)
    spectrum = np.empty(cells.shape[1], np.float32)
    for slot in range(len(cells) - 1):
        while count < len(blips):
            peak = _hottest(cells, slot, spectrum)
            if peak < 0:
                break
            blip = blips[count]
            _fit(cells, slot, peak, spectrum, blip)
            middle = (blip.start + blip.stop) // 2 // block
            blip.noise = _mean(local, middle, middle + 1, blip.low, blip.high)
            level = _mean(power, blip.start, blip.stop, blip.low, blip.high) - blip.noise
            blip.power = level * (blip.high - blip.low)
            # The waterfall is the better judge of what is faint, unless that is wide too.
            is_clear = level > _CLEAR_LEVEL * blip.noise or 3 * (blip.high - blip.low) > min(
                cells.shape[1], 48
            )
            is_brief = is_clear and blip.stop - blip.start <= longest and _stands_alone(power, blip)
            is_brief = is_brief and not _is_overshadowed(power, floor, local[middle], blip, spectrum)
            blip.parent = count if is_brief else -1
            count += 1
    _relate(blips[:count])
    return count
