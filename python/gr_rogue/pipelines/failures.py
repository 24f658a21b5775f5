"""Saying in one line what went wrong in a stage."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gr_rogue.errors import RogueError

_log = logging.getLogger(__name__)


def explained(error: Exception, stage: str) -> Exception:
    """Turn any error into one whose text is a line that names the cause. The traceback goes to the log."""
    _log.debug("%s failed", stage, exc_info=error)
    if isinstance(error, (RogueError, BrokenPipeError)):
        return error
    if isinstance(error, OSError):
        failure = RogueError(f"{error.filename or stage}: {error.strerror or error}")
    else:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        failure = RogueError(f"{stage} failed at {Path(place.filename).name}:{place.lineno}: {cause}")
    failure.__cause__ = error
    return failure


@contextmanager
def explaining(stage: str) -> Iterator[None]:
    """Meanwhile, raise any error as `explained` gives it."""
    try:
        yield
    except Exception as error:
        raise explained(error, stage)  # noqa: B904 (it has its cause, or is the error itself)
