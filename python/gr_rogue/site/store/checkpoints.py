"""The hub as it was at some moments: to resume from, or to work a stretch out again from."""

import io
import math
import zipfile
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from gr_rogue.errors import InputError
from gr_rogue.site.store.database import Part, as_json

# Tracking this many reports takes no longer than loading a checkpoint.
_CLOSEST_REPORTS = 5000

T = TypeVar("T")


class Checkpoint(NamedTuple):
    number: int
    #: Every report before this time had been taken.
    time: float
    #: The last report that had been stored, and the last feature row.
    last_id: int
    last_row: int
    #: How many reports had been tracked.
    tracked: int


class Checkpoints(Part):
    """They thin out with age, so going back costs a few times the stretch that had to be worked out again.

    Attributes
    ----------
    longest_gap_s : float
        They do not thin out beyond this. Once retention has deleted an emitter's reports, only they know it.
    """

    longest_gap_s = math.inf

    def all(self) -> list[Checkpoint]:
        """Return them oldest first."""
        query = f"SELECT {', '.join(Checkpoint._fields)} FROM checkpoints ORDER BY number"
        return list(map(Checkpoint._make, self._database.execute(query)))

    def add(self, time: float, last_id: int, tracked: int, memory: Any, tracks: Mapping[str, Any]) -> None:
        arrays = io.BytesIO()
        np.savez(arrays, **tracks)
        self._database.execute(
            """INSERT INTO checkpoints (time, last_id, last_row, tracked, memory, tracks)
            VALUES (?, ?, (SELECT ifnull(max(id), 0) FROM feature_rows), ?, ?, ?)""",
            (time, last_id, tracked, as_json(memory), arrays.getbuffer()),
        )
        kept = self.all()
        for place in range(len(kept) - 2, 0, -1):
            earlier, later = kept[place - 1].tracked, kept[place + 1].tracked
            is_close = kept[place + 1].time - kept[place - 1].time <= self.longest_gap_s
            if later - earlier < max(tracked - later, _CLOSEST_REPORTS) and is_close:
                self._database.execute("DELETE FROM checkpoints WHERE number = ?", (kept.pop(place).number,))

    def memory(self, checkpoint: Checkpoint, kind: type[T]) -> T:
        query = "SELECT memory FROM checkpoints WHERE number = ?"
        return msgspec.json.decode(self._database.scalar(query, checkpoint.number), type=kind)

    def tracks(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """Return the tracker's snapshot."""
        saved = self._database.scalar("SELECT tracks FROM checkpoints WHERE number = ?", checkpoint.number)
        try:
            with np.load(io.BytesIO(saved)) as arrays:
                return dict(arrays)
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            site = self._database.path.parent
            raise InputError(
                f"the saved tracks are damaged: {error}. `rebuild {site}` makes them anew"
            ) from None

    def undo(self, after: Checkpoint | None) -> None:
        """Delete those that follow one, or all."""
        self._database.execute("DELETE FROM checkpoints WHERE number > ?", (after.number if after else 0,))

    def forget_before(self, time: float) -> None:
        """Keep only the last of those before `time`: it knows the emitters that have been quiet since."""
        query = "DELETE FROM checkpoints WHERE number < (SELECT max(number) FROM checkpoints WHERE time <= ?)"
        self._database.execute(query, (time,))
