"""The default model: its families, and what they make of a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gr_rogue.learning.families.descriptions import Description, describe_in_blocks
from gr_rogue.learning.families.measures import Floats, Indices, Measures
from gr_rogue.learning.families.regions import Regions
from gr_rogue.learning.families.wording import Wording
from gr_rogue.records import Family


@dataclass(frozen=True)
class FamilyProfile:
    """A row is as strange as it is to the trusted family that it fits best."""

    description: Description
    families: list[Family]
    regions: Regions
    #: For each family, the least and the most of each quantity among its members.
    lows: Floats
    highs: Floats
    #: For each emitter, its usual row, and the place of its family or −1.
    usual: Floats
    kin: Indices

    def score(self, rows: NDArray) -> NDArray[np.float64]:
        return self.regions.best(describe_in_blocks(self.description, rows), self._trusted)[0]

    def place(self, rows: NDArray) -> tuple[NDArray[np.float64], list[Family | None]]:
        """Each row's score, and the family that it fits: a trusted one, or else a held one, or none."""
        measures = describe_in_blocks(self.description, rows)
        scores, chosen = self.regions.best(measures, self._trusted)
        is_strange = scores > 1
        chosen[is_strange] = -1
        # A row that a crowd takes in is no news, even if it is more like some lone device.
        for others, among in (
            (~is_strange & ~self._is_crowd[chosen], self._crowds),
            (is_strange, self._held),
        ):
            if len(among) and others.any():
                theirs, fitted = self.regions.best(measures.take(others), among)
                chosen[others] = np.where(theirs <= 1, fitted, chosen[others])
        return scores, [self.families[place] if place >= 0 else None for place in chosen.tolist()]

    def explain(self, rows: NDArray, features: Sequence[str]) -> list[str]:
        measures = describe_in_blocks(self.description, rows)
        # Not the family that scores it lowest: for a twin, that may be a stranger with habits nearer its own.
        nearest = self.regions.likest(measures, self._trusted)
        reasons = np.full(len(rows), "no family is trusted", object)
        for place in np.unique(nearest[nearest >= 0]).tolist():
            chosen = np.flatnonzero(nearest == place)
            title = f"the nearest family, {self.families[place].id}"
            reasons[chosen] = self.contrast(measures.take(chosen), place, features, title)
        return reasons.tolist()

    def contrast(self, measures: Measures, place: int, features: Sequence[str], title: str) -> list[str]:
        """Say how each row differs from one family, which is first called by `title` and then by its id."""
        landmarks, departures = self.regions.compare(measures, place)
        return Wording(self.description, features).contrast(
            measures.values,
            departures,
            nearest=landmarks,
            span=(self.lows[place], self.highs[place]),
            titles=(title, self.families[place].id),
        )

    def nearest(self, row: NDArray, count: int) -> list[int]:
        """The numbers of the learned emitters that are most like one row, nearest first."""
        learned = np.flatnonzero(self.is_learned())
        offsets = (
            self.usual[learned] - self.description.describe(row[None]).values
        ) / self.description.limits.own
        # No one quantity may prevail, or a slightly other carrier would outweigh all likeness.
        return learned[np.argsort(np.nansum(np.log1p(offsets**2), axis=1), kind="stable")[:count]].tolist()

    def is_learned(self) -> NDArray[np.bool_]:
        """For each emitter, whether its family is trusted."""
        return np.isin(self.kin, self._trusted)

    def deciding(self, decisions: Mapping[str, bool]) -> "FamilyProfile":
        """The same profile, with the families of some ids approved or rejected."""
        return replace(self, families=[family.decided(decisions.get(family.id)) for family in self.families])

    def check(self, emitters: int) -> None:
        """Raise `ValueError` unless the parts fit together."""
        quantities, count = len(self.description.limits.least), len(self.families)
        self.regions.check(quantities)
        if not (
            self.lows.shape == self.highs.shape == (len(self.regions), quantities) == (count, quantities)
            and (self.usual.shape, self.kin.shape) == ((emitters, quantities), (emitters,))
            and -1 <= self.kin.min() <= self.kin.max() < count
        ):
            raise ValueError("the families do not fit their regions")

    @cached_property
    def _trusted(self) -> Indices:
        return np.flatnonzero([family.trusted for family in self.families])

    @cached_property
    def _is_crowd(self) -> NDArray[np.bool_]:
        return np.array([family.is_crowd for family in self.families])

    @cached_property
    def _crowds(self) -> Indices:
        return self._trusted[self._is_crowd[self._trusted]]

    @cached_property
    def _held(self) -> Indices:
        return np.flatnonzero([not family.trusted for family in self.families])
