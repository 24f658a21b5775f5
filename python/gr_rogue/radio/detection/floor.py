"""The noise floor: what each cell would hold if no burst were there.

The floor is a shape over frequency, which is learned slowly, times a gain for each row, which is read
from the quietest parts of that row. So a step in gain, or the splatter of a loud neighbour, moves the
floor at once, and a busy band does not stop the learning.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.detection.floor_shape import calm_rows, noise_beneath, quiet_mean
from gr_rogue.radio.detection.grid import PIECE_S, Cells, Grid
from gr_rogue.radio.detection.normalising import ZONES, learn_bins, mean_power, normalise_rows, row_levels
from gr_rogue.radio.detection.rows import Rows

_MEMORY_S = 4.0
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
        looks = grid.looks(grid.bins // ZONES)
        # The level of a row is the mean of its second to fourth quietest zones, one deviation below the
        # mean of all (Wilson and Hilferty's approximation to the gamma distribution).
        self._bias = (1 - 1 / (9 * looks) - 1.01 / (3 * math.sqrt(looks))) ** 3
        self._row_error = 0.36 / math.sqrt(looks)
        self.gain_error = 1.3 * self._row_error / math.sqrt(grid.step_rows)
        self._memory_rows = max(_MEMORY_S / grid.row_s, 512.0)
        self.gain = 1.0
        self._rows_at_gain = self._rows_since_split = 0
        self.held = np.zeros(grid.bins, bool)
        #: The bins that were held when the gain was last as usual.
        self._held_at_rest = self.held.copy()
        self.highest_gain, self.rows_heard = 1.0, 0
        self.passband: tuple[int, int] | None = None
        self.noise = np.zeros(grid.bins, np.float32)
        power = calm_rows(power)
        self._set_background(quiet_mean(power, grid.frames))
        gains = np.empty(len(power), np.float32)
        self.normalise(power, np.empty_like(power), gains)
        self._set_background(quiet_mean(power / gains[:, None], grid.frames))
        self.gain = 1.0
        self.rows_learned = float(len(power))

    def normalise(self, power: Cells, cells: Cells, gains: NDArray[np.float32]) -> None:
        """Fill `cells` with `power` over the floor, and `gains` with each row's gain.

        A row of zeros gets a gain of 0 and cells of 1, and so does not count for or against a burst.
        """
        levels = row_levels(power, self.background, self._shares, self._zones)
        gain, self.highest_gain, self.rows_heard = normalise_rows(
            power, levels, self.background, self.noise, self._row_error, cells, gains
        )
        if gain:
            self._rows_at_gain = self._rows_at_gain + len(power) if 0.8 < gain / self.gain < 1.25 else 0
            self.gain = gain

    @property
    def noise_power(self) -> float:
        """The noise power over the whole band in the rows last normalised."""
        return self.gain * mean_power(self.noise)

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
            power = calm_rows(power)
            self._set_background(np.where(self.held, self.background, quiet_mean(power, self._grid.frames)))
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
            learn_bins(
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
        is_claimed = (cells[[0, -1], : self._grid.bins] < 0).all(axis=0)
        is_new = (self.held & ~self._held_at_rest) | is_claimed
        return self.gain > 1 and bool(is_new.reshape(ZONES, -1).any(axis=1).mean() > _WIDE_SHARE)

    def _set_background(self, background: NDArray[np.floating]) -> None:
        least = max(float(background.max()) * _DYNAMIC_RANGE, 1e-30)
        self.background = np.maximum(background, least).astype(np.float32)
        noise = noise_beneath(self.background, self.passband or (0, self._grid.bins))
        self.noise = np.where(self.held, np.minimum(noise, self.noise), noise)
        self._rows_since_split = 0
        self._choose_zones()

    def _choose_zones(self) -> None:
        """Read the gain where there is only noise, if enough is left: a signal's own changes are no gain."""
        free = (self.background < 3 * self.noise).reshape(ZONES, -1)
        usable = np.flatnonzero(2 * free.sum(axis=1) > free.shape[1])
        if len(usable) < 2:
            free[:], usable = True, np.arange(ZONES)
        self._zones = usable[np.arange(ZONES) * len(usable) // ZONES]
        shares = free / (np.maximum(free.sum(axis=1, keepdims=True), 1) * self._bias * 3)
        self._shares = shares.astype(np.float32).ravel()
