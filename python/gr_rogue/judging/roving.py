"""Sweeping listeners that move. What they hear anew, louder or for longer may only have come into reach."""

import math
from collections.abc import Iterable

from msgspec import Struct

from gr_rogue.formats.ground import Position, to_place
from gr_rogue.judging.policy import Policy
from gr_rogue.records import Haunt, Status

#: A receiver of GPS among buildings may stray by nearly so much.
_MOVED_M = 100.0
#: It may stray further for so long, and each second in its place makes up for this share of one.
_STRAY_S, _FORGIVEN_SHARE = 60.0, 0.1
#: A place has been learned if listeners spent so many sweeps within so many metres of it.
_SWEEPS, _NEAR_M = 3, 200.0


class _Rover(Struct):
    position: Position
    #: Where it came to with its last move.
    base: Position
    sweep_s: float = 0.0
    moved_at: float | None = None
    strayed_s: float = 0.0

    @property
    def is_away(self) -> bool:
        return abs(to_place(self.base, *self.position)) > _MOVED_M


class Rovers(Struct):
    """About where each sweeping listener is, and when it came there."""

    latest: dict[str, _Rover] = {}

    def note(self, status: Status) -> None:
        """Take a sweep's status."""
        if status.latitude is None or status.longitude is None:
            return
        position = status.latitude, status.longitude
        rover = self.latest.setdefault(status.listener, _Rover(position, position))
        rover.position, rover.sweep_s = position, status.sweep_s or 0.0
        change_s = status.duration_s * (1.0 if rover.is_away else -_FORGIVEN_SHARE)
        rover.strayed_s = max(rover.strayed_s + change_s, 0.0)
        if rover.strayed_s > _STRAY_S:
            rover.base, rover.moved_at, rover.strayed_s = position, status.time, 0.0

    def has_moved(self, listener: str, policy: Policy) -> bool:
        """Tell whether a listener has moved since the site last learned."""
        rover = self.latest.get(listener)
        return rover is not None and (rover.is_away or (rover.moved_at or -math.inf) > policy.learned_until)

    def unlearned_place(self, listeners: Iterable[str], policy: Policy) -> Position | None:
        """Return where one of some listeners is, if all have moved to where the site has not learned."""
        position = None
        for listener in listeners:
            if not self.has_moved(listener, policy):
                return None
            rover = self.latest[listener]
            position = rover.position
            if policy.customs.ground.spent_near_s(Haunt(*position, _NEAR_M)) >= _SWEEPS * rover.sweep_s:
                return None
        return position
