"""The one Numba configuration for every hot loop."""

import hashlib
import logging
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.extending import typeof_impl

# Reordered arithmetic lets loops vectorise. The flags that assume away NaN and infinity are left
# out, because NaN marks what was not measured.
_FASTMATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
# No loop is handed to C as a callback, so none needs the time that such an entry takes to compile.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": _FASTMATH, "no_cfunc_wrapper": True}
# Parsing every module would show in the time of starting. The architecture test holds imports to this form.
_IMPORT = re.compile(r"^from (gr_rogue[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` at its first call and keep the result on disk.

    Numba keeps the code beside the source, or in the user's cache where the install is read-only.
    """
    # Numba notices a change only in the function's own file, and would go on using constants and loops
    # from the older text of others. It files code under this name, so the name follows all that it imports.
    function.__qualname__ += f"_{_digest(function.__module__)}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        _warn_of_no_cache()
    return dispatcher


class _Inner:
    """Stands for a function in compiled code, and keeps Python from calling what has no entry for it."""

    def __init__(self, dispatcher: Any) -> None:
        self.dispatcher = dispatcher

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"only compiled code can call {self.dispatcher.__name__}")


typeof_impl.register(_Inner, lambda value, _: numba.typeof(value.dispatcher))


def inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` only as a part of the `compiled` ones that call it.

    It gets no entry from Python and no file of its own, which saves time in compiling and in starting.
    """
    function.__qualname__ += f"_{_digest(function.__module__)}"
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return _Inner(numba.njit(**options)(function))


@cache
def _digest(module: str) -> str:
    """Sum up the text of a module, and of every module of ours that it imports, however indirectly."""
    reached = [module]
    for name in reached:
        reached += [imported for imported in _imports(name) if imported not in reached]
    return hashlib.sha256(b"".join(map(_source, reached))).hexdigest()[:8]


@cache
def _source(module: str) -> bytes:
    return Path(sys.modules[module].__file__ or "").read_bytes()


@cache
def _imports(module: str) -> list[str]:
    found = []
    for origin, names in _IMPORT.findall(_source(module).decode()):
        found += [origin, *(f"{origin}.{name}" for name in re.findall(r"\w+", names))]
    return [name for name in dict.fromkeys(found) if name in sys.modules]


@cache
def _warn_of_no_cache() -> None:
    logging.getLogger(__name__).warning(
        "compiled code cannot be kept, so every start is slow: set NUMBA_CACHE_DIR to a writable folder"
    )
