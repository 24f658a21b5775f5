"""The present state of each listener, and where it has been."""

import math
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from gr_rogue.formats.ground import STILL_M, Fix, to_place
from gr_rogue.records import Calibration, Report, Status
from gr_rogue.site.store.database import Part


class ListenerEntry(Struct):
    listener: str
    last_heard: float
    observations: int
    clock_error_s: float
    frequency_error_ppm: float
    wild_clock: bool
    latitude: float | None
    longitude: float | None


class Listeners(Part):
    """Every listener that has reported."""

    def all(self) -> list[ListenerEntry]:
        return list(self._database.records(ListenerEntry, "SELECT * FROM listeners ORDER BY listener"))

    def positions(self) -> dict[str, tuple[float, float]]:
        """Return the latitude and longitude of those that have given them."""
        query = "SELECT listener, latitude, longitude FROM listeners WHERE latitude + longitude IS NOT NULL"
        return {listener: (north, east) for listener, north, east in self._database.execute(query)}

    def path(self, listener: str, end: float = math.inf, most: int = -1) -> list[Fix]:
        """Return a listener's latest waypoints up to `end`, oldest first. One that never moved has one."""
        query = """SELECT waypoints.time - ifnull((SELECT error_s FROM statuses
                WHERE listener = ?1 AND statuses.time = waypoints.time), 0) AS true_time, latitude, longitude
            FROM waypoints WHERE listener = ?1 AND true_time <= ?2 ORDER BY waypoints.time DESC LIMIT ?3"""
        return sorted(map(Fix._make, self._database.execute(query, (listener, end, most))))

    def travellers(self) -> list[str]:
        """Return those that have been in more than one place."""
        query = """SELECT listener FROM listeners
            WHERE EXISTS (SELECT 1 FROM waypoints WHERE listener = listeners.listener LIMIT 1 OFFSET 1)"""
        return self._database.column(query)

    def forget_before(self, time: float) -> None:
        self._database.execute("DELETE FROM waypoints WHERE time < ?", (time,))

    def _note_path(self, listener: str, fixes: list[Fix]) -> None:
        query = """SELECT time, latitude, longitude FROM waypoints WHERE listener = ? AND time <= ?
            ORDER BY time DESC LIMIT 1"""
        last, new = self._database.execute(query, (listener, fixes[0].time)).fetchone(), []
        for fix in fixes:
            if last is None or (fix[1:] != last[1:] and abs(to_place(last[1:], *fix[1:])) > STILL_M):
                new.append((listener, *(last := fix)))
        self._database.executemany("REPLACE INTO waypoints VALUES (?, ?, ?, ?)", new)

    def note_reports(self, reports: Sequence[Report]) -> int:
        """Take positions from new statuses, and count new observations. Return how many there are."""
        counts = Counter([report.listener for report in reports])
        fixes: dict[str, list[Fix]] = {}
        for status in [report for report in reports if type(report) is Status]:
            counts[status.listener] -= 1
            if status.latitude is not None and status.longitude is not None:
                fixes.setdefault(status.listener, []).append(
                    Fix(status.time, status.latitude, status.longitude)
                )
        positions = {listener: its[-1][1:] for listener, its in fixes.items()}
        for listener, its in fixes.items():
            self._note_path(listener, sorted(its))
        self._database.executemany(
            """INSERT INTO listeners VALUES (?1, 0, ?2, 0, 0, 0, ?3, ?4) ON CONFLICT DO UPDATE SET
            observations = observations + ?2,
            latitude = ifnull(?3, latitude), longitude = ifnull(?4, longitude)""",
            [(listener, count, *positions.get(listener, (None, None))) for listener, count in counts.items()],
        )
        return counts.total()

    def note_calibrations(self, calibrations: Sequence[Calibration]) -> None:
        self._database.executemany(
            """UPDATE listeners SET last_heard = ?, clock_error_s = ?, frequency_error_ppm = ?, wild_clock = ?
            WHERE listener = ?""",
            [
                (it.last_heard, it.clock_error_s, it.frequency_error_ppm, it.wild_clock, it.listener)
                for it in calibrations
            ],
        )
