"""The course of a track: born, confirmed as an emitter, merged with its kin, split, and forgotten."""

from collections.abc import Callable

import numpy as np

from gr_rogue.records import Merge
from gr_rogue.tracking.context import Context
from gr_rogue.tracking.features import windows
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
    note_offered,
    open_review,
    postpone,
)
from gr_rogue.tracking.identity.schedule import fit_schedule, restate_gaps
from gr_rogue.tracking.identity.shares import choose_surplus
from gr_rogue.tracking.identity.signature import make_hopper, notice_hopping, notice_staying
from gr_rogue.tracking.identity.table import TrackTable
from gr_rogue.tracking.layout import HISTORY, PROVES_SIGNAL
from gr_rogue.tracking.listeners.votes import may_be_double
from gr_rogue.tracking.tables import Record, Table


class Reviewer:
    """Looks at a track now and then, as a whole and beside the others."""

    def __init__(self, context: Context, table: TrackTable, reporter: Reporter) -> None:
        self._table, self._reporter = table, reporter
        self._context, self._tally = context.table, context.site["tally"]
        self._tuned, self._fewest_trains = context.tuned.review, context.tuned.newcomers.fewest_trains
        self._sort_db = context.tuned.junk.sort_db
        self._novel, self._companion_rest = context.tuned.repertoire, context.tuned.companions.rest
        self._renaming = context.tuned.renaming
        self._reunion, self._passing_share = context.tuned.reunion, context.tuned.haunt.passing_share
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
            self._split(slot, intruder)
            return
        elif not is_confirmed and schedule["period_s"] and self._accompany(slot, time):
            return
        elif seeks_hops and not track["signature"]["hopping"] and self._gather_hops(slot, time, window):
            return
        kin = self._find_kin(slot, time) if is_curious else kinship.NOBODY
        if kin < 0 and is_named and trains <= self._renaming.last_trains and schedule["period_s"]:
            kin = self._find_former_self(slot, time)
        if kin >= 0:
            self.merge(slot, kin, time, window)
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
                self.merge(slot, double, time, window, is_double=True)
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
            self._correct_gaps(slot)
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
        """Tell whether a track is, or until now was, another's companion."""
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
            self._tell_of_merge(slot, host, time)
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
            self.tidy(time, window)

    def tidy(self, time: float, window: int) -> None:
        """Offer lone transmissions to the emitters that they may be outliers of, and forget stale tracks."""
        tuned, used = self._tuned, self._table.used
        lives = used["life"]
        self._trace_strays(lives, time)
        is_slight = (lives["trains"] < HISTORY) & (lives["identity"] < 0) & ~lives["offered"]
        is_slight &= lives["host"] == 0
        is_slight &= lives["confirmed"] | (lives["junk_density"] == 0)
        is_due = is_slight & (lives["number"] > 0) & (time - lives["last_seen"] > tuned.offering_s)
        for slot in np.flatnonzero(is_due).tolist():
            if lives["number"][slot]:
                self._offer(slot, time, window)
        exists, silence_s = lives["number"] > 0, time - lives["last_seen"]
        absence_s = self._absences_s(lives, time)
        is_emitter = lives["confirmed"] | (lives["identity"] >= 0)
        self._forget(lives["confirmed"], absence_s, tuned.most_emitters, tuned.emitter_memory_s)
        # Names that were heard once, as false decodes are, get only the room that emitters leave.
        room = max(tuned.most_emitters - np.count_nonzero(lives["confirmed"]), tuned.most_unconfirmed)
        self._forget((lives["identity"] >= 0) & ~lives["confirmed"], absence_s, room, tuned.emitter_memory_s)
        is_bare = used["pattern"]["audience"] < tuned.bare_audience
        is_bare &= ~used["signature"]["counts"][:, PROVES_SIGNAL].any(axis=1)
        staleness_s = np.where(is_bare, tuned.bare_staleness * silence_s, silence_s)
        # One that noise has fed for days only grows wider, and would at last pass for something.
        age_s = time - lives["first_seen"]
        is_sink = (lives["trains"] > HISTORY) & (lives["host"] == 0) & (age_s > tuned.unconfirmed_memory_s)
        staleness_s[is_sink] = np.inf
        is_stray, is_infant = exists & ~is_emitter, silence_s <= tuned.infancy_s
        self._forget(is_stray & ~is_infant, staleness_s, tuned.most_unconfirmed, tuned.unconfirmed_memory_s)
        self._forget(is_stray & is_infant, silence_s, tuned.most_emitters, tuned.infancy_s)

    def _trace_strays(self, lives: Table, time: float) -> None:
        """Give the strays that are pieces of an emitter's trains to that emitter. They teach it nothing."""
        is_stray = (lives["number"] > 0) & ~lives["confirmed"] & (lives["identity"] < 0)
        is_stray &= (lives["host"] == 0) & (lives["junk_density"] == 0)
        strays = np.flatnonzero(is_stray & (lives["traced_until"] < lives["last_seen"]))
        sources = np.empty_like(strays)
        shadows.find_sources(strays, sources, time, self._table.tracks, self._context)
        for stray, source in zip(strays[sources >= 0].tolist(), sources[sources >= 0].tolist(), strict=True):
            self._tell_of_merge(stray, source, time)
            self._table.free(stray)

    def _tell_of_merge(self, absorbed: int, survivor: int, time: float) -> None:
        lost, kept = self._table.lives["number"][[absorbed, survivor]].tolist()
        self._reporter.events.append(Merge(time=time, absorbed=lost, survivor=kept))

    def _offer(self, slot: int, time: float, window: int) -> None:
        tracks, kin = self._table.tracks, self._find_kin(slot, time)
        if kin >= 0 and tracks["signature"]["hopping"][slot]:
            # With no carrier to tell by, it may be one more of that model, and must have time to send again.
            silence_s = time - self._table.lives["last_seen"][slot]
            if silence_s < self._tuned.offering_gaps * tracks["schedule"]["mean_gap_s"][kin]:
                return
        life = self._table.lives[slot]
        if kin >= 0 or not self._is_passed(slot) or time > life["last_seen"] + self._reunion.offering_s:
            note_offered(life)
        if kin >= 0:
            self.merge(slot, kin, time, window)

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
            slot = self.merge(slot, other, time, window)
        restate(table.tracks[slot])
        restate_gaps(table.tracks[slot]["schedule"])
        self._correct_gaps(slot)
        table.refresh(slot)
        self.review(slot, time, window)
        return True

    def merge(self, one: int, other: int, time: float, window: int, *, is_double: bool = False) -> int:
        """Merge two tracks and return the survivor: one that is named, else confirmed, else the older.

        Of two names, the later is the one in use.
        """
        table = self._table
        lives = {slot: table.lives[slot] for slot in (one, other)}
        survivor, absorbed = sorted(
            lives, key=lambda it: (lives[it]["identity"] < 0, not lives[it]["confirmed"], lives[it]["number"])
        )
        if lives[absorbed]["identity"] >= 0:
            absorbed, survivor = sorted(lives, key=lambda it: lives[it]["number"])
        kept, lost = lives[survivor], lives[absorbed]
        is_news, is_sizeable = (
            lost["confirmed"] and not kept["confirmed"],
            min(kept["trains"], lost["trains"]) > 1,
        )
        self._reporter.describe_now(absorbed)
        windows.pour(table.pages, table.tracks, absorbed, survivor, window, self._context)
        if (
            kinship.merge(table.tracks[survivor], table.tracks[absorbed], is_double, self._context)
            and is_sizeable
        ):
            self._correct_gaps(survivor)
        if is_news:
            self._reporter.add_rows(np.array([survivor]), time, window)
        self._tell_of_merge(absorbed, survivor, time)
        table.free(absorbed)
        table.refresh(survivor)
        return survivor

    def _split(self, slot: int, intruder: int) -> None:
        table = self._table
        copy, number = table.duplicate(slot)
        splitting.split(table.tracks[slot], table.tracks[copy], number, intruder, self._context)
        self._correct_gaps(slot)
        table.refresh(slot)
        table.refresh(copy)

    def _correct_gaps(self, slot: int) -> None:
        windows.correct_gaps(self._table.pages, self._table.tracks, slot)
