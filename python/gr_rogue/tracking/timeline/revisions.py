"""What `Clocks` tells its caller: reports with their true times, and news of the clocks between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from gr_rogue.records import Report, Timing
from gr_rogue.tracking.timeline.spells import Spell


class Dated(NamedTuple):
    """Reports that bear their true times."""

    reports: list[Report]
    keys: list[int]


class Correction(NamedTuple):
    """How far a listener's clock was ahead for its reports from one key to another."""

    listener: str
    first_key: int
    last_key: int
    error_s: float


@dataclass
class Revision:
    """What has become clear with one report. Even with no news, one comes every few thousand reports.

    It marks a place in the stream that does not depend on how the stream is cut, where a caller can act.
    """

    corrections: list[Correction] = field(default_factory=list)
    #: Reports from this true time on were passed on with other times than they have now.
    since: float = math.inf
    #: Reports that were held, with their true times, and their keys.
    released: list[tuple[Report, int]] = field(default_factory=list)
    #: A listener, a true time, and how it has kept time since then.
    changes: list[tuple[str, float, Timing]] = field(default_factory=list)

    def dated(self) -> Dated:
        """Return the released reports, in order of time."""
        pairs = sorted(self.released, key=lambda pair: pair[0].time)
        return Dated([report for report, _ in pairs], [key for _, key in pairs])

    def compare(self, listener: str, before: Sequence[Spell], after: Sequence[Spell]) -> None:
        """Note the reports that have another error `after`."""
        for new in after:
            for old in before:
                first, last = max(old.first_key, new.first_key), min(old.last_key, new.last_key)
                if first <= last and old.error_s != new.error_s:
                    self.corrections.append(Correction(listener, first, last, new.error_s))
                    if old.is_settled:
                        start = max(old.start, new.start)
                        self.since = min(self.since, start - old.error_s, start - new.error_s)


def moved(report: Report, error_s: float) -> Report:
    """Return a report with the time that it would bear if its clock had not been `error_s` ahead."""
    return replace(report, time=max(report.time - error_s, 0.0)) if error_s else report
