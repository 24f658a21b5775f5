"""The Site Sink block."""

import time
from pathlib import Path

from gr_rogue.blocks.messages import ALERTS, COMMITTED, FLAGGED, REPORTS, VERDICTS, Batch
from gr_rogue.blocks.publishers import MessageBlock
from gr_rogue.pipelines.bursts.owners import SiteRogues
from gr_rogue.pipelines.hub import IDLE_S, HubFeeder
from gr_rogue.site.hub import Hub


class site_sink(MessageBlock):
    """The whole hub: stores reports in a site, learns, judges, and publishes alerts at ``out``.

    Once a batch is stored, its receipt goes out at ``committed``. ``flagged`` tells a Burst Filter who the
    rogues are, and which observations are theirs.

    Parameters
    ----------
    site : str
        The site's folder, which is made if need be.
    learn_s, window_s, retention_s : float, optional
        How long to learn, the length of a window, and how long to keep observations. ``None`` keeps the
        site's setting, or the default at a new site.
    live : bool
        The reports come in real time, so that silence means something.
    flush_on_stop : bool
        Judge the open window when the flowgraph is stopped, as when every input ends. Otherwise the
        next run takes it up.

    Attributes
    ----------
    hub : gr_rogue.site.hub.Hub
    """

    def __init__(
        self,
        *,
        site: Path | str,
        learn_s: float | None = None,
        window_s: float | None = None,
        retention_s: float | None = None,
        live: bool = False,
        flush_on_stop: bool = False,
    ) -> None:
        super().__init__("site_sink", kinds=[REPORTS], outputs=("out", "committed", "flagged"))
        self._site, self._live, self._flush_on_stop = Path(site), live, flush_on_stop
        self._settings = {"learn_s": learn_s, "window_s": window_s, "retention_s": retention_s}
        self.open()

    def open(self) -> None:
        self.hub = Hub(self._site, **self._settings)
        self._rogues, self._tell_at = SiteRogues(self._site), 0.0
        self._feeder = HubFeeder(
            self.hub,
            live=self._live,
            announce=lambda alerts: self.publish(Batch(ALERTS, alerts)),
            confirm=lambda receipt: self.publish(Batch(REPORTS, [], receipt), COMMITTED),
        )

    def start(self) -> bool:
        super().start()
        if self._live:
            self.wake_every(IDLE_S)
        return True

    def handle(self, batch: Batch) -> None:
        self._feeder.add(batch.records, batch.receipt)

    def caught_up(self) -> None:
        self._feeder.caught_up()
        if time.monotonic() >= self._tell_at:
            self._tell_of_rogues()

    def finish(self) -> None:
        self._feeder.finish(flush=True)
        self._tell_of_rogues()

    def close(self) -> None:
        if not self.has_ended:
            self.attempt(lambda: self._feeder.finish(flush=self._flush_on_stop))
        self.hub.close()

    def _tell_of_rogues(self) -> None:
        if self.is_wanted(FLAGGED):
            verdicts, observations = self._rogues.news()
            self.publish(Batch(VERDICTS, verdicts), FLAGGED)
            self.publish(Batch(REPORTS, observations), FLAGGED)
            self._tell_at = time.monotonic() + IDLE_S
