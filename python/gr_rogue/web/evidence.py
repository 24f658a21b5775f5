"""The case for or against one emitter: its history, its likes, its place and its clips."""

import math
import time
from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict

from gr_rogue.learning.model import Model
from gr_rogue.radio.evidence.clips import find_clips
from gr_rogue.records import FEATURES, Emitter
from gr_rogue.site.places import Places
from gr_rogue.site.policy import load_model
from gr_rogue.site.store import Store
from gr_rogue.site.store.reports import Sighting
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
        for emitter in list(store.emitters.ids().values())[:1]:
            self.emitter(store, emitter, brief=True)

    def emitter(self, store: Store, spelled: str, *, brief: bool = False) -> View:
        """All about one emitter. A `brief` view leaves out its bursts, its clips and its region."""
        emitter = store.emitters.get(store.emitters.find(spelled))
        ids = store.rows.ids_of(emitter.emitter)
        observations = [] if brief else recent_observations(store, emitter)
        return {
            "emitter": emitter.emitter,
            "is_brief": brief,
            "first_seen": round(emitter.first_seen),
            "transmissions": emitter.transmissions,
            "power_db": [(listener, round(db, 1)) for listener, db in emitter.power_db.items()],
            "alerts": store.alerts.of(emitter.emitter),
            "history": _history(store, ids, _BRIEF_HISTORY_POINTS if brief else _HISTORY_POINTS),
            "nearest": self._nearest(store, emitter.emitter, ids[-1]) if ids else [],
            "bursts": _by_listener(observations),
            "clips": _clips(store, observations),
            "location": self._locate(store, emitter, brief=brief),
        }

    def suspects(self, store: Store) -> View:
        """The estimated places of the emitters that have the latest unresolved alerts."""
        names = store.decisions.names()
        rows = [
            location | {"emitter": it.emitter, "name": names.get(it.emitter), "kind": it.kind}
            for it in store.alerts.flagged()[:_MOST_PLACED]
            if (location := self._locate(store, store.emitters.get(it.emitter), brief=True))
            and location["radius_m"]
        ]
        return {"rows": rows}

    def _nearest(self, store: Store, emitter: str, row_id: int) -> list[str]:
        if self._model[0] != (number := store.models.choice().model):
            self._model = number, load_model(store, number, store.state().window_s)
        model = self._model[1]
        if model is None:
            return []
        [(row, _)] = store.rows.get([row_id])
        # The model knows its members by the ids that they had before any later merge.
        alike = map(store.emitters.present_id, model.nearest(row.values, _NEAREST + 1))
        return [one for one in dict.fromkeys(alike) if one and one != emitter][:_NEAREST]

    def _locate(self, store: Store, emitter: Emitter, *, brief: bool) -> View | None:
        positions = {name: np.round(place, 4).tolist() for name, place in store.listeners.positions().items()}
        version = positions, time.monotonic() // _PLACES_AGE_S
        if self._places is None or self._places[0] != version:
            self._places = version, Places(store)
        location = self._places[1].locate(store, emitter)
        if location is None:
            return None
        rings = [] if brief else [ring for polygon in location.region for ring in polygon]
        return asdict(location) | {"region": [np.round(ring, _DEGREE_DIGITS).tolist() for ring in rings]}


def _history(store: Store, ids: Sequence[int], most: int) -> list[tuple[int, float | None, float | None]]:
    """The time, score and count of transmissions of evenly chosen feature rows, and of the latest."""
    rows = store.rows.get(ids[:: -math.ceil(len(ids) / most) or 1])
    return [(round(row.time), rounded(score), rounded(row.values[_TRANSMISSIONS])) for row, score in rows]


def _by_listener(observations: Sequence[Sighting]) -> View | None:
    """For each listener, the seconds before the end at which it heard a burst."""
    if not observations:
        return None
    end = observations[0].time
    lanes: dict[str, list[float]] = {}
    for it in observations:
        lanes.setdefault(it.listener, []).append(round(end - it.time, 1))
    return {"start": observations[-1].time, "end": end, "lanes": list(lanes.items())}


def _clips(store: Store, observations: Sequence[Sighting]) -> list[View]:
    if (folder := store.clips_folder()) is None or not observations:
        return []
    paths = find_clips(folder, [(it.listener, it.given_time, it.carrier_hz) for it in observations])
    return [
        {"listener": it.listener, "time": it.time, "power_db": round(it.power_db, 1)}
        | {"path": str(path.relative_to(folder))}
        for it, path in zip(observations, paths, strict=True)
        if path is not None
    ][:_MOST_CLIPS]
