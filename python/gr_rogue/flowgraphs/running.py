"""Running a flowgraph from a program: to its end, to a failure, or to a signal."""

import threading
from collections.abc import Callable
from contextlib import ExitStack

from gnuradio import gr

from gr_rogue.blocks.wiring import introduce
from gr_rogue.pipelines.stopping import stopping_at_signals

_TICK_S = 0.1


def run_flowgraph(
    graph: gr.top_block,
    *,
    tick: Callable[[], object] | None = None,
    until: Callable[[], bool] | None = None,
) -> bool:
    """Run `graph` until it ends, or stop it at SIGINT or SIGTERM. Return whether it ended by itself.

    A stopped graph still delivers what its blocks hold, however long that takes. A second signal, some
    seconds later, ends the process.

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
    failures: list[Exception] = []

    def wait() -> None:
        graph.wait()
        ended.set()

    introduce(graph, on_failure=failures.append)
    with ExitStack() as stack, stopping_at_signals() as stop:
        stack.callback(introduce, graph)
        graph.start()
        threading.Thread(target=wait, daemon=True).start()
        try:
            while not (ended.wait(_TICK_S) or failures or stop or (until and until())):
                if tick:
                    tick()
        finally:
            by_itself = ended.is_set()
            graph.stop()
            ended.wait()
    if failures:
        raise failures[0]
    return by_itself
