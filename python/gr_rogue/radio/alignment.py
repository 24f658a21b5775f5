"""Arrays at chosen places within a page of memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

#: The bytes of the widest vector.
_SLACK = 64


def aligned_empty(count: int, dtype: type[np.generic], offset: int) -> NDArray[Any]:
    """An array that starts `offset` bytes into a page of memory. A vector may reach beyond its end.

    A loop stalls when it reads an address that agrees, modulo 4096, with one that it has just written.
    Arrays that are walked together are therefore given different offsets. GNU Radio's buffers have 0.
    So should one that a file is read into: at NumPy's usual 16, the kernel's copy takes four times as long.
    """
    size = count * np.dtype(dtype).itemsize
    memory = np.empty(size + 4096 + _SLACK, np.uint8)
    start = (offset - memory.ctypes.data) % 4096
    return memory[start : start + size].view(dtype)
