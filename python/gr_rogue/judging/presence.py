"""Whether an emitter stays or only visits, from the times at which it was heard.

There is no one rule for a street and a field of sensors. A newcomer stays once it has outdone, by a wide
margin, every visitor like it that the site saw while learning.
"""

import math
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from gr_rogue.quantities import modulation_code
from gr_rogue.records import FEATURES, WINDOWS, Emitter, FeatureRow

DAY_S = 86400.0
#: How often an emitter is heard is counted in slots of this length. A longer silence ends a visit.
SLOT_S = 600.0
#: A newcomer must outdo the visitors like it by this factor.
_MARGIN = 2.0
# Passers-by are gone within a minute or two, and a car that stops at the lights within five.
_LEAST_STAY_S, _LONGEST_GUESS_S, _LEAST_STAY_AMONG_VISITORS_S = 120.0, 180.0, 300.0
#: No passer-by keeps sending for so long, however long a stream of them may last.
LONGEST_VISIT_S = 5400.0
#: Passers-by come in every hour of the day, but fill less than this share of its slots.
VAGUE_SHARE = 0.5
_PARTING_SHARE = 0.4
# Passers-by fill so many times their usual share of slots in a busy hour, up to this share.
_BUSY_HOUR, _MOST_BUSY_SHARE = 1.5, 0.8
#: A neighbour's car leaves and returns in fewer of a day's slots, and so does one that parks for a while.
VISITING_SLOTS = 12
# So few passers-by in a day hardly ever come four in a row.
_FEW_SLOTS = 6
# A busy street makes some 100,000 runs of them in a year, so a run this unlikely is no chance.
_RUN_CHANCE = 2e-7
_RUSH_S = 3 * 3600.0
# Visitors of a sort are ordinary once so many have come and gone, or one has at a site with so many in all.
_ORDINARY = 3
# A neighbour's car may keep a period for a gap or two, by chance.
_BEATS_AMONG_VISITORS = 4
# Cheap timers keep their period to well within this, and may miss a few beats.
_PERIOD_ERROR, _MOST_MISSED = 0.015, 4
# Transmissions this close are one event, such as a door that opens and shuts.
_SAME_EVENT_S = 60.0
# Crystals of one model differ by up to this, and so many are its other traits' factors.
_SAME_CARRIER, _SAME_BITRATE, _SAME_SIZE = 150e-6, 1.25, 2.5
# A hopper's channels lie within so many spreads of their mean.
_SAME_SPREADS = 2.0

_CARRIER, _SPREAD, _BANDWIDTH, _BITRATE, _MODULATION = map(
    FEATURES.index, ("carrier_hz", "carrier_spread_hz", "bandwidth_hz", "bitrate", "modulation")
)
_DURATIONS = [FEATURES.index(f"duration_s_l1_w{window + 1}") for window in range(WINDOWS)]


class Radio(Struct, array_like=True):
    """The little that a brief visit tells of a transmitter."""

    carrier_hz: float
    bandwidth_hz: float | None
    bitrate: float | None
    duration_s: float | None
    modulation: float | None
    model: str | None
    #: How widely it hops.
    spread_hz: float = 0.0

    @classmethod
    def of_row(cls, row: FeatureRow) -> "Radio":
        values = [*row.values[[_BANDWIDTH, _BITRATE]], np.fmax.reduce(row.values[_DURATIONS])]
        bandwidth_hz, bitrate, duration_s, code = (
            float(it) if it > 0 else None for it in (*values, row.values[_MODULATION])
        )
        spread_hz = float(np.nan_to_num(row.values[_SPREAD]))
        return cls(float(row.values[_CARRIER]), bandwidth_hz, bitrate, duration_s, code, row.model, spread_hz)

    @classmethod
    def of_emitter(cls, it: Emitter) -> "Radio":
        code = modulation_code(it.modulation) if it.modulation else None
        return cls(it.carrier_hz, it.bandwidth_hz, None, it.duration_s, code, it.model)

    @property
    def hops(self) -> bool:
        return self.spread_hz > _SAME_CARRIER * abs(self.carrier_hz)

    def is_near(self, other: "Radio") -> bool:
        """Tell whether the two are on one channel."""
        reach_hz = max(_SAME_CARRIER * abs(self.carrier_hz), self.bandwidth_hz or 0.0)
        reach_hz += _SAME_SPREADS * max(self.spread_hz, other.spread_hz)
        return abs(self.carrier_hz - other.carrier_hz) <= reach_hz

    def is_like(self, other: "Radio") -> bool:
        """Tell whether the two could be of one make. What either lacks counts for nothing."""
        return self.is_near(other) and all(
            not (own and theirs) or max(own / theirs, theirs / own) <= factor
            for own, theirs, factor in (
                (self.modulation, other.modulation, 1.0),
                (self.bitrate, other.bitrate, _SAME_BITRATE),
                (self.bandwidth_hz, other.bandwidth_hz, _SAME_SIZE),
                (self.duration_s, other.duration_s, _SAME_SIZE),
            )
        )

    def is_of_a_make_with(self, other: "Radio") -> bool:
        """As `is_like`, but a decoder knows best."""
        return self.model == other.model if self.model and other.model else self.is_like(other)


class Visitor(Struct, array_like=True):
    """An emitter that did not stay."""

    emitter: str
    radio: Radio
    #: Its longest visit, and the most slots of a day in which it was heard.
    visit_s: float
    slots: int
    #: It had long been silent, and was not merely slow.
    has_left: bool
    #: It may have been any number of visitors of one sort.
    is_vague: bool = False


class Patience(NamedTuple):
    """How much a newcomer must show before it counts as staying. Any one of these is enough."""

    #: One visit of this length, with so many times in it.
    visit_s: float
    times: int
    #: So many slots in a day, or so many gaps in a row that keep one period.
    slots: int
    beats: int
    #: Visitors like it are ordinary here.
    is_expected: bool = False
    #: Or so many slots within a few hours: more than all its like filled in a day.
    rush_slots: float = math.inf


def find_patience(
    emitter: str, radio: Radio, visitors: Sequence[Visitor], resident_models: Collection[str], window_s: float
) -> Patience:
    """Return how long to wait for an emitter, going by the visitors that the site has had."""
    # Short windows are for sites at which everything is quick.
    scale = min(1.0, 2 * window_s / SLOT_S)
    gone = sorted(visitor.visit_s for visitor in visitors if visitor.has_left)
    usual_s = _MARGIN * gone[len(gone) * 9 // 10] if gone else 0.0
    patience = Patience(min(max(_LEAST_STAY_S * scale, usual_s), _LONGEST_GUESS_S), 3, 3, 2)
    kin = [it for it in visitors if it.emitter == emitter or (radio.model and it.radio.model == radio.model)]
    is_told_apart = radio.model is not None and not kin and all(it.radio.model for it in visitors)
    if not (radio.model and (kin or radio.model in resident_models)):
        kin = [it for it in visitors if it.emitter == emitter or radio.is_like(it.radio)]
    others_gone = sum(_ORDINARY if it.is_vague else it.has_left and it.emitter != emitter for it in kin)
    if not (
        (others_gone and max(others_gone, len(gone)) >= _ORDINARY) or any(it.emitter == emitter for it in kin)
    ):
        return patience
    least_s, is_expected = _LEAST_STAY_AMONG_VISITORS_S * scale, others_gone >= _ORDINARY
    among = outlast(Patience(least_s, 4, 0, _BEATS_AMONG_VISITORS, is_expected), kin)
    if is_told_apart:
        # It is of a new model, which may yet be one more make of the same thing.
        return Patience(min(among.visit_s, SLOT_S), 4, min(among.slots, 2 * patience.slots), patience.beats)
    return among


def outlast(patience: Patience, visitors: Sequence[Visitor]) -> Patience:
    """Return a patience that is also enough to outdo these visitors."""
    return patience._replace(
        visit_s=max([patience.visit_s, *(_MARGIN * it.visit_s for it in visitors)]),
        slots=max([patience.slots, *(round(_MARGIN * (it.slots + 1)) for it in visitors)]),
    )


def comes_and_goes(visitor: Visitor) -> bool:
    """Tell whether an emitter that has stayed is yet heard no more than a parked car is."""
    return _MARGIN * visitor.visit_s <= LONGEST_VISIT_S and visitor.slots <= VISITING_SLOTS


def is_thoroughfare(radio: Radio, visitors: Sequence[Visitor]) -> bool:
    """Tell whether passers-by of any make are ordinary on a radio's channel."""
    return (
        sum(_ORDINARY if it.is_vague else it.has_left for it in visitors if radio.is_near(it.radio))
        >= _ORDINARY
    )


def stays(times: Sequence[float], patience: Patience) -> bool:
    """Tell whether an emitter that was heard at these times, in order, is here long or often enough."""
    visit = visits(times)[-1]
    span_s = visit[-1] - visit[0]
    is_lasting = span_s >= patience.visit_s and len(visit) >= patience.times
    if is_lasting and max(later - earlier for earlier, later in pairwise(visit)) < 0.7 * span_s:
        return True
    if times[-1] - times[0] < patience.visit_s:
        return False
    slots = count_slots([time for time in times if time > times[-1] - DAY_S])
    is_habitual = patience.beats < _BEATS_AMONG_VISITORS and count_slots(times) >= _MARGIN * patience.slots
    is_rush = count_slots([time for time in times if time > times[-1] - _RUSH_S]) >= patience.rush_slots
    return slots >= patience.slots or is_habitual or is_rush


def longest_run_s(times: Sequence[float]) -> float:
    """Return for how long passers-by may follow each other on a track, going by its day before this visit."""
    began = visits(times)[-1][0]
    slots = count_slots([time for time in times if began - DAY_S < time < began])
    share = min(_BUSY_HOUR * max(slots - _FEW_SLOTS, 0) * SLOT_S / DAY_S, _MOST_BUSY_SHARE)
    return SLOT_S / 2 * math.log(_RUN_CHANCE) / math.log(share) if share else 0.0


def has_been_found_again(times: Sequence[float]) -> bool:
    """Tell whether an emitter that is heard only in passing was still there at a later pass."""
    return times[-1] - times[0] > SLOT_S


def visits(times: Sequence[float]) -> list[Sequence[float]]:
    """Cut times at their long silences."""
    starts = [0, *(place for place in range(1, len(times)) if times[place] - times[place - 1] > SLOT_S)]
    return [times[start:end] for start, end in pairwise([*starts, len(times)])]


def count_slots(times: Sequence[float], slot_s: float = SLOT_S) -> int:
    """Count the slots that it takes to hold some times."""
    count, end = 0, -math.inf
    for time in times:
        if time >= end:
            count, end = count + 1, time + slot_s
    return count


def keeps_a_period(times: Sequence[float], beats: int, least_s: float = 0.0) -> bool:
    """Tell whether the last gaps between events, so many and for so long, are all a few times one period."""
    events = [later for earlier, later in pairwise([-math.inf, *times]) if later - earlier > _SAME_EVENT_S]
    beats = max(beats, sum(time > events[-1] - least_s for time in events))
    gaps_s = [later - earlier for earlier, later in pairwise(events[-beats - 1 :])]
    if len(gaps_s) < beats:
        return False
    ratios = [gap_s / min(gaps_s) for gap_s in gaps_s]
    return all(ratio < _MOST_MISSED + 0.5 and abs(ratio - round(ratio)) < _PERIOD_ERROR for ratio in ratios)


def is_resident(
    times: Sequence[float], end: float, learn_s: float, window_s: float, *, is_vague: bool
) -> bool:
    """Tell whether an emitter stayed through a site's learning, when nothing was known of visitors."""
    if is_vague:
        slot_s = max(min(SLOT_S, learn_s / 24), window_s)
        return count_slots(times, slot_s) >= VAGUE_SHARE * learn_s / slot_s
    slot_s = max(learn_s / 24, window_s)
    if count_slots(times, slot_s) >= learn_s / slot_s / 3:
        return True
    spans_s = [visit[-1] - visit[0] for visit in visits(times)]
    is_here = end - times[-1] < min(SLOT_S, learn_s / 6)
    if max(spans_s) >= min(learn_s / 6, 3 * 3600.0) or (is_here and spans_s[-1] >= min(learn_s / 24, 3600.0)):
        return True
    is_due = len(times) > 1 and end - times[-1] < (_MOST_MISSED + 1) * (times[-1] - times[0]) / (
        len(times) - 1
    )
    return is_due and keeps_a_period(times, 3)


def _length_s(visit: Sequence[float]) -> float:
    """Leave out a silence that makes up much of a visit: another passer-by may have followed the first."""
    span_s, gap_s = (
        visit[-1] - visit[0],
        max((later - earlier for earlier, later in pairwise(visit)), default=0.0),
    )
    return span_s - gap_s * (gap_s > max(_PARTING_SHARE * span_s, SLOT_S / 2))


def describe_visitor(
    emitter: str, radio: Radio, times: Sequence[float], end: float, *, is_vague: bool
) -> Visitor:
    """Sum up an emitter that is no resident, as of `end`."""
    longest_gap_s = max((later - earlier for earlier, later in pairwise(times)), default=0.0)
    return Visitor(
        emitter=emitter,
        radio=radio,
        visit_s=max(map(_length_s, visits(times))),
        slots=max(count_slots([it for it in times if start <= it < start + DAY_S]) for start in times),
        has_left=is_vague or end - times[-1] > max(SLOT_S, _MOST_MISSED * longest_gap_s),
        is_vague=is_vague,
    )
