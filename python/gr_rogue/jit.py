"""The one Numba configuration for every hot loop."""

from collections.abc import Callable
from typing import Any

import numba

# Reordered arithmetic lets loops vectorise. The flags that assume away NaN and infinity are left
# out, because NaN marks what was not measured.
_FASTMATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` at its first call and keep the result on disk.

    Numba keeps the code beside the source, or in the user's cache where the install is read-only. It
    notices changes to the function's own file only: after editing a compiled function that another
    file calls, delete that file's ``__pycache__``.
    """
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_FASTMATH)(function)
