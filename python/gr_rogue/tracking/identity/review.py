"""The life of a track: born, confirmed as an emitter, merged with its kin, split, and forgotten."""

import numpy as np

from gr_rogue.records import Merge
from gr_rogue.tracking.features import windows
from gr_rogue.tracking.features.reporting import Reporter
from gr_rogue.tracking.identity import kinship, newcomers, schedule, splitting
from gr_rogue.tracking.identity.tracks import TrackTable
from gr_rogue.tracking.layout import CARRIER, HISTORY, SYMBOL_RATE, TRACK, TRANSMISSION, Record, Table

#: How many tracks are kept, and how long a silent one is. The longest silent give way.
MOST_EMITTERS = 10_000
EMITTER_MEMORY_S = 90 * 86400.0
MOST_UNCONFIRMED = 1024
UNCONFIRMED_MEMORY_S = 3 * 86400.0

# Tracks this young are safe from the limit on unconfirmed ones, up to the limit on emitters.
_INFANCY_S = 900.0
# A track that may yet prove to be an old one is confirmed all the same at this many trains.
_LONGEST_DOUBT = 8
# What only a listener that is out of step hears waits until its clock has been looked into.
_CLOCK_DOUBT_S = 240.0
# A young track is reviewed each time its trains have grown by half, up to this many.
_MATURITY = 40
# However many tracks are born, they look for a hopper's other channels no more often than this.
_HOP_SEARCH_S = 0.5


class Reviewer:
    """Looks at a track now and then, as a whole and beside the others."""

    def __init__(self, table: TrackTable, reporter: Reporter) -> None:
        self._table, self._reporter = table, reporter
        self._typical = np.zeros(1, TRANSMISSION)[0]
        self._union = np.zeros(1, TRACK)[0]
        self._hops = np.empty(256, np.int64)

    def review(self, slot: int, time: float, window: int) -> None:
        """Review a track that has just been heard, and make a row of it if it has news."""
        table = self._table
        track = table.tracks[slot]
        trains, is_named = int(track["trains"]), track["identity"] >= 0
        track["review_at"], track["offered"] = trains + 1, False
        if trains == 1:
            self._welcome(slot, time, window)
            return
        if trains < newcomers.FEWEST_TRAINS and not is_named:
            return
        is_unproven = track["unaligned"] and not (is_named or track["confirmed"])
        if is_unproven and time < track["first_seen"] + _CLOCK_DOUBT_S:
            return
        had_period = bool(track["period_s"])
        odds, chain = schedule.fit_schedule(track)
        if track["period_s"] and not had_period and track["missed_share"] > 0.1 and trains <= HISTORY:
            schedule.restate_gaps(track)
            windows.correct_gaps(table.pages, slot, track["period_s"])
        if is_named:
            track["hopping"] |= newcomers.is_hopping(track)
        elif intruder := splitting.find_intruder(track, odds, chain, table.noise):
            self._split(slot, intruder)
            return
        elif (
            (trains <= 4 or 9 <= trains <= 12)
            and not track["hopping"]
            and self._gather_hops(slot, time, window)
        ):
            return
        # Once a track is mature, its kin are younger and will find it, so it seldom looks itself.
        is_curious = trains < _MATURITY or not track["confirmed"] or trains // HISTORY % 8 == 1
        kin = self._find_kin(slot, time) if is_curious else kinship.NOBODY
        if kin >= 0:
            self._merge(slot, kin, time, window)
        elif track["confirmed"] or self._is_emitter(slot, odds, kin):
            is_news = trains < _MATURITY or not track["confirmed"]
            track["confirmed"], track["review_at"] = True, trains + _rest(track)
            if is_news:
                self._reporter.add_rows(np.array([slot]), time, window)

    def _welcome(self, slot: int, time: float, window: int) -> None:
        table = self._table
        if table.tracks["identity"][slot] >= 0:
            self._reporter.mention([slot])
        elif time >= table.tallies["hops_sought_at"][0] + _HOP_SEARCH_S:
            table.tallies["hops_sought_at"] = time
            self._gather_hops(slot, time, window)
        # Slots fill from the start, so this is a flood of new tracks that cannot wait for the next tidying.
        if slot > 2 * (MOST_EMITTERS + MOST_UNCONFIRMED):
            self.tidy(time, window)

    def tidy(self, time: float, window: int) -> None:
        """Offer lone transmissions to the emitters that they may be outliers of, and forget stale tracks."""
        used = self._table.used
        silence_s = time - used["last_seen"]
        is_slight = (used["trains"] < HISTORY) & (used["identity"] < 0) & ~used["offered"]
        for slot in np.flatnonzero(is_slight & (used["number"] > 0) & (silence_s > _INFANCY_S / 2)).tolist():
            used["offered"][slot] = True
            if used["number"][slot] and (kin := self._find_kin(slot, time)) >= 0:
                self._merge(slot, kin, time, window)
        exists = used["number"] > 0
        is_emitter = used["confirmed"] | (used["identity"] >= 0)
        is_stray, silence_s = ~is_emitter, time - used["last_seen"]
        self._forget(exists & is_emitter, silence_s, MOST_EMITTERS, EMITTER_MEMORY_S)
        # Tracks that one listener has barely measured give way first, so that a slow emitter outlasts them.
        is_bare = (used["audience"] < 2) & (used["counts"][:, SYMBOL_RATE] == 0)
        staleness_s = np.where(is_bare, 3 * silence_s, silence_s)
        self._forget(
            exists & is_stray & (silence_s > _INFANCY_S), staleness_s, MOST_UNCONFIRMED, UNCONFIRMED_MEMORY_S
        )
        self._forget(exists & is_stray & (silence_s <= _INFANCY_S), silence_s, MOST_EMITTERS, _INFANCY_S)

    def _forget(self, among: Table, silence_s: Table, most: int, memory_s: float) -> None:
        slots = np.flatnonzero(among)
        surplus = max(len(slots) - most, np.count_nonzero(silence_s[slots] > memory_s))
        if surplus > 0:
            for slot in slots[np.argsort(-silence_s[slots], kind="stable")[:surplus]].tolist():
                self._reporter.describe_now(slot)
                self._table.free(slot)

    def _is_emitter(self, slot: int, odds: float, kin: int) -> bool:
        table = self._table
        track = table.tracks[slot]
        if track["identity"] >= 0:
            return True
        if (kin == kinship.UNDECIDED or track["unaligned"]) and track["trains"] < _LONGEST_DOUBT:
            return False
        return newcomers.is_real(
            slot, odds, table.tracks, table.slots, self._typical, table.coverages, table.noise
        )

    def _find_kin(self, slot: int, time: float) -> int:
        table = self._table
        return kinship.find_kin(
            slot, time, table.tracks, table.spans, table.slots, self._typical, table.coverages, table.noise
        )

    def _gather_hops(self, slot: int, time: float, window: int) -> bool:
        table = self._table
        count = newcomers.find_hops(
            slot,
            table.tracks,
            table.slots,
            self._typical,
            self._union,
            table.coverages,
            table.noise,
            self._hops,
        )
        if not count:
            return False
        slot, *others = self._hops[:count].tolist()
        for other in others:
            slot = self._merge(slot, other, time, window)
        track = table.tracks[slot]
        track["hopping"] = True
        track["means"][CARRIER] = (track["lowest_hz"] + track["highest_hz"]) / 2
        schedule.restate_gaps(track)
        windows.correct_gaps(table.pages, slot, track["mean_gap_s"])
        table.refresh(slot)
        self.review(slot, time, window)
        return True

    def _merge(self, one: int, other: int, time: float, window: int) -> int:
        """Merge two tracks and return the survivor: one that is named, else confirmed, else the older."""
        table = self._table
        tracks = table.tracks
        survivor, absorbed = sorted(
            (one, other),
            key=lambda it: (tracks[it]["identity"] < 0, not tracks[it]["confirmed"], tracks[it]["number"]),
        )
        is_news = tracks[absorbed]["confirmed"] and not tracks[survivor]["confirmed"]
        self._reporter.describe_now(absorbed)
        windows.pour(table.pages, tracks, absorbed, survivor, window)
        is_sizeable = min(tracks[one]["trains"], tracks[other]["trains"]) > 1
        if kinship.merge(tracks[survivor], tracks[absorbed], self._typical, table.noise) and is_sizeable:
            windows.correct_gaps(table.pages, survivor, tracks[survivor]["mean_gap_s"])
        if is_news:
            self._reporter.add_rows(np.array([survivor]), time, window)
        numbers = tracks["number"][[absorbed, survivor]].tolist()
        self._reporter.events.append(Merge(time=time, absorbed=numbers[0], survivor=numbers[1]))
        table.free(absorbed)
        table.refresh(survivor)
        return survivor

    def _split(self, slot: int, intruder: int) -> None:
        table = self._table
        copy = table.duplicate(slot)
        splitting.part(table.tracks[slot], table.tracks[copy], intruder)
        windows.correct_gaps(table.pages, slot, table.tracks[slot]["mean_gap_s"])
        table.refresh(slot)
        table.refresh(copy)


def _rest(track: Record) -> int:
    """Return how many trains may pass until a confirmed track's next review."""
    if track["trains"] < _MATURITY:
        return int(min(max(track["trains"] // 2, 1), HISTORY // 2))
    is_steady = track["period_s"] and track["on_time_share"] > 0.9 and track["missed_share"] < 0.2
    return 8 * HISTORY if is_steady else HISTORY
