"""The table of a site's tracks, with what they share: the listeners' coverage and the site's noise."""

from collections.abc import Mapping

import numpy as np

from gr_rogue.records import WINDOWS
from gr_rogue.tracking.features.windows import PAGE
from gr_rogue.tracking.identity.association import HIGH, LOW, TALLY, claim_slot, set_span, widen_spans
from gr_rogue.tracking.identity.signature import FIRST_NOISE, NOISE
from gr_rogue.tracking.layout import CARRIER, TRACK, TRAIT_NAMES, Table
from gr_rogue.tracking.listeners.coverage import COVERAGE
from gr_rogue.tracking.tables import fill, load, per, record_type, save, with_room

#: Slots are added in multiples of this, since `association` looks at whole blocks of them.
_GROWTH = 256
_NOISES = record_type(of=per((*TRAIT_NAMES, "power_db"), NOISE))
_BLANK = np.zeros((), TRACK)


class TrackTable:
    """Tracks in numbered slots. A slot is used again, unlike a track's number."""

    def __init__(self) -> None:
        self.tracks = np.zeros(0, TRACK)
        self.pages = np.zeros((0, WINDOWS), PAGE)
        self.spans = np.zeros((2, 0))
        #: The slot of each given identity, or -1.
        self.named = np.zeros(0, np.int64)
        self.tallies = np.zeros(1, TALLY)
        self.coverages = np.zeros(0, COVERAGE)
        self.noise = np.array([(sigma, 0) for sigma in FIRST_NOISE], NOISE)
        self.make_room()

    @property
    def slots(self) -> int:
        """How many slots have ever held a track."""
        return int(self.tallies["slots"][0])

    @property
    def used(self) -> Table:
        """Those slots. The free ones among them are all zeros."""
        return self.tracks[: self.slots]

    def make_room(self, listeners: int = 0, identities: int = 0) -> None:
        """Make sure of a free slot, and of room for so many listeners and identities."""
        if self.slots >= len(self.tracks):
            self._resize(self.slots + self.slots // 2)
        self.coverages = with_room(self.coverages, listeners)
        if identities > len(self.named):
            self.named = np.append(self.named, np.full(identities, -1))

    def _resize(self, slots: int) -> None:
        slots = (slots // _GROWTH + 1) * _GROWTH
        old = len(self.tracks)
        self.tracks = with_room(self.tracks, slots)[:slots]
        self.pages = with_room(self.pages, slots)[:slots]
        self.spans = np.pad(self.spans, ((0, 0), (0, slots - old)))
        self.spans[LOW, old:], self.spans[HIGH, old:] = np.inf, -np.inf

    def refresh(self, slot: int) -> None:
        """Bring the look-ups up to date after a track has been changed."""
        track = self.tracks[slot]
        set_span(self.spans, slot, track, track["last_seen"], self.noise)
        if track["identity"] >= 0 and track["number"]:
            self.named[track["identity"]] = slot

    def age(self, time: float) -> None:
        """Bring the look-ups up to date with the passing of time."""
        widen_spans(self.spans, self.used, time, self.noise)

    def duplicate(self, slot: int) -> int:
        """Copy a track into a new one, and return its slot."""
        self.make_room()
        copy = claim_slot(self.tracks, self.spans, self.tallies[0])
        self.tracks[copy] = self.tracks[slot]
        self.tracks["number"][copy] = self.tallies["tracks"][0]
        return copy

    def free(self, slot: int) -> None:
        """Forget a track."""
        identity = self.tracks["identity"][slot]
        if identity >= 0 and self.named[identity] == slot:
            self.named[identity] = -1
        self.tracks[slot] = _BLANK
        self.refresh(slot)

    def recalibrate(self, changes: Table) -> None:
        """Correct the tracks that only newly aligned listeners hear, given the changes in their errors."""
        used = self.used
        for slot in self._heard_only_by(changes != 0):
            change = changes[used["links"]["listener"][slot, 0]]
            used["means"][slot, CARRIER] /= 1 + change
            used["history"]["carrier_hz"][slot] /= 1 + change
            self.refresh(slot)

    def drop_unconfirmed(self, wild: Table) -> None:
        """Forget the nameless tracks that listeners began before their clocks were found `wild`."""
        for slot in self._heard_only_by(wild):
            if not self.tracks["confirmed"][slot] and self.tracks["identity"][slot] < 0:
                self.free(slot)

    def _heard_only_by(self, listeners: Table) -> list[int]:
        if not listeners.any():
            return []
        links, counts = self.used["links"]["listener"], self.used["link_count"]
        is_link = np.arange(links.shape[1]) < counts[:, None]
        return list(np.flatnonzero((counts > 0) & (listeners[links] | ~is_link).all(axis=1)))

    def snapshot(self, window: int) -> dict[str, Table]:
        """Return the whole state as arrays. Pages that are too old for `window` are left out."""
        pages = self.pages[: self.slots]
        current = (pages["track"] == self.used["number"][:, None]) & (pages["window"] > window - WINDOWS)
        current &= pages["track"] > 0
        return {
            **save(
                tracks=self.used,
                pages=pages[current],
                tallies=self.tallies,
                coverages=self.coverages,
                noise=self.noise.view(_NOISES),
            ),
            "current_pages": current,
            "spans": self.spans[:, : self.slots].copy(),
            "named": self.named.copy(),
        }

    def restore(self, snapshot: Mapping[str, Table]) -> None:
        """Take on the state that `snapshot` returned."""
        self.tallies = load(snapshot, "tallies", TALLY)
        self.make_room()
        self.tracks[: self.slots] = load(snapshot, "tracks", TRACK)
        self.pages[: self.slots][snapshot["current_pages"]] = load(snapshot, "pages", PAGE)
        self.spans[:, : self.slots] = snapshot["spans"]
        self.named = snapshot["named"].copy()
        self.coverages = load(snapshot, "coverages", COVERAGE)
        fill(self.noise.view(_NOISES), snapshot, "noise")
