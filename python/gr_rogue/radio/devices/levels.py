"""How loud a radio's samples are, and the gain that suits them.

A sound gain lifts the noise from the antenna well above the converter's own, and no further, since the
rest of the converter's range is needed for strong signals.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.devices.gains import Amplifiers, Gain

#: How long each gain is tried.
TRIAL_S = 0.5
_MOST_TRIALS = 5
_FRAME_SAMPLES = 256
_MOST_FRAMES = 1024
#: Finer converters have about this much noise of their own, whatever their step.
_LEAST_CONVERTER_NOISE_DB = -70.0
_SILENCE = 1e-15
#: How far the floor is above the converter's noise when that costs 1.3 dB, 0.3 dB and 0.1 dB of sensitivity.
_DEAF_DB, _ENOUGH_DB, _AMPLE_DB = 6.0, 12.0, 17.0
_LOUDEST_NOISE_DB = -20.0
#: What is always on must leave room for its own peaks, and for bursts.
_MOST_LOAD_DB, _GOOD_LOAD_DB = -12.0, -18.0
_RAIL = 0.98
_CLIPPED_SHARE = 1e-4


class Levels(NamedTuple):
    """Powers over the whole band, in dBFS."""

    noise_db: float
    #: What the converter's steps alone would give.
    converter_db: float
    #: The noise and all signals that are on for most of the time.
    load_db: float
    clipped_share: float

    @property
    def is_deaf(self) -> bool:
        """Whether the samples hold little but the converter's own noise."""
        return self.noise_db < self.converter_db + _DEAF_DB

    @property
    def clips(self) -> bool:
        return self.clipped_share > _CLIPPED_SHARE

    @property
    def wanted_change_db(self) -> float:
        """How much more gain would suit them. Sensitivity is never given up for a burst that clips."""
        above_db, room_db = self.noise_db - self.converter_db, _GOOD_LOAD_DB - self.load_db
        if self.load_db > _MOST_LOAD_DB:
            return room_db
        if self.noise_db > _LOUDEST_NOISE_DB:
            return _AMPLE_DB - above_db
        if self.clips and above_db > _AMPLE_DB:
            return (_ENOUGH_DB + _AMPLE_DB) / 2 - above_db
        return max(0.0, min(_AMPLE_DB - above_db, room_db)) if above_db < _ENOUGH_DB else 0.0


def measure_levels(pieces: Sequence[NDArray[np.complex64]]) -> Levels:
    """Measure a stretch of samples, which need not be consecutive."""
    samples = np.nan_to_num(np.concatenate(pieces), copy=False)
    parts = samples.view(np.float32)
    frames = samples[: len(samples) // _FRAME_SAMPLES * _FRAME_SAMPLES].reshape(-1, _FRAME_SAMPLES)
    frames = frames[:: math.ceil(len(frames) / _MOST_FRAMES)]
    window = np.hanning(_FRAME_SAMPLES)
    power = np.abs(np.fft.fft(frames * window)) ** 2 / np.sum(window**2)
    # Medians pass over bursts in time and carriers in frequency. That of noise is ln 2 of its mean.
    noise = np.median(np.median(power, axis=0)) / math.log(2)
    return Levels(
        noise_db=_decibels(noise),
        converter_db=converter_noise_db(frames),
        load_db=_decibels(np.median(power.mean(axis=1))),
        clipped_share=float(np.mean((np.abs(parts) > _RAIL).reshape(-1, 2).any(axis=1))),
    )


def converter_noise_db(samples: NDArray[np.complex64]) -> float:
    """The noise that the converter of these samples makes by itself, going by their smallest step."""
    values = np.unique(samples.real)
    step = min(np.diff(values[np.isfinite(values)]).tolist(), default=0.0)
    return min(max(_decibels(step**2 / 6), _LEAST_CONVERTER_NOISE_DB), 0.0)


class GainSearch:
    """Tries gains until one is sound.

    Attributes
    ----------
    gain : Gain
        The one to try next, and at last the one to keep.
    is_deaf : bool
        The search ended with no noise from the antenna to be heard.
    """

    def __init__(self, amplifiers: Amplifiers) -> None:
        self._amplifiers = amplifiers
        self._tried: list[Gain] = []
        self.gain = amplifiers.default
        self.is_deaf = False

    def judge(self, levels: Levels) -> bool:
        """Take the levels that `gain` gave, and return whether the search is over."""
        self._tried.append(self.gain)
        better = self._amplifiers.changed(self.gain, levels.wanted_change_db)
        if better not in self._tried and len(self._tried) < _MOST_TRIALS:
            self.gain = better
            return False
        self.is_deaf = levels.is_deaf
        if levels.is_deaf and levels.wanted_change_db > 0:
            # The greatest gain would overload it as soon as it is mended.
            self.gain = self._amplifiers.default
        return True


def _decibels(power: float) -> float:
    return 10 * math.log10(max(power, _SILENCE))
