"""Where a block stands in its running flowgraph.

GNU Radio tells a block neither how many others feed it nor how far behind its readers are. Ending
after the last input, and back-pressure, need both.
"""

import gc
import threading
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from gnuradio import gr
from gnuradio.gr.gateway import gateway_block


class Connection(NamedTuple):
    """One connection, between blocks known by their aliases."""

    source: str
    source_port: str
    target: str
    target_port: str


class Wiring(NamedTuple):
    """The connections of one flowgraph, with hierarchical blocks opened up."""

    #: Those that carry messages, which the methods are about.
    connections: list[Connection]
    streams: list[Connection]
    #: Those of its blocks that are written in Python, by alias.
    python_blocks: dict[str, Any]

    def into(self, alias: str) -> list[Connection]:
        """The connections that feed a block."""
        return [connection for connection in self.connections if connection.target == alias]

    def out_of(self, alias: str) -> list[Connection]:
        """The connections that a block feeds."""
        return [connection for connection in self.connections if connection.source == alias]

    def downstream(self, alias: str) -> list[Connection]:
        """Every connection that a block's messages may reach, short of coming back to it."""
        reached = self.out_of(alias)
        for connection in reached:
            reached += [c for c in self.out_of(connection.target) if c not in reached and c.target != alias]
        return reached


_known: WeakKeyDictionary[gr.top_block, Wiring] = WeakKeyDictionary()
_searching = threading.Lock()


def find_wiring(alias: str) -> Wiring:
    """Find the started flowgraph that holds the block `alias`."""
    with _searching:
        if not (wiring := _look_up(alias)):
            _search()
        return wiring or _look_up(alias) or Wiring([], [], {})


def _look_up(alias: str) -> Wiring | None:
    for top_block, wiring in list(_known.items()):
        if alias in wiring.python_blocks and wiring[:2] == _connections(top_block):
            return wiring
    return None


def _search() -> None:
    # A block has no reference to its top block, but the garbage collector knows every Python object.
    kinds = (gr.top_block, gateway_block)
    found = [thing for thing in gc.get_objects() if issubclass(type(thing), kinds)]
    blocks = {block.alias(): block for block in found if "gateway" in vars(block)}
    for top_block in (thing for thing in found if "_impl" in vars(thing)):
        connections, streams = _connections(top_block)
        aliases = {end for each in connections + streams for end in (each.source, each.target)}
        _known[top_block] = Wiring(
            connections, streams, {alias: blocks[alias] for alias in aliases & blocks.keys()}
        )


def _connections(top_block: gr.top_block) -> tuple[list[Connection], list[Connection]]:
    return _parse(top_block.msg_edge_list()), _parse(top_block.edge_list())


def _parse(edge_list: str) -> list[Connection]:
    ends = (line.split("->") for line in edge_list.splitlines())
    return [Connection(*source.rsplit(":", 1), *target.rsplit(":", 1)) for source, target in ends]
