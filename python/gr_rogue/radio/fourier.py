"""Single-precision transforms of any size, through FFTW."""

import threading

import numpy as np
import pyfftw
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.alignment import aligned_empty

_LARGEST_KEPT = 1 << 17


class _Plans(threading.local):
    """A plan owns its buffers, so each thread keeps its own."""

    def __init__(self) -> None:
        self.by_size: dict[int, pyfftw.FFTW] = {}


_plans = _Plans()


def fast_size(least: int) -> int:
    """The smallest size from `least` up that is 4, 5 or 6 times a power of two."""
    unit = 1 << max(2, (least - 1).bit_length() - 3)
    units = -(-least // unit)
    return unit * (8 if units == 7 else units)


def transform(values: NDArray[np.inexact], size: int, scale: float = 1.0) -> NDArray[np.complex64]:
    """The transform of `values` times `scale`, padded with zeros. The next of this size overwrites it."""
    plan = _plans.by_size.get(size)
    if plan is None:
        source, result = (aligned_empty(size, np.complex64, offset) for offset in (2560, 1536))
        # Plans are estimated rather than timed, so that every run rounds alike and a replay repeats exactly.
        plan = pyfftw.FFTW(source, result, flags=("FFTW_ESTIMATE", "FFTW_DESTROY_INPUT"))
        if size <= _LARGEST_KEPT:
            _plans.by_size[size] = plan
    _load(values, scale, plan.input_array)
    plan.execute()
    return plan.output_array


@compiled
def _load(values: NDArray[np.inexact], scale: float, source: NDArray[np.complex64]) -> None:
    floats, factor = source.view(np.float32), np.float32(scale)
    for i in range(len(values)):
        floats[2 * i], floats[2 * i + 1] = values[i].real * factor, values[i].imag * factor
    for i in range(np.uint64(2 * len(values)), np.uint64(len(floats))):
        floats[i] = 0
