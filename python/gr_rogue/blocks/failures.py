"""What becomes of an exception inside a block.

Left to GNU Radio, it kills one thread, and the program then hangs or reports success.
"""

import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from gr_rogue.errors import RogueError

_log = logging.getLogger(__name__)
_collectors: list[list[Exception]] = []


@contextmanager
def collecting_failures() -> Iterator[list[Exception]]:
    """Take charge of failures: meanwhile they join the list, and do not end the program."""
    failures: list[Exception] = []
    _collectors.append(failures)
    try:
        yield failures
    finally:
        _collectors[:] = [other for other in _collectors if other is not failures]


def report_failure(error: Exception, block_name: str) -> None:
    """Hand `error` to whoever is collecting failures, or else end the program with it."""
    _log.debug("%s failed", block_name, exc_info=error)
    failure = _explained(error, block_name)
    if not _collectors:
        exit_now(str(failure))
    _collectors[-1].append(failure)


def exit_now(cause: str) -> NoReturn:
    """End the program from any thread with one line and status 1, whatever the other threads do."""
    with suppress(OSError, ValueError):
        print(f"gr-rogue: {cause}", file=sys.stderr, flush=True)
        sys.stdout.flush()
    os._exit(1)


def _explained(error: Exception, block_name: str) -> Exception:
    if isinstance(error, (RogueError, BrokenPipeError)):
        return error
    if isinstance(error, OSError):
        failure = RogueError(f"{error.filename or block_name}: {error.strerror or error}")
    else:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        failure = RogueError(f"{block_name} failed at {Path(place.filename).name}:{place.lineno}: {cause}")
    failure.__cause__ = error
    return failure
