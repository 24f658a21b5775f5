"""A track's life: who it is, when and how often it was heard, and how far its review has come."""

import math

from gr_rogue.jit import inner
from gr_rogue.tracking.layout import DURATION, HISTORY, NAME
from gr_rogue.tracking.tables import Record, record_type

LIFE = record_type(
    # Zero marks a free slot.
    number="i8",
    identity=NAME,
    confirmed="?",
    # It has had its one chance to be adopted as an outlier of another track.
    offered="?",
    # Its last transmission came from a listener that is out of step.
    unaligned="?",
    # It waits to be confirmed, because its listener may have changed.
    held="?",
    # How many strays like its bursts come for each second and hertz, where a listener is noisy.
    junk_density="f8",
    # How many runs of collisions it has taken in since it was last heard cleanly.
    blends="i4",
    # The number of the track that it is a companion or a channel of, or zero; and whether it has had any.
    host="i8",
    is_host="?",
    # How unlike all that the site had heard its first transmission was, and whether that confirmed it.
    novelty="f4",
    unheard_of="?",
    # The train from which it has looked like a part of another track, or zero.
    alike_from="i8",
    # The log-odds that its trains are spurs of louder ones, and the last train that was weighed for that.
    shadowed="f4",
    traced_until="f8",
    # How many of the site's recent strays lay in its trains, and how many the site had had by the last.
    sheddings="f4",
    shed_at="i8",
    first_seen="f8",
    last_seen="f8",
    last_end="f8",
    # The site's downtime as of then.
    downtime_s="f8",
    transmissions="i8",
    trains="i8",
    # The number of trains at which it is next reviewed.
    review_at="i8",
)


@inner
def begin_life(life: Record, number: int, transmission: Record) -> None:
    """Make a blank track the one that will take this transmission first."""
    life.number, life.identity = number, transmission.identity
    life.first_seen = life.last_seen = life.last_end = transmission.time


@inner
def count_transmission(life: Record, transmission: Record, repeats: bool, site: Record) -> None:
    """Count a transmission, which begins a train unless it `repeats`."""
    life.transmissions += 1
    life.trains += not repeats
    life.blends, life.unaligned = 0, transmission.unaligned
    life.last_seen, life.downtime_s = max(life.last_seen, transmission.time), site.tally.downtime_s
    duration_s = transmission.measured[DURATION]
    lasted_s = min(duration_s, site.tuned.life.longest_burst_s) if duration_s > 0 else 0.0
    life.last_end = max(life.last_end, transmission.time + lasted_s)


@inner
def is_accounted_for(life: Record) -> bool:
    """Tell whether a track's bursts are no strays."""
    return life.confirmed or life.held or life.host > 0


@inner
def note_junk(life: Record, density: float) -> None:
    """Take in how densely junk falls that is like the transmission that was just counted."""
    life.junk_density += (density - life.junk_density) / min(life.transmissions, HISTORY)


@inner
def review_within(life: Record, trains: int) -> None:
    """Bring the next review forward."""
    life.review_at = min(life.review_at, life.trains + trains)


@inner
def note_likeness(life: Record, is_alike: bool) -> None:
    """Note whether a track now looks like a part of another."""
    life.alike_from = (life.alike_from or life.trains) * is_alike


@inner
def note_shadow(life: Record, time: float, odds: float, site: Record) -> None:
    """Add what one train says of the track being made of spurs."""
    tuned = site.tuned.shadows
    life.shadowed = min(max(life.shadowed + odds, -tuned.most_against), tuned.most_odds)
    life.traced_until = time


@inner
def note_shedding(life: Record, site: Record) -> None:
    """Count the site's latest stray as one that lay in this track's train."""
    fading = math.exp((life.shed_at - site.tally.strays) / site.tuned.shadows.stray_memory)
    life.sheddings, life.shed_at = life.sheddings * fading + 1, site.tally.strays


@inner
def _settle(life: Record, site: Record) -> None:
    life.review_at = life.trains + (site.tuned.life.settling_trains if life.confirmed else 1)


@inner
def merge_life(life: Record, absorbed: Record, blends: int, site: Record) -> None:
    """Add the life of an absorbed track."""
    if absorbed.first_seen < life.first_seen:
        life.first_seen, life.unheard_of = absorbed.first_seen, absorbed.unheard_of
    life.last_seen = max(life.last_seen, absorbed.last_seen)
    life.last_end = max(life.last_end, absorbed.last_end)
    life.downtime_s = max(life.downtime_s, absorbed.downtime_s)
    life.transmissions += absorbed.transmissions
    life.trains += absorbed.trains
    life.confirmed |= absorbed.confirmed
    life.blends = blends
    _settle(life, site)


@inner
def split_life(track: Record, copy: Record, number: int, site: Record) -> None:
    """Make a track's copy a newcomer, once the two have shared out the history."""
    old, new = track.life, copy.life
    new.number, new.confirmed, new.first_seen = number, False, copy.schedule.history[0].time
    new.is_host = new.unheard_of = False
    new.alike_from = new.shadowed = 0
    new.trains = new.transmissions = copy.schedule.remembered
    old.trains, old.transmissions = old.trains - new.trains, old.transmissions - new.trains
    for it in (track, copy):
        it.life.last_seen = it.life.last_end = it.schedule.history[it.schedule.remembered - 1].time
        _settle(it.life, site)


def open_review(life: Record) -> None:
    """Have a track reviewed again at its next train, unless this review confirms it."""
    life["review_at"], life["offered"], life["held"] = life["trains"] + 1, False, False


def postpone(life: Record, trains: int) -> None:
    """Put the next review off by so many trains."""
    life["review_at"] += trains


def hold(life: Record) -> None:
    """Have a track reviewed again at each round of chores."""
    life["held"] = True


def confirm(life: Record, rest: int) -> None:
    """Take a track for an emitter, and leave it alone for `rest` trains."""
    life["confirmed"], life["review_at"] = True, life["trains"] + rest


def accompany(life: Record, host: Record, rest: int) -> None:
    """Make a track a companion, and leave it alone for `rest` trains."""
    life["host"], life["confirmed"], life["review_at"] = host["number"], False, life["trains"] + rest
    host["is_host"] = True


def note_novelty(life: Record, novelty: float) -> None:
    """Note how unlike all that came before a new track is."""
    life["novelty"] = novelty


def confirm_unheard_of(life: Record) -> None:
    """Take a track for an emitter at once, since nothing else at the site could have made it."""
    life["unheard_of"] = True
    confirm(life, 1)


def note_offered(life: Record) -> None:
    """Note that a track has been offered to the emitters that it may be an outlier of."""
    life["offered"] = True


def begin_apart(life: Record, number: int, first_seen: float) -> None:
    """Make a track's copy an emitter of its own, which has yet to be given its trains."""
    life["number"], life["first_seen"], life["unheard_of"] = number, first_seen, False
    life["trains"] = life["transmissions"] = life["alike_from"] = life["review_at"] = 0


def restate_life(life: Record, *, trains: int, transmissions: int, last: tuple[float, float]) -> None:
    """Count what a track has gained from others or lost to them. `last` spans its last transmission."""
    life["trains"] = max(life["trains"] + trains, 1)
    life["transmissions"] = max(life["transmissions"] + transmissions, 1)
    life["review_at"] += trains
    life["last_seen"], life["last_end"] = last
