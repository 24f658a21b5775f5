"""The case for or against one emitter: its history, its likes, its place and its clips."""

import math
import time
from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict

from gr_rogue.learning.model import Model
from gr_rogue.radio.evidence.clips import find_clips
from gr_rogue.records import FEATURES, Alert, Emitter, FeatureRow
from gr_rogue.site.hinting import read_hinting
from gr_rogue.site.places import Places
from gr_rogue.site.policy import load_model
from gr_rogue.site.store import Store
from gr_rogue.site.store.reports import Sighting
from gr_rogue.site.store.rows import ScoredRow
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
            self.details(store, emitter, brief=True)

    def activity(self, store: Store) -> View:
        """The week of the families and the visitors, which is slow to read and changes once a window."""
        state = store.state()
        version = state.clock // state.window_s, store.models.choice().model, read_hinting(store)
        if self._activity is None or self._activity[0] != version:
            self._activity = version, activity.of_site(store)
        return self._activity[1]

    def emitter(self, store: Store, spelled: str) -> View:
        """All about one emitter, with its row: it may be a visitor of long ago, which the table lacks."""
        emitter = store.emitters.get(store.emitters.find(spelled))
        return self.details(store, emitter) | {"row": emitter_rows(store, [emitter])[0]}

    def details(self, store: Store, emitter: Emitter, *, brief: bool = False) -> View:
        """What the table does not tell. A `brief` view leaves out the week, bursts, clips and region."""
        alerts = store.alerts.of(emitter.emitter)
        rows = _spread_rows(store, emitter, _BRIEF_HISTORY_POINTS if brief else _HISTORY_POINTS)
        observations = [] if brief else recent_observations(store, emitter, _MOST_BURSTS)
        earlier = _before_alerts(store, emitter, alerts, observations)
        return {
            "emitter": emitter.emitter,
            "is_brief": brief,
            "first_seen": round(emitter.first_seen),
            "transmissions": emitter.transmissions,
            "power_db": [(listener, round(db, 1)) for listener, db in emitter.power_db.items()],
            "alerts": describe_alerts(store, alerts) if alerts else [],
            "history": [
                (round(it.time), rounded(score), rounded(it.values[_TRANSMISSIONS])) for it, score in rows
            ],
            "week": None if brief else activity.of_emitter(store, emitter),
            "nearest": self._nearest(store, emitter.emitter, rows[-1].row) if rows else [],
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

    def _nearest(self, store: Store, emitter: str, row: FeatureRow) -> list[str]:
        if self._model[0] != (number := store.models.choice().model):
            self._model = number, load_model(store, number, store.state().window_s)
        model = self._model[1]
        if model is None:
            return []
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


def _spread_rows(store: Store, emitter: Emitter, most: int) -> list[ScoredRow]:
    """Evenly chosen feature rows, up to the latest."""
    ids = store.rows.ids_of(emitter.emitter)
    return store.rows.get(ids[:: -math.ceil(len(ids) / most) or 1])


def _by_listener(observations: Sequence[Sighting]) -> View | None:
    """For each listener, the seconds before the end at which it heard a burst."""
    if not observations:
        return None
    end = observations[0].time
    lanes: dict[str, list[float]] = {}
    ages_s = (end - np.array([it.time for it in observations])).round(1).tolist()
    for it, age_s in zip(observations, ages_s, strict=True):
        lanes.setdefault(it.listener, []).append(age_s)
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
