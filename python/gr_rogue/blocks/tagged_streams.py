"""What the stock PDU to Tagged Stream needs of a block that sends it bursts.

A PDU must fit in half of that block's buffer, 4,096 samples by default, or its thread dies and the flowgraph
hangs. Buffers are made before any block starts, so the last chance to enlarge one is while blocks are being
connected. GNU Radio tells a block nothing of that but for asking it for its C++ object.
"""

import sys
import traceback
from collections.abc import Iterable, Iterator
from typing import Any

from gnuradio import gr

from gr_rogue.blocks.wiring import Wiring

_NAME = "pdu_to_tagged_stream"
#: The longest PDU that passes an enlarged buffer in one packet, and one that could not be enlarged.
LONGEST_PACKET, _DEFAULT_PACKET = 2**21, 4096


class Converters:
    """The complex PDU to Tagged Stream blocks that one of ours may feed, directly or through others."""

    def __init__(self) -> None:
        self._met: set[Any] = set()
        self._fed: list[Any] = []
        #: The most samples that a PDU may have, if any converter is fed.
        self.longest: int | None = None

    def enlarge(self) -> None:
        """Enlarge the buffer of each that the code which is connecting blocks can see."""
        scopes = [(frame.f_locals, frame.f_globals) for frame, _ in traceback.walk_stack(sys._getframe())]
        variables = [value for pair in scopes for scope in pair for value in list(scope.values())]
        for block in set(_converters_among(variables, set())) - self._met:
            self._met.add(block)
            # A buffer has room for one item less than its size. Without the port, this call logs to stdout.
            block.set_min_output_buffer(0, max(block.min_output_buffer(0), 2 * LONGEST_PACKET + 2))

    def find(self, wiring: Wiring, alias: str) -> None:
        """Learn which of them the block of this alias feeds, now that it starts."""
        met = {it.alias(): it for it in (*self._met, *_converters_among([wiring.graph], set()))}
        reached = {
            it.target for it in wiring.downstream(alias, through=lambda target: target not in wiring.blocks)
        }
        fed = [target for target in reached if target in met or target.startswith(_NAME)]
        self._fed = [met[target] for target in fed if target in met]
        self.longest = min((_capacity(met.get(target)) for target in fed), default=None)

    def count_waiting(self) -> int:
        """How many PDUs the slowest has yet to take. One that is told of the end may drop those."""
        queues = [it.nmsgs(gr.msgport_names.pdus()) for it in self._fed if not it.detail().done()]
        return max(queues, default=0)


def _capacity(block: Any) -> int:
    sizes = (block.min_output_buffer(0), block.max_output_buffer(0)) if block else ()
    return min((size // 2 - 1 for size in sizes if size > 0), default=_DEFAULT_PACKET)


def _converters_among(values: Iterable[Any], opened: set[int]) -> Iterator[Any]:
    for value in values:
        if type(value).__name__ == _NAME:
            if value.output_signature().sizeof_stream_item(0) == gr.sizeof_gr_complex:
                yield value
        elif issubclass(type(value), gr.hier_block2) and id(value) not in opened:
            opened.add(id(value))
            yield from _converters_among(list(vars(value).values()), opened)
