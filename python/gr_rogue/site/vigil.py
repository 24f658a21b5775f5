"""What only the machine's clock can tell a live hub: that reports have stopped, or their time is amiss."""

import math
import time

from gr_rogue.formats.units import format_seconds
from gr_rogue.judging.health import SILENT_S, Health
from gr_rogue.judging.incidents import Incidents
from gr_rogue.tracking.timeline.clocks import Clocks
from gr_rogue.tracking.timeline.spells import SUSTAINED_S
from gr_rogue.tracking.timeline.survey import AGREEMENT_S

# Random arrivals leave no gap of this many usual pauses, and real ones seldom do.
_SILENT_PAUSES = 20.0
# Reports that come late are judged once they have stopped coming, or have waited this long.
_LULL_S = 2.0
_LONGEST_WAIT_S = 30.0
# Working stretches out again takes no more than this share of the time. Each time writes a checkpoint, so a
# listener whose every report is late must not set it off with each one.
_REWORK_SHARE = 0.1
_LEAST_REST_S = 120.0
# The site's time has drifted once it is this far from the machine's, and in as long again comes no nearer.
# Batches and brief outages put it a minute or two behind.
_DRIFT_S = 300.0


class Vigil:
    """Keeps a live hub's timers, on a clock that is never set."""

    def __init__(self) -> None:
        self._moved_at = self._stale_at = self._rested_at = time.monotonic()
        self._latest: float | None = None
        self._is_stale = False
        self._has_alarmed = False
        #: When the site's time was found far from the machine's, and how far.
        self._adrift: tuple[float, float] | None = None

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

    def check_drift(self, clocks: Clocks, incidents: Incidents, now: float) -> None:
        """Compare the site's time, which has just moved, with the machine's, if the two have ever agreed.

        A lone clock at the wrong rate never jumps, and nor do reports that come ever later.
        """
        ahead_s = clocks.latest - now
        if abs(ahead_s) < AGREEMENT_S:
            incidents.close(incidents.by_fault.get((None, "drift")), now)
        # A listener whose clock is known to be wrong has an alert of its own.
        if abs(ahead_s) < _DRIFT_S or not clocks.has_been_in_step or clocks.timings:
            self._adrift = None
        elif self._adrift is None or abs(ahead_s) < self._adrift[1] - AGREEMENT_S:
            self._adrift = time.monotonic(), abs(ahead_s)
        elif time.monotonic() >= self._adrift[0] + _DRIFT_S:
            side = "ahead of" if ahead_s > 0 else "behind"
            cause = "a clock runs at the wrong rate" + ", or they come too slowly" * (ahead_s < 0)
            reason = f"reports are {format_seconds(abs(ahead_s))} {side} the hub's clock: {cause}"
            incidents.fault(None, "drift", now, reason)
