"""Progress of long work, on stderr."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LINE_INTERVAL_S = 10.0
_log = logging.getLogger(__name__)


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share of the work that is done, from 0 to 1.

    A terminal gets a bar. Anything else gets a line now and then, and so nothing from a short job.
    """
    if not sys.stderr.isatty():
        yield _line_writer(label)
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(label, total=1.0)
        yield lambda share: bar.update(task, completed=share)


@contextmanager
def showing_progress(label: str, share_done: Callable[[], float] | None) -> Iterator[Callable[[], None]]:
    """Yield a function that shows what `share_done` then says. Work that has no end shows nothing."""
    if share_done is None:
        yield lambda: None
    else:
        with progress(label) as advance:
            yield lambda: advance(share_done())


def _line_writer(label: str) -> Callable[[float], None]:
    due = time.monotonic() + _LINE_INTERVAL_S

    def advance(share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _LINE_INTERVAL_S
            _log.info("%s: %.0f%%", label, 100 * share)

    return advance
