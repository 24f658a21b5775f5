"""What a site judges by: its active model, and what the operator has decided."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from gr_rogue.site.store import Store


class Band(Struct, array_like=True):
    """A band that was covered while a baseline was learned, and how many of its emitters were there."""

    low_hz: float
    high_hz: float
    emitters: int


class ModelEntry(Struct):
    """One of the models that a site has had."""

    number: int
    #: The end of its baseline.
    time: float
    small_site: bool
    #: ``None``, and there is no model file, if no emitter was heard.
    threshold: float | None
    bands: list[Band]
    emitters: int


class Choice(Struct):
    #: The number of the active model; ``None`` while the site is learning.
    model: int | None = None
    #: Counts every change of policy, so that a running hub notices one.
    revision: int = 0


def read_choice(store: Store) -> Choice:
    return store.load("choice", Choice)


def revise(store: Store, *, model: int | None = None) -> None:
    """Note a change of policy in the caller's transaction, and make `model` the active one."""
    choice = read_choice(store)
    store.save("choice", Choice(model or choice.model, choice.revision + 1))


@contextmanager
def changing_policy(site: Path | str) -> Iterator[Store]:
    """Open a site for one change, which a running hub takes up with its next batch."""
    with Store(site) as store, store.transaction():
        yield store
        revise(store)


def model_path(store: Store, number: int) -> Path:
    return store.folder / "models" / f"{number:04d}.npz"


def read_models(store: Store) -> list[ModelEntry]:
    query = """SELECT *, (SELECT count(*) FROM members WHERE model = number) AS emitters
        FROM models ORDER BY number"""
    return [
        msgspec.convert(fields | {"bands": msgspec.json.decode(fields["bands"])}, ModelEntry, strict=False)
        for fields in store.records(dict, query)
    ]


def ignored_ranges(store: Store) -> list[tuple[float, float]]:
    return store.execute("SELECT low_hz, high_hz FROM ignored_ranges ORDER BY 1, 2").fetchall()


class Policy:
    """The policy as it stood when this was made."""

    def __init__(self, store: Store) -> None:
        choice = read_choice(store)
        self.revision = choice.revision
        self.entry = next((entry for entry in read_models(store) if entry.number == choice.model), None)
        self.small_site = self.entry.small_site if self.entry else False
        self.learned_until = self.entry.time if self.entry else math.inf
        self.bands = self.entry.bands if self.entry else []
        self.members = set(store.column("SELECT emitter FROM members WHERE model = ?", choice.model))
        self.rejected = set(store.column("SELECT emitter FROM decisions WHERE NOT approved"))
        # Once a model has learned an approved emitter, it is judged like any other.
        self._exempt = set(
            store.column(
                """SELECT emitter FROM decisions WHERE approved AND (newest_model >= ifnull(?1, 0)
                OR emitter NOT IN (SELECT emitter FROM members WHERE model = ?1))""",
                choice.model,
            )
        )
        self._ignored = ignored_ranges(store)

    def bands_at(self, carrier_hz: float) -> list[Band]:
        """Return the bands around a carrier that were covered while learning."""
        return [band for band in self.bands if band.low_hz <= carrier_hz <= band.high_hz]

    def ignores(self, carrier_hz: float) -> bool:
        return any(low <= carrier_hz <= high for low, high in self._ignored)

    def excuses(self, emitter: str, carrier_hz: float) -> bool:
        """Tell whether the operator wants no alert about this emitter."""
        return emitter in self._exempt or self.ignores(carrier_hz)
