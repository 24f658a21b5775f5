"""What every block has: it starts, fails and stops without hanging its flowgraph."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio import gr

from gr_rogue.blocks import failures, wiring
from gr_rogue.blocks.memory import view
from gr_rogue.pipelines.failures import explained

#: How long a failed program waits for its blocks. One whose source has stalled never gets another turn.
_WIND_UP_S = 10.0
_WORK_DONE = -1
_UNWIRED = wiring.Wiring([], {})

_log = logging.getLogger(__name__)
#: GNU Radio does not keep a Python block alive, and crashes if nobody else does.
_unstopped: set["Block"] = set()


class Block(gr.basic_block):
    """A block whose hooks, `open` and `close`, cannot fail silently or hang the flowgraph.

    Its streams, if any, are complex, and it defines `process` in place of ``general_work``.

    Attributes
    ----------
    malformed : int
        How many messages were dropped because they could not be read.
    wiring : Wiring
        Its connections, from its start to its stop.
    """

    def __init__(self, name: str, *, in_sig: Any = None, out_sig: Any = None) -> None:
        gr.basic_block.__init__(self, name=name, in_sig=in_sig, out_sig=out_sig)
        if out_sig:
            # A source waits for its own samples. GNU Radio would add 250 ms whenever none had come.
            self.set_blkd_input_timer_value(1)
        self.malformed = 0
        self.failed = False
        self.stopped = threading.Event()
        self.wiring = _UNWIRED
        _unstopped.add(self)
        wiring.enrol(self)
        failures.prepare_to_end_program()

    def set_flowgraph(self, graph: Any) -> None:
        """Show all of this module's blocks in `graph` how other modules' blocks are connected to them."""
        wiring.introduce(graph)

    def open(self) -> None:
        """Take hold of files and connections.

        A subclass calls this in its constructor, so that a bad parameter fails early. It is called again
        if a stopped flowgraph starts anew.
        """

    def close(self) -> None:
        """Let go of files and connections, whether the stream has ended or the flowgraph was stopped."""

    def process(self, input_items: list[Any], output_items: list[Any]) -> int | None:
        """Return how many items were made, or ``None`` at the end of the stream."""
        raise NotImplementedError

    def halt(self) -> None:
        """Stop soon, because the program is ending. A block with streams does so at its next turn."""

    def attempt(self, action: Callable[..., Any], *arguments: Any) -> Any:
        """Call `action` unless the block has failed. If it raises, the block has failed."""
        if self.failed:
            return None
        try:
            return action(*arguments)
        except Exception as error:
            self._fail(error)
            return None

    def drop(self, cause: object) -> None:
        """Count a malformed message. Ever fewer are logged, so that a flood stays readable."""
        self.malformed += 1
        if self.malformed.bit_count() == 1:
            _log.warning("%s dropped a malformed message (%d so far): %s", self.name(), self.malformed, cause)

    def handle_general_work(self, room: int, counts: list[int], inputs: list[Any], outputs: list[Any]) -> int:
        return self.general_work(
            [view(pointer, count, np.complex64) for pointer, count in zip(inputs, counts, strict=True)],
            [view(pointer, room, np.complex64) for pointer in outputs],
        )

    def general_work(self, input_items: list[Any], output_items: list[Any]) -> int:
        count = (
            None if failures.is_program_ending() else self.attempt(self.process, input_items, output_items)
        )
        return _WORK_DONE if count is None else count

    def start(self) -> bool:
        _unstopped.add(self)
        self.wiring = wiring.find_wiring(self.alias())
        if self.stopped.is_set():
            self.stopped.clear()
            self.attempt(self.open)
        return True

    def stop(self) -> bool:
        try:
            self.close()
        except Exception as error:
            self._fail(error)
        # GNU Radio gives a deleted block's alias to the next, which must not take us for its feeder.
        for connection in list(wiring.subscriptions(self)):
            wiring.unsubscribe(self, connection)
        self.wiring = _UNWIRED
        self.stopped.set()
        _unstopped.discard(self)
        return True

    def _fail(self, error: Exception) -> None:
        self.failed = True
        failure = explained(error, self.name())
        if on_failure := self.wiring.on_failure:
            on_failure(failure)
        else:
            failures.end_program(failure, _stop_all)


def _stop_all() -> None:
    """Let every running block deliver what it holds, since Python cannot exit cleanly beneath them."""
    running = [(block, block.wiring) for block in list(_unstopped) if block.wiring is not _UNWIRED]
    graphs = {its.graph for _, its in running if its.graph is not None}
    for graph in graphs:
        graph.stop()
    for block, _ in running:
        block.halt()
    deadline = time.monotonic() + _WIND_UP_S
    for block, _ in running:
        block.stopped.wait(deadline - time.monotonic())
    if all(block.stopped.is_set() for block, _ in running):
        for graph in graphs:
            graph.wait()
