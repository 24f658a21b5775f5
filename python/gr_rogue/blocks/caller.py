"""The flowgraph of a program that starts one without having shown it to the blocks.

GNU Radio gives a block no way to its flowgraph. GRC and `run_flowgraph` hand it over. A plain ``graph.run()``
does not, and a block would then end before feeders that it cannot see, and lose their messages. But that
call stands still until every block has started, so the flowgraph can be read off it.
"""

import gc
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import Any

from gnuradio import gr

_STARTING = (gr.top_block.start.__code__, gr.top_block.unlock.__code__)
_lock = threading.Lock()


def starting_flowgraphs() -> Iterator[tuple[gr.top_block, list[Any]]]:
    """Yield each flowgraph that is being started, with the variables of the code that starts it."""
    with _lock:
        # Python 3.11 can deadlock if it collects garbage in this call while threads start (gh-106883).
        collects = gc.isenabled()
        gc.disable()
        frames = sys._current_frames()
        if collects:
            gc.enable()
    for frame in frames.values():
        if frame.f_code in _STARTING:
            callers = [caller for caller, _ in traceback.walk_stack(frame)]
            scopes = [scope for caller in callers for scope in (caller.f_locals, caller.f_globals)]
            yield frame.f_locals["self"], [value for scope in scopes for value in list(scope.values())]
