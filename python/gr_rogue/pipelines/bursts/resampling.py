"""Bursts as a demodulator wants them: at one rate, with the carrier at 0 Hz."""

from fractions import Fraction
from functools import lru_cache

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy import signal

from gr_rogue.radio.burst import Burst

#: An awkward ratio of rates is rounded to one with such a denominator, within the error of a crystal.
_MOST_PHASES = 20_000


def resampled(burst: Burst, *, samp_rate: float, center_hz: float) -> Burst:
    """Move `center_hz` to 0 Hz and change the rate. What lies outside the new band is filtered out."""
    cycles = (center_hz - burst.center_hz) / burst.samp_rate * np.arange(len(burst.samples))
    samples = burst.samples * np.exp(np.complex64(-2j * np.pi) * (cycles % 1).astype(np.float32))
    up, down = _ratio(samp_rate, burst.samp_rate)
    if up != down:
        samples = signal.resample_poly(samples, up, down, window=_low_pass(max(up, down)))
    return replace(
        burst,
        samples=samples.astype(np.complex64, copy=False),
        samp_rate=samp_rate,
        center_hz=center_hz,
        passband_hz=min(burst.passband_hz or burst.samp_rate, samp_rate),
    )


def _ratio(new: float, old: float) -> tuple[int, int]:
    smaller = Fraction(min(new, old) / max(new, old)).limit_denominator(_MOST_PHASES)
    few, many = max(smaller.numerator, 1), smaller.denominator
    return (few, many) if new < old else (many, few)


@lru_cache(maxsize=64)
def _low_pass(phases: int) -> NDArray[np.float32]:
    """SciPy's own choice of filter, which costs more to design than to apply to a burst."""
    return signal.firwin(20 * phases + 1, 1 / phases, window=("kaiser", 5.0)).astype(np.float32)
