"""What the operator has said."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gr_rogue.judging.policy import Approval
from gr_rogue.records import Alert
from gr_rogue.site.store.database import Part, as_json


class Decision(Struct):
    approved: bool
    #: The last model that had been trained when it was made, or 0.
    newest_model: int
    as_it_was: Approval | None = None
    #: The site's time when it was made. Release 0.1.0 kept none.
    time: float | None = None


class Before(Struct):
    """How an emitter or a family stood before a decision."""

    #: What the decision was on, unless on the emitter itself.
    subject: str | None
    emitter: str | None
    decision: Decision | None
    alert: Alert | None
    #: Whether the family had been approved.
    verdict: bool | None = None
    #: Its place in the journal.
    number: int = 0
    #: For a family, the last model that had been trained.
    newest_model: int = 0


class Decisions(Part):
    """Names, approvals and rejections, ignored ranges, and listeners' accepted faults."""

    def all(self) -> dict[str, Decision]:
        """Return the decision on each emitter that has one, in order of their ids."""
        query = """SELECT emitter, approved, newest_model, ifnull(as_it_was, 'null'), time
            FROM decisions ORDER BY 1"""
        return {
            emitter: Decision(bool(approved), model, msgspec.json.decode(was, type=Approval | None), time)
            for emitter, approved, model, was, time in self._database.execute(query)
        }

    def approved(self) -> list[str]:
        return self._database.column("SELECT emitter FROM decisions WHERE approved ORDER BY 1")

    def decide(self, emitter: str, time: float, *, approved: bool, as_it_was: Approval | None = None) -> None:
        newest_model = self._database.scalar("SELECT ifnull(max(number), 0) FROM models")
        self.put(emitter, Decision(approved, newest_model, as_it_was, time))

    def put(self, emitter: str, decision: Decision | None) -> None:
        """Give an emitter a decision, or none."""
        self._database.execute("DELETE FROM decisions WHERE emitter = ?", (emitter,))
        if decision:
            values = emitter, decision.approved, decision.newest_model, as_json(decision.as_it_was)
            self._database.execute("INSERT INTO decisions VALUES (?, ?, ?, ?, ?)", (*values, decision.time))

    def add_to_journal(self, entries: Iterable[Before]) -> None:
        rows = [(it.subject, it.emitter, as_json(it)) for it in entries]
        self._database.insert("journal", ("subject", "emitter", "entry"), rows)

    def journal(self, *, subject: str | None = None, emitter: str | None = None) -> list[Before]:
        """Return the entries on a subject or an emitter, oldest first, by the emitters' present ids."""
        where = "subject = ?" if emitter is None else "emitter = ?"
        query = f"SELECT number, emitter, entry FROM journal WHERE {where} ORDER BY 1"
        return [
            replace(msgspec.json.decode(entry, type=Before), number=number, emitter=present)
            for number, present, entry in self._database.execute(query, (emitter or subject,))
        ]

    def amend_journal(self, entry: Before) -> None:
        query = "UPDATE journal SET entry = ? WHERE number = ?"
        self._database.execute(query, (as_json(entry), entry.number))

    def take_from_journal(self, entry: Before) -> None:
        self._database.execute("DELETE FROM journal WHERE number = ?", (entry.number,))

    def withdraw_approvals(self, emitters: Iterable[str]) -> None:
        query = "DELETE FROM decisions WHERE emitter = ? AND approved"
        self._database.executemany(query, [(emitter,) for emitter in emitters])

    def names(self) -> dict[str, str]:
        return dict(self._database.execute("SELECT emitter, name FROM names"))

    def name(self, emitter: str, name: str) -> None:
        """Give an emitter a name, or take its name away with an empty one."""
        self._database.execute("DELETE FROM names WHERE emitter = ?", (emitter,))
        if name:
            self._database.execute("INSERT INTO names VALUES (?, ?)", (emitter, name))

    def ignored_ranges(self) -> list[tuple[float, float]]:
        return self._database.execute("SELECT low_hz, high_hz FROM ignored_ranges ORDER BY 1, 2").fetchall()

    def ignore(self, low_hz: float, high_hz: float) -> None:
        self._database.execute("REPLACE INTO ignored_ranges VALUES (?, ?)", (low_hz, high_hz))

    def stop_ignoring(self, low_hz: float, high_hz: float) -> bool:
        """End this ignored range, or else those that lie within it. Tell whether there were any."""
        return any(
            self._database.execute(f"DELETE FROM ignored_ranges WHERE {where}", (low_hz, high_hz)).rowcount
            for where in ("abs(low_hz - ?) + abs(high_hz - ?) < 1", "low_hz >= ? AND high_hz <= ?")
        )

    def accepted_faults(self) -> list[tuple[str, str, float]]:
        """Return the listener, the fault and the time of each acknowledgement of one, oldest first."""
        return self._database.execute("SELECT * FROM accepted_faults ORDER BY time").fetchall()

    def accept_fault(self, listener: str, fault: str, time: float) -> None:
        self._database.execute("INSERT INTO accepted_faults VALUES (?, ?, ?)", (listener, fault, time))

    def withdraw_acceptance(self, listener: str, fault: str) -> None:
        """Forget the latest acknowledgement of a listener's fault."""
        query = """DELETE FROM accepted_faults
            WHERE rowid = (SELECT max(rowid) FROM accepted_faults WHERE listener = ? AND fault = ?)"""
        self._database.execute(query, (listener, fault))
