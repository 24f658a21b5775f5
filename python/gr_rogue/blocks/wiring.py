"""Where a block stands in its flowgraph. Ending after the last input, and back-pressure, need that.

GNU Radio tells a block who subscribes to its messages, but not who feeds it. Only the flowgraph's own list
of connections has that.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

import pmt
from gnuradio import gr
from gnuradio.gr.gateway import gateway_block

from gr_rogue.blocks.caller import starting_flowgraphs
from gr_rogue.blocks.controls import guard_widgets

FailureHandler = Callable[[Exception], object]

_blocks: WeakValueDictionary[int, Any] = WeakValueDictionary()
_graphs: WeakKeyDictionary[gr.top_block, FailureHandler | None] = WeakKeyDictionary()


class Connection(NamedTuple):
    """One connection, between blocks known by their aliases."""

    source: str
    source_port: str
    target: str
    target_port: str


class Wiring(NamedTuple):
    """The message connections around a block, with hierarchical blocks opened up."""

    connections: list[Connection]
    #: The Python blocks at their ends, by alias: this module's, and the program's own where they were found.
    blocks: dict[str, Any]
    #: Without it, no connection from another module's block is known.
    graph: gr.top_block | None = None
    on_failure: FailureHandler | None = None

    def into(self, alias: str) -> list[Connection]:
        """The connections that feed a block."""
        return [connection for connection in self.connections if connection.target == alias]

    def out_of(self, alias: str) -> list[Connection]:
        """The connections that a block feeds."""
        return [connection for connection in self.connections if connection.source == alias]

    def downstream(self, alias: str, through: Callable[[str], bool] = lambda alias: True) -> list[Connection]:
        """Every connection that a block's records may reach. Receipts and commands go back upstream."""
        reached, sources = [], [alias]
        for source in sources:
            for connection in self.out_of(source):
                if connection.source_port != "committed" and connection.target_port != "cmd":
                    reached.append(connection)
                    if connection.target not in sources and through(connection.target):
                        sources.append(connection.target)
        return reached


def enrol(block: gateway_block) -> None:
    """Count `block` as one of this module's, for as long as it lives."""
    _blocks[id(block)] = block


def introduce(graph: Any, *, on_failure: FailureHandler | None = None) -> None:
    """Let the blocks of `graph` ask it for its connections when it starts, and give it their failures.

    Only a top block can list its connections, so a hierarchical block is passed over.
    """
    if isinstance(graph, gr.top_block):
        _graphs[graph] = on_failure
        guard_widgets(graph)


def find_wiring(alias: str) -> Wiring:
    """Find a block's wiring. Call this as it starts, since a stopped flowgraph forgets its connections."""
    blocks = [block for reference in _blocks.valuerefs() if (block := reference()) is not None]
    for graph, variables in _candidates():
        connections = _parse(graph.msg_edge_list())
        if alias in _ends(connections + _parse(graph.edge_list())):
            blocks += [
                it for it in (*vars(graph).values(), *variables) if issubclass(type(it), gateway_block)
            ]
            return Wiring(connections, _by_alias(blocks, connections), graph, _graphs.get(graph))
    connections = [connection for block in blocks for connection in subscriptions(block)]
    return Wiring(connections, _by_alias(blocks, connections))


def stream_origin(graph: gr.top_block, alias: str) -> str:
    """The alias of the source from which a block's first input comes, through whatever lies between."""
    feeders = {it.target: it.source for it in _parse(graph.edge_list()) if it.target_port == "0"}
    while alias in feeders:
        alias = feeders.pop(alias)
    return alias


def subscriptions(block: gateway_block) -> Iterator[Connection]:
    """The connections that a block feeds at this moment."""
    ports = block.message_ports_out()
    for port in (pmt.vector_ref(ports, index) for index in range(pmt.length(ports))):
        readers = block.message_subscribers(port)
        for reader in (pmt.nth(index, readers) for index in range(pmt.length(readers))):
            yield Connection(block.alias(), str(port), str(pmt.car(reader)), str(pmt.cdr(reader)))


def unsubscribe(block: gateway_block, connection: Connection) -> None:
    """Send nothing more along `connection`, until GNU Radio makes it anew at the next start."""
    reader = pmt.cons(pmt.intern(connection.target), pmt.intern(connection.target_port))
    block.message_port_unsub(pmt.intern(connection.source_port), reader)


def _candidates() -> Iterator[tuple[gr.top_block, list[Any]]]:
    for reference in reversed(_graphs.keyrefs()):
        if (graph := reference()) is not None:
            yield graph, []
    yield from starting_flowgraphs()


def _ends(connections: list[Connection]) -> set[str]:
    return {end for connection in connections for end in (connection.source, connection.target)}


def _by_alias(blocks: list[Any], connections: list[Connection]) -> dict[str, Any]:
    ends = _ends(connections)
    return {block.alias(): block for block in blocks if block.alias() in ends}


def _parse(edge_list: str) -> list[Connection]:
    ends = (line.split("->") for line in edge_list.splitlines())
    return [Connection(*source.rsplit(":", 1), *target.rsplit(":", 1)) for source, target in ends]
