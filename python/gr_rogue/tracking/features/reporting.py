"""Turning tracks into the records that the rest of the hub reads."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from gr_rogue.quantities import modulation_code
from gr_rogue.records import (
    FEATURES,
    WINDOWS,
    Emitter,
    FeatureRow,
    Merge,
    Occupant,
    Progress,
    Rollcall,
    Status,
)
from gr_rogue.tracking.context import Context
from gr_rogue.tracking.features.passing import allow_for_journeys
from gr_rogue.tracking.features.windows import make_rows
from gr_rogue.tracking.identity.marks import MARKS, find_marks
from gr_rogue.tracking.identity.table import TrackTable
from gr_rogue.tracking.layout import IS_LOG, SIGNATURE_TRAITS
from gr_rogue.tracking.tables import Table
from gr_rogue.tracking.vocabulary import Names

Event = FeatureRow | Merge | Occupant | Rollcall | Status

_MODULATION = FEATURES.index("modulation")


class Reporter:
    """Collects events and assignments until they are asked for."""

    def __init__(self, context: Context, table: TrackTable, names: Names, window_s: float) -> None:
        self.events: list[Event] = []
        self._table, self._names, self._window_s = table, names, window_s
        self._context = context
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

    def add_rows(self, slots: Table, time: float, window: int, *, is_first: bool = False) -> None:
        """Make a row for each of these tracks, with `window` as the latest."""
        table = self._table
        values = np.full((len(slots), len(FEATURES)), np.nan)
        make_rows(slots, window, table.tracks, table.pages, values, self._context.table)
        values[:, _MODULATION] = self._modulation_codes(slots)
        marks = np.empty(len(slots), MARKS)
        find_marks(slots, table.tracks, marks, self._context.table)
        window_s = self._window_s
        young = time - WINDOWS * window_s
        names = self._name(slots)
        lives = table.lives[slots][["first_seen", "last_seen", "identity", "unheard_of"]].tolist()
        rows = [
            FeatureRow(
                emitter=name,
                time=time,
                first_seen=first_seen,
                window_s=window_s,
                values=row,
                partial=first_seen > young,
                last_seen=last_seen,
                power_db=levels,
                is_named=identity >= 0,
                model=self._names.models.get(identity),
                is_unheard_of=is_unheard_of,
                is_vague=is_vague,
                period_s=period_s or None,
                has_two_schedules=has_two_schedules,
            )
            for name, life, row, levels, mark in zip(
                names, lives, values, self._describe_levels(slots, window), marks.tolist(), strict=True
            )
            for first_seen, last_seen, identity, is_unheard_of, is_vague, period_s, has_two_schedules in [
                life + mark
            ]
        ]
        for row, schedule in zip(rows, table.tracks["schedule"][slots] if is_first else (), strict=False):
            row.heard_at = schedule["history"]["time"][: schedule["remembered"]].tolist()
        allow_for_journeys(rows, slots, table.tracks, self._names.listeners.names, self._context)
        self.events += rows
        self.mention(slots.tolist())

    def model(self, slot: int) -> str | None:
        """Return what a decoder calls a track's type of device."""
        return self._names.models.get(int(self._table.lives["identity"][slot]))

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

    def _describe_levels(self, slots: Table, window: int) -> list[dict[str, tuple[float, float]]]:
        pages = self._table.pages[slots, window % WINDOWS]
        columns = pages["columns"]
        is_heard = (
            np.arange(columns.shape[1]) < (pages["column_count"] * (pages["window"] == window))[:, None]
        )
        is_heard &= columns["least_db"] < np.inf
        heard, counts = columns[is_heard], is_heard.sum(axis=1)
        listeners = self._names.listeners.names
        ranges = zip(*(heard[end].round().tolist() for end in ("least_db", "most_db")), strict=True)
        levels = list(zip([listeners[it] or "" for it in heard["listener"].tolist()], ranges, strict=True))
        return [dict(levels[start:end]) for start, end in pairwise([0, *np.cumsum(counts).tolist()])]

    def _modulation_codes(self, slots: Table) -> Table:
        signatures = self._table.tracks["signature"]
        codes = [modulation_code(name) if name else np.nan for name in self._names.modulations.names]
        needed = np.minimum(
            self._table.lives["transmissions"][slots], self._context.tuned.windows.settled_votes
        )
        is_settled = signatures["modulation_votes"][slots] >= needed
        return np.array([*codes, np.nan])[np.where(is_settled, signatures["modulation"][slots], -1)]

    def _name(self, slots: Table | list[int]) -> list[str]:
        lives, names = self._table.lives, self._names
        pairs = zip(lives["number"][slots].tolist(), lives["identity"][slots].tolist(), strict=True)
        if not (names.identities.names or names.labels):
            return [f"E{number}" for number, _ in pairs]
        return [self.choose_name(number, identity) for number, identity in pairs]

    def choose_name(self, number: int, identity: int = -1) -> str:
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
        if identity < 0 or (slot := self._table.slots.named[identity]) < 0:
            return False
        return self._names.labels.get(int(self._table.lives["number"][slot]), name) == name

    def _describe(self, slots: list[int]) -> list[Emitter]:
        tracks = self._table.tracks.take(slots)
        lives, signatures, schedules = tracks["life"], tracks["signature"], tracks["schedule"]
        gaps_s = np.where(schedules["period_s"] > 0, schedules["period_s"], schedules["mean_gap_s"])
        fields = {
            "track": lives["number"].tolist(),
            "emitter": self._name(slots),
            **{field: lives[field].tolist() for field in ("first_seen", "last_seen", "transmissions")},
            **{field: signatures[field].tolist() for field in ("hopping", "continuous")},
            "period_s": [gap_s or None for gap_s in gaps_s.tolist()],
            "modulation": list(map(self._names.modulations.name, signatures["modulation"].tolist())),
            "model": list(map(self._names.models.get, lives["identity"].tolist())),
            "power_db": self._describe_powers(tracks["pattern"]),
        }
        means = signatures["means"]
        np.exp(means, out=means, where=IS_LOG[: len(SIGNATURE_TRAITS)])
        traits = np.where(signatures["counts"] > 0, means, np.array(None))
        fields |= zip(SIGNATURE_TRAITS, traits.T.tolist(), strict=True)
        return [Emitter(**dict(zip(fields, row, strict=True))) for row in zip(*fields.values(), strict=True)]

    def _describe_powers(self, patterns: Table) -> list[dict[str, float]]:
        links = patterns["links"]
        hears = links["heard"] > self._context.tuned.reporting.hearing_share * links["chances"]
        hears &= np.arange(hears.shape[1]) < patterns["link_count"][:, None]
        listeners = [
            self._names.listeners.names[number] or "" for number in links["listener"][hears].tolist()
        ]
        powers = list(zip(listeners, links["power_db"][hears].tolist(), strict=True))
        ends = np.cumsum(hears.sum(axis=1)).tolist()
        return [dict(powers[start:end]) for start, end in pairwise([0, *ends])]
