"""Transforms that are too short for `butterflies`, through the FFTW that pyFFTW brings.

FFTW is called by its C interface, so that compiled loops can transform without coming back to
Python.
"""

import ctypes
import weakref
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pyfftw
from llvmlite import ir
from numba.extending import intrinsic

from gr_rogue.radio.alignment import aligned_empty

# A PyDLL holds the interpreter's lock during a call, which FFTW's planner needs.
_fftw = ctypes.PyDLL(pyfftw.pyfftw.__file__)
_fftw.fftwf_plan_dft_1d.argtypes = ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_uint
_fftw.fftwf_plan_dft_1d.restype = ctypes.c_void_p
_fftw.fftwf_destroy_plan.argtypes = (ctypes.c_void_p,)
_EXECUTE = ctypes.cast(_fftw.fftwf_execute, ctypes.c_void_p).value or 0
_FORWARD, _DESTROY_INPUT, _ESTIMATE = -1, 1, 64

# These plans were timed, and beat estimated ones by up to a third. Another build of FFTW ignores them.
pyfftw.import_wisdom((b"", Path(__file__).with_name("fftw.wisdom").read_bytes(), b""))


class Plan:
    """A forward transform from `source` to `result`, which compiled code runs with ``execute(*handle)``."""

    def __init__(self, size: int) -> None:
        self.source, self.result = (aligned_empty(size, np.complex64, offset) for offset in (2560, 1536))
        addresses = self.source.ctypes.data, self.result.ctypes.data
        # No plan is timed here, so that a replay rounds alike.
        plan = _fftw.fftwf_plan_dft_1d(size, *addresses, _FORWARD, _DESTROY_INPUT | _ESTIMATE)
        weakref.finalize(self.source, _fftw.fftwf_destroy_plan, plan).atexit = False
        self.handle = (_EXECUTE, plan)


def _call(_: Any, function: Any, plan: Any) -> Any:
    """Call the C function at one address with another as its argument."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        prototype = ir.FunctionType(ir.VoidType(), [arguments[1].type])
        builder.call(builder.inttoptr(arguments[0], prototype.as_pointer()), [arguments[1]])
        return context.get_dummy_value()

    return numba.void(numba.intp, numba.intp), generate


execute: Any = intrinsic(_call)
