"""Announcements of alerts, kept until each output has taken them, and how each output is doing."""

import hashlib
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
    #: It has asked to be left alone until then.
    resting_until: float = 0.0
    #: Where each cursor stood before the refusals that no delivery has followed.
    refused_after: dict[str, int] = {}


def output_name(kind: str, url: str) -> str:
    """Return what a site knows an address by. The URL itself is a secret."""
    return f"{kind} {hashlib.sha256(url.encode(errors='replace')).hexdigest()[:12]}"


def read_outputs(store: Store) -> dict[str, Output]:
    return store.load("outputs", dict[str, Output])


def enrol_outputs(site: Path | str, titles: Mapping[str, str], cursors: list[str]) -> None:
    """Make these the site's outputs. A name begins with its output's kind, and a cursor with that name.

    A new output starts from now, and not with the site's past. But if it takes the place of others of its
    kind, as a corrected URL does, it gets what they have not taken.
    """
    with Store(site) as store, store.writing():
        before, clock, outputs = read_outputs(store), store.state().clock, {}
        for name, title in titles.items():
            kind = name.partition(" ")[0]
            replaced = {old: it for old, it in before.items() if old not in titles and old.startswith(kind)}
            digested_until = min((it.digested_until for it in replaced.values()), default=clock)
            outputs[name] = before.get(name, Output(title, digested_until=digested_until))
            for cursor in (it for it in cursors if it.startswith(name)):
                own = [(old + cursor.removeprefix(name), it) for old, it in replaced.items()]
                owed = [it.refused_after.get(old, store.alerts.delivered(old)) for old, it in own]
                store.alerts.start_delivering(cursor, min(owed, default=store.alerts.last_announcement()))
        store.save("outputs", outputs)


class Outbox:
    """The announcements that the output called `name` has yet to deliver.

    It has a connection of its own, so a thread may use it beside the hub.
    """

    def __init__(self, site: Path | str, name: str) -> None:
        self.store = Store(site)
        self.name = name

    def pending(self, *, is_last_call: bool = False) -> list[tuple[int, Alert]]:
        """Return the next few announcements, oldest first, each with its number."""
        alerts = self.store.alerts
        with self.store.reading():
            return alerts.announcements(alerts.delivered(self.name), _PAGE)

    def mark_delivered(self, receipt: int, *, refusal: str | None = None) -> None:
        """Note that every announcement up to the number `receipt` has arrived, or that it was refused."""
        with self.settling(self.name, receipt, refusal):
            pass

    @contextmanager
    def settling(self, cursor: str, number: int, refusal: str | None) -> Iterator[Output]:
        """Move a cursor, with the block's changes, past a message that has arrived or is refused for good."""
        with self._changing(refusal) as output:
            if refusal:
                output.refused += 1
                output.refused_after.setdefault(cursor, self.store.alerts.delivered(cursor))
            else:
                output.delivered_at = time.time()
                output.refused_after.pop(cursor, None)
            self.store.alerts.mark_delivered(cursor, number)
            yield output

    def note_trouble(self, trouble: str, rest_s: float = 0.0) -> None:
        """Note why an attempt has failed, for the page to show, and for how long none may follow."""
        with self._changing(trouble) as output:
            output.resting_until = time.time() + rest_s if rest_s else 0.0

    def resting_until(self) -> float:
        """Return the machine's time before which no attempt may be made."""
        output = read_outputs(self.store).get(self.name)
        return output.resting_until if output else 0.0

    def close(self) -> None:
        self.store.close()

    @contextmanager
    def _changing(self, trouble: str | None) -> Iterator[Output]:
        with self.store.writing():
            outputs = read_outputs(self.store)
            output = outputs.get(self.name, Output(self.name))
            output.trouble, output.resting_until = trouble, 0.0
            output.troubled_since = (output.troubled_since or time.time()) if trouble else None
            yield output
            self.store.save("outputs", outputs)
