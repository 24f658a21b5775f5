"""What only the machine's own clock can tell a live hub: that the reports have stopped, or their time has."""

import math
import time

from gr_rogue.formats.units import format_seconds
from gr_rogue.judging.health import SILENT_S, Health
from gr_rogue.tracking.timeline.clocks import Clocks
from gr_rogue.tracking.timeline.spells import SUSTAINED_S

# Random arrivals leave no gap of this many usual pauses, and real ones seldom do.
_SILENT_PAUSES = 20.0
# Reports that come late are judged once they have stopped coming, or have waited this long.
_LULL_S = 2.0
_LONGEST_WAIT_S = 30.0
# Working stretches out again takes no more than this share of the time. Each time writes a checkpoint, so a
# listener whose every report is late must not set it off with each one.
_REWORK_SHARE = 0.1
_LEAST_REST_S = 120.0


class Vigil:
    """Keeps a live hub's timers, on a clock that is never set."""

    def __init__(self) -> None:
        self._moved_at = self._stale_at = self._rested_at = time.monotonic()
        self._latest: float | None = None
        self._is_stale = False
        self._has_alarmed = False

    def note(self, clocks: Clocks, *, is_stale: bool) -> None:
        """Learn how things stand after a step."""
        now = time.monotonic()
        if self._latest not in (None, clocks.latest):
            self._moved_at, self._has_alarmed = now, False
        if not self._is_stale:
            self._stale_at = now
        self._latest, self._is_stale = clocks.latest, is_stale

    def allow_rework(self, quiet_s: float) -> bool:
        """Tell whether late reports are to be judged now. If so, the next ones wait for a while."""
        now = time.monotonic()
        has_waited = quiet_s >= _LULL_S or (self._is_stale and now >= self._stale_at + _LONGEST_WAIT_S)
        if not has_waited or now < self._rested_at:
            return False
        self._rested_at = now + _LEAST_REST_S
        return True

    def rest_after(self, work_s: float) -> None:
        self._is_stale = False
        self._rested_at = max(self._rested_at, time.monotonic() + work_s / _REWORK_SHARE)

    def check(self, clocks: Clocks, health: Health, quiet_s: float, now: float | None) -> None:
        """Raise an alert if nothing has come, or nothing has moved the site's time, for too long."""

        def time_after(waited_s: float) -> float:
            goes_by_machine = clocks.has_been_in_step or clocks.latest == -math.inf
            return now if now and goes_by_machine else max(clocks.latest, 0.0) + waited_s

        longest_s = max(SILENT_S, _SILENT_PAUSES * clocks.usual_pause_s())
        stuck_s = time.monotonic() - self._moved_at
        if quiet_s >= SILENT_S:
            health.all_fell_silent(time_after(quiet_s), for_long=quiet_s >= longest_s)
        elif stuck_s >= longest_s + SUSTAINED_S and not (self._has_alarmed or self._is_stale):
            self._has_alarmed = True
            reason = f"reports are stored but not judged: their time has stood for {format_seconds(stuck_s)}"
            health.site_stands(time_after(stuck_s), reason)
