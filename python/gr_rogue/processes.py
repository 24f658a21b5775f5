"""Sharing independent jobs among the cores."""

import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import active_children, get_context
from typing import Any

from gr_rogue.errors import RogueError


@contextmanager
def mapping_in_processes(*, most: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a `map` that works in one process a core, up to `most`. With only one, that is this process."""
    count = min(most, len(os.sched_getaffinity(0)))
    if count < 2:
        yield map
        return
    # Ctrl-C is left to this process, which ends the others as it leaves.
    ignoring, others = (signal.SIGINT, signal.SIG_IGN), set(active_children())
    with ProcessPoolExecutor(count, get_context("spawn"), signal.signal, ignoring) as pool:
        try:
            yield pool.map
        except BrokenProcessPool:
            raise RogueError("a worker process was killed, perhaps for lack of memory") from None
        finally:
            for worker in set(active_children()) - others:
                worker.terminate()
