"""Sharing independent jobs among the cores."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import get_context
from typing import Any


@contextmanager
def mapping_in_processes(*, most: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a `map` that works in one process a core, up to `most`. With only one, that is this process."""
    count = min(most, len(os.sched_getaffinity(0)))
    if count < 2:
        yield map
        return
    # Ctrl-C is left to this process, which ends the others as it leaves.
    with get_context("spawn").Pool(count, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        yield pool.imap
