"""Each model's families, who is in them, and what the operator has said of them."""

from collections.abc import Iterable, Mapping

import msgspec

from gr_rogue.records import Family
from gr_rogue.site.store.database import Part, as_json


class Families(Part):
    """A family's id lasts from one model to the next, and so do its name and the decision on it."""

    def add(self, model: int, families: Iterable[Family], family_of: Mapping[str, str]) -> None:
        entries = [(model, family.id, as_json(family)) for family in families]
        self._database.insert("families", ("model", "family", "entry"), entries)
        members = [(emitter, model, family) for emitter, family in family_of.items()]
        self._database.insert("kinship", ("emitter", "model", "family"), members)

    def of(self, model: int | None) -> dict[str, Family]:
        """Return a model's families by id, as it was trained."""
        return self._select("WHERE model = ? ORDER BY rowid", model)

    def as_first_seen(self) -> dict[str, Family]:
        """Return every family that there has been, as the first model that had it found it."""
        return self._select("ORDER BY model DESC")

    def _select(self, clause: str, *parameters: int | None) -> dict[str, Family]:
        rows = self._database.execute(f"SELECT family, entry FROM families {clause}", parameters)
        return {id: msgspec.json.decode(entry, type=Family) for id, entry in rows}

    def kinship(self, model: int | None) -> dict[str, str]:
        """Return the family of each emitter that a model was shown, by the emitter's present id."""
        return dict(self._database.execute("SELECT emitter, family FROM kinship WHERE model = ?", (model,)))

    def last_kinship(self) -> dict[str, str]:
        """Return the family that each emitter was in most recently."""
        return dict(self._database.execute("SELECT emitter, family FROM kinship ORDER BY model"))

    def next_number(self) -> int:
        return self._database.scalar("SELECT ifnull(max(0 + substr(family, 2)), 0) + 1 FROM families")

    def decisions(self) -> dict[str, bool]:
        """Return whether each family that has been decided on was approved."""
        rows = self._database.execute("SELECT family, approved FROM family_decisions")
        return {family: bool(approved) for family, approved in rows}

    def decide(self, family: str, *, approved: bool | None) -> None:
        """Note a decision on a family, or with ``None`` that there is none."""
        self._database.execute("DELETE FROM family_decisions WHERE family = ?", (family,))
        if approved is not None:
            self._database.execute("INSERT INTO family_decisions VALUES (?, ?)", (family, approved))

    def names(self) -> dict[str, str]:
        return dict(self._database.execute("SELECT family, name FROM family_names WHERE name != ''"))

    def name(self, family: str, name: str) -> None:
        """Give a family a name, or take its name away with an empty one."""
        self._database.execute("REPLACE INTO family_names VALUES (?, ?)", (family, name))
