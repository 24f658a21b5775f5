"""Single-precision transforms through the FFTW that pyFFTW brings.

FFTW is called by its C interface, so that compiled loops can transform a frame without coming back to
Python, and while the frame is still in the first-level cache.
"""

import ctypes
import threading
import weakref
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pyfftw
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from gr_rogue.jit import compiled
from gr_rogue.radio.alignment import aligned_empty

# A PyDLL holds the interpreter's lock during a call, which FFTW's planner needs.
_fftw = ctypes.PyDLL(pyfftw.pyfftw.__file__)
_fftw.fftwf_plan_dft_1d.argtypes = ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_uint
_fftw.fftwf_plan_dft_1d.restype = ctypes.c_void_p
_fftw.fftwf_destroy_plan.argtypes = (ctypes.c_void_p,)
_EXECUTE = ctypes.cast(_fftw.fftwf_execute, ctypes.c_void_p).value
_FORWARD, _DESTROY_INPUT, _ESTIMATE = -1, 1, 64
_LARGEST_KEPT = 1 << 17

# Plans that were timed once, which beat the estimated ones by a tenth. Another build of FFTW ignores them.
pyfftw.import_wisdom((b"", Path(__file__).with_name("fftw.wisdom").read_bytes(), b""))


class Plan:
    """A forward transform from `source` to `result`, which compiled code runs with ``execute(*handle)``.

    Plans are never timed here, so that every run rounds alike and a replay repeats exactly.
    """

    def __init__(self, size: int) -> None:
        self.source, self.result = (aligned_empty(size, np.complex64, offset) for offset in (2560, 1536))
        addresses = self.source.ctypes.data, self.result.ctypes.data
        plan = _fftw.fftwf_plan_dft_1d(size, *addresses, _FORWARD, _DESTROY_INPUT | _ESTIMATE)
        self.handle = (_EXECUTE, plan)
        weakref.finalize(self, _fftw.fftwf_destroy_plan, plan).atexit = False


def _call(_: Any, function: Any, plan: Any) -> Any:
    """Call the C function at one address with another as its argument."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        prototype = ir.FunctionType(ir.VoidType(), [arguments[1].type])
        builder.call(builder.inttoptr(arguments[0], prototype.as_pointer()), [arguments[1]])
        return context.get_dummy_value()

    return numba.void(numba.intp, numba.intp), generate


execute: Any = intrinsic(_call)


class _Plans(threading.local):
    """A plan owns its buffers, so each thread keeps its own."""

    def __init__(self) -> None:
        self.by_size: dict[int, Plan] = {}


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
        plan = Plan(size)
        if size <= _LARGEST_KEPT:
            _plans.by_size[size] = plan
    _load_and_run(values, scale, plan.source, *plan.handle)
    return plan.result


@compiled
def _load_and_run(
    values: NDArray[np.inexact], scale: float, source: NDArray[np.complex64], function: int, plan: int
) -> None:
    floats, factor = source.view(np.float32), np.float32(scale)
    for i in range(len(values)):
        floats[2 * i], floats[2 * i + 1] = values[i].real * factor, values[i].imag * factor
    for i in range(np.uint64(2 * len(values)), np.uint64(len(floats))):
        floats[i] = 0
    execute(function, plan)
