"""The ground that moving listeners covered while a site learned. Elsewhere, nothing can be called new."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec import Struct

from gr_rogue.formats.ground import Fix, Position, to_place
from gr_rogue.records import Haunt

_CELL_M = 50.0
# A waypoint stands for the time until the next, but a longer halt than this may be an outage.
_LONGEST_STEP_S = 120.0


class Ground(Struct):
    """How long listeners spent in each square cell: metres east and north of `origin`, and seconds."""

    origin: Position = (0.0, 0.0)
    cells: list[tuple[float, float, float]] = []

    @classmethod
    def of(cls, paths: Iterable[Sequence[Fix]]) -> "Ground":
        """Sum up listeners' waypoints."""
        steps = [step for path in paths for step in pairwise(path)]
        if not steps:
            return cls()
        origin, spent_s = steps[0][0][1:], Counter[tuple[float, float]]()
        for here, after in steps:
            cell = to_place(origin, *here[1:]) / _CELL_M
            middle = _CELL_M * round(cell.real), _CELL_M * round(cell.imag)
            spent_s[middle] += math.ceil(min(after.time - here.time, _LONGEST_STEP_S))
        return cls(origin, [(*middle, seconds) for middle, seconds in spent_s.items()])

    def spent_near_s(self, haunt: Haunt) -> float:
        """Return for how long listeners were within an emitter's usual reach."""
        place = to_place(self.origin, haunt.latitude, haunt.longitude)
        return sum(
            seconds
            for east, north, seconds in self.cells
            if abs(complex(east, north) - place) < haunt.reach_m
        )
