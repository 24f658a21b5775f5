"""What the operator has said."""

from collections.abc import Iterable
from typing import NamedTuple

from gr_rogue.site.store.database import Part


class Decision(NamedTuple):
    approved: bool
    #: The last model that had been trained when it was made, or 0.
    newest_model: int


class Decisions(Part):
    """Names, approvals and rejections, ignored ranges, and listeners' accepted faults."""

    def all(self) -> dict[str, Decision]:
        """Return the decision on each emitter that has one, in order of their ids."""
        rows = self._database.execute(
            "SELECT emitter, approved, newest_model FROM decisions ORDER BY emitter"
        )
        return {emitter: Decision(bool(approved), model) for emitter, approved, model in rows}

    def approved(self) -> list[str]:
        return [emitter for emitter, decision in self.all().items() if decision.approved]

    def decide(self, emitters: Iterable[str], *, approved: bool) -> None:
        self._database.executemany(
            "REPLACE INTO decisions VALUES (?, ?, (SELECT ifnull(max(number), 0) FROM models))",
            [(emitter, approved) for emitter in emitters],
        )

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
        """End the ignored ranges that lie within this one, and tell whether there were any."""
        query = "DELETE FROM ignored_ranges WHERE low_hz >= ? AND high_hz <= ?"
        return bool(self._database.execute(query, (low_hz, high_hz)).rowcount)

    def accepted_faults(self) -> list[tuple[str, str, float]]:
        """Return the listener, the fault and the time of each acknowledgement of one, oldest first."""
        return self._database.execute("SELECT * FROM accepted_faults ORDER BY time").fetchall()

    def accept_fault(self, listener: str, fault: str, time: float) -> None:
        self._database.execute("INSERT INTO accepted_faults VALUES (?, ?, ?)", (listener, fault, time))
