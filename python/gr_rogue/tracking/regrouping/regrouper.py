"""Putting right the tracks that only moving listeners hear.

The tracker must place each transmission as it comes. In passing it has little to go by, so two units of one
model end up in one track, or one unit in two. Over several passes their beats, carriers and places tell them
apart. So every few minutes the last hours are sorted again, and the tracks are made to agree.
"""

import numpy as np

from gr_rogue.formats.ground import Position, to_coordinates
from gr_rogue.tracking.context import Context
from gr_rogue.tracking.features.reporting import Reporter
from gr_rogue.tracking.features.windows import correct_gaps
from gr_rogue.tracking.identity.haunt import note_sorting, restate_haunt
from gr_rogue.tracking.identity.life import begin_apart, confirm, restate_life
from gr_rogue.tracking.identity.merging import Merger
from gr_rogue.tracking.identity.schedule import fit_schedule, restate_gaps, restate_history
from gr_rogue.tracking.identity.signature import restate_traits
from gr_rogue.tracking.identity.table import TrackTable
from gr_rogue.tracking.layout import CARRIER, HISTORY, PROVES_SIGNAL
from gr_rogue.tracking.regrouping.logbook import Logbook
from gr_rogue.tracking.regrouping.search import DATING_TRAIN, Group, Sorting
from gr_rogue.tracking.tables import Record, Table

#: About a pass or two.
EVERY_S = 600.0
#: A track is made anew from its trains once it has gained and lost this share of its latest.
_TELLING_SHARE = 0.1
#: So many trains that no other emitter would take, and half as many with a clear signal, are an emitter.
_SURE_TRAINS = 8
#: The trains of one pass share a shadow, so that it takes so many to halve the variance of a place.
_TRAINS_PER_PLACE = 3


class Regrouper:
    """Sorts the trains in a `Logbook` again, and acts on the result."""

    def __init__(self, context: Context, table: TrackTable, reporter: Reporter, logbook: Logbook) -> None:
        self._context, self._table, self._logbook = context, table, logbook
        self._reporter, self._merger = reporter, Merger(context, table, reporter)

    def regroup(self, time: float, window: int) -> None:
        """Sort what has been heard up to `time`."""
        logbook = self._logbook
        logbook.follow(self._reporter.events)
        logbook.forget(time)
        logbook.realign()
        # Each sort is kept to itself, or a hopper would take in the emitters on its channels.
        for hopping in (False, True):
            self._sort(hopping, time, window)
        logbook.entries["is_fresh"] = False

    def _sort(self, hopping: bool, time: float, window: int) -> None:
        logbook, entries = self._logbook, self._logbook.entries
        slots, established = self._choose_tracks(entries, hopping)
        places, firsts, train_of = self._find_trains(entries, slots)
        active = np.unique(entries["track"][places][entries["is_fresh"][places]]).tolist()
        if not active:
            return
        (trains, origin), before = logbook.describe(entries[firsts]), entries["track"][firsts]
        if hopping:
            signatures = self._table.tracks["signature"][[slots[it] for it in before.tolist()]]
            # A carrier tells no more than the band, over which its channels are spread evenly.
            trains["variances"][:, CARRIER] += (signatures["highest_hz"] - signatures["lowest_hz"]) ** 2 / 12
        sorting = Sorting(trains, before, active=active, established=established)
        sorting.improve()

        after, groups = sorting.labels, {}
        for label, group in sorting.groups.items():
            number = label
            if label < 0:
                first_seen = float(trains["time"][group.members[DATING_TRAIN]])
                slot, number = self._divide(slots[_commonest(before[group.members])], first_seen)
                slots[number], after[group.members] = slot, number
            groups[number] = group
        # A track that has lost all its trains goes, and its past with it, to the one that has the most.
        heirs = {it: _commonest(after[before == it]) for it in slots.keys() - set(after.tolist())}
        for number, heir in sorted(heirs.items()):
            if self._table.lives["confirmed"][slots[number]]:
                survivor = self._merger.merge(slots[number], slots[heir], time, window)
                # Either may have survived.
                for labels in (before, entries["track"]):
                    labels[labels == number] = heir
                slots[heir] = survivor
            else:
                self._table.free(slots[number])

        was, now, sent = entries["track"][places], after[train_of], entries["leads"][places]
        for label, group in groups.items():
            track, own = self._table.tracks[slots[label]], places[now == label]
            restate_life(
                track["life"],
                trains=len(group.members) - np.count_nonzero(before == label),
                transmissions=np.count_nonzero(sent[now == label]) - np.count_nonzero(sent[was == label]),
                last=(entries["time"][own].max(), entries["end"][own].max()),
            )
            note_sorting(track["pattern"]["haunt"], time)
            latest = np.flatnonzero((before == label) | (after == label))[-HISTORY:]
            if np.mean(before[latest] != after[latest]) > _TELLING_SHARE:
                self._restate(slots[label], group, trains[group.members], origin)
            if label in active and _is_overlooked(track["life"], trains[group.members]):
                confirm(track["life"], 1)
                self._reporter.add_rows(np.array([slots[label]]), time, window, is_first=True)
            entries["track"][own] = track["life"]["number"]
        moved = places[was != now]
        self._reporter.assign(entries["key"][moved], entries["track"][moved])

    def _choose_tracks(self, entries: Table, hopping: bool) -> tuple[dict[int, int], set[int]]:
        """Return the slots of the tracks that may be sorted by their numbers, and those that are older."""
        used, tuned = self._table.used, self._context.tuned
        lives, signatures = used["life"], used["signature"]
        numbers, counts = np.unique(entries["track"][entries["leads"]], return_counts=True)
        is_plain = np.isin(lives["number"], numbers) & (lives["identity"] < 0) & (lives["host"] == 0)
        is_plain &= ~(lives["is_host"] | signatures["continuous"]) & (signatures["hopping"] == hopping)
        is_plain &= used["pattern"]["haunt"]["passing"] > tuned.haunt.passing_share
        # One that keeps its beat and is never lost rides along, and its places would tear it apart.
        is_steady = used["schedule"]["on_time_share"] > tuned.review.steady_on_time_share
        is_plain &= used["pattern"]["haunt"]["was_lost"] | ~(is_steady & (used["schedule"]["period_s"] > 0))
        is_older = lives["first_seen"] < entries["time"].min(initial=np.inf) - tuned.schedule.longest_train_s
        # A few trains must not overrule what many before them have taught.
        is_plain &= ~is_older | np.isin(lives["number"], numbers[counts >= HISTORY])
        slots = dict(zip(lives["number"][is_plain].tolist(), np.flatnonzero(is_plain).tolist(), strict=True))
        return slots, set(lives["number"][is_plain & is_older].tolist())

    def _find_trains(self, entries: Table, slots: dict[int, int]) -> tuple[Table, Table, Table]:
        """Return where those tracks' entries are, where each train begins, and each entry's train."""
        places = np.flatnonzero(np.isin(entries["track"], list(slots)))
        places = places[np.lexsort((entries["time"][places], entries["track"][places]))]
        tracks, times, ends = (entries[name][places] for name in ("track", "time", "end"))
        begins = np.ones(len(places), bool)
        pause_s = self._context.tuned.schedule.train_pause_s
        begins[1:] = (tracks[1:] != tracks[:-1]) | (times[1:] > ends[:-1] + pause_s)
        order = np.argsort(times[begins], kind="stable")
        return places, places[begins][order], np.argsort(order)[np.cumsum(begins) - 1]

    def _divide(self, slot: int, first_seen: float) -> tuple[int, int]:
        """Return the slot and number of a new emitter, which begins as a copy of the one in `slot`."""
        table = self._table
        copy, number = table.duplicate(slot)
        begin_apart(table.lives[copy], number, first_seen)
        table.pages[copy] = table.pages[slot]
        owners = table.pages["track"][copy]
        owners[owners == table.lives["number"][slot]] = number
        table.refresh(copy)
        return copy, number

    def _restate(self, slot: int, group: Group, trains: Table, origin: Position) -> None:
        """Make a track anew from its trains."""
        table, profile = self._table, group.profile[0]
        track, means = table.tracks[slot], profile["means"].copy()
        longitude, latitude = to_coordinates(origin, complex(profile["east"], profile["north"]))
        variance_m2 = _TRAINS_PER_PLACE / (1 / trains["place_m2"]).sum()
        restate_haunt(track["pattern"]["haunt"], latitude, longitude, variance_m2)
        means[CARRIER] += profile["drift"] * (trains["time"][-1] - profile["middle"])
        restate_traits(track["signature"], means, profile["scales"] * trains["variances"].mean(axis=0))
        restate_history(track["schedule"], trains["time"], trains["traits"][:, CARRIER])
        fit_schedule(track, self._context.table)
        restate_gaps(track["schedule"])
        correct_gaps(table.pages, table.tracks, slot)
        table.refresh(slot)
        if track["life"]["confirmed"]:
            self._reporter.mention([slot])


def _is_overlooked(life: Record, trains: Table) -> bool:
    """Tell whether a track is an emitter, although the tracker has yet to confirm it."""
    clear = np.count_nonzero(~np.isnan(trains["traits"][:, PROVES_SIGNAL]).all(axis=1))
    is_doubtful = life["junk_density"] or life["unaligned"] or life["held"] or life["shadowed"] > 1
    return (
        len(trains) >= _SURE_TRAINS and clear >= _SURE_TRAINS / 2 and not (life["confirmed"] or is_doubtful)
    )


def _commonest(labels: Table) -> int:
    values, counts = np.unique(labels, return_counts=True)
    return int(values[counts.argmax()])
