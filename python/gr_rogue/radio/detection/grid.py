"""How a stream is divided in time and frequency, whatever its sample rate."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

#: Rows of power, or of power over the floor.
Cells = NDArray[np.float32]

_BIN_HZ = 2000.0
MOST_BINS = 2048
#: The waterfall's rows end in this many unused cells. If their length were a power of two, the cells of one
#: bin would all compete for the same few places in the processor's cache.
SPARE_BINS = 16
_ROW_S = 0.002
_STEP_S = 0.1
#: A signal that stays on is cut into pieces this long, or shorter if its samples would fill memory.
PIECE_S = 5.0
_MOST_HELD_SAMPLES = 16_000_000
#: The longest silence inside one transmission. Remote controls pause for up to 40 ms between repeats.
BRIDGE_S = 0.044
#: A burst of no more rows than this is brief, and is sought in slots of two short frames.
BRIEF_ROWS = 4
_SHORT_FRAME_S = 12.8e-6
#: Below this rate no burst is both brief and wide.
_LEAST_RATE_FOR_SLOTS = 200e3
#: The window all but hides this share of a frame at each end.
SEAM_SHARE = 1 / 16


def _power_of_two(value: float, least: int, most: int) -> int:
    return min(max(2 ** round(math.log2(value)), least), most)


class Grid:
    """The sizes that follow from a sample rate.

    A *frame* is one transform of `bins` samples. A *row* is the summed power of `frames` frames, and a
    *cell* is one bin of one row. The detector moves on by a *step* of `step_rows` rows at a time.
    """

    def __init__(self, samp_rate: float) -> None:
        self.samp_rate = samp_rate
        self.bins = _power_of_two(samp_rate / _BIN_HZ, 64, MOST_BINS)
        self.frames = _power_of_two(_ROW_S * samp_rate / self.bins, 2, 32)
        self.bin_hz = samp_rate / self.bins
        self.row_samples = self.bins * self.frames
        self.row_s = self.row_samples / samp_rate
        self.step_rows = _power_of_two(_STEP_S / self.row_s, 8, min(64, 2**20 // self.row_samples))
        self.step_samples = self.step_rows * self.row_samples
        self.bridge_rows = max(2, int(BRIDGE_S / self.row_s))
        piece_samples = min(PIECE_S * samp_rate, _MOST_HELD_SAMPLES)
        self.piece_rows = max(4, round(piece_samples / self.step_samples)) * self.step_rows
        self.slot_bins = _power_of_two(_SHORT_FRAME_S * samp_rate, 8, 256)
        #: The waterfall stays this far behind, so that a brief burst has ended before its rows are judged.
        self.held_back_rows = (
            BRIEF_ROWS + 2 if samp_rate >= _LEAST_RATE_FOR_SLOTS and self.step_rows > 8 else 0
        )
        self.window = _tapered_window(self.bins)
        overlap = np.abs(np.fft.fft(self.window.astype(float) ** 2)) ** 2
        self._correlation = overlap / overlap[0]

    def looks(self, width: int) -> float:
        """How many independent powers a row's sum over `width` neighbouring bins is worth."""
        lags = np.arange(1, min(width, self.bins // 2))
        return float(self.frames * width**2 / (width + 2 * np.sum((width - lags) * self._correlation[lags])))

    def offset_hz(self, edge: float) -> float:
        """The frequency of the lower edge of bin `edge`, from the centre of the band."""
        return (edge - 0.5 - self.bins / 2) * self.bin_hz


@lru_cache(maxsize=8)
def grid_for(samp_rate: float) -> Grid:
    """The grid of a sample rate, made once."""
    return Grid(samp_rate)


def _tapered_window(size: int) -> NDArray[np.float32]:
    """A Tukey window of unit energy.

    Frames do not overlap, so a Hann window would waste half of the samples. This one wastes a third,
    and its leakage falls as fast.
    """
    from_edge = np.minimum(np.arange(size) + 0.5, size - 0.5 - np.arange(size)) / size
    window = np.sin(np.pi / 2 * np.minimum(from_edge / 0.3, 1)) ** 2
    return (window / np.linalg.norm(window)).astype(np.float32)
