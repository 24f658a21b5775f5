"""A site's emitters, and which observations are theirs."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from gr_rogue.errors import InputError
from gr_rogue.records import Emitter, Merge
from gr_rogue.site.store.database import EACH, Part, as_json

_ABOUT_EMITTERS = (
    "feature_rows",
    "members",
    "kinship",
    "usuals",
    "names",
    "decisions",
    "journal",
    "former_ids",
)


class Emitters(Part):
    """An emitter has an id, by which people and the other tables know it, and is at present one track."""

    def save(self, emitters: Sequence[Emitter]) -> None:
        rows = [astuple(replace(emitter, power_db=as_json(emitter.power_db))) for emitter in emitters]
        self._database.insert("emitters", Emitter.__struct_fields__, rows, replacing=True)

    def all(self) -> list[Emitter]:
        """Return every emitter, oldest track first."""
        return self._select("ORDER BY track")

    def get(self, emitter: str) -> Emitter:
        """Return the emitter that has this id at present."""
        return self._select("WHERE emitter = ?", emitter)[0]

    def some(self, emitters: Iterable[str]) -> list[Emitter]:
        """Return those of these emitters that there are, oldest track first."""
        return self._select(f"WHERE emitter IN {EACH} ORDER BY track", as_json(list(emitters)))

    def latest(
        self,
        most: int = -1,
        *,
        but: Iterable[str] = (),
        after: float = -math.inf,
        words: Sequence[str] = (),
        carrier_hz: tuple[float, float] | None = None,
    ) -> list[Emitter]:
        """Return the emitters last heard, newest first. `words` are sought in id, model and keying."""
        text = "lower(emitter || ' ' || ifnull(model, '') || ' ' || ifnull(modulation, ''))"
        clause = f"""WHERE last_seen > ? AND carrier_hz BETWEEN ? AND ? AND emitter NOT IN {EACH}
            {f" AND instr({text}, lower(?))" * len(words)} ORDER BY last_seen DESC LIMIT ?"""
        return self._select(
            clause, after, *carrier_hz or (-math.inf, math.inf), as_json(list(but)), *words, most
        )

    def busiest(self, most: int) -> list[Emitter]:
        """Return the emitters that have made the most transmissions, oldest track first."""
        busiest = "SELECT track FROM emitters ORDER BY transmissions DESC LIMIT ?"
        return self._select(f"WHERE track IN ({busiest}) ORDER BY track", most)

    def _select(self, clause: str, *parameters: Any) -> list[Emitter]:
        names = Emitter.__struct_fields__
        rows = self._database.execute(f"SELECT {', '.join(names)} FROM emitters {clause}", parameters)
        emitters = [Emitter(**dict(zip(names, row, strict=True))) for row in rows]
        for it in emitters:
            it.hopping, it.continuous, it.swept = bool(it.hopping), bool(it.continuous), bool(it.swept)
            it.power_db = msgspec.json.decode(str(it.power_db))
        return emitters

    def ids(self) -> dict[int, str]:
        """Return each emitter's id by its track, oldest first."""
        return dict(self._database.execute("SELECT track, emitter FROM emitters ORDER BY track"))

    def count(self) -> int:
        return self._database.scalar("SELECT count(*) FROM emitters")

    def carriers(self, among: Iterable[str] | None = None) -> dict[str, float]:
        """Return the carrier of every emitter, or of those `among` some that there are."""
        if among is None:
            return dict(self._database.execute("SELECT emitter, carrier_hz FROM emitters ORDER BY track"))
        query = f"SELECT emitter, carrier_hz FROM emitters WHERE emitter IN {EACH} ORDER BY track"
        return dict(self._database.execute(query, (as_json(list(among)),)))

    def swept(self) -> set[str]:
        """Return those that stand for a swept channel."""
        return set(self._database.column("SELECT emitter FROM emitters WHERE swept"))

    def within(self, low_hz: float, high_hz: float) -> set[str]:
        query = "SELECT emitter FROM emitters WHERE carrier_hz BETWEEN ? AND ?"
        return set(self._database.column(query, low_hz, high_hz))

    def extent_hz(self) -> tuple[float, float] | None:
        """Return the lowest and the highest of the carriers."""
        low, high = self._database.execute("SELECT min(carrier_hz), max(carrier_hz) FROM emitters").fetchone()
        return None if low is None else (low, high)

    def present_id(self, emitter: str) -> str | None:
        """Return the id that an emitter has now, after any merges."""
        query = """SELECT coalesce((SELECT emitter FROM emitters WHERE emitter = ?1),
            (SELECT emitter FROM former_ids JOIN emitters USING (emitter) WHERE former = ?1))"""
        return self._database.scalar(query, emitter)

    def find(self, spelled: str) -> str:
        """Return the emitter that an operator means by its id, its name, or its id before a merge."""
        if present := self.present_id(spelled):
            return present
        query = """SELECT emitter FROM emitters LEFT JOIN names USING (emitter)
            WHERE emitter = ?1 COLLATE NOCASE OR name = ?1 COLLATE NOCASE"""
        found = self._database.column(query, spelled)
        if len(found) > 1:
            raise InputError(f"{spelled!r} could be any of {', '.join(found[:10])}")
        if not found:
            site = self._database.path.parent
            raise InputError(f"the site has no emitter {spelled!r}: `export {site} emitters` lists them")
        return found[0]

    def assign(self, observations: Iterable[int], tracks: Iterable[int]) -> None:
        pairs = zip(observations, tracks, strict=True)
        self._database.insert("assignments", ("observation", "track"), pairs, replacing=True)

    def tracks_of(self, observations: Sequence[int]) -> dict[int, int]:
        """Return the present track of each of these observations that has one."""
        query = f"""SELECT observation, coalesce(survivor, track) FROM assignments
            LEFT JOIN merges ON absorbed = track WHERE observation IN {EACH}"""
        return dict(self._database.execute(query, (as_json(observations),)))

    def last_track(self) -> int:
        """Return the highest number that any track has had."""
        query = """SELECT max(ifnull((SELECT max(track) FROM assignments), 0),
            ifnull((SELECT max(track) FROM emitters), 0), ifnull((SELECT max(absorbed) FROM merges), 0))"""
        return self._database.scalar(query)

    def merge(self, merge: Merge) -> tuple[str, str] | None:
        """Give a track's observations to the survivor. Return both emitters' ids if both are emitters."""
        absorbed, survivor = (
            self._database.scalar("SELECT emitter FROM emitters WHERE track = ?", track)
            for track in (merge.absorbed, merge.survivor)
        )
        tracks = merge.absorbed, merge.survivor
        self._database.execute("UPDATE merges SET survivor = ?2 WHERE survivor = ?1", tracks)
        self._database.execute("REPLACE INTO merges VALUES (?1, ?2, ?2, ?3)", (*tracks, merge.time))
        return None if absorbed is None or survivor is None else (absorbed, survivor)

    def hand_over(self, absorbed: str, survivor: str) -> None:
        """Give one emitter the rows of another, and what was learned and said of it."""
        execute = self._database.execute
        execute("DELETE FROM emitters WHERE emitter = ?", (absorbed,))
        execute("REPLACE INTO former_ids VALUES (?1, ?1)", (absorbed,))
        # A rejection outweighs whatever was said of the other.
        rejection = "SELECT 1 FROM decisions WHERE emitter = ?2 AND NOT approved"
        execute(f"DELETE FROM decisions WHERE emitter = ?1 AND EXISTS ({rejection})", (survivor, absorbed))
        for table in _ABOUT_EMITTERS:
            execute(f"UPDATE OR IGNORE {table} SET emitter = ? WHERE emitter = ?", (survivor, absorbed))
            execute(f"DELETE FROM {table} WHERE emitter = ?", (absorbed,))

    def remove(self, emitters: Iterable[str]) -> None:
        """Take emitters off the list. What was said of them stays, for any that takes up their ids."""
        self._database.execute(f"DELETE FROM emitters WHERE emitter IN {EACH}", (as_json(list(emitters)),))

    def undo_merges(self, after: float) -> None:
        execute = self._database.execute
        if execute("DELETE FROM merges WHERE time > ?", (after,)).rowcount:
            execute("UPDATE merges SET survivor = absorber WHERE survivor != absorber")
            further = "(SELECT survivor FROM merges AS later WHERE later.absorbed = merges.survivor)"
            while execute(f"UPDATE merges SET survivor = {further} WHERE {further} NOT NULL").rowcount:
                pass
