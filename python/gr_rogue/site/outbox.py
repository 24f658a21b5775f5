"""Announcements of alerts, kept until each output has taken them, and how each output is doing."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from gr_rogue.records import Alert
from gr_rogue.site.store import Store

_PAGE = 100


class Output(Struct):
    """A place to which the latest hub sent alerts. Its times are the machine's, but for the last."""

    #: What people may be shown of it, which is never its address.
    title: str
    delivered_at: float | None = None
    #: Why the latest attempt failed, if it did, and since when they have.
    trouble: str | None = None
    troubled_since: float | None = None
    #: How many messages it has refused for good.
    refused: int = 0
    #: The site's time at its latest digest.
    digested_until: float = 0.0


def read_outputs(store: Store) -> dict[str, Output]:
    return store.load("outputs", dict[str, Output])


def enrol_outputs(site: Path | str, titles: Mapping[str, str], cursors: list[str]) -> None:
    """Make these the site's outputs. A cursor that is new starts from now, and not with the site's past."""
    with Store(site) as store, store.writing():
        before, clock = read_outputs(store), store.state().clock
        outputs = {name: before.get(name, Output(it, digested_until=clock)) for name, it in titles.items()}
        store.save("outputs", outputs)
        for name in cursors:
            store.alerts.start_delivering(name)


class Outbox:
    """The announcements that the output called `output_name` has yet to deliver.

    It has a connection of its own, so a thread may use it beside the hub.
    """

    def __init__(self, site: Path | str, output_name: str) -> None:
        self.store = Store(site)
        self.name = output_name

    def pending(self, *, is_last_call: bool = False) -> list[tuple[int, Alert]]:
        """Return the next few announcements, oldest first, each with its number."""
        alerts = self.store.alerts
        with self.store.reading():
            return alerts.announcements(alerts.delivered(self.name), _PAGE)

    def mark_delivered(self, receipt: int, *, refusal: str | None = None) -> None:
        """Note that every announcement up to the number `receipt` has arrived, or that it was refused."""
        with self.settling(refusal):
            self.store.alerts.mark_delivered(self.name, receipt)

    @contextmanager
    def settling(self, refusal: str | None) -> Iterator[Output]:
        """Note, with the block's changes, that a message has arrived or has been refused for good."""
        with self._changing(refusal) as output:
            if refusal:
                output.refused += 1
            else:
                output.delivered_at = time.time()
            yield output

    def note_trouble(self, trouble: str) -> None:
        """Note why an attempt has failed, for the page to show."""
        with self._changing(trouble):
            pass

    def close(self) -> None:
        self.store.close()

    @contextmanager
    def _changing(self, trouble: str | None) -> Iterator[Output]:
        with self.store.writing():
            outputs = read_outputs(self.store)
            output = outputs.get(self.name, Output(self.name))
            output.trouble = trouble
            output.troubled_since = (output.troubled_since or time.time()) if trouble else None
            yield output
            self.store.save("outputs", outputs)
