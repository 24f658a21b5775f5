"""The noise floor: what each cell would hold if no burst were there.

The floor is a shape over frequency, which is learned slowly, times a gain for each row, which is read
from the quietest parts of that row. So a step in gain, or the splatter of a loud neighbour, moves the
floor at once, and a busy band does not stop the learning.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.detection.grid import PIECE_S, Grid
from gr_rogue.radio.detection.rows import Rows

Cells = NDArray[np.float32]

_ZONES = 16
_MEDIAN_ROWS = 9
_MEMORY_S = 4.0
#: Noise seldom sinks this far below its mean.
_KEYED = 10.0
#: A signal, or its lines, over this share of the band may lift the gain with its skirts.
_WIDE_SHARE = 0.25
#: Nothing is measured further than this below the loudest bin, which is where rounding errors lie.
_DYNAMIC_RANGE = 1e-10
#: The receiver's gain has been cut when both the noise and the whole band are down to this share.
_CUT = 0.6


class Floor:
    """The floor of one band.

    Attributes
    ----------
    background
        The power of each bin between bursts, steady carriers included.
    noise
        The same without the steady carriers.
    held
        The bins of the signals that are being followed. However wide one is, it never becomes noise.
    passband
        The bins that the receiver's channel filter passes, if it has been seen to have one.
    gain, highest_gain, rows_heard
        The usual and the highest gain of the rows last normalised, and how many were not all zeros.
    rows_learned
        How many rows the estimate is worth.
    is_clipped
        Most of the latest rows touched full scale.
    former_gain
        The gain that the rows would have if the receiver's last cut were undone, for a few seconds after it.
    """

    def __init__(self, grid: Grid, power: Cells, clipped: NDArray[np.int64]) -> None:
        """Make a first estimate from rows that may be full of bursts. At least one must not be all zeros.

        `clipped` counts the samples of each row that touched full scale.
        """
        self._grid = grid
        self.is_clipped = self._holds_ghosts = bool(np.mean(clipped >= grid.frames) > 0.9)
        self.former_gain = 1.0
        looks = grid.looks(grid.bins // _ZONES)
        # The level of a row is the mean of its second to fourth quietest zones, one deviation below the
        # mean of all (Wilson and Hilferty's approximation to the gamma distribution).
        self._bias = (1 - 1 / (9 * looks) - 1.01 / (3 * math.sqrt(looks))) ** 3
        self._row_error = 0.36 / math.sqrt(looks)
        self.gain_error = 1.3 * self._row_error / math.sqrt(grid.step_rows)
        self._memory_rows = max(_MEMORY_S / grid.row_s, 512)
        self.gain = 1.0
        self._rows_at_gain = self._rows_since_split = 0
        self.held = np.zeros(grid.bins, bool)
        #: The bins that were held when the gain was last as usual.
        self._held_at_rest = self.held.copy()
        self.highest_gain, self.rows_heard = 1.0, 0
        self.passband: tuple[int, int] | None = None
        self.noise = np.zeros(grid.bins, np.float32)
        power = _calm_rows(power)
        self._set_background(self._quiet_mean(power))
        gains = np.empty(len(power), np.float32)
        self.normalise(power, np.empty_like(power), gains)
        self._set_background(self._quiet_mean(power / gains[:, None]))
        self.gain = 1.0
        self.rows_learned = float(len(power))

    def normalise(self, power: Cells, cells: Cells, gains: NDArray[np.float32]) -> None:
        """Fill `cells` with `power` over the floor, and `gains` with each row's gain.

        A row of zeros gets a gain of 0 and cells of 1, and so does not count for or against a burst.
        """
        levels = _row_levels(power, self.background, self._shares, self._zones)
        gain, self.highest_gain, self.rows_heard = _normalise(
            power, levels, self.background, self.noise, self._row_error, cells, gains
        )
        if gain:
            self._rows_at_gain = self._rows_at_gain + len(power) if 0.8 < gain / self.gain < 1.25 else 0
            self.gain = gain

    @property
    def noise_power(self) -> float:
        """The noise power over the whole band in the rows last normalised."""
        return self.gain * _mean(self.noise)

    @property
    def quiet_level(self) -> float:
        """The share of the background that, in every cell of a row, leaves the gain as it is."""
        return self.gain * self._bias

    def is_outdated(self, power: Cells, clipped: NDArray[np.int64]) -> bool:
        """Whether the rows last normalised show that the floor hides what it should not.

        After a cut in gain its carriers stand too high, and after clipping it is full of ghosts that have
        gone. A loud burst presses the noise down too, but raises the whole.
        """
        if not (self.gain < _CUT or self._holds_ghosts) or not self.rows_heard == len(power) > 0:
            return False
        if clipped.sum() >= len(power):
            return False
        return self._holds_ghosts or bool(np.median(power.sum(axis=1)) < _CUT * self.background.sum())

    def forget_all_but(self, power: Cells) -> None:
        """Estimate the floor anew from these rows, signals and all."""
        former_gain = 1 / self.gain
        self.held[:] = self._holds_ghosts = False
        self.start_afresh(power)
        self.former_gain, self._rows_at_gain = max(former_gain, 1.0), 0

    def hold(self, low: int, high: int, power: NDArray[np.floating]) -> None:
        """Make a lasting signal, with this mean `power` in each of its bins, part of the background."""
        self.held[low:high] = True
        self.background[low:high] = np.maximum(self.noise[low:high], power / max(self.gain, 1))
        self._choose_zones()

    def release(self, low: int, high: int) -> None:
        """Take out a lasting signal that has ended."""
        self.held[low:high] = False
        self.background[low:high] = self.noise[low:high]
        self._choose_zones()

    def start_afresh(self, power: Cells) -> None:
        """Estimate the floor anew from these rows, but for the signals that it holds."""
        if power.any():
            power = _calm_rows(power)
            self._set_background(np.where(self.held, self.background, self._quiet_mean(power)))
            self.gain, self.rows_learned = 1.0, float(len(power))

    def narrow_to(self, low: int, high: int) -> None:
        """Judge the noise by the bins that a channel filter passes, and not by those that it stops."""
        self.passband = low, high
        self._set_background(self.background)

    def learn(self, cells: Cells, gains: NDArray[np.float32], rows: Rows) -> None:
        """Follow the rows last normalised, which are the `cells`, but for those that bursts have claimed.

        The `gains` end with theirs. If the floor takes in a lasting gain, they are all divided by it.
        Those of the `rows` that were disturbed teach nothing, nor do those that clipped, which suppresses
        the noise unevenly.
        """
        gain = self.gain
        self.is_clipped = 2 * np.count_nonzero(rows.clipped) > len(rows.clipped)
        if self._rows_at_gain * self._grid.row_s > PIECE_S:
            self.former_gain = 1.0
        if 0.85 < gain < 1.18:
            self._held_at_rest[:] = self.held
            self.rows_learned = min(self.rows_learned + len(cells), self._memory_rows)
            _learn(
                cells,
                gains[len(gains) - len(cells) :],
                rows.disturbed,
                rows.clipped,
                gain,
                self._grid.frames,
                self.rows_learned,
                self.background,
                self.noise,
            )
            self._rows_since_split += len(cells)
            if self._rows_since_split * self._grid.row_s > _MEMORY_S:
                self._set_background(self.background)
        # Until it has held for longer than any burst, a gain may be a burst that fills the band.
        elif self._rows_at_gain * self._grid.row_s > PIECE_S and not self._is_lifted(cells):
            signals = max(gain, 1) * (self.background - self.noise)
            self.noise *= np.float32(gain)
            self._set_background(self.noise + signals)
            self.gain = 1.0
            gains /= gain

    def _is_lifted(self, cells: Cells) -> bool:
        """Whether the gain is only that of a wide signal, whose end must find the floor as it was."""
        is_new = (self.held & ~self._held_at_rest) | ((cells[0] < 0) & (cells[-1] < 0))
        return self.gain > 1 and bool(is_new.reshape(_ZONES, -1).any(axis=1).mean() > _WIDE_SHARE)

    def _set_background(self, background: NDArray[np.floating]) -> None:
        least = max(float(background.max()) * _DYNAMIC_RANGE, 1e-30)
        self.background = np.maximum(background, least).astype(np.float32)
        # A receiver's response is smooth, so what stands well above its surroundings is a carrier.
        # An opening of the medians of 64 zones removes peaks and keeps the slopes at the band's edges.
        width = self._grid.bins // 64
        zones = np.sort(self.background.reshape(64, width), axis=1)[:, width // 2]
        opened = _neighbourhoods(_neighbourhoods(zones, 3).min(axis=1), 4).max(axis=1)
        low, high = self.passband or (0, self._grid.bins)
        # It is also alike on both sides, so the lower side tells the noise beneath a wide signal.
        passed = np.sort(np.minimum(zones, zones[::-1])[low // width : -(-high // width)])
        around = np.minimum(opened, 2 * passed[len(passed) // 3]).repeat(width)
        noise = np.where(self.background > 1.6 * around, around, self.background)
        self.noise = np.where(self.held, np.minimum(noise, self.noise), noise)
        self._rows_since_split = 0
        self._choose_zones()

    def _choose_zones(self) -> None:
        """Read the gain where there is only noise, if enough is left: a signal's own changes are no gain."""
        free = (self.background < 3 * self.noise).reshape(_ZONES, -1)
        usable = np.flatnonzero(2 * free.sum(axis=1) > free.shape[1])
        if len(usable) < 2:
            free[:], usable = True, np.arange(_ZONES)
        self._zones = usable[np.arange(_ZONES) * len(usable) // _ZONES]
        shares = free / (np.maximum(free.sum(axis=1, keepdims=True), 1) * self._bias * 3)
        self._shares = shares.astype(np.float32).ravel()

    def _quiet_mean(self, power: Cells) -> NDArray[np.float64]:
        """Each bin's mean over the stretches of time that noise alone could explain beside its quietest."""
        rows = min(max(1, len(power) // 16), max(1, 32 // self._grid.frames))
        stretches = power[: len(power) // rows * rows].reshape(-1, rows, power.shape[1]).mean(axis=1)
        spread = 1 / math.sqrt(rows * self._grid.frames)
        mean = stretches.min(axis=0) * math.exp(2 * spread)
        for _ in range(3):
            quiet = stretches <= mean * (1 + spread) ** 3
            mean = np.sum(stretches * quiet, axis=0, dtype=float) / quiet.sum(axis=0)
        # Most bins agree with their neighbours, whose median is then the better estimate.
        # On the steep edge of a filter, a mean of the middle three would be far too high.
        middle = np.sort(_neighbourhoods(mean, 4), axis=1)[:, 3:6]
        smooth = np.minimum(middle.mean(axis=1), 2 * middle[:, 1])
        mean = np.where(
            mean > smooth * (1 + 1 / math.sqrt(len(power) * self._grid.frames)) ** 3, mean, smooth
        )
        # A tone that is keyed off in many rows, if never for a whole stretch, is no part of the floor.
        peaks = np.flatnonzero(mean > _KEYED * np.median(mean))
        lulls = np.sort(power[:, peaks], axis=0)[len(power) // 7]
        is_keyed = mean[peaks] > _KEYED * lulls
        mean[peaks[is_keyed]] = np.maximum(2 * lulls[is_keyed], np.median(mean))
        return mean


def _neighbourhoods(values: NDArray[np.floating], reach: int) -> NDArray[np.floating]:
    """A row for each value, of those within `reach` of it."""
    return values.take(np.arange(len(values))[:, None] + np.arange(-reach, reach + 1), mode="clip")


def _calm_rows(power: Cells) -> Cells:
    """The rows without a burst loud enough to splatter, or to compress the receiver."""
    totals = power.sum(axis=1, dtype=float)
    heard, totals = power[totals > 0], totals[totals > 0]
    if len(heard) < len(power) and np.median(heard.mean(axis=0)) < 1e-4 * heard.mean(axis=0).max():
        # Silence around a clean signal is a simulation without noise.
        return np.full_like(power, heard.max() * 1e-7)
    return heard[totals <= 2 * np.sort(totals)[min(len(totals) - 1, max(2, len(totals) // 16))]]


@compiled
def _mean(values: NDArray[np.float32]) -> float:
    """With cold caches, NumPy takes ten times as long."""
    total = np.float32(0)
    for k in range(len(values)):
        total += values[k]
    return float(total) / len(values)


@compiled
def _insert(ordered: NDArray[np.float32], count: int, value: float) -> None:
    while count and ordered[count - 1] > value:
        ordered[count] = ordered[count - 1]
        count -= 1
    ordered[count] = value


@compiled
def _median_above_zero(values: NDArray[np.float32], scratch: NDArray[np.float32]) -> float:
    count = 0
    for value in values:
        if value > 0:
            _insert(scratch, count, value)
            count += 1
    return scratch[count // 2] if count else 0.0


@compiled
def _row_levels(
    power: Cells, background: NDArray[np.float32], shares: NDArray[np.float32], zones: NDArray[np.int64]
) -> NDArray[np.float32]:
    rows, bins = power.shape
    width = bins // _ZONES
    weights, levels = np.empty(bins, np.float32), np.empty(rows, np.float32)
    for k in range(bins):
        weights[k] = shares[k] / background[k]
    for row in range(rows):
        first = second = third = fourth = np.float32(np.inf)
        for zone in zones:
            total = np.float32(0)
            for k in range(np.uint64(zone * width), np.uint64((zone + 1) * width)):
                total += power[row, k] * weights[k]
            fourth = min(fourth, max(third, total))
            third = min(third, max(second, total))
            second = min(second, max(first, total))
            first = min(first, total)
        levels[row] = second + third + fourth
    return levels


@compiled
def _normalise(
    power: Cells,
    levels: NDArray[np.float32],
    background: NDArray[np.float32],
    noise: NDArray[np.float32],
    row_error: float,
    cells: Cells,
    gains: NDArray[np.float32],
) -> tuple[float, float, int]:
    rows, bins = power.shape
    highest, heard, weighed, weights = 0.0, 0, np.float32(0), np.empty(bins, np.float32)
    scratch = np.empty(rows, np.float32)
    usual = _median_above_zero(levels, scratch)
    for row in range(rows):
        if levels[row] <= 0:
            gains[row] = 0
            for k in range(bins):
                cells[row, k] = 1
            continue
        # Each estimate is noisier than the one before, and replaces it only when they clearly differ.
        gain = np.float32(usual)
        if abs(levels[row] - gain) > 1.5 * row_error * gain:
            first = max(0, min(row - _MEDIAN_ROWS // 2, rows - _MEDIAN_ROWS))
            local = _median_above_zero(levels[first : first + _MEDIAN_ROWS], scratch)
            if abs(local - gain) > 1.5 * row_error * gain:
                gain = np.float32(local)
            if levels[row] > gain * (1 + 4 * row_error):
                gain = levels[row]
        gains[row], highest, heard = gain, max(highest, float(gain)), heard + 1
        # A carrier may keep its power when the noise sinks, and must not look like a burst then.
        carrier_gain = max(gain, np.float32(1))
        if gain != weighed:
            weighed = gain
            for k in range(bins):
                weights[k] = np.float32(1) / (gain * noise[k] + carrier_gain * (background[k] - noise[k]))
        for k in range(bins):
            cells[row, k] = power[row, k] * weights[k]
    return usual, highest, heard


@compiled
def _learn(
    cells: Cells,
    gains: NDArray[np.float32],
    disturbed: NDArray[np.bool_],
    clipped: NDArray[np.int64],
    usual_gain: float,
    frames: int,
    rows_learned: float,
    background: NDArray[np.float32],
    noise: NDArray[np.float32],
) -> None:
    rows, bins = cells.shape
    totals, counts = np.zeros(bins, np.float32), np.zeros(bins, np.float32)
    for row in range(rows):
        if 0.8 * usual_gain < gains[row] < 1.25 * usual_gain and not disturbed[row] and clipped[row] < frames:
            for k in range(bins):
                totals[k] += max(cells[row, k], np.float32(0))
                counts[k] += np.float32(cells[row, k] > 0)
    drift = 1 + (usual_gain - 1) / 4
    for k in range(bins):
        steady = noise[k] != background[k]
        background[k] *= drift
        noise[k] *= drift
        if counts[k] <= rows / 4:
            continue
        ratio, spread = totals[k] / counts[k], 1 / math.sqrt(counts[k] * frames)
        # A carrier that has gone must not leave its bins deaf, so a clear fall is followed quickly.
        gone = ratio < 0.5 and ratio < 1 - 4 * spread
        weight = 0.7 if gone else counts[k] / rows_learned
        updated = max(background[k] * (1 + weight * (min(ratio, 1 + 4 * spread) - 1)), 1e-30)
        noise[k] = min(noise[k], updated) if steady else updated
        background[k] = updated
