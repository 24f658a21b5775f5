"""The course of a track: born, confirmed as an emitter, and merged with its kin or split."""

from collections.abc import Callable

import numpy as np

from gr_rogue.tracking.context import Context
from gr_rogue.tracking.features.reporting import Reporter
from gr_rogue.tracking.identity import (
    companions,
    fragments,
    hops,
    kinship,
    newcomers,
    renaming,
    repertoire,
    shadows,
    splitting,
)
from gr_rogue.tracking.identity.life import (
    accompany,
    confirm,
    confirm_unheard_of,
    hold,
    note_novelty,
    open_review,
    postpone,
)
from gr_rogue.tracking.identity.merging import Merger
from gr_rogue.tracking.identity.schedule import fit_schedule, restate_gaps
from gr_rogue.tracking.identity.signature import make_hopper, notice_hopping, notice_staying
from gr_rogue.tracking.identity.table import TrackTable
from gr_rogue.tracking.identity.tidying import Tidier
from gr_rogue.tracking.layout import HISTORY
from gr_rogue.tracking.listeners.votes import may_be_double
from gr_rogue.tracking.tables import Record


class Reviewer:
    """Looks at a track now and then, as a whole and beside the others."""

    def __init__(self, context: Context, table: TrackTable, reporter: Reporter) -> None:
        self._table, self._reporter = table, reporter
        self._context, self._tally = context.table, context.site["tally"]
        self._tuned, self._fewest_trains = context.tuned.review, context.tuned.newcomers.fewest_trains
        self._merger, self.tidier = Merger(context, table, reporter), Tidier(context, table, reporter)
        self._novel, self._companion_rest = context.tuned.repertoire, context.tuned.companions.rest
        self._renaming = context.tuned.renaming
        self._passing_share = context.tuned.haunt.passing_share
        self._gathered = np.empty(hops.MOST_HOPS, np.int64)

    def review(self, slot: int, time: float, window: int) -> None:
        """Review a track that has just been heard, and make a row of it if it has news."""
        life = self._table.lives[slot]
        trains = int(life["trains"])
        open_review(life)
        if not life["confirmed"] and self._gather_fragments(slot, time, window):
            return
        if trains == 1:
            self._welcome(slot, time, window)
        elif trains < self._fewest_trains and life["novelty"] >= self._novel.new:
            self._announce(slot, time, window)
        elif life["identity"] >= 0 or (trains >= self._fewest_trains and not self._accompany(slot, time)):
            self._examine(slot, trains, time, window)

    def _examine(self, slot: int, trains: int, time: float, window: int) -> None:
        tuned, life = self._tuned, self._table.lives[slot]
        is_named, is_confirmed = life["identity"] >= 0, life["confirmed"]
        is_unproven = life["unaligned"] and not (is_named or is_confirmed)
        if is_unproven and time < life["first_seen"] + tuned.clock_doubt_s:
            return
        if life["junk_density"] and not (is_named or is_confirmed):
            # Junk gives thousands of tracks train after train, and each review looks at all the others.
            postpone(life, int(trains * tuned.junk_rest))
        track = self._table.tracks[slot]
        schedule = track["schedule"]
        odds, chain = self._fit_schedule(slot, track, trains)
        is_young, is_steady = trains < tuned.maturity or not is_confirmed, self._is_steady(schedule)
        is_due = not is_steady and trains // tuned.rest % tuned.curious_rests == 0
        is_renewed = time < schedule["habit_since"] + tuned.maturity * schedule["habit_s"]
        is_curious = is_young or is_due or is_renewed or life["alike_from"] or self._is_passed(slot)
        seeks_hops = trains <= tuned.early_hop_trains or (
            trains >= tuned.late_hop_trains
            and is_curious
            and (trains <= tuned.last_hop_trains or not is_steady)
        )
        if not (is_named or is_confirmed) and track["signature"]["hopping"]:
            notice_staying(track, self._context)
            self._table.refresh(slot)
        if is_named:
            notice_hopping(track, self._context)
        elif intruder := splitting.find_intruder(track, odds, chain, self._context):
            self._merger.split(slot, intruder)
            return
        elif not track["signature"]["hopping"]:
            # The period that it has just shown may be a hopper's cycle.
            is_channel = not is_confirmed and schedule["period_s"] and self._accompany(slot, time)
            if is_channel or (seeks_hops and self._gather_hops(slot, time, window)):
                return
        kin = self._find_kin(slot, time) if is_curious else kinship.NOBODY
        if kin < 0 and is_named and trains <= self._renaming.last_trains and schedule["period_s"]:
            kin = self._find_former_self(slot, time)
        if kin >= 0:
            self._merger.merge(slot, kin, time, window)
        elif is_confirmed or is_named or self._is_emitter(slot, odds, kin):
            if not (is_named or is_confirmed) and may_be_double(
                slot, time, self._table.tracks, self._context
            ):
                hold(life)
                return
            confirm(life, tuned.renewed_rest if is_renewed else self._rest(schedule, trains))
            if is_young:
                self._reporter.add_rows(np.array([slot]), time, window, is_first=not is_confirmed)

    def heal(self, doubles: list[tuple[int, int]], time: float, window: int) -> None:
        """Give emitters the doubles that a listener's step made of them, and review the tracks on hold."""
        lives = self._table.lives
        for slot, double in doubles:
            if lives["number"][slot] and lives["number"][double] and not lives["host"][double]:
                self._merger.merge(slot, double, time, window, is_double=True)
        for slot in np.flatnonzero(lives["held"]).tolist():
            if self._table.lives["held"][slot]:
                self.review(slot, time, window)

    def _fit_schedule(self, slot: int, track: Record, trains: int) -> tuple[float, int]:
        schedule = track["schedule"]
        had_period = bool(schedule["period_s"])
        fit = fit_schedule(track, self._context)
        is_found = not had_period and trains <= HISTORY and schedule["period_s"]
        if is_found and schedule["missed_share"] > self._tuned.restating_missed_share:
            restate_gaps(schedule)
            self._merger.correct_gaps(slot)
        return fit

    def _rest(self, schedule: Record, trains: int) -> int:
        """Return how many trains may pass until a confirmed track's next review."""
        tuned = self._tuned
        if trains < tuned.eager_trains and schedule["period_s"]:
            return 1
        if trains < tuned.maturity:
            return min(max(int(trains * tuned.young_rest), 1), tuned.longest_young_rest)
        return tuned.steady_rest if self._is_steady(schedule) else tuned.rest

    def _is_passed(self, slot: int) -> bool:
        return bool(self._table.tracks["pattern"]["haunt"]["passing"][slot] > self._passing_share)

    def _is_steady(self, schedule: Record) -> bool:
        tuned = self._tuned
        return bool(
            schedule["period_s"]
            and schedule["on_time_share"] > tuned.steady_on_time_share
            and schedule["missed_share"] < tuned.steady_missed_share
        )

    def _announce(self, slot: int, time: float, window: int) -> None:
        confirm_unheard_of(self._table.lives[slot])
        self._reporter.add_rows(np.array([slot]), time, window)

    def _accompany(self, slot: int, time: float) -> bool:
        """Tell whether a track is, or until now was, another's companion or one of a hopper's channels."""
        table, life = self._table, self._table.lives[slot]
        if life["confirmed"] and life["trains"] >= self._tuned.maturity:
            return False
        host = companions.find_host(slot, table.tracks, self._context)
        if host < 0:
            host = hops.find_cycler(slot, table.tracks, self._context)
        if host < 0:
            was_companion = bool(life["host"])
            if was_companion:
                table.free(slot)
            return was_companion
        if not life["host"]:
            self._reporter.describe_now(slot)
            table.dismiss_companions(slot)
            self._merger.tell_of_merge(slot, host, time)
        accompany(life, table.lives[host], self._companion_rest)
        return True

    def _welcome(self, slot: int, time: float, window: int) -> None:
        tuned = self._tuned
        novelty = repertoire.note_sort(slot, self._table.tracks, self._context)
        if novelty:
            note_novelty(self._table.lives[slot], novelty)
        if novelty >= self._novel.plainly_new:
            self._announce(slot, time, window)
        elif self._table.lives["identity"][slot] >= 0:
            self._reporter.mention([slot])
        elif hops.presume_hopping(slot, self._table.tracks, self._context):
            self._table.refresh(slot)
        elif time >= self._tally["hops_sought_at"] + tuned.hop_search_s:
            self._tally["hops_sought_at"] = time
            self._gather_hops(slot, time, window)
        # Slots fill from the start, so a high one means that there are as many tracks.
        if slot > tuned.flood_factor * (tuned.most_emitters + tuned.most_unconfirmed):
            self.tidier.tidy(time, window)

    def _is_emitter(self, slot: int, odds: float, kin: int) -> bool:
        life, tuned = self._table.lives[slot], self._tuned
        if shadows.is_shadow(slot, self._table.tracks, self._context):
            return False
        longest = tuned.longest_likeness if kin == kinship.ALIKE else tuned.longest_doubt
        if (kin != kinship.NOBODY or life["unaligned"]) and life["trains"] < longest:
            return False
        return newcomers.is_real(slot, odds, self._table.tracks, self._context)

    def _find_kin(self, slot: int, time: float) -> int:
        return kinship.find_kin(slot, time, self._table.slots, self._context)

    def _find_former_self(self, slot: int, time: float) -> int:
        table, model = self._table, self._reporter.model
        if not model(slot):
            return kinship.NOBODY
        lapsed = renaming.find_lapsed(table.tracks[slot], table.used, self._renaming)
        lapsed = lapsed[[model(it) == model(slot) for it in lapsed.tolist()]] if len(lapsed) else lapsed
        return renaming.find_former_self(slot, lapsed, time, table.tracks, self._context)

    def _gather_hops(self, slot: int, time: float, window: int) -> bool:
        count = hops.find_hops(slot, self._table.tracks, self._gathered, self._context)
        return self._gather(count, make_hopper, time, window)

    def _gather_fragments(self, slot: int, time: float, window: int) -> bool:
        count = fragments.find_fragments(slot, self._table.tracks, self._gathered, self._context)
        return self._gather(count, splitting.widen, time, window)

    def _gather(self, count: int, restate: Callable[[Record], None], time: float, window: int) -> bool:
        """Make one track of those that a search has gathered, and `restate` its carrier."""
        if not count:
            return False
        table = self._table
        slot, *others = self._gathered[:count].tolist()
        for other in others:
            slot = self._merger.merge(slot, other, time, window)
        restate(table.tracks[slot])
        restate_gaps(table.tracks[slot]["schedule"])
        self._merger.correct_gaps(slot)
        table.refresh(slot)
        self.review(slot, time, window)
        return True
