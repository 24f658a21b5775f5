"""What rows are judged by: a model, what it learned, and what the operator has decided."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec import Struct

from gr_rogue.judging.customs import Customs, Levels, Usual, find_usual
from gr_rogue.records import Family, FeatureRow, Haunt

if TYPE_CHECKING:
    from gr_rogue.learning.model import Model


class Band(Struct, array_like=True):
    """A band that was covered while a baseline was learned, and how many of its emitters were there."""

    low_hz: float
    high_hz: float
    emitters: int


class Approval(Struct):
    """How an emitter behaved when it was approved: its feature row, with ``None`` for NaN, and its powers."""

    values: list[float | None]
    levels: Levels
    periods_s: list[float] = []
    has_two_schedules: bool = False
    haunt: Haunt | None = None

    @classmethod
    def of(cls, rows: Sequence[FeatureRow]) -> "Approval":
        """Sum up an emitter's latest rows."""
        values = [None if math.isnan(value) else value for value in rows[-1].values.tolist()]
        usual = find_usual(rows, ())
        return cls(values, usual.levels, usual.periods_s, usual.has_two_schedules, usual.haunt)


@dataclass(kw_only=True)
class Policy:
    """By default, that of a site which is still learning."""

    #: The end of the model's baseline; infinity while there is none.
    learned_until: float = math.inf
    #: ``None`` after learning if no emitter was heard.
    model: "Model | None" = None
    #: In place of the model's own threshold and of every other rule: a row above it is a rogue's.
    threshold: float | None = None
    #: The end of the site's first baseline. An emitter that came later has had no excuse since.
    first_learned_until: float = -math.inf
    #: The emitters of the trusted families.
    members: set[str] = field(default_factory=set)
    #: The model's families by id, as the operator's decisions leave them, and the family of each emitter.
    families: dict[str, Family] = field(default_factory=dict)
    family_of: dict[str, str] = field(default_factory=dict)
    #: Emitters for which the alert on their family speaks, with its id.
    held: dict[str, str] = field(default_factory=dict)
    rejected_families: set[str] = field(default_factory=set)
    bands: list[Band] = field(default_factory=list)
    rejected: set[str] = field(default_factory=set)
    #: Each approved emitter as it then behaved, if it had a row.
    approved: dict[str, Approval | None] = field(default_factory=dict)
    #: What the baseline showed of the site, and of each of its residents.
    customs: Customs = field(default_factory=Customs)
    usuals: dict[str, Usual] = field(default_factory=dict)
    ignored: list[tuple[float, float]] = field(default_factory=list)
    #: The times at which the operator accepted each listener's fault.
    accepted: dict[tuple[str, str], list[float]] = field(default_factory=dict)

    @property
    def is_learning(self) -> bool:
        return self.learned_until == math.inf

    def bands_at(self, carrier_hz: float) -> list[Band]:
        """Return the bands around a carrier that were covered while learning."""
        return [band for band in self.bands if band.low_hz <= carrier_hz <= band.high_hz]

    def ignores(self, carrier_hz: float) -> bool:
        return any(low <= carrier_hz <= high for low, high in self.ignored)
