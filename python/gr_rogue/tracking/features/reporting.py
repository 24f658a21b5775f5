"""Turning tracks into the records that the rest of the hub reads."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from gr_rogue.records import WINDOWS, Emitter, FeatureRow, Merge, Progress, Rollcall, Status
from gr_rogue.tracking.features.windows import ROW_LENGTH, make_rows
from gr_rogue.tracking.identity.tracks import TrackTable
from gr_rogue.tracking.layout import BANDWIDTH, CARRIER, DURATION, SYMBOL_RATE, Table
from gr_rogue.tracking.vocabulary import Names

Event = FeatureRow | Merge | Rollcall | Status

_COPIED = ("first_seen", "last_seen", "transmissions", "hopping", "continuous")
_SHAPE = {"symbol_rate": SYMBOL_RATE, "bandwidth_hz": BANDWIDTH, "duration_s": DURATION}


class Reporter:
    """Collects events and assignments until they are asked for."""

    def __init__(self, table: TrackTable, names: Names, window_s: float) -> None:
        self.events: list[Event] = []
        self._table, self._names, self._window_s = table, names, window_s
        self._labels = set(names.labels.values())
        self._assignments: list[tuple[Table, Table]] = []
        #: The slots of the emitters to be described, and the descriptions of those that could not wait.
        self._mentioned: dict[int, None] = {}
        self._described: list[Emitter] = []

    def label(self, labels: Mapping[int, str]) -> None:
        """Call these tracks by these ids from now on."""
        self._names.labels.update({int(number): label for number, label in labels.items()})
        self._labels = set(self._names.labels.values())

    def assign(self, keys: Table, tracks: Table) -> None:
        """Record the track of each of some observations."""
        self._assignments.append((keys, tracks))

    def mention(self, slots: list[int]) -> None:
        """Have these tracks described in the next progress."""
        self._mentioned.update(dict.fromkeys(slots))

    def describe_now(self, slot: int) -> None:
        """Describe a mentioned track before its slot or its name is taken from it."""
        if slot in self._mentioned:
            del self._mentioned[slot]
            self._described += self._describe([slot])

    def add_rows(self, slots: Table, time: float, window: int) -> None:
        """Make a row for each of these tracks, with `window` as the latest."""
        tracks = self._table.tracks
        values = np.full((len(slots), ROW_LENGTH), np.nan)
        make_rows(slots, window, tracks, self._table.pages, values)
        window_s = self._window_s
        young = time - WINDOWS * window_s
        self.events += [
            FeatureRow(
                emitter=name, time=time, first_seen=seen, window_s=window_s, values=row, partial=seen > young
            )
            for name, seen, row in zip(
                self._name(slots), tracks["first_seen"][slots].tolist(), values, strict=True
            )
        ]
        self.mention(slots.tolist())

    def take(self, unused: int) -> Progress:
        """Return all that has been collected, and start afresh."""
        assignments = self._assignments or [(np.empty(0, np.int64),) * 2]
        progress = Progress(
            events=self.events,
            emitters=self._described + self._describe(list(self._mentioned))
            if self._mentioned
            else self._described,
            keys=np.concatenate([keys for keys, _ in assignments]),
            tracks=np.concatenate([tracks for _, tracks in assignments]),
            unused=unused,
        )
        self.events, self._assignments, self._mentioned, self._described = [], [], {}, []
        return progress

    def _name(self, slots: Table | list[int]) -> list[str]:
        tracks, names = self._table.tracks, self._names
        pairs = zip(tracks["number"][slots].tolist(), tracks["identity"][slots].tolist(), strict=True)
        if not (names.identities.names or names.labels):
            return [f"E{number}" for number, _ in pairs]
        return [self._choose_name(number, identity) for number, identity in pairs]

    def _choose_name(self, number: int, identity: int) -> str:
        """A label gives way to another track's given identity, and a made-up name to both."""
        label, given = self._names.labels.get(number), self._names.identities.name(identity)
        if given and label in (None, given):
            return given
        name = label or f"E{number}"
        while self._is_given(name) or (name != label and name in self._labels):
            name += "'"
        return name

    def _is_given(self, name: str) -> bool:
        identity = self._names.identities.find(name)
        if identity < 0 or (slot := self._table.named[identity]) < 0:
            return False
        return self._names.labels.get(int(self._table.tracks["number"][slot]), name) == name

    def _describe(self, slots: list[int]) -> list[Emitter]:
        tracks = self._table.tracks

        def column(field: str) -> Table:
            return tracks[field][slots]

        means, is_measured = column("means"), column("counts") > 0
        gaps_s = np.where(column("period_s") > 0, column("period_s"), column("mean_gap_s"))
        links = {
            field: tracks["links"][field][slots] for field in ("listener", "power_db", "heard", "chances")
        }
        hears = links["heard"] > 0.1 * links["chances"]
        hears &= np.arange(hears.shape[1]) < column("link_count")[:, None]
        listeners = [self._names.listeners.names[number] for number in links["listener"][hears].tolist()]
        powers = list(zip(listeners, links["power_db"][hears].tolist(), strict=True))
        ends = np.cumsum(hears.sum(axis=1)).tolist()
        fields = {field: column(field).tolist() for field in _COPIED}
        fields |= {
            "track": column("number").tolist(),
            "emitter": self._name(slots),
            "carrier_hz": means[:, CARRIER].tolist(),
            "period_s": [gap_s or None for gap_s in gaps_s.tolist()],
            "modulation": list(map(self._names.modulations.name, column("modulation").tolist())),
            "power_db": [dict(powers[start:end]) for start, end in pairwise([0, *ends])],
        }
        for field, trait in _SHAPE.items():
            fields[field] = np.where(is_measured[:, trait], np.exp(means[:, trait]), None).tolist()  # type: ignore[call-overload]
        return [Emitter(**dict(zip(fields, row, strict=True))) for row in zip(*fields.values(), strict=True)]
