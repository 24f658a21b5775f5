"""GNU Radio's own memory as NumPy arrays, without a copy.

Its helper for streams defines a new class at every call, and PMT's go element by element.
"""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_WRITABLE = 0x200
_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_memory = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)


def view(capsule: Any, count: int, dtype: DTypeLike) -> NDArray[Any]:
    """See `count` items behind the pointer in `capsule`. The array must not outlive their owner."""
    return np.frombuffer(_memory(_address(capsule, None), count * np.dtype(dtype).itemsize, _WRITABLE), dtype)
