"""Single-precision transforms through the FFTW that pyFFTW brings.

FFTW is called by its C interface, so that compiled loops can transform without coming back to
Python.
"""

import ctypes
import threading
import weakref
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import pyfftw
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from gr_rogue.jit import inner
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


def _buffers(size: int) -> tuple[NDArray[np.complex64], NDArray[np.complex64]]:
    return aligned_empty(size, np.complex64, 2560), aligned_empty(size, np.complex64, 1536)


def _plan(size: int, source: NDArray[np.complex64], result: NDArray[np.complex64]) -> int:
    """A plan that lasts as long as its source. None is timed here, so that a replay rounds alike."""
    addresses = source.ctypes.data, result.ctypes.data
    plan: int = _fftw.fftwf_plan_dft_1d(size, *addresses, _FORWARD, _DESTROY_INPUT | _ESTIMATE)
    weakref.finalize(source, _fftw.fftwf_destroy_plan, plan).atexit = False
    return plan


class Plan:
    """A forward transform from `source` to `result`, which compiled code runs with ``execute(*handle)``."""

    def __init__(self, size: int) -> None:
        self.source, self.result = _buffers(size)
        self.handle = (_EXECUTE, _plan(size, self.source, self.result))


def _call(_: Any, function: Any, plan: Any) -> Any:
    """Call the C function at one address with another as its argument."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        prototype = ir.FunctionType(ir.VoidType(), [arguments[1].type])
        builder.call(builder.inttoptr(arguments[0], prototype.as_pointer()), [arguments[1]])
        return context.get_dummy_value()

    return numba.void(numba.intp, numba.intp), generate


execute: Any = intrinsic(_call)


class Transforms(NamedTuple):
    """Forward transforms of every `fast_size` up to that of their buffers, for compiled code."""

    source: NDArray[np.complex64]
    result: NDArray[np.complex64]
    function: int
    #: By `_place`.
    plans: NDArray[np.int64]


#: Plans own their buffers, so each thread has its own. Python drops a `threading.local` whenever it returns
#: to a thread of GNU Radio's, so they are kept by the thread's number, which a later thread takes over.
_kept: dict[int, Transforms] = {}


def transforms_up_to(size: int) -> Transforms:
    """This thread's transforms, grown if need be to reach `size`."""
    thread = threading.get_ident()
    if thread not in _kept or len(_kept[thread].source) < size:
        shifts = range(2, (size - 1).bit_length() - 1)
        sizes = [units << shift for shift in shifts for units in (4, 5, 6)][:-2]
        source, result = _buffers(sizes[-1])
        plans = np.array([_plan(size, source, result) for size in sizes])
        _kept[thread] = Transforms(source, result, _EXECUTE, plans)
    return _kept[thread]


@inner
def _place(least: int) -> tuple[int, int]:
    """The smallest size from `least` up that is 4, 5 or 6 times a power of two, and its number from 16."""
    shift = 2
    while 6 << shift < least:
        shift += 1
    units = max(4, -(-least >> shift))
    return units << shift, 3 * (shift - 2) + units - 4


@inner
def fast_size(least: int) -> int:
    """The smallest size from `least` up that `transform` takes."""
    return _place(least)[0]


@inner
def transform(values: NDArray[np.complex64], size: int, transforms: Transforms) -> NDArray[np.complex64]:
    """The transform of `values`, padded with zeros. The next transform overwrites it."""
    if not len(values) <= size <= len(transforms.source):
        raise ValueError("no transform of this size was planned")
    given, floats = values.view(np.float32), transforms.source.view(np.float32)
    for i in range(len(given)):
        floats[i] = given[i]
    for i in range(np.uint64(len(given)), np.uint64(2 * size)):
        floats[i] = 0
    execute(transforms.function, transforms.plans[_place(size)[1]])
    return transforms.result[:size]
