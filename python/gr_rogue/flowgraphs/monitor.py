"""Listeners and a hub in one flowgraph."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from gnuradio import gr

from gr_rogue.flowgraphs.hub import HubGraph
from gr_rogue.flowgraphs.listener import Listeners, add_listeners
from gr_rogue.site.emitters import is_flagged
from gr_rogue.site.store import Store


@contextmanager
def monitor_graph(
    sources: Sequence[str | Path],
    *,
    site: Path,
    learn_s: float | None = None,
    window_s: float | None = None,
    retention_s: float | None = None,
    **listening: Any,
) -> Iterator[tuple[Listeners, HubGraph]]:
    """Build the flowgraph, for the caller to run. `listening` goes to `add_listeners`."""
    graph = gr.top_block()
    with closing(add_listeners(graph, sources, **listening)) as listeners:
        hub = HubGraph(
            listeners.blocks,
            graph=graph,
            site=site,
            learn_s=learn_s,
            window_s=window_s,
            retention_s=retention_s,
            live=listeners.live,
            # A recording can be played again from where the site stands. The air cannot.
            flush_on_stop=listeners.live,
        )
        if listeners.clips:
            with Store(site) as store:
                store.save("clips", str(Path(listening["clips"]).resolve()))
            listeners.clips.is_flagged = partial(_is_flagged, site)
        yield listeners, hub


def _is_flagged(site: Path, listener: str, time: float, carrier_hz: float) -> bool:
    with Store(site) as store:
        return is_flagged(store, listener, time, carrier_hz)
