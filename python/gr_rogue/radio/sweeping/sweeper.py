"""From a listener's reports on each visit to those of a sweep: each signal once, and each range's status."""

import math
import statistics
from collections import defaultdict, deque
from dataclasses import dataclass, field

from msgspec.structs import replace

from gr_rogue.radio.sweeping.hops import Hop, News
from gr_rogue.radio.sweeping.tour import NEWS_S, Tour
from gr_rogue.ranges import PAUSE_S
from gr_rogue.records import Observation, Report, Status

_STATUS_S = 10.0
#: Two measurements of one narrow signal's carrier agree within this.
_SAME_HZ = 5e3
#: A signal that lasts this share of a visit was on throughout.
_WHOLE_SHARE = 0.9
#: A floor this far above the quieter hops' around it holds a signal that fills the band.
_FILLED_DB, _NEIGHBOURS, _QUIET_SHARE = 5.0, 16, 0.2
#: A hop gets less gain after so many visits in a row that clip, and more after so many with room to spare.
_CLIPPED_SHARE, _CLIPPED_VISITS = 1e-3, 3
_ROOMY_DB, _ROOMY_VISITS = -28.0, 5
_CUT_DB, _MOST_CUT_DB = 8.0, 48.0
#: A receiver's images lie at least this far below their parents.
_IMAGE_DB = 20.0
#: A signal's skirts and spurs lie within this of it, and are so much weaker. What is this clear may be real.
_SKIRT_HZ, _SKIRT_DB, _PLAIN_SNR_DB = 60e3, 25.0, 16.0
#: Of a signal on the DC line, the detector leaves nothing but such remains.
_DC_SKIRT_DB = 10.0
#: In a filled hop, a signal this wide is a part of the filling unless it is so much denser.
_PART_HZ, _DENSER_DB = 50e3, 10.0
#: A fainter burst may be noise, and is no reason to return.
_CLEAR_SNR_DB = 10.0
#: Something new is looked at again after so long, and then so often while it stays on.
_FIRST_LOOK_S, _LOOK_S = 0.7, 1.7
#: Timers are often set to a minute or a whole part of one, so a look a minute later is likelier to hear more.
#: It takes so many visits for a look to come about.
_MINUTE_S, _LOOK_VISITS, _TIMED_SPELLS = 60.0, 2, 5
#: Few transmissions last longer, unless they stay on.
_STAYING_S = 30.0
#: A radio that takes turns with others, as DMR and TETRA do, pauses for no longer than this.
_SLOTS_S = 0.05


@dataclass
class _Account:
    """The visits to one range since its last status."""

    clipped_shares: list[float] = field(default_factory=list)
    is_heard: bool = False


class Sweeper:
    """Sifts a listener's reports as its radio follows a `Tour`, and tells the tour what is going on."""

    def __init__(self, tour: Tour) -> None:
        self._tour = tour
        self._heard: list[Observation] = []
        self._accounts: dict[tuple[float, float], _Account] = defaultdict(_Account)
        #: Hops to look at again, and when.
        self._reminders: deque[tuple[float, Hop]] = deque()
        self._since: float | None = None
        self._last: Status | None = None

    def push(self, reports: list[Report], cut_db: float = 0.0) -> list[Report]:
        """Take reports from samples that had `cut_db` less gain. A status ends a visit."""
        told: list[Report] = []
        for report in reports:
            if isinstance(report, Observation):
                self._heard.append(report)
                continue
            heard, self._heard = self._heard, []
            if hop := self._hop_of(report.center_hz):
                told += self._end_visit(hop, report, heard, cut_db)
        return told

    def flush(self) -> list[Report]:
        """Return a status for each range, of the time since the last."""
        if not (last := self._last) or self._since is None:
            return []
        statuses: list[Report] = []
        floors: dict[tuple[float, float], list[float]] = defaultdict(list)
        for hop in self._tour.hops:
            floors[hop.span] += [] if hop.noise_db is None else [hop.noise_db]
        for (low_hz, high_hz), noises_db in floors.items():
            account = self._accounts[low_hz, high_hz]
            if noises_db or account.clipped_shares:
                is_deaf = bool(account.clipped_shares) and not account.is_heard
                status = replace(
                    last,
                    time=self._since,
                    duration_s=last.time + last.duration_s - self._since,
                    center_hz=(low_hz + high_hz) / 2,
                    samp_rate=high_hz - low_hz,
                    noise_db=None if is_deaf or not noises_db else round(_quiet_db(noises_db), 2),
                    clipped_share=statistics.median_low(account.clipped_shares or [0.0]),
                    sweep_s=round(self._tour.sweep_s, 1),
                    hop_rate=last.samp_rate,
                )
                statuses.append(status)
        self._accounts.clear()
        self._since = None
        return statuses

    def _hop_of(self, center_hz: float) -> Hop | None:
        """Some radios tune only near what they are asked for."""
        hop_at = self._tour.hop_at
        return hop_at.get(center_hz) or min(
            self._tour.hops, key=lambda hop: abs(hop.middle_hz - center_hz), default=None
        )

    def _end_visit(self, hop: Hop, visit: Status, heard: list[Observation], cut_db: float) -> list[Report]:
        told: list[Report] = []
        last = self._last
        if last and not -_STATUS_S < visit.time - last.time - last.duration_s < _STATUS_S:
            # The radio was away, or the clock has stepped.
            told += self.flush()
            self._reminders.clear()
        self._last, self._since = visit, visit.time if self._since is None else self._since
        self._ease_gain(hop, visit, heard)
        hop.noise_db = None if visit.noise_db is None else visit.noise_db + cut_db
        account = self._accounts[hop.span]
        account.clipped_shares.append(visit.clipped_share)
        account.is_heard |= visit.noise_db is not None

        hops = self._tour.hops
        place = hops.index(hop) if hop in hops else 0
        around = hops[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS + 1]
        beside = [
            it for other in hops[max(place - 1, 0) : place + 2] if other is not hop for it in other.latest
        ]
        for it in heard:
            it.power_db = round(it.power_db + cut_db, 2)
        # The detector may miss a steady signal in one visit, and yet find its image.
        parents = heard + [it for it in hop.latest if it.continuous]
        own = [it for it in heard if _is_own(it, hop, beside) and not _is_image(it, parents, visit)]
        on_dc = [it for it in hop.latest if abs(it.carrier_hz - visit.center_hz) < _SAME_HZ]
        own = [
            it for it in own if not (_is_skirt(it, heard, _SKIRT_DB) or _is_skirt(it, on_dc, _DC_SKIRT_DB))
        ]
        own = _join_slots(own, visit)
        for filling in _filling(hop, visit, around, cut_db):
            own = [*(it for it in own if not _is_part(it, filling)), filling]
        hop.look_s = -math.inf
        for it in own:
            self._note(it, hop, visit)
        self._remind(visit.time + _LOOK_VISITS * (visit.time - last.time if last else 0.0))
        # What is on the DC line or under an image cannot be heard now, and so has not been missed.
        hop.latest = own + [it for it in hop.latest if it in on_dc or _is_image(it, own, visit)]
        told += sorted(own, key=lambda it: it.time)
        return told + (self.flush() if visit.time + visit.duration_s - self._since >= _STATUS_S else [])

    def _remind(self, time: float) -> None:
        while self._reminders and self._reminders[0][0] <= time:
            self._reminders.popleft()[1].look_s = self._tour.clock_s

    def _note(self, heard: Observation, hop: Hop, visit: Status) -> None:
        """Mark an observation, and the hop if it is worth a return."""
        is_whole = (heard.duration_s or 0.0) >= min(_WHOLE_SHARE * visit.duration_s, 1.0)
        heard.swept = True
        heard.continuous = is_whole and any(_is_same(heard, before) for before in hop.latest)
        heard.cut_short = (heard.cut_short or is_whole) and not heard.continuous
        channel = round(heard.carrier_hz / (step_hz := _reach_hz(heard)))
        known = {round(step * step_hz / _SAME_HZ) for step in (channel - 1, channel, channel + 1)}
        if (heard.snr_db or 0.0) >= _CLEAR_SNR_DB or is_whole:
            self._watch(heard, hop, round(channel * step_hz / _SAME_HZ), known, is_whole)
            if not is_whole:
                hop.bursty_s = self._tour.clock_s

    def _watch(self, heard: Observation, hop: Hop, channel: int, known: set[int], is_whole: bool) -> None:
        """Keep a hop's news. The `known` channels are those that an observation may be on."""
        now_s = self._tour.clock_s
        news = {at: it for at, it in hop.news.items() if now_s - it.since_s < NEWS_S}
        if hop.visits > 2 and known.isdisjoint(hop.channels):
            news[channel] = News(since_s=now_s)
        hop.channels.add(channel)
        for at in known & news.keys():
            it = news[at]
            if now_s - it.heard_s > PAUSE_S:
                it.spells += 1
                if is_whole and it.spells < _TIMED_SPELLS:
                    self._reminders.append((heard.time + _MINUTE_S, hop))
            it.heard_s, it.is_long, age_s = now_s, it.is_long or heard.continuous, now_s - it.since_s
            if not (it.is_long or any(_is_same(heard, before) for before in hop.latest)):
                hop.look_s = now_s + _FIRST_LOOK_S
            elif heard.continuous and age_s < _STAYING_S:
                hop.look_s = now_s + _LOOK_S
            elif heard.continuous and it.spells == 1 and age_s > PAUSE_S:
                # What stays on is heard at every turn, and needs no returns.
                del news[at]
        hop.news = news

    @staticmethod
    def _ease_gain(hop: Hop, visit: Status, heard: list[Observation]) -> None:
        """Only what is always on costs a hop its sensitivity."""
        loudest_db = max([visit.noise_db or -math.inf, *(it.power_db for it in heard)])
        if visit.clipped_share > _CLIPPED_SHARE:
            hop.strain = max(hop.strain, 0) + 1
        else:
            hop.strain = min(hop.strain, 0) - 1 if loudest_db < _ROOMY_DB else 0
        if hop.strain >= _CLIPPED_VISITS or (hop.strain > 0 and hop.cut_db):
            hop.cut_db, hop.strain = min(hop.cut_db + _CUT_DB, _MOST_CUT_DB), 0
        elif hop.strain <= -_ROOMY_VISITS:
            hop.cut_db, hop.strain = max(hop.cut_db - _CUT_DB, 0.0), 0


def _reach_hz(heard: Observation) -> float:
    """How far its carrier may be measured off, in steps of a factor of four."""
    return _SAME_HZ * 4 ** max(0, math.ceil(math.log((heard.bandwidth_hz or 1.0) / (8 * _SAME_HZ), 4)))


def _is_same(one: Observation, other: Observation) -> bool:
    return abs(one.carrier_hz - other.carrier_hz) <= min(_reach_hz(one), _reach_hz(other))


def _join_slots(heard: list[Observation], visit: Status) -> list[Observation]:
    """Make one observation of the bursts on a channel, if they recur throughout the visit."""
    channels: list[list[Observation]] = []
    for it in sorted(heard, key=lambda it: it.carrier_hz):
        if not (channels and _is_same(it, channels[-1][0])):
            channels.append([])
        channels[-1].append(it)
    joined = []
    for bursts in channels:
        starts = [*sorted(it.time for it in bursts), visit.time + visit.duration_s]
        ends = [visit.time, *sorted(it.time + (it.duration_s or 0.0) for it in bursts)]
        if len(bursts) > 1 and all(start - end < _SLOTS_S for start, end in zip(starts, ends, strict=True)):
            longest = max(bursts, key=lambda it: it.duration_s or 0.0)
            joined.append(replace(longest, time=visit.time, duration_s=round(visit.duration_s, 6)))
        else:
            joined += bursts
    return joined


def _is_own(heard: Observation, hop: Hop, beside: list[Observation]) -> bool:
    """A signal on the border of two hops stays with the one that reported it first."""
    reach_hz = max(_SAME_HZ, (heard.bandwidth_hz or 0.0) / 2)
    if hop.low_hz + reach_hz < heard.carrier_hz < hop.high_hz - reach_hz:
        return True
    is_near = hop.low_hz - reach_hz <= heard.carrier_hz <= hop.high_hz + reach_hz
    return is_near and not any(_is_same(heard, it) for it in beside if it.continuous or it.cut_short)


def _is_image(heard: Observation, together: list[Observation], visit: Status) -> bool:
    """A visit may be too short for the detector to tell. A real signal is heard from the other centre."""
    mirrored_hz = 2 * visit.center_hz - heard.carrier_hz
    return any(
        _density_db(other) > _density_db(heard) + _IMAGE_DB
        and abs(other.carrier_hz - mirrored_hz) < _SAME_HZ + (other.bandwidth_hz or 0.0) / 2
        for other in together
    )


def _is_skirt(heard: Observation, together: list[Observation], weaker_db: float) -> bool:
    narrowness_db = 10 * math.log10(min((heard.bandwidth_hz or _SAME_HZ) / _SAME_HZ, 1.0))
    return (heard.snr_db or 0.0) + narrowness_db < _PLAIN_SNR_DB and any(
        other.power_db > heard.power_db + weaker_db
        and abs(other.carrier_hz - heard.carrier_hz) < _SKIRT_HZ
        and (other.bandwidth_hz or 0.0) < _PART_HZ
        for other in together
    )


def _is_part(heard: Observation, filling: Observation) -> bool:
    """Against a floor that a wide signal has raised, the detector finds that signal's edges."""
    return (heard.bandwidth_hz or 0.0) > _PART_HZ and _density_db(heard) < _density_db(filling) + _DENSER_DB


def _density_db(heard: Observation) -> float:
    return heard.power_db - 10 * math.log10(max(heard.bandwidth_hz or 0.0, _SAME_HZ))


def _quiet_db(noises_db: list[float]) -> float:
    return sorted(noises_db)[int(_QUIET_SHARE * len(noises_db))]


def _filling(hop: Hop, visit: Status, around: list[Hop], cut_db: float) -> list[Observation]:
    """To the detector, a signal that is wider than the band is only a higher floor."""
    # With less gain, the converter's own noise seems louder.
    others_db = [it.noise_db for it in around if it.noise_db is not None and not it.cut_db]
    if hop.noise_db is None or not others_db:
        return []
    excess_db = hop.noise_db - _quiet_db(others_db)
    if excess_db < _FILLED_DB + cut_db:
        return []
    width_hz = hop.high_hz - hop.low_hz
    filling = Observation(
        listener=visit.listener,
        time=visit.time,
        duration_s=round(visit.duration_s, 6),
        carrier_hz=round(hop.middle_hz, 1),
        bandwidth_hz=round(width_hz, 1),
        power_db=round(hop.noise_db + 10 * math.log10(width_hz / visit.samp_rate), 2),
        snr_db=round(excess_db, 1),
        modulation="unknown",
        clipped=visit.clipped_share > _CLIPPED_SHARE,
    )
    return [filling]
