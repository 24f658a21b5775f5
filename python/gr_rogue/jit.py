"""The one Numba configuration for every hot loop."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

# Reordered arithmetic lets loops vectorise. The flags that assume away NaN and infinity are left
# out, because NaN marks what was not measured.
_FASTMATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` at its first call and keep the result on disk.

    Numba keeps the code beside the source, or in the user's cache where the install is read-only.
    """
    # Numba notices a change only in the function's own file, and would go on using code that was built
    # from its neighbours' older text. It files code under this name, so the name follows them all.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath=_FASTMATH)(function)
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        _warn_of_no_cache()
    return dispatcher


@cache
def _digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).hexdigest()[:8]


@cache
def _warn_of_no_cache() -> None:
    logging.getLogger(__name__).warning(
        "compiled code cannot be kept, so every start is slow: set NUMBA_CACHE_DIR to a writable folder"
    )
