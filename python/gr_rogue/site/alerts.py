"""Incidents: one for each emitter, and one for each spell of a listener's fault."""

from typing import Any, Literal

import msgspec
from msgspec.structs import astuple, replace

from gr_rogue.records import Alert
from gr_rogue.site.store import Store

# A fault that comes and goes is one incident, not hundreds.
_SAME_SPELL_S = 3600.0


def read_alerts(store: Store, where: str = "1", *parameters: Any) -> list[Alert]:
    """Return the alerts that meet an SQL condition, oldest first."""
    return list(store.records(Alert, f"SELECT * FROM alerts WHERE {where} ORDER BY time, id", *parameters))


def read_notices(store: Store, after: int, limit: int = -1) -> list[tuple[int, Alert]]:
    """Return the announcements that follow the one numbered `after`, each with its number."""
    query = "SELECT number, alert FROM notices WHERE number > ? ORDER BY number LIMIT ?"
    return [
        (number, msgspec.json.decode(alert, type=Alert))
        for number, alert in store.execute(query, (after, limit))
    ]


class AlertBook:
    """Opens, updates and closes incidents inside its caller's transaction, and announces each change.

    Attributes
    ----------
    by_emitter, by_fault : dict
        The incidents that are not closed; the latter by listener and fault.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self.reload()

    def reload(self) -> None:
        """Take up what another process has changed."""
        alerts = read_alerts(self._store, "state != 'closed'")
        faults = dict(self._store.execute("SELECT id, fault FROM alerts WHERE state != 'closed'"))
        self.by_emitter = {alert.emitter: alert for alert in alerts if alert.emitter}
        self.by_fault = {(alert.listener, faults[alert.id]): alert for alert in alerts if alert.listener}

    def flag(
        self, emitter: str, kind: Literal["rogue", "review"], time: float, score: float | None, reason: str
    ) -> None:
        """Open an emitter's incident, or take up again the one that it had."""
        earlier = read_alerts(self._store, "emitter = ? AND kind = ?", emitter, kind)
        alert = earlier[0] if earlier else self._new(time, emitter=emitter)
        self.by_emitter[emitter] = self._write(
            replace(alert, kind=kind, score=score, reason=reason, state="open", updated=time)
        )

    def fault(self, listener: str, fault: str, time: float, reason: str) -> None:
        """Open an incident for a listener's fault, unless it has one."""
        if (listener, fault) in self.by_fault:
            return
        where = "listener = ? AND fault = ? AND updated > ?"
        recent = read_alerts(self._store, where, listener, fault, time - _SAME_SPELL_S)
        alert = recent[-1] if recent else self._new(time, listener=listener, fault=fault)
        self.by_fault[listener, fault] = self._write(
            replace(alert, reason=f"{listener} {reason}", state="open", updated=time)
        )

    def update(self, alert: Alert, time: float, **changes: Any) -> None:
        """Change an incident and announce it. Closed, it keeps the reason for which it was raised."""
        changed = self._write(replace(alert, updated=max(time, alert.updated), **changes))
        incidents: dict[Any, Alert] = self.by_emitter if alert.emitter else self.by_fault
        for key in [key for key, known in incidents.items() if known.id == alert.id]:
            if changed.state == "closed":
                del incidents[key]
            else:
                incidents[key] = changed

    def close(self, alert: Alert | None, time: float) -> None:
        if alert is not None:
            self.update(alert, time, state="closed")

    def merge(self, absorbed: str, survivor: str, time: float) -> None:
        """Give the survivor the other's incidents, and leave at most the earlier one open."""
        both = sorted(
            filter(None, map(self.by_emitter.get, (absorbed, survivor))), key=lambda alert: alert.time
        )
        for later in both[1:]:
            self.close(later, time)
        self._store.execute("UPDATE alerts SET emitter = ? WHERE emitter = ?", (survivor, absorbed))
        if absorbed in self.by_emitter:
            self.by_emitter[survivor] = self.by_emitter.pop(absorbed)
            self.update(self.by_emitter[survivor], time, emitter=survivor)

    def _new(self, time: float, *, fault: str | None = None, **subject: str) -> Alert:
        query = (
            "INSERT INTO alerts (time, kind, reason, state, updated, fault) VALUES (?1, '', '', '', ?1, ?2)"
        )
        id = self._store.execute(query, (time, fault)).lastrowid or 0
        return replace(Alert(id=id, time=time, kind="listener", reason="", updated=time), **subject)

    def _write(self, alert: Alert) -> Alert:
        columns = ", ".join(f"{name} = ?" for name in Alert.__struct_fields__)
        self._store.execute(f"UPDATE alerts SET {columns} WHERE id = ?", (*astuple(alert), alert.id))
        self._store.execute("INSERT INTO notices (alert) VALUES (?)", (msgspec.json.encode(alert).decode(),))
        return alert
