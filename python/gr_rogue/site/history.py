"""What has happened to an incident, told from its announcements."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from gr_rogue.site.store.alerts import Announcement

# A listener's fault that comes and goes within this time is one spell, as `Incidents` has it.
_SAME_SPELL_S = 3600.0


class Event(Struct, omit_defaults=True):
    #: That of its announcement.
    number: int
    time: float
    what: Literal["opened", "returned", "flapped", "worsened", "decided", "closed"]
    why: str | None = None

    @property
    def is_news(self) -> bool:
        """It asks for the operator's attention afresh."""
        return self.what in ("opened", "returned", "worsened")


def events(announcements: Sequence[Announcement]) -> Iterator[Event]:
    """Yield the turns in one incident's life. An update of its evidence is none."""
    before, has_returned = None, False
    for number, alert, decided in announcements:
        if decided:
            yield Event(number, decided, "decided", alert.why)
        elif before is None:
            yield Event(number, alert.updated, "opened")
        elif alert.state != before.state:
            if alert.state == "closed":
                yield Event(number, alert.updated, "closed", alert.why)
            elif alert.state == "acknowledged":
                # Release 0.1.0 did not mark the operator's doings.
                yield Event(number, alert.updated, "decided", "acknowledged")
            else:
                is_brief = alert.kind == "listener" and alert.updated - before.updated < _SAME_SPELL_S
                # The first return is news however soon it comes: it tells that a repair has not held.
                yield Event(number, alert.updated, "flapped" if is_brief and has_returned else "returned")
                has_returned = True
        elif alert.kind != before.kind == "review":
            yield Event(number, alert.updated, "worsened")
        before = alert
