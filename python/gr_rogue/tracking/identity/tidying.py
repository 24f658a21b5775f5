"""The tracks that have fallen silent: giving slight ones to their emitters, and forgetting stale ones."""

import numpy as np

from gr_rogue.tracking.context import Context
from gr_rogue.tracking.features.reporting import Reporter
from gr_rogue.tracking.identity import kinship, shadows
from gr_rogue.tracking.identity.life import note_offered
from gr_rogue.tracking.identity.merging import Merger
from gr_rogue.tracking.identity.shares import choose_surplus
from gr_rogue.tracking.identity.table import TrackTable
from gr_rogue.tracking.layout import HISTORY, PROVES_SIGNAL
from gr_rogue.tracking.tables import Table


class Tidier:
    """Goes through all tracks now and then, since a review comes only with a transmission."""

    def __init__(self, context: Context, table: TrackTable, reporter: Reporter) -> None:
        self._table, self._reporter, self._merger = table, reporter, Merger(context, table, reporter)
        self._context, self._tally, self._tuned = context.table, context.site["tally"], context.tuned.review
        self._sort_db = context.tuned.junk.sort_db
        self._reunion, self._passing_share = context.tuned.reunion, context.tuned.haunt.passing_share

    def tidy(self, time: float, window: int) -> None:
        """Offer lone transmissions to the emitters that they may be outliers of, and forget stale tracks."""
        tuned, lives = self._tuned, self._table.used["life"]
        self._trace_strays(lives, time)
        is_slight = (lives["trains"] < HISTORY) & (lives["identity"] < 0) & ~lives["offered"]
        is_slight &= lives["host"] == 0
        is_slight &= lives["confirmed"] | (lives["junk_density"] == 0)
        is_due = is_slight & (lives["number"] > 0) & (time - lives["last_seen"] > tuned.offering_s)
        for slot in np.flatnonzero(is_due).tolist():
            if lives["number"][slot]:
                self._offer(slot, time, window)
        self._forget_emitters(lives, time)
        self._forget_strays(self._table.used, time)

    def _forget_emitters(self, lives: Table, time: float) -> None:
        tuned, absence_s = self._tuned, self._absences_s(lives, time)
        self._forget(lives["confirmed"], absence_s, tuned.most_emitters, tuned.emitter_memory_s)
        # Names that were heard once, as false decodes are, get only the room that emitters leave.
        room = max(tuned.most_emitters - np.count_nonzero(lives["confirmed"]), tuned.most_unconfirmed)
        self._forget((lives["identity"] >= 0) & ~lives["confirmed"], absence_s, room, tuned.emitter_memory_s)

    def _forget_strays(self, used: Table, time: float) -> None:
        tuned, lives = self._tuned, used["life"]
        silence_s = time - lives["last_seen"]
        is_bare = used["pattern"]["audience"] < tuned.bare_audience
        is_bare &= ~used["signature"]["counts"][:, PROVES_SIGNAL].any(axis=1)
        staleness_s = np.where(is_bare, tuned.bare_staleness * silence_s, silence_s)
        # One that noise has fed for days only grows wider, and would at last pass for something.
        age_s = time - lives["first_seen"]
        is_sink = (lives["trains"] > HISTORY) & (lives["host"] == 0) & (age_s > tuned.unconfirmed_memory_s)
        staleness_s[is_sink] = np.inf
        is_stray, is_infant = _are_strays(lives), silence_s <= tuned.infancy_s
        self._forget(is_stray & ~is_infant, staleness_s, tuned.most_unconfirmed, tuned.unconfirmed_memory_s)
        self._forget(is_stray & is_infant, silence_s, tuned.most_emitters, tuned.infancy_s)

    def _trace_strays(self, lives: Table, time: float) -> None:
        """Give the strays that are pieces of an emitter's trains to that emitter. They teach it nothing."""
        is_stray = _are_strays(lives) & (lives["host"] == 0) & (lives["junk_density"] == 0)
        strays = np.flatnonzero(is_stray & (lives["traced_until"] < lives["last_seen"]))
        sources = np.empty_like(strays)
        shadows.find_sources(strays, sources, time, self._table.tracks, self._context)
        for stray, source in zip(strays[sources >= 0].tolist(), sources[sources >= 0].tolist(), strict=True):
            self._merger.tell_of_merge(stray, source, time)
            self._table.free(stray)

    def _offer(self, slot: int, time: float, window: int) -> None:
        tracks, kin = self._table.tracks, kinship.find_kin(slot, time, self._table.slots, self._context)
        if kin >= 0 and tracks["signature"]["hopping"][slot]:
            # With no carrier to tell by, it may be one more of that model, and must have time to send again.
            silence_s = time - self._table.lives["last_seen"][slot]
            if silence_s < self._tuned.offering_gaps * tracks["schedule"]["mean_gap_s"][kin]:
                return
        life = self._table.lives[slot]
        is_passed = tracks["pattern"]["haunt"]["passing"][slot] > self._passing_share
        if kin >= 0 or not is_passed or time > life["last_seen"] + self._reunion.offering_s:
            note_offered(life)
        if kin >= 0:
            self._merger.merge(slot, kin, time, window)

    def _absences_s(self, lives: Table, time: float) -> Table:
        """Return for how long each track has gone unheard, leaving out the time when the site was down."""
        tally = self._tally
        heard_until = min(time, tally["turn"] + self._tuned.longest_quiet_s)
        absences_s: Table = heard_until - lives["last_seen"] - (tally["downtime_s"] - lives["downtime_s"])
        return absences_s

    def _forget(self, among: Table, silence_s: Table, most: int, memory_s: float) -> None:
        is_stale = silence_s > memory_s
        doomed, slots = np.flatnonzero(among & is_stale), np.flatnonzero(among & ~is_stale)
        if len(slots) > most:
            # The strongest listener of its first burst answers for a track.
            links = self._table.tracks["pattern"]["links"][slots, 0]
            sorts = links["power_db"] // self._sort_db
            # One that has stayed for long may rest for long, so passers-by go first.
            lives = self._table.lives
            stay_s = (lives["last_seen"][slots] - lives["first_seen"][slots]) * lives["confirmed"][slots]
            staleness = silence_s[slots] / (stay_s + self._tuned.infancy_s)
            surplus = choose_surplus(links["listener"], sorts, staleness, len(slots) - most)
            doomed = np.append(doomed, slots[surplus])
        for slot in doomed.tolist():
            self._reporter.describe_now(slot)
            self._table.free(slot)


def _are_strays(lives: Table) -> Table:
    strays: Table = (lives["number"] > 0) & ~lives["confirmed"] & (lives["identity"] < 0)
    return strays
