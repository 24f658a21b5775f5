"""The case for or against one emitter: its history, its likes, its place and its clips."""

import math
import time
from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict

from gr_rogue.learning.model import Model
from gr_rogue.radio.evidence.clips import find_clips
from gr_rogue.records import FEATURES, Alert, Emitter
from gr_rogue.site.hinting import read_hinting
from gr_rogue.site.places import Places
from gr_rogue.site.policy import load_model
from gr_rogue.site.store import Store
from gr_rogue.site.store.reports import Sighting
from gr_rogue.tracking.layout import CLOCK_REACH_S
from gr_rogue.web import activity
from gr_rogue.web.alerts import describe_alerts
from gr_rogue.web.bursts import recent_observations
from gr_rogue.web.population import emitter_rows
from gr_rogue.web.views import View, rounded

_HISTORY_POINTS = 144
_BRIEF_HISTORY_POINTS = 16
_NEAREST = 3
_MOST_BURSTS = 400
_FIRST_CLIPS = 12
_BEFORE_ALERT_S = 3600.0
#: More would hide each other.
MOST_PLACED = 60
#: How long what was learned of the propagation is kept.
_PLACES_AGE_S = 600.0
_PAUSE_S, _FIRST_VIEW_S = 10.0, 2.0
#: Six decimals of a degree are a tenth of a metre.
_DEGREE_DIGITS = 6
_TRANSMISSIONS = FEATURES.index("transmissions")


class Evidence:
    """Reads the views that need a site's model or its propagation, and keeps what is slow between calls.

    One thread at a time may use it.
    """

    def __init__(self) -> None:
        self._model: tuple[int | None, Model | None] = None, None
        self._places: tuple[object, Places] | None = None
        self._places_asked = self._places_due = -math.inf
        self._activity: tuple[object, View] | None = None
        #: The suspects' places, each with the emitter as it was when that was worked out.
        self._placed: dict[str, tuple[Emitter, View | None]] = {}

    def prepare(self, store: Store) -> None:
        """Load and learn now what the first views would have to wait for."""
        self.activity(store)
        self.suspects(store)
        for emitter in store.emitters.latest(1):
            self.emitter(store, emitter.emitter, brief=True)

    def activity(self, store: Store) -> View:
        """The week of the families and the visitors, which is slow to read and changes once a window."""
        state = store.state()
        version = state.clock // state.window_s, store.models.choice().model, read_hinting(store)
        if self._activity is None or self._activity[0] != version:
            self._activity = version, activity.of_site(store)
        return self._activity[1]

    def emitter(self, store: Store, spelled: str, *, brief: bool = False) -> View:
        """All about one emitter. A `brief` view leaves out its week, its bursts, its clips and its region."""
        emitter = store.emitters.get(store.emitters.find(spelled))
        ids, alerts = store.rows.ids_of(emitter.emitter), store.alerts.of(emitter.emitter)
        observations = [] if brief else recent_observations(store, emitter, _MOST_BURSTS)
        earlier = _before_alerts(store, emitter, alerts, observations)
        return {
            "emitter": emitter.emitter,
            # It may be a visitor of long ago, which the table does not hold.
            "row": None if brief else emitter_rows(store, [emitter])[0],
            "is_brief": brief,
            "first_seen": round(emitter.first_seen),
            "transmissions": emitter.transmissions,
            "power_db": [(listener, round(db, 1)) for listener, db in emitter.power_db.items()],
            "alerts": describe_alerts(store, alerts) if alerts else [],
            "history": _history(store, ids, _BRIEF_HISTORY_POINTS if brief else _HISTORY_POINTS),
            "week": None if brief else activity.of_emitter(store, emitter),
            "nearest": self._nearest(store, emitter.emitter, ids[-1]) if ids else [],
            "bursts": _by_listener(observations),
            "clips": _clips(
                store, observations + earlier, _FIRST_CLIPS, is_all=len(observations) < _MOST_BURSTS
            ),
            "location": self._locate(store, emitter, brief=brief),
        }

    def clips(self, store: Store, emitter: str, most: int) -> View:
        """More of an emitter's clips, which are sought further back the more are asked for."""
        sought = most * _MOST_BURSTS // _FIRST_CLIPS
        observations = recent_observations(store, store.emitters.get(store.emitters.find(emitter)), sought)
        return _clips(store, observations, most, is_all=len(observations) < sought)

    def suspects(self, store: Store) -> View:
        """The estimated places of the most urgent suspects, and how many others there are."""
        names, flagged = store.decisions.names(), store.alerts.flagged()
        emitters = {it.emitter: it for it in store.emitters.some(it.emitter for it in flagged)}
        self._read_places(store)
        before, self._placed = self._placed, {}
        rows: list[View] = []
        for suspect in flagged:
            if len(rows) == MOST_PLACED:
                break
            emitter = emitters[suspect.emitter]
            as_it_was, location = before.get(suspect.emitter, (None, None))
            if as_it_was != emitter:
                location = self._locate(store, emitter, brief=True)
            self._placed[suspect.emitter] = emitter, location
            if location and location["radius_m"]:
                name = names.get(suspect.emitter)
                rows.append(location | {"emitter": suspect.emitter, "name": name, "kind": suspect.kind})
        return {
            "rows": rows,
            "unplaced": len(self._placed) - len(rows),
            "left_out": len(flagged) - len(self._placed),
        }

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

    def _read_places(self, store: Store) -> Places:
        positions = {name: np.round(place, 4).tolist() for name, place in store.listeners.positions().items()}
        # A vehicle's every step is no reason to learn anew.
        positions |= {name: [] for name in store.listeners.travellers()}
        now = time.monotonic()
        # Learning takes a while, so after a pause it is left to a refresh, for which nobody waits.
        if now - self._places_asked > _PAUSE_S:
            self._places_due = max(self._places_due, now + _FIRST_VIEW_S)
        self._places_asked = now
        if self._places is None or self._places[0] != positions or now > self._places_due:
            self._places, self._placed = (positions, Places(store)), {}
            self._places_due = now + _PLACES_AGE_S
        return self._places[1]

    def _locate(self, store: Store, emitter: Emitter, *, brief: bool) -> View | None:
        places = self._read_places(store)
        location = places.locate(store, emitter)
        if location is None:
            return None
        rings = [] if brief else [ring for polygon in location.region for ring in polygon]
        region = [np.round(ring, _DEGREE_DIGITS).tolist() for ring in rings]
        return asdict(location) | {"region": region, "absent": places.absent(store, emitter)}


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


def _before_alerts(
    store: Store, emitter: Emitter, alerts: Sequence[Alert], recent: Sequence[Sighting]
) -> list[Sighting]:
    """The bursts that led to the latest alert, whose clips are kept longest, unless they are `recent`."""
    if not (alerts and recent and store.clips_folder()):
        return []
    end = alerts[-1].time + CLOCK_REACH_S
    start = max(emitter.first_seen - CLOCK_REACH_S, end - _BEFORE_ALERT_S)
    return [
        it
        for it in store.reports.latest_between(emitter.emitter, start, end, _FIRST_CLIPS)
        if it not in recent
    ]


def _clips(store: Store, observations: Sequence[Sighting], most: int, *, is_all: bool) -> View:
    """The first clips of `observations`, and whether there may be more."""
    if (folder := store.clips_folder()) is None:
        return {"rows": [], "has_more": False}
    paths = find_clips(folder, [(it.listener, it.given_time, it.carrier_hz) for it in observations])
    rows = [
        {"listener": it.listener, "time": it.time, "power_db": round(it.power_db, 1)}
        | {"path": str(path.relative_to(folder))}
        for it, path in zip(observations, paths, strict=True)
        if path is not None
    ]
    return {"rows": rows[:most], "has_more": len(rows) > most or not is_all}
