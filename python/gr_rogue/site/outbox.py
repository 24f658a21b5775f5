"""Announcements of alerts, kept until each output has taken them."""

from pathlib import Path

from gr_rogue.records import Alert
from gr_rogue.site.store import Store

_PAGE = 100


class Outbox:
    """The announcements that the output called `output_name` has yet to deliver.

    It has a connection of its own, so a thread may use it beside the hub. An output that is new to a
    site starts at the site's first announcement.
    """

    def __init__(self, site: Path | str, output_name: str) -> None:
        self._store = Store(site)
        self._output = output_name

    def pending(self) -> list[tuple[int, Alert]]:
        """Return the next few announcements, oldest first, each with its number."""
        alerts = self._store.alerts
        with self._store.reading():
            return alerts.announcements(alerts.delivered(self._output), _PAGE)

    def mark_delivered(self, number: int) -> None:
        """Note that every announcement up to `number` has arrived."""
        with self._store.writing():
            self._store.alerts.mark_delivered(self._output, number)

    def close(self) -> None:
        self._store.close()
