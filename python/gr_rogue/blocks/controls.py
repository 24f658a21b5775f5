"""A bad value for a running flowgraph is a warning, and the old value stays.

PyQt ends the application at any exception in a widget's callback. In a program that GRC has generated, a
typed value can raise one in three places: where it is converted, in another module's block, and in ours.
"""

import functools
import logging
import math
import numbers
import sys
import threading
from collections.abc import Callable
from types import TracebackType
from typing import Any, TypeVar, cast

from gr_rogue.errors import InputError, RogueError

_Setter = TypeVar("_Setter", bound=Callable[..., None])

_log = logging.getLogger(__name__)


class _Refusals(threading.local):
    count = 0


_refusals = _Refusals()


def number(name: str, value: Any) -> float:
    """Refuse all but a finite number. A widget can hand over anything."""
    if not isinstance(value, numbers.Real) or isinstance(value, bool) or not math.isfinite(value):
        raise InputError(f"{name} must be a number, got {value!r:.40}")
    return float(value)


def refusing(setter: _Setter) -> _Setter:
    """Turn the error of a block's ``set_…`` method, which must then have changed nothing, into a warning."""

    @functools.wraps(setter)
    def set_or_warn(block: Any, *arguments: Any, **keywords: Any) -> None:
        try:
            setter(block, *arguments, **keywords)
        except (RogueError, OSError, TypeError, ValueError, OverflowError) as error:
            _refuse(f"{block.name()} keeps its {setter.__name__.removeprefix('set_')}", error)

    return cast("_Setter", set_or_warn)


def guard_widgets(graph: Any) -> None:
    """If `graph` is a window from GRC, let no value typed into it end the program or stay in a variable."""
    kind = type(graph)
    if not hasattr(kind, "closeEvent"):
        return
    for name in dir(kind):
        variable = name.removeprefix("set_")
        if name.startswith("set_") and hasattr(kind, f"get_{variable}") and name not in vars(graph):
            setattr(graph, name, functools.partial(_set_or_restore, graph, variable))
    if getattr(sys.excepthook, "func", None) is not _on_uncaught:
        sys.excepthook = functools.partial(_on_uncaught, sys.excepthook)


def _set_or_restore(graph: Any, variable: str, value: Any) -> None:
    """A refused value must not remain on show, nor in the blocks that did accept it."""
    setter = getattr(type(graph), f"set_{variable}")
    old, refusals = getattr(graph, f"get_{variable}")(), _refusals.count
    try:
        setter(graph, value)
    except Exception as error:
        _refuse(f"{variable} stays {old!r}", error)
    if _refusals.count > refusals:
        setter(graph, old)


def _on_uncaught(
    otherwise: Callable[..., object],
    kind: type[BaseException],
    error: BaseException,
    trace: TracebackType | None,
) -> None:
    # GRC converts an entry's text in a lambda, before any setter is called.
    frame = trace.tb_frame if trace else None
    is_typed = (
        frame and frame.f_code.co_name == "<lambda>" and hasattr(frame.f_locals.get("self"), "top_layout")
    )
    if is_typed and isinstance(error, Exception):
        _refuse("what was typed cannot be read, so the old value stays", error)
    else:
        otherwise(kind, error, trace)


def _refuse(outcome: str, error: Exception) -> None:
    _refusals.count += 1
    _log.warning("%s: %s", outcome, str(error).partition("\n")[0])
