"""Single-precision transforms through FFTW."""

import threading

import numpy as np
import pyfftw
from numpy.typing import NDArray

_LARGEST_KEPT = 1 << 17


class _Plans(threading.local):
    """A plan owns its buffers, so each thread keeps its own."""

    def __init__(self) -> None:
        self.by_size: dict[int, pyfftw.FFTW] = {}


_plans = _Plans()


def plan(shape: tuple[int, ...]) -> pyfftw.FFTW:
    """A forward transform along the last axis, with buffers of its own.

    Plans are estimated rather than timed, so that every run rounds alike and a replay repeats exactly.
    """
    source, result = (pyfftw.empty_aligned(shape, np.complex64) for _ in range(2))
    return pyfftw.FFTW(source, result, flags=("FFTW_ESTIMATE", "FFTW_DESTROY_INPUT"))


def fast_size(least: int) -> int:
    """The smallest size from `least` up that is 4, 5, 6 or 7 times a power of two."""
    unit = 1 << max(2, (least - 1).bit_length() - 3)
    return -(-least // unit) * unit


def transform(values: NDArray[np.inexact], size: int) -> NDArray[np.complex64]:
    """The transform of `values`, padded with zeros. The next one of the same size overwrites it."""
    fftw = _plans.by_size.get(size)
    if fftw is None:
        fftw = plan((size,))
        if size <= _LARGEST_KEPT:
            _plans.by_size[size] = fftw
    source = fftw.input_array
    source[: len(values)] = values
    source[len(values) :] = 0
    fftw.execute()
    return fftw.output_array
