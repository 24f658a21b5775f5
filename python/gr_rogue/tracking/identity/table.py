"""The table of a site's tracks, with their pages of sums and the look-ups that find them."""

from collections.abc import Mapping

import numpy as np

from gr_rogue.records import WINDOWS
from gr_rogue.tracking.context import Context
from gr_rogue.tracking.features.windows import PAGE
from gr_rogue.tracking.identity.association import BLOCK, claim_slot, set_spans
from gr_rogue.tracking.identity.schedule import retune_schedule
from gr_rogue.tracking.identity.signature import retune_signature
from gr_rogue.tracking.identity.track import TRACK
from gr_rogue.tracking.layout import Slots
from gr_rogue.tracking.tables import Table, blank, fill, load, save, with_room

_GROWTH = 4 * BLOCK
# NumPy would copy a record field by field.
_BYTES = np.dtype((np.void, TRACK.itemsize))
_BLANK = blank(TRACK).view(_BYTES)


class TrackTable:
    """Tracks in numbered slots. A slot is used again, unlike a track's number."""

    def __init__(self, context: Context) -> None:
        self._context, self._tally = context.table, context.site["tally"]
        self.tracks = blank(TRACK, 0)
        self.pages = blank(PAGE, (0, WINDOWS))
        self.slots = Slots(self.tracks, np.zeros(0), np.zeros(0), np.zeros(0, np.int64))
        self.make_room()

    def __len__(self) -> int:
        """Count the slots that have ever held a track."""
        return int(self._tally["slots"])

    @property
    def used(self) -> Table:
        """Those slots. The free ones among them have the number zero."""
        return self.tracks[: len(self)]

    def make_room(self, identities: int = 0) -> None:
        """Make sure of a free slot, and of room for so many identities."""
        if len(self) >= len(self.tracks):
            self._resize((len(self) * 3 // 2 // _GROWTH + 1) * _GROWTH)
        if identities > len(self.slots.named):
            self.slots = self.slots._replace(named=np.append(self.slots.named, np.full(identities, -1)))

    def _resize(self, length: int) -> None:
        added = length - len(self.tracks)
        self.tracks, self.pages = with_room(self.tracks, length), with_room(self.pages, length)
        #: Each track's life, which is asked for most.
        self.lives = self.tracks["life"]
        self.slots = self.slots._replace(
            tracks=self.tracks,
            lows_hz=np.append(self.slots.lows_hz, np.full(added, np.inf)),
            highs_hz=np.append(self.slots.highs_hz, np.full(added, -np.inf)),
        )

    def refresh(self, slot: int) -> None:
        """Bring the look-ups up to date after a track has been changed."""
        life = self.lives[slot]
        set_spans(slot, slot + 1, float(life["last_seen"]), self.slots, self._context)
        if life["identity"] >= 0:
            self.slots.named[life["identity"]] = slot

    def age(self, time: float) -> None:
        """Bring the look-ups up to date with the passing of time."""
        set_spans(0, len(self), time, self.slots, self._context)

    def duplicate(self, slot: int) -> tuple[int, int]:
        """Copy a track into a free slot. Returns that, and the number that the copy is to get."""
        self.make_room()
        copy, number = claim_slot(self.slots, self._tally)
        self.tracks[copy] = self.tracks[slot]
        return copy, number

    def dismiss_companions(self, slot: int) -> None:
        """Forget a track's companions, which begin anew at their next bursts."""
        if self.lives["is_host"][slot]:
            for companion in np.flatnonzero(self.lives["host"] == self.lives["number"][slot]).tolist():
                self.free(companion)

    def free(self, slot: int) -> None:
        """Forget a track."""
        self.dismiss_companions(slot)
        identity = self.lives["identity"][slot]
        if identity >= 0 and self.slots.named[identity] == slot:
            self.slots.named[identity] = -1
        self.tracks.view(_BYTES)[slot] = _BLANK
        self.slots.lows_hz[slot], self.slots.highs_hz[slot] = np.inf, -np.inf

    def recalibrate(self, changes: Table) -> None:
        """Correct the tracks that only newly aligned listeners hear, given the changes in their errors."""
        for slot in self._heard_only_by(changes != 0):
            track = self.tracks[slot]
            change = changes[track["pattern"]["links"][0]["listener"]]
            retune_signature(track["signature"], change)
            retune_schedule(track["schedule"], change)
            self.refresh(slot)

    def drop_unconfirmed(self, wild: Table) -> None:
        """Forget the nameless tracks that listeners began before their clocks were found `wild`."""
        for slot in self._heard_only_by(wild):
            if not self.lives["confirmed"][slot] and self.lives["identity"][slot] < 0:
                self.free(slot)

    def _heard_only_by(self, listeners: Table) -> list[int]:
        if not listeners.any():
            return []
        patterns = self.used["pattern"]
        links, counts = patterns["links"]["listener"], patterns["link_count"]
        is_link = np.arange(links.shape[1]) < counts[:, None]
        return np.flatnonzero((counts > 0) & (listeners[links] | ~is_link).all(axis=1)).tolist()

    def snapshot(self, window: int) -> dict[str, Table]:
        """Return the whole state as arrays. Pages that are too old for `window` are left out."""
        used = len(self)
        pages = self.pages[:used]
        current = (pages["track"] == self.lives["number"][:used, None]) & (pages["window"] > window - WINDOWS)
        current &= pages["track"] > 0
        return save(tracks=self.used, pages=pages.ravel().compress(current.ravel())) | {
            "current_pages": current,
            "lows_hz": self.slots.lows_hz[:used].copy(),
            "highs_hz": self.slots.highs_hz[:used].copy(),
            "named": self.slots.named.copy(),
        }

    def restore(self, snapshot: Mapping[str, Table]) -> None:
        """Take on the state that `snapshot` returned, after the context has."""
        used = len(self)
        self.make_room()
        fill(self.used, snapshot, "tracks")
        # New tracks start from what is blank now, whatever was when the snapshot was made.
        self.tracks.view(_BYTES)[self.lives["number"] == 0] = _BLANK
        self.pages[:used][snapshot["current_pages"]] = load(snapshot, "pages", PAGE)
        self.slots.lows_hz[:used], self.slots.highs_hz[:used] = snapshot["lows_hz"], snapshot["highs_hz"]
        self.slots = self.slots._replace(named=snapshot["named"].copy())
