"""Incidents, their announcements, and how far each output has come."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from gr_rogue.records import Alert
from gr_rogue.site.store.database import EACH, Part, as_json

_COLUMNS = tuple(name for name in Alert.__struct_fields__ if name != "why")
_ALERT = msgspec.json.Decoder(Alert)


class Announcement(NamedTuple):
    """One step in an incident's history."""

    number: int
    alert: Alert
    #: If it is the operator's doing, the machine's time.
    decided: float | None


class Flagged(NamedTuple):
    """An emitter that has an unresolved incident."""

    emitter: str
    kind: str
    carrier_hz: float
    first_seen: float
    last_seen: float


class Alerts(Part):
    """An incident is one row for as long as the site lasts."""

    def all(self) -> list[Alert]:
        """Return every incident, oldest first."""
        return self._select("ORDER BY time, id")

    def of(self, emitter: str) -> list[Alert]:
        return self._select("WHERE emitter = ? ORDER BY time, id", emitter)

    def unresolved(self) -> list[Alert]:
        """Return the incidents that are not closed, newest first."""
        return self._select("WHERE state != 'closed' ORDER BY time DESC, id DESC")

    def closed(self, most: int) -> list[Alert]:
        """Return the latest of the closed incidents, the last to close first."""
        return self._select("WHERE state = 'closed' ORDER BY updated DESC, id DESC LIMIT ?", most)

    def _select(self, clause: str, *parameters: Any) -> list[Alert]:
        return list(self._database.records(Alert, f"SELECT * FROM alerts {clause}", *parameters))

    def count_unresolved(self) -> dict[str, int]:
        """Count the incidents that are not closed, by kind."""
        query = "SELECT kind, count(*) FROM alerts WHERE state != 'closed' GROUP BY kind"
        return dict(self._database.execute(query))

    def count_open(self) -> dict[str, int]:
        """Count those that have not been acknowledged either."""
        return dict(
            self._database.execute("SELECT kind, count(*) FROM alerts WHERE state = 'open' GROUP BY kind")
        )

    def count_closed(self) -> int:
        return self._database.scalar("SELECT count(*) FROM alerts WHERE state = 'closed'")

    def flagged(self) -> list[Flagged]:
        """Return the emitters with unresolved incidents but notices: rogues, open ones, the latest first."""
        query = f"""SELECT {", ".join(Flagged._fields)} FROM alerts JOIN emitters USING (emitter)
            WHERE state != 'closed' AND kind != 'notice' ORDER BY kind DESC, state DESC, last_seen DESC"""
        return list(map(Flagged._make, self._database.execute(query)))

    def save(
        self, changed: Sequence[Alert], announced: Sequence[Alert], *, decided: float | None = None
    ) -> None:
        self._database.insert("alerts", _COLUMNS, map(attrgetter(*_COLUMNS), changed), replacing=True)
        rows = [(as_json(alert), decided) for alert in announced]
        self._database.insert("announcements", ("alert", "decided"), rows)

    def histories(self, ids: Sequence[int]) -> dict[int, list[Announcement]]:
        """Return all the announcements of each of these incidents, oldest first."""
        query = f"""SELECT number, alert, decided FROM announcements
            WHERE json_extract(alert, '$.id') IN {EACH} ORDER BY +number"""
        histories: dict[int, list[Announcement]] = {id: [] for id in ids}
        for number, text, decided in self._database.execute(query, (as_json(ids),)):
            alert = _ALERT.decode(text)
            histories[alert.id].append(Announcement(number, alert, decided))
        return histories

    def announcements(self, after: int, most: int = -1) -> list[tuple[int, Alert]]:
        """Return the announcements that follow the one numbered `after`, each with its number."""
        query = "SELECT number, alert FROM announcements WHERE number > ? ORDER BY number LIMIT ?"
        return [
            (number, _ALERT.decode(alert)) for number, alert in self._database.execute(query, (after, most))
        ]

    def last_announcement(self) -> int:
        return self._database.scalar("SELECT ifnull(max(number), 0) FROM announcements")

    def delivered(self, output: str) -> int:
        """Return the number of the last announcement that an output has taken."""
        return self._database.scalar("SELECT number FROM deliveries WHERE output = ?", output) or 0

    def start_delivering(self, output: str, after: int) -> None:
        """If an output is new, let it begin with the announcement that follows the one numbered `after`."""
        self._database.execute("INSERT OR IGNORE INTO deliveries VALUES (?, ?)", (output, after))

    def mark_delivered(self, output: str, number: int) -> None:
        self._database.execute("REPLACE INTO deliveries VALUES (?, ?)", (output, number))
