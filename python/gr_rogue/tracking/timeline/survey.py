"""What the arrival of a listener's reports among the others' says about its clock.

A backlog shrinks or grows, and logs come in turns. Only a wrong clock stays off by the same amount.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

#: Times of arrival cannot tell clocks apart that are closer than this.
AGREEMENT_S = 60.0

_SAMPLE_S = 10.0
_FEWEST_SAMPLES = 4
# Reports travel in batches, and the latest that another listener has sent is up to a few pauses old.
_TRANSPORT_S = 15.0
_PAUSES = 3.0
# A listener that stands still must fall out of the tolerance well within the survey.
_TOLERANCES = 2.5


class _Lead(Struct):
    """The least and the most by which the surveyed listener has led another, since a time of its own."""

    since: float
    tolerance_s: float
    least_s: float = math.inf
    most_s: float = -math.inf
    samples: int = 0


class Survey(Struct):
    """Compares one listener's time with that of the others that report meanwhile."""

    #: The key of the report at which it began.
    key: int
    sampled: float = -math.inf
    samples: int = 0
    #: The site's time at the last sample, and the listener's own when that was last seen to move.
    site_time: float | None = None
    site_moved_at: float = -math.inf
    _leads: dict[str, _Lead] = {}
    #: Listeners that have not kept pace with it.
    _unsteady: set[str] = set()

    @property
    def next_sample(self) -> float:
        return self.sampled + _SAMPLE_S

    def sample(self, time: float, site_time: float, others: Iterable[tuple[str, float, float]]) -> None:
        """Compare `time` with the name, the latest time and the usual pause of each active listener."""
        self.sampled, self.samples = time, self.samples + 1
        if self.site_time not in (None, site_time):
            self.site_moved_at = time
        self.site_time = site_time
        for name, latest, pause_s in others:
            lead = self._leads.setdefault(name, _Lead(time, _TRANSPORT_S + _PAUSES * pause_s))
            lead.least_s, lead.most_s = min(lead.least_s, time - latest), max(lead.most_s, time - latest)
            lead.samples += 1
            if lead.most_s - lead.least_s > lead.tolerance_s:
                self._unsteady.add(name)
                del self._leads[name]

    def steady_leads(self, least_s: float) -> dict[str, float]:
        """Return its lead over each listener with which it has kept pace for long enough to be sure."""
        return {
            name: lead.least_s
            for name, lead in self._leads.items()
            if lead.samples >= _FEWEST_SAMPLES
            and self.sampled - lead.since >= max(least_s, _TOLERANCES * lead.tolerance_s)
        }

    @property
    def has_company(self) -> bool:
        """Some listener has kept pace with it from the start."""
        return not self._leads.keys() <= self._unsteady

    def may_dispute(self, error_s: float) -> bool:
        """Tell whether some listener has kept pace with it from the start, and implies another error."""
        return any(
            abs(lead.least_s - error_s) > AGREEMENT_S and name not in self._unsteady
            for name, lead in self._leads.items()
        )


class Claim(NamedTuple):
    """What one clock says of the surveyed listener's error, and how much that counts."""

    error_s: float
    is_set: bool
    agrees_with_machine: bool
    needs_no_correction: bool
    #: How long it has gone without a jump.
    steady_s: float


def weigh(claims: Sequence[Claim]) -> float:
    """Return the error by the party of clocks that is most to be believed."""
    longest_s = max(claim.steady_s for claim in claims)

    def standing(claim: Claim) -> tuple[bool, bool, bool, int, bool, float]:
        party = [it for it in claims if abs(it.error_s - claim.error_s) < AGREEMENT_S]
        return (
            claim.is_set,
            any(it.agrees_with_machine for it in party),
            any(it.needs_no_correction for it in party),
            len(party),
            any(it.steady_s > longest_s - AGREEMENT_S for it in party),
            # Of equals the earlier is believed, since a time in the future does more harm.
            min(it.error_s for it in party),
        )

    return standing(max(claims, key=standing))[-1]
