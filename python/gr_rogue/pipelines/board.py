"""What a window says of a flowgraph: its open alerts, and whether their absence means anything."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gr_rogue.errors import RogueError
from gr_rogue.formats.units import format_hz, format_seconds
from gr_rogue.records import Alert, Observation, Status, Verdict

MOST_SHOWN = 200
#: A listener reports every ten seconds, even when it hears nothing.
_SILENT_S = 30.0
_MOST_LISTENERS_SHOWN = 4
_URGENCY = ("rogue", "listener", "review", "notice")


class Entry(NamedTuple):
    """One open alert."""

    time: float
    kind: str
    subject: str
    reason: str


class Summary(NamedTuple):
    """All that is shown."""

    headline: str
    #: Something needs attention.
    is_alarming: bool
    hearing: str
    entries: list[Entry]


class Board:
    """Sums up alerts, verdicts and reports. Other threads may call `summary` at any time."""

    def __init__(self) -> None:
        self._alerts: dict[int, Entry] = {}
        self._rogues: dict[str, Entry] = {}
        self._statuses: dict[str, Status] = {}
        self._carriers_hz: dict[str, float] = {}
        self._bursts = 0
        self._heard_at: float | None = None
        self._has_judged = False
        #: Why the site is not judging.
        self._hindrance = ""
        self._is_site_unreadable = False

    def expect_reports(self) -> None:
        """Count it as silence from now on if no report comes."""
        self._heard_at = time.monotonic()

    def take(self, records: Sequence[Any]) -> None:
        """Take records of any kind."""
        for record in records:
            if isinstance(record, (Observation, Status)):
                self._note_report(record)
            elif isinstance(record, Verdict):
                self._note_verdict(record)
            elif isinstance(record, Alert):
                self._has_judged = True
                if record.state == "closed":
                    self._alerts.pop(record.id, None)
                else:
                    self._alerts[record.id] = _entry(record)

    def read_site(self, site: Path | str) -> None:
        """Take a site's word for which alerts are open, and for whether it is still learning."""
        from gr_rogue.site.store import Store

        try:
            with Store(site) as store, store.reading():
                state, model, alerts = store.state(), store.models.choice().model, store.alerts.unresolved()
                self._carriers_hz = {it.emitter: it.carrier_hz for it in store.alerts.flagged()}
        except RogueError as error:
            self._hindrance, self._is_site_unreadable = str(error), True
            return
        self._alerts = {alert.id: _entry(alert) for alert in alerts}
        learned = f"{format_seconds(round(state.learned_s))} of {format_seconds(state.learn_s)}"
        if not state.learned_s:
            learned = f"the first minutes of {format_seconds(state.learn_s)}"
        self._hindrance = "" if model else f"Learning, {learned}: no emitter is judged yet"
        self._has_judged, self._is_site_unreadable = True, False

    def summary(self) -> Summary:
        """Return the most urgent alerts first, and among those of one kind the latest."""
        entries = [*self._alerts.values(), *self._rogues.values()]
        entries.sort(key=lambda it: (_URGENCY.index(it.kind), -it.time))
        count = f"{len(entries):,} open alert{'s' * (len(entries) > 1)}" if entries else ""
        calm = "No open alerts" if self._has_judged else "Nothing has been judged yet"
        headline = ". ".join(filter(None, (count, self._hindrance))) or calm
        quiet_s = 0.0 if self._heard_at is None else time.monotonic() - self._heard_at
        is_silent = quiet_s > _SILENT_S
        return Summary(
            headline,
            is_silent or self._is_site_unreadable or any(entry.kind != "notice" for entry in entries),
            f"No report for {format_seconds(round(quiet_s))}" if is_silent else self._hearing(),
            [self._placed(entry) for entry in entries[:MOST_SHOWN]],
        )

    def _placed(self, entry: Entry) -> Entry:
        """Say where on the waterfall to look."""
        carrier_hz = self._carriers_hz.get(entry.subject)
        return entry._replace(subject=f"{entry.subject} at {format_hz(carrier_hz)}") if carrier_hz else entry

    def _note_report(self, report: Observation | Status) -> None:
        self._heard_at = time.monotonic()
        if isinstance(report, Observation):
            self._bursts += 1
        elif not report.is_position_only:
            self._statuses[report.listener] = report

    def _note_verdict(self, verdict: Verdict) -> None:
        self._has_judged = True
        if verdict.rogue:
            since = self._rogues[verdict.emitter].time if verdict.emitter in self._rogues else verdict.time
            self._rogues[verdict.emitter] = Entry(since, "rogue", verdict.emitter, verdict.reason)
        else:
            self._rogues.pop(verdict.emitter, None)

    def _hearing(self) -> str:
        if not self._bursts and not self._statuses:
            return "" if self._heard_at is None else "No report yet"
        bands = [
            f"{it.listener} at {format_hz(it.center_hz)}, "
            + ("no samples" if it.noise_db is None else f"noise {it.noise_db:.0f} dBFS")
            for it in list(self._statuses.values())[:_MOST_LISTENERS_SHOWN]
        ]
        return "; ".join([f"{self._bursts:,} burst{'s' * (self._bursts != 1)} heard", *bands])


def _entry(alert: Alert) -> Entry:
    return Entry(alert.time, alert.kind, alert.emitter or alert.family or alert.listener or "", alert.reason)
