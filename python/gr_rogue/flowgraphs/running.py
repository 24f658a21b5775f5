"""Running a flowgraph from a program: to its end, to a failure, or to a signal."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gnuradio import gr

from gr_rogue.blocks.failures import collecting_failures, exit_now

_TICK_S = 0.1
_STOP_LIMIT_S = 4.0


def run_flowgraph(
    graph: gr.top_block,
    *,
    tick: Callable[[], object] | None = None,
    until: Callable[[], bool] | None = None,
) -> bool:
    """Run `graph` until it ends, or stop it at SIGINT or SIGTERM. Return whether it ended by itself.

    A stopped graph still delivers what its blocks hold. One that will not stop within four seconds ends
    the program.

    Parameters
    ----------
    tick : callable, optional
        Called ten times a second, to show progress.
    until : callable, optional
        Asked as often. The graph is stopped once it answers true.

    Raises
    ------
    RogueError
        The first failure inside any of this package's blocks.
    """
    ended = threading.Event()

    def wait() -> None:
        graph.wait()
        ended.set()

    with collecting_failures() as failures, _noting_signals() as signals:
        graph.start()
        threading.Thread(target=wait, daemon=True).start()
        try:
            while not (ended.wait(_TICK_S) or failures or signals or (until and until())):
                if tick:
                    tick()
        finally:
            by_itself = ended.is_set()
            if not by_itself:
                graph.stop()
                if not ended.wait(_STOP_LIMIT_S):
                    exit_now(str(failures[0]) if failures else "gave up waiting for the flowgraph to stop")
    if failures:
        raise failures[0]
    return by_itself


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    signals: list[int] = []
    # Python lets only the main thread handle signals.
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, lambda number, _: signals.append(number)) for number in numbers}
    try:
        yield signals
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
