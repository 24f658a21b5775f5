"""Sweeping listeners that move. What they hear anew, louder or for longer may only have come into reach."""

import math
from collections.abc import Iterable

from msgspec import Struct

from gr_rogue.formats.ground import Position, to_place
from gr_rogue.judging.policy import Policy
from gr_rogue.records import Haunt, Status

#: A receiver of GPS among buildings may stray by nearly so much.
_MOVED_M = 100.0
#: A place has been learned if listeners spent so many sweeps within so many metres of it.
_SWEEPS, _NEAR_M = 3, 200.0


class _Rover(Struct):
    position: Position
    sweep_s: float
    moved_at: float | None = None


class Rovers(Struct):
    """About where each sweeping listener is, and when it came there."""

    latest: dict[str, _Rover] = {}

    def note(self, status: Status) -> None:
        """Take a sweep's status."""
        if status.latitude is None or status.longitude is None:
            return
        position = status.latitude, status.longitude
        rover = self.latest.setdefault(status.listener, _Rover(position, 0.0))
        rover.sweep_s = status.sweep_s or 0.0
        if abs(to_place(rover.position, *position)) > _MOVED_M:
            rover.position, rover.moved_at = position, status.time

    def has_moved(self, listener: str, policy: Policy) -> bool:
        """Tell whether a listener has moved since the site last learned."""
        rover = self.latest.get(listener)
        return rover is not None and (rover.moved_at or -math.inf) > policy.learned_until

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
