"""The way of reports into a hub, and of its alerts and receipts out."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from gr_rogue.pipelines.failures import explaining
from gr_rogue.pipelines.inbox import Delivery, Inbox, Source
from gr_rogue.pipelines.stopping import StopRequest
from gr_rogue.records import Alert, Report
from gr_rogue.site.hub import Hub
from gr_rogue.site.outbox import Outbox

if TYPE_CHECKING:
    from gr_rogue.network.receiver import Receiver

#: How often a live hub that hears nothing is told so.
IDLE_S = 1.0
#: Reports that are already waiting share one commit, up to about this many.
_COMMIT_REPORTS = 20_000


class HubFeeder:
    """Decides when a hub commits, and confirms each receipt only after that. One thread uses it.

    Parameters
    ----------
    live : bool
        The reports come in real time, so that silence means something.
    announce, confirm : callable, optional
        They get the alerts that follow from each step, and each receipt whose reports are stored.
    """

    def __init__(
        self,
        hub: Hub,
        *,
        live: bool,
        announce: Callable[[list[Alert]], object] = lambda alerts: None,
        confirm: Callable[[bytes], object] = lambda receipt: None,
    ) -> None:
        self._hub, self._live, self._announce, self._confirm = hub, live, announce, confirm
        self._reports: list[Report] = []
        self._receipts: list[bytes] = []
        self._idle_at = time.monotonic() + IDLE_S
        self._last_heard = time.monotonic()

    def add(self, reports: Sequence[Report], receipt: bytes | None = None) -> None:
        """Take reports, behind which more may be waiting."""
        self._reports += reports
        if receipt is not None:
            self._receipts.append(receipt)
        if len(self._reports) >= _COMMIT_REPORTS:
            self._commit()

    def caught_up(self) -> None:
        """Learn that no more reports wait. While none come, call this at least every `IDLE_S`."""
        self._commit()
        if self._live and (now := time.monotonic()) >= self._idle_at:
            self._idle_at = now + IDLE_S
            self._announce(self._hub.idle(now - self._last_heard, now=time.time()))

    def finish(self, *, flush: bool) -> None:
        """Store all that was added. With `flush`, also judge the open window."""
        self._commit()
        if flush:
            self._announce(self._hub.flush())

    def _commit(self) -> None:
        reports, receipts, self._reports, self._receipts = self._reports, self._receipts, [], []
        if reports:
            now = time.time() if self._live else None
            self._announce(self._hub.push(reports, now=now, are_plain=True))
            self._last_heard = time.monotonic()
            self._idle_at = self._last_heard + IDLE_S
        for receipt in receipts:
            self._confirm(receipt)


def feed_hub(
    hub: Hub,
    sources: Sequence[Source],
    *,
    site: Path,
    live: bool,
    stop: StopRequest,
    announce: Callable[[list[Alert]], object] = lambda alerts: None,
    confirm: Callable[[bytes], object] = lambda receipt: None,
    tick: Callable[[], object] = lambda: None,
) -> None:
    """Give `hub` every report of `sources`, until they end or are stopped.

    `announce` gets every alert at least once, even one raised just before a crash. `tick` is called many
    times a second.
    """
    feeder = HubFeeder(hub, live=live, confirm=confirm)
    with explaining("hub"), closing(Outbox(site, "stdout")) as outbox:

        def empty_outbox() -> None:
            while pending := outbox.pending():
                announce([alert for _, alert in pending])
                outbox.mark_delivered(pending[-1][0])

        with Inbox(sources, stop=stop) as inbox:
            for deliveries in inbox:
                for delivery in deliveries:
                    feeder.add(*delivery)
                feeder.caught_up()
                empty_outbox()
                tick()
        # A replay that was stopped can go on from where the site stands. The air cannot.
        feeder.finish(flush=live or not stop)
        empty_outbox()


def received(receiver: "Receiver") -> Iterator[Delivery]:
    """Yield what listeners send through the broker, for ever. Each receipt is for its ``acknowledge``."""
    while True:
        ticket, reports = receiver.take() or (None, [])
        yield Delivery(reports, ticket)
