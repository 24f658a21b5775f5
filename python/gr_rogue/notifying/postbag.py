"""When people are told: soon after an alert opens, once for a burst of them, and each morning."""

import math
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from gr_rogue.notifying import messages
from gr_rogue.notifying.messages import Message
from gr_rogue.records import Alert
from gr_rogue.site.history import events
from gr_rogue.site.outbox import Outbox, read_outputs

#: A message waits this long for the rest of its burst, and keeps this far from the one before.
GATHER_S, SPACING_S = 3.0, 30.0
#: By the clocks of the hub's machine.
DIGEST_HOUR = 8
#: Where `serve` is unless it is told otherwise.
DEFAULT_PAGE_URL = "http://127.0.0.1:8433/"


class _Receipt(NamedTuple):
    cursor: str
    number: int
    digested_until: float | None = None


def digest_cursor(name: str) -> str:
    return f"{name} digest"


class Postbag:
    """The messages that one service has yet to get. They are made from the site, so a crash loses none."""

    def __init__(self, site: Path | str, name: str, page_url: str | None = None) -> None:
        self._outbox = Outbox(site, name)
        self._store, self._name, self._page_url = self._outbox.store, name, page_url
        #: Announcements up to this number are known to hold no news.
        self._searched = 0
        #: A digest would have been empty at this time of the site's.
        self._quiet_until = 0.0
        self._due: float | None = None
        self._sent = -math.inf

    def pending(self, *, is_last_call: bool = False) -> list[tuple[_Receipt, Message]]:
        with self._store.reading():
            if self._due is None and (self._opened() or self._is_digest_due()):
                self._due = max(time.monotonic() + GATHER_S, self._sent + SPACING_S)
            if self._due is None or (time.monotonic() < self._due and not is_last_call):
                return []
            pending = self._compose()
        if not pending:
            self._due = None
        return pending

    def mark_delivered(self, receipt: _Receipt, *, refusal: str | None = None) -> None:
        with self._outbox.settling(receipt.cursor, receipt.number, refusal) as output:
            output.digested_until = receipt.digested_until or output.digested_until
        self._due, self._sent = None, time.monotonic()

    def note_trouble(self, trouble: str, rest_s: float = 0.0) -> None:
        self._outbox.note_trouble(trouble, rest_s)

    def resting_until(self) -> float:
        return self._outbox.resting_until()

    def close(self) -> None:
        self._outbox.close()

    def _compose(self) -> list[tuple[_Receipt, Message]]:
        store, pending = self._store, []
        url, last = self._page_url or store.page_url() or DEFAULT_PAGE_URL, store.alerts.last_announcement()
        if opened := self._opened():
            pending.append((_Receipt(self._name, last), messages.about_alerts(store, opened, url)))
        if self._is_digest_due():
            cursor, clock = digest_cursor(self._name), store.state().clock
            notices = [it for it in self._news(store.alerts.delivered(cursor)) if it.kind == "notice"]
            if digest := messages.digest(store, notices, self._digest_start(), url):
                pending.append((_Receipt(cursor, last, clock), digest))
            else:
                self._quiet_until = clock
        return pending

    def _opened(self) -> list[Alert]:
        after = max(self._searched, self._store.alerts.delivered(self._name))
        opened = [alert for alert in self._news(after) if alert.kind != "notice"]
        if not opened:
            self._searched = self._store.alerts.last_announcement()
        return opened

    def _news(self, after: int) -> list[Alert]:
        """Return the incidents that have opened since an announcement, unless somebody has seen to them."""
        ids = list({alert.id: None for _, alert in self._store.alerts.announcements(after)})
        news = []
        for history in self._store.alerts.histories(ids).values():
            turns = [
                it for it in events(history) if it.number > after and (it.is_news or it.what == "decided")
            ]
            if turns and turns[-1].is_news:
                news.append(history[-1].alert)
        return news

    def _digest_start(self) -> float:
        """While a site learns it has no visitors to tell of."""
        terms, output = self._store.models.choice().terms, read_outputs(self._store).get(self._name)
        if not terms or output is None:
            return math.inf
        # The site's time may have been put back since, with a clock that was wrong.
        latest = min(max(output.digested_until, self._quiet_until), self._store.state().clock)
        return max(latest, terms[0].since)

    def _is_digest_due(self) -> bool:
        if (start := self._digest_start()) == math.inf:
            return False
        morning = datetime.fromtimestamp(start).replace(hour=DIGEST_HOUR, minute=0, second=0, microsecond=0)
        morning += timedelta(days=morning.timestamp() <= start)
        return self._store.state().clock >= morning.timestamp()
