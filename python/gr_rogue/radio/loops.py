"""Compilation for the loops that run so often that counting references to arrays would show."""

from collections.abc import Callable
from typing import Any

from gr_rogue.jit import compiled

#: One row of a structured array, whose fields compiled code reads as attributes.
Record = Any


def uncounted(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `compiled`, for a function that makes no array and calls none that does.

    Numba otherwise takes a lock on the bus for each slice and each array that is passed on.
    """
    dispatcher: Any = compiled(function)
    dispatcher.targetoptions["_nrt"] = False
    return dispatcher
