"""The models that a site has had, what each learned, and when each was in force."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from gr_rogue.judging.customs import Customs, Usual
from gr_rogue.judging.policy import Band
from gr_rogue.site.store.database import Database, Part, as_json


class ModelEntry(Struct):
    """One of the models that a site has had."""

    number: int
    #: The end of its baseline.
    time: float
    #: ``None``, and there is no model file, if no emitter was heard.
    threshold: float | None
    bands: list[Band]
    emitters: int


class Term(Struct):
    """A model's time in force, which lasts until the next term."""

    since: float
    model: int
    #: By the operator, and not by the end of learning.
    is_chosen: bool
    #: What the operator asked of the training, if the model was trained for this term.
    options: dict[str, Any] = {}


class Choice(Struct):
    """What the site judges by."""

    terms: list[Term] = []
    #: Counts every change that an operator makes, so that a running hub notices one.
    revision: int = 0

    @property
    def model(self) -> int | None:
        """The number of the active model; ``None`` while the site is learning."""
        return self.terms[-1].model if self.terms else None


class Models(Part):
    """Their entries are in the database, and their files in `folder`. Neither is ever deleted."""

    def __init__(self, database: Database, folder: Path) -> None:
        super().__init__(database)
        self._folder = folder

    def path(self, number: int) -> Path:
        return self._folder / f"{number:04d}.npz"

    def next_number(self) -> int:
        return self._database.scalar("SELECT ifnull(max(number), 0) + 1 FROM models")

    def add(self, entry: ModelEntry, members: Iterable[str]) -> None:
        values = entry.number, entry.time, entry.threshold, as_json(entry.bands)
        self._database.execute("INSERT INTO models VALUES (?, ?, ?, ?)", values)
        self._database.executemany(
            "INSERT INTO members VALUES (?, ?)", [(it, entry.number) for it in members]
        )

    def add_customs(self, number: int, customs: Customs, usuals: Mapping[str, Usual]) -> None:
        self._database.execute("INSERT INTO customs VALUES (?, ?)", (number, as_json(customs)))
        rows = [(emitter, number, as_json(usual)) for emitter, usual in usuals.items()]
        self._database.insert("usuals", ("emitter", "model", "entry"), rows)

    def customs(self, number: int | None) -> tuple[Customs, dict[str, Usual]]:
        """Return what a model's baseline showed of the site, and of each resident by its present id."""
        entry = self._database.scalar("SELECT entry FROM customs WHERE model = ?", number)
        rows = self._database.execute("SELECT emitter, entry FROM usuals WHERE model = ?", (number,))
        usuals = {emitter: msgspec.json.decode(usual, type=Usual) for emitter, usual in rows}
        return msgspec.json.decode(entry or "{}", type=Customs), usuals

    def all(self) -> list[ModelEntry]:
        query = """SELECT *, (SELECT count(*) FROM members WHERE model = number) AS emitters
            FROM models ORDER BY number"""
        return [
            msgspec.convert(it | {"bands": msgspec.json.decode(it["bands"])}, ModelEntry, strict=False)
            for it in self._database.records(dict, query)
        ]

    def get(self, number: int | None) -> ModelEntry | None:
        return next((entry for entry in self.all() if entry.number == number), None)

    def members(self, number: int | None) -> set[str]:
        """Return the emitters that a model learned, by their present ids."""
        return set(self._database.column("SELECT emitter FROM members WHERE model = ?", number))

    def share_membership(self, member: str, heir: str, first_seen: float) -> None:
        """Count `heir` as learned or held by each model that did so with `member` after `first_seen`."""
        for table, columns in (("members", "model"), ("kinship", "model, family")):
            query = f"""INSERT OR IGNORE INTO {table} SELECT ?, {columns} FROM {table}
                JOIN models ON number = model WHERE emitter = ? AND time > ?"""
            self._database.execute(query, (heir, member, first_seen))

    def choice(self) -> Choice:
        return self._database.load("choice", Choice)

    def revise(self, terms: Sequence[Term] | None = None) -> None:
        """Note a change of policy, and perhaps of the terms."""
        choice = self.choice()
        self._database.save(
            "choice", Choice(choice.terms if terms is None else [*terms], choice.revision + 1)
        )
