"""What goes into a spool as it fills, and how the hub gets to hear that it is full."""

import logging
from collections import deque
from collections.abc import Sequence

from msgspec.structs import replace

from gr_rogue.network import batches
from gr_rogue.network.spool import Spool
from gr_rogue.records import Report, Status

# A full spool takes reports again at this share of its cap, so that it does not flap.
_RESUME_SHARE = 0.9
# A report takes less room than this, so a portion that is sized by it hardly passes the cap.
_REPORT_BYTES = 1000
_log = logging.getLogger(__name__)


class Admission:
    """Keeps a spool near `cap_bytes`, and fills in what each `Status` says of it.

    A recording, which is `finite`, loses nothing: what does not fit is held, and the recording must wait.
    A radio cannot wait, so its new reports are dropped: the old ones follow on from what the hub already has.
    """

    def __init__(self, spool: Spool, *, cap_bytes: int, finite: bool) -> None:
        self._spool = spool
        self._cap_bytes = cap_bytes
        self._finite = finite
        self._held: deque[Report] = deque()
        self._dropped = 0
        self._full_since_status = False
        self._hub_will_hear = False

    @property
    def must_wait(self) -> bool:
        """Whether a recording should pause."""
        return self._finite and self._spool.size_bytes >= self._cap_bytes

    @property
    def is_holding(self) -> bool:
        """Whether any report has yet to be spooled."""
        return bool(self._held)

    def admit(self, reports: Sequence[Report] = ()) -> None:
        """Spool what is held and then `reports`, as far as there is room. Call it as room appears."""
        self._held += reports
        while self._held and not self.must_wait:
            fitting = max(1, (self._cap_bytes - self._spool.size_bytes) // _REPORT_BYTES)
            self._admit_portion(fitting if self._finite else len(self._held))

    def admit_all(self) -> None:
        """Spool what is held whatever the cap, because it would otherwise be lost."""
        while self._held:
            self._admit_portion(len(self._held))

    def _admit_portion(self, count: int) -> None:
        reports = [
            self._held.popleft() for _ in range(min(count, len(self._held), batches.MAX_BATCH_REPORTS))
        ]
        size_bytes = self._spool.size_bytes
        if not self._finite and size_bytes >= self._cap_bytes * (_RESUME_SHARE if self._dropped else 1):
            self._drop(reports, size_bytes)
            return
        if self._dropped:
            _log.warning("the spool has room again; %d reports were dropped", self._dropped)
            self._dropped, self._hub_will_hear = 0, False
        self._spool.append([self._stamped(report, size_bytes) for report in reports])
        self._full_since_status |= self.must_wait

    def _drop(self, reports: Sequence[Report], size_bytes: int) -> None:
        if not self._dropped:
            _log.warning("the spool %s is full: new reports are dropped", self._spool.path)
        self._dropped += len(reports)
        self._full_since_status = True
        # One status goes in above the cap, so that the hub hears of it even if we die now.
        status = next((report for report in reports if isinstance(report, Status)), None)
        if status and not self._hub_will_hear:
            self._spool.append([self._stamped(status, size_bytes)])
            self._hub_will_hear = self._full_since_status = True

    def _stamped(self, report: Report, size_bytes: int) -> Report:
        if not isinstance(report, Status):
            return report
        full, self._full_since_status = self._full_since_status, False
        # A stretch that lost reports claims no coverage, or the hub would take it for silence.
        duration_s = 0.0 if full and not self._finite else report.duration_s
        return replace(report, duration_s=duration_s, spool_bytes=size_bytes, spool_full=full)
