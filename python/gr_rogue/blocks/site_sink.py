"""The Site Sink block."""

import threading
import time
from pathlib import Path
from typing import Any

import pmt

from gr_rogue.blocks.base import IN, MessageBlock
from gr_rogue.blocks.messages import ALERTS, REPORTS, Batch
from gr_rogue.records import Report
from gr_rogue.site.hub import Hub

_COMMITTED, _TICK = pmt.intern("committed"), pmt.intern("tick")
_TICK_S = 1.0
#: Batches that are already waiting share one commit, up to about this many reports.
_COMMIT_REPORTS = 20_000


class site_sink(MessageBlock):
    """The whole hub: stores reports in a site, learns, judges, and publishes alerts at ``out``.

    Once a batch is stored, its receipt goes out at ``committed``.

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
        super().__init__("site_sink", kinds=[REPORTS], outputs=("out", "committed"))
        self.message_port_register_in(_TICK)
        self.set_msg_handler(_TICK, self._on_tick)
        self._site, self._live, self._flush_on_stop = Path(site), live, flush_on_stop
        self._settings = {"learn_s": learn_s, "window_s": window_s, "retention_s": retention_s}
        self._reports: list[Report] = []
        self._receipts: list[bytes] = []
        self.open()

    def open(self) -> None:
        self.hub = Hub(self._site, **self._settings)
        self._flushed = False

    def start(self) -> bool:
        super().start()
        self._last_heard = time.monotonic()
        if self._live:
            threading.Thread(target=self._tick_until_stopped, daemon=True).start()
        return True

    def handle(self, batch: Batch) -> None:
        self._reports += batch.records
        if batch.receipt is not None:
            self._receipts.append(batch.receipt)
        if len(self._reports) >= _COMMIT_REPORTS:
            self.caught_up()

    def caught_up(self) -> None:
        reports, receipts, self._reports, self._receipts = self._reports, self._receipts, [], []
        if reports:
            self.publish(Batch(ALERTS, self.hub.push(reports)))
            self._last_heard = time.monotonic()
        for receipt in receipts:
            self.publish(Batch(REPORTS, [], receipt), _COMMITTED)

    def finish(self) -> None:
        self._flushed = True
        self.publish(Batch(ALERTS, self.hub.flush()))

    def close(self) -> None:
        if self._flush_on_stop and not self._flushed:
            self.attempt(self.finish)
        self.hub.close()

    def _tick_until_stopped(self) -> None:
        # A message, so that the hub is only ever used in the block's thread.
        while not self.stopped.wait(_TICK_S):
            self._post(_TICK, pmt.PMT_T)

    def _on_tick(self, message: Any) -> None:
        quiet_s = time.monotonic() - self._last_heard
        if quiet_s >= _TICK_S and self.empty_p(IN) and not self._flushed:
            self.attempt(lambda: self.publish(Batch(ALERTS, self.hub.idle(quiet_s))))
