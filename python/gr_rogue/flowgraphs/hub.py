"""The second half of a flowgraph: any sources of reports into a site."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from gnuradio import gr

from gr_rogue import blocks
from gr_rogue.flowgraphs.running import run_flowgraph
from gr_rogue.records import Alert
from gr_rogue.site.hub import Hub
from gr_rogue.site.outbox import Outbox


class HubGraph:
    """A Site Sink that is fed by the ``out`` ports of `sources`, in a new flowgraph or in `graph`.

    `settings` are the Site Sink's. Making this opens the site.
    """

    def __init__(
        self, sources: Sequence[Any], *, site: Path, graph: gr.top_block | None = None, **settings: Any
    ) -> None:
        self._graph, self._sources, self._site = graph or gr.top_block(), sources, site
        self._sink = blocks.site_sink(site=site, **settings)
        for source in sources:
            self._graph.msg_connect(source, "out", self._sink, "in")

    @property
    def hub(self) -> Hub:
        return self._sink.hub

    def confirm_commits_to(self, source: Any) -> None:
        """Let a source acknowledge each batch once the site has it."""
        self._graph.msg_connect(self._sink, "committed", source, "committed")

    def run(
        self, announce: Callable[[list[Alert]], object], *, tick: Callable[[], object] | None = None
    ) -> bool:
        """Run to the end or to a signal, and return whether the sources ended.

        `announce` gets every alert at least once, even one raised just before a crash.
        """
        with closing(Outbox(self._site, "stdout")) as outbox:

            def deliver() -> None:
                while pending := outbox.pending():
                    announce([alert for _, alert in pending])
                    outbox.mark_delivered(pending[-1][0])

            def on_tick() -> None:
                deliver()
                if tick:
                    tick()

            ended = run_flowgraph(self._graph, tick=on_tick)
            deliver()
        return ended
