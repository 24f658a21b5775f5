"""The present state of each listener."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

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

    def note_reports(self, reports: Sequence[Report]) -> int:
        """Take positions from new statuses, and count new observations. Return how many there are."""
        counts = Counter([report.listener for report in reports])
        positions = {}
        for status in [report for report in reports if type(report) is Status]:
            counts[status.listener] -= 1
            if status.latitude is not None and status.longitude is not None:
                positions[status.listener] = status.latitude, status.longitude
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
