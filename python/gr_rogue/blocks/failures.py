"""Ending a program in which a block has failed, and nobody has asked for the exception.

Left to GNU Radio, the exception kills one thread, and the program then hangs or reports success. Only the
main thread can give Python an exit status, and only a signal reaches it in ``wait()``, in ``input()`` and
in Qt's loop alike. There the flowgraph is stopped and `SystemExit` is raised, so the program's
``finally`` clauses and exit handlers run.
"""

import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

#: Programs ignore it unless they ask for it, and hardly any does.
_SIGNAL = signal.SIGURG

_first = threading.Lock()
_wind_up: list[Callable[[], object]] = []


def prepare_to_end_program() -> None:
    """Make `end_program` possible. Python lets only the main thread do so."""
    if threading.current_thread() is threading.main_thread() and signal.getsignal(_SIGNAL) == signal.SIG_DFL:
        signal.signal(_SIGNAL, _exit)


def is_program_ending() -> bool:
    return _first.locked()


def end_program(failure: Exception, wind_up: Callable[[], object]) -> None:
    """From any thread, say one line, and have the main thread call `wind_up` and exit with status 1."""
    if not _first.acquire(blocking=False):
        return
    with suppress(OSError, ValueError):
        print(f"gr-rogue: {failure}", file=sys.stderr, flush=True)
    _wind_up.append(wind_up)
    # A program that made its blocks in another thread, or uses the signal itself, can only be asked to go.
    number = _SIGNAL if signal.getsignal(_SIGNAL) is _exit else signal.SIGTERM
    signal.pthread_kill(threading.main_thread().ident or 0, number)


def _exit(number: int, frame: object) -> None:
    if _wind_up:
        try:
            _wind_up.pop()()
        finally:
            _first.release()
        sys.exit(1)
