"""The case for or against one emitter: its history, its likes, its place and its clips."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import asdict

from gr_rogue.learning.model import Model
from gr_rogue.radio.evidence.clips import find_clips
from gr_rogue.records import FEATURES, Emitter
from gr_rogue.site.alerts import read_alerts
from gr_rogue.site.baseline import load_active_model
from gr_rogue.site.emitters import find_emitter, read_emitters, read_rows
from gr_rogue.site.places import Places
from gr_rogue.site.policy import read_choice
from gr_rogue.site.store import Store
from gr_rogue.web.bursts import recent_observations
from gr_rogue.web.views import View, rounded

_HISTORY_POINTS = 144
_BRIEF_HISTORY_POINTS = 16
_NEAREST = 3
_MOST_CLIPS = 12
_MOST_PLACED = 40
#: How long what was learned of the propagation is kept.
_PLACES_AGE_S = 600.0
#: Six decimals of a degree are a tenth of a metre.
_DEGREE_DIGITS = 6
_TRANSMISSIONS = FEATURES.index("transmissions")


class Evidence:
    """Reads the views that need a site's model or its propagation, and keeps those between calls.

    One thread at a time may use it.
    """

    def __init__(self) -> None:
        self._model: tuple[int | None, Model | None] = None, None
        self._places: tuple[object, Places] | None = None

    def prepare(self, store: Store) -> None:
        """Load and learn now what the first view of an emitter would have to wait for."""
        for emitter in store.column("SELECT emitter FROM emitters LIMIT 1"):
            self.emitter(store, emitter, brief=True)

    def emitter(self, store: Store, spelled: str, *, brief: bool = False) -> View:
        """All about one emitter. A `brief` view leaves out its bursts, its clips and its region."""
        [emitter] = read_emitters(store, "emitter = ?", find_emitter(store, spelled))
        ids = store.column("SELECT id FROM feature_rows WHERE emitter = ? ORDER BY time", emitter.emitter)
        observations = [] if brief else recent_observations(store, emitter)
        return {
            "emitter": emitter.emitter,
            "is_brief": brief,
            "first_seen": round(emitter.first_seen),
            "transmissions": emitter.transmissions,
            "power_db": [(listener, round(db, 1)) for listener, db in emitter.power_db.items()],
            "alerts": read_alerts(store, "emitter = ?", emitter.emitter),
            "history": _history(store, ids, _BRIEF_HISTORY_POINTS if brief else _HISTORY_POINTS),
            "nearest": self._nearest(store, emitter.emitter, ids[-1]) if ids else [],
            "bursts": _by_listener(observations),
            "clips": _clips(store, observations),
            "location": self._locate(store, emitter, brief=brief),
        }

    def suspects(self, store: Store) -> View:
        """The estimated places of the emitters that have the latest unresolved alerts."""
        query = "SELECT emitter, kind FROM alerts WHERE state != 'closed' AND emitter IS NOT NULL"
        kinds = dict(store.execute(f"{query} ORDER BY kind DESC, time DESC LIMIT {_MOST_PLACED}"))
        names = dict(store.execute("SELECT emitter, name FROM names"))
        rows = [
            location | {"emitter": id, "name": names.get(id), "kind": kind}
            for id, kind in kinds.items()
            for emitter in read_emitters(store, "emitter = ?", id)
            if (location := self._locate(store, emitter, brief=True)) and location["radius_m"]
        ]
        return {"rows": rows}

    def _nearest(self, store: Store, emitter: str, row_id: int) -> list[str]:
        if self._model[0] != (number := read_choice(store).model):
            self._model = number, load_active_model(store)
        model = self._model[1]
        if model is None:
            return []
        [row] = read_rows(store, "id = ?", row_id)
        # The model knows its members by the ids that they had before any later merge.
        query = """SELECT coalesce((SELECT emitter FROM emitters WHERE emitter = ?1),
            (SELECT emitter FROM merges JOIN emitters ON track = survivor WHERE former_emitter = ?1))"""
        alike = (store.scalar(query, one) for one in model.nearest(row.values, _NEAREST + 1))
        return [one for one in dict.fromkeys(alike) if one not in (emitter, None)][:_NEAREST]

    def _locate(self, store: Store, emitter: Emitter, *, brief: bool) -> View | None:
        positions = store.execute("SELECT listener, round(latitude, 4), round(longitude, 4) FROM listeners")
        version = positions.fetchall(), time.monotonic() // _PLACES_AGE_S
        if self._places is None or self._places[0] != version:
            self._places = version, Places(store)
        location = self._places[1].locate(store, emitter)
        if location is None:
            return None
        rings = [] if brief else [ring for polygon in location.region for ring in polygon]
        return asdict(location) | {"region": [np.round(ring, _DEGREE_DIGITS).tolist() for ring in rings]}


def _history(store: Store, ids: Sequence[int], most: int) -> list[tuple[int, float | None, float | None]]:
    """The time, score and count of transmissions of evenly chosen feature rows, and of the latest."""
    chosen = msgspec.json.encode(ids[:: -math.ceil(len(ids) / most) or 1]).decode()
    where = "id IN (SELECT value FROM json_each(?))"
    scores = store.column(f"SELECT score FROM feature_rows WHERE {where} ORDER BY time, id", chosen)
    return [
        (round(row.time), rounded(score), rounded(row.values[_TRANSMISSIONS]))
        for row, score in zip(read_rows(store, where, chosen, order="time, id"), scores, strict=True)
    ]


def _by_listener(observations: Sequence[tuple[str, float, float, float]]) -> View | None:
    """For each listener, the seconds before the end at which it heard a burst."""
    if not observations:
        return None
    end = observations[0][1]
    lanes: dict[str, list[float]] = {}
    for listener, heard, _, _ in observations:
        lanes.setdefault(listener, []).append(round(end - heard, 1))
    return {"start": observations[-1][1], "end": end, "lanes": list(lanes.items())}


def clips_folder(store: Store) -> Path | None:
    """Where the site's listeners keep clips, if they do."""
    folder = store.load("clips", str)
    return Path(folder) if folder else None


def _clips(store: Store, observations: Sequence[tuple[str, float, float, float]]) -> list[View]:
    if (folder := clips_folder(store)) is None or not observations:
        return []
    paths = find_clips(folder, [observation[:3] for observation in observations])
    return [
        {"listener": listener, "time": heard, "power_db": round(db, 1), "path": str(path.relative_to(folder))}
        for (listener, heard, _, db), path in zip(observations, paths, strict=True)
        if path is not None
    ][:_MOST_CLIPS]
