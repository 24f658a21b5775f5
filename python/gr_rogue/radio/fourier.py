"""Single-precision transforms of any size, through FFTW."""

import threading
from typing import Any

import numpy as np
import pyfftw
from numpy.typing import NDArray

from gr_rogue.jit import compiled

_LARGEST_KEPT = 1 << 17


def aligned_empty(count: int, dtype: type[np.generic], offset: int) -> NDArray[Any]:
    """An array that starts `offset` bytes into a page of memory.

    A loop stalls when it reads an address that agrees, modulo 4096, with one that it has just written.
    Arrays that are walked together are therefore given different offsets. GNU Radio's buffers have 0.
    """
    size = count * np.dtype(dtype).itemsize
    memory = np.empty(size + 4096, np.uint8)
    start = (offset - memory.ctypes.data) % 4096
    return memory[start : start + size].view(dtype)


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
