"""A named sensor that has only drawn a new id, as many do with a new battery."""

from gr_rogue.jit import compiled
from gr_rogue.tracking.identity.succession import mean_pattern_fit, silence_odds, succession
from gr_rogue.tracking.identity.track import typify
from gr_rogue.tracking.tables import Record, Table


def find_lapsed(track: Record, tracks: Table, tuned: Record) -> Table:
    """Return the slots of lasting, named emitters of a track's period that stopped before it began."""
    lives, period_s = tracks["life"], track["schedule"]["period_s"]
    pause_s = track["life"]["first_seen"] - lives["last_seen"]
    is_lapsed = (lives["identity"] >= 0) & (pause_s > 0) & (pause_s < tuned.longest_pause_s)
    is_lapsed &= lives["last_seen"] - lives["first_seen"] > tuned.shortest_life_s
    is_lapsed &= abs(tracks["schedule"]["period_s"] - period_s) < tuned.same_period * period_s
    slots: Table = is_lapsed.nonzero()[0]
    return slots


@compiled
def find_former_self(slot: int, lapsed: Table, now: float, tracks: Table, context: Table) -> int:
    """Return the slot of the `lapsed` emitter whose radio and place a track has, or -1."""
    site = context[0]
    young, tuned = tracks[slot], site.tuned.renaming
    typical, best, best_odds = typify(young, site), -1, tuned.least_odds
    for index in lapsed:
        old = tracks[index]
        has_stopped = silence_odds(old, now, site) > site.tuned.kinship.stopping_odds
        if has_stopped and mean_pattern_fit(old, young, typical, site) > -tuned.worst_pattern:
            odds = succession(old, young, typical, site)
            if odds > best_odds:
                best, best_odds = index, odds
    return best
