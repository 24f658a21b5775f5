"""Ids for families that last from one training to the next."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Lineage:
    """What a training inherits from earlier ones."""

    #: The family that each emitter was last in.
    family_of: Mapping[str, str] = field(default_factory=dict)
    #: Families that stay as they are, and held, with the reason.
    held: Mapping[str, str] = field(default_factory=dict)
    #: The number of the next new family. No id is used twice.
    next_number: int = 1

    def ids(self, families: Sequence[Sequence[str]]) -> list[str]:
        """Give each old id to the family with most of its members, unless that is mostly from elsewhere."""
        claims = []
        for place, members in enumerate(families if self.family_of else ()):
            votes = Counter(self.family_of[it] for it in members if it in self.family_of)
            claims += [
                (-count, place, id) for id, count in votes.most_common(1) if 2 * count >= votes.total()
            ]
        heirs: dict[str, int] = {}
        for _, place, id in sorted(claims):
            if id not in self.held:
                heirs.setdefault(id, place)
        inherited, numbers = {place: id for id, place in heirs.items()}, iter(range(self.next_number, 2**62))
        return [inherited.get(place) or f"F{next(numbers)}" for place in range(len(families))]
