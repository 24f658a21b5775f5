"""Whose each observation is, as an aggregator or a site works it out."""

from collections import OrderedDict, deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gr_rogue.records import Merge, Observation, Progress, Report, Verdict

#: How many of an emitter's latest observations are kept until somebody wants them.
MOST_OF_ONE = 1000
_MOST_WAITING, _MOST_TRACKS = 250_000, 20_000


def keep_latest(entries: OrderedDict[Any, Any], most: int) -> None:
    """Drop the first entries, down to `most`."""
    while len(entries) > most:
        entries.popitem(last=False)


class Owners:
    """Gives each observation back with the `emitter` that an aggregator's rows call its sender."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[int, Observation] = OrderedDict()
        self._names: OrderedDict[int, str] = OrderedDict()
        #: The observations of tracks that are not yet emitters.
        self._unnamed: OrderedDict[int, deque[Observation]] = OrderedDict()

    def expect(self, reports: Sequence[Report], keys: range) -> None:
        """Take the reports that the aggregator is given, under the same keys."""
        self._waiting.update(
            (key, it) for key, it in zip(keys, reports, strict=True) if type(it) is Observation
        )
        keep_latest(self._waiting, _MOST_WAITING)

    def follow(self, progress: Progress) -> list[Observation]:
        """Return the observations whose emitters have become known."""
        touched = {}
        for key, track in zip(progress.keys.tolist(), progress.tracks.tolist(), strict=True):
            if observation := self._waiting.pop(key, None):
                touched[track] = self._of(track)
                touched[track].append(observation)
        for merge in (event for event in progress.events if isinstance(event, Merge)):
            touched.pop(merge.absorbed, None)
            touched[merge.survivor] = self._of(merge.survivor)
            touched[merge.survivor] += self._unnamed.pop(merge.absorbed, ())
        for emitter in progress.emitters:
            self._names[emitter.track] = emitter.emitter
            self._names.move_to_end(emitter.track)
            touched[emitter.track] = self._of(emitter.track)
        named = [
            replace(observation, emitter=self._names[track])
            for track in touched.keys() & self._names.keys()
            for observation in self._unnamed.pop(track)
        ]
        keep_latest(self._names, _MOST_TRACKS)
        keep_latest(self._unnamed, _MOST_TRACKS)
        return sorted(named, key=lambda observation: observation.time)

    def _of(self, track: int) -> deque[Observation]:
        return self._unnamed.setdefault(track, deque())


class SiteRogues:
    """Follows the rogues of a site, and their observations. A hub may be running."""

    def __init__(self, site: Path) -> None:
        self._site = site
        #: For each rogue, when it was last seen, and the observations that have been given out.
        self._given: dict[str, tuple[float, set[Any]]] = {}

    def news(self) -> tuple[list[Verdict], list[Observation]]:
        """Return a verdict on each emitter that has become a rogue or ceased to be one, and new sightings."""
        from gr_rogue.site.store import Store

        with Store(self._site) as store, store.reading():
            now = store.state().clock
            rogues = {it.emitter: it.last_seen for it in store.alerts.flagged() if it.kind == "rogue"}
            verdicts = [
                Verdict(emitter=name, time=now, score=0.0, rogue=name in rogues)
                for name in sorted(rogues.keys() ^ self._given.keys())
            ]
            self._given = {name: self._given.get(name, (-1.0, set())) for name in rogues}
            fresh = []
            for name, last_seen in rogues.items():
                if last_seen > self._given[name][0]:
                    latest = set(store.reports.latest_of(store.emitters.get(name).track, 1e11, MOST_OF_ONE))
                    fresh += [it._replace(emitter=name) for it in latest - self._given[name][1]]
                    self._given[name] = last_seen, latest
        return verdicts, [
            Observation(
                listener=it.listener,
                time=it.given_time,
                duration_s=it.duration_s,
                carrier_hz=it.carrier_hz,
                bandwidth_hz=it.bandwidth_hz,
                power_db=it.power_db,
                emitter=it.emitter,
            )
            for it in sorted(fresh, key=lambda it: it.time)
        ]
