"""What a sweep hears, gathered by channel.

A sweep hears each frequency for a hundredth of the time, which shows neither a period nor a whole
transmission. So its observations are not told apart by their habits. All on one channel are one emitter.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from operator import itemgetter

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from gr_rogue.quantities import TRAITS
from gr_rogue.ranges import PAUSE_S, Coverage, SweptRanges
from gr_rogue.records import Emitter, Observation, Occupant, Status
from gr_rogue.tracking.crystals import Crystals, Held
from gr_rogue.tracking.tables import Record, Table
from gr_rogue.tracking.timeline.ordering import Entry

#: Reports are taken at whole multiples of this, so that the result does not depend on how they are cut.
_STEP_S = 1.0
#: Half the usual spacing of narrow channels, and how far a dongle's crystal wanders.
_REACH_HZ, _REACH_SHARE = 6e3, 8e-6
#: A narrower signal counts as this wide. Otherwise a pause in speech would seem far denser and clearer.
_NARROW_HZ = 6e3
#: One transmitter's measured widths differ by up to this factor.
_WIDTH_FACTOR = 4.0
#: Wide channels explain what they cover to this share, unless it is this much denser than they ever were.
_WIDE_HZ, _COVERED_SHARE, _DENSER_DB = 50e3, 0.7, 10.0
#: What stays on is heard within so many sweeps, even if it is on the DC line at every other.
_MISSING_SWEEPS = 4
#: Two neighbours that are heard as one so often and for so long, and neither by itself, are a third signal.
_MOST_BLENDS, _LONGEST_BLEND_S = 4, 600.0
#: A fainter channel is an emitter only once it has been heard so often.
_CLEAR_SNR_DB, _FEWEST_FAINT = 10.0, 3
_STRAY_MEMORY_S = 3600.0
#: A channel that has not changed much is told of this often.
_TELLING_S = 300.0
_MEAN_OF = 32
MOST_CHANNELS = 8192


class _Channel(Struct):
    track: int
    occupant: Occupant
    #: Its clearest observation.
    sample: Observation
    sightings: int = 0
    is_emitter: bool = False
    mean_db: dict[str, float] = {}
    density_db: float = -1000.0
    #: When its present spell began, and since when it has been there at every visit.
    spell_since: float = 0.0
    on_since: float = 0.0
    #: The listeners that have heard it since then.
    on_at: set[str] = set()
    #: How often and since when it has been heard only as one with a neighbour.
    blends: int = 0
    blended_since: float = 0.0
    told: Occupant | None = None


class OccupancyState(Struct):
    """All that an `Occupancy` needs to go on where another stopped."""

    waiting: list[Entry] = []
    channels: list[_Channel] = []
    ranges: SweptRanges = field(default_factory=SweptRanges)
    coverage: Coverage = field(default_factory=Coverage)
    #: The observations of radios that have yet to be aligned with the channels.
    held: list[Held] = []
    #: Each listener's observations in the open window.
    counts: dict[str, int] = {}


class Occupancy:
    """Takes the reports of sweeps in their turn.

    Parameters
    ----------
    tally : record
        The tracker's, by which tracks are numbered.
    name_track : callable
        Gives a track's id.
    """

    def __init__(self, state: OccupancyState, tally: Record, name_track: Callable[[int], str]) -> None:
        self._state, self._tally, self._name_track = state, tally, name_track
        self._mentioned: dict[int, _Channel] = {}
        self._crystals = Crystals(state.ranges, state.held, self._narrow_channels_hz, _distinct_carriers_hz)
        self._index()

    @property
    def due_at(self) -> float:
        """When `work` is next to be called."""
        waiting = self._state.waiting
        return (waiting[0][0] // _STEP_S + 1) * _STEP_S if waiting else math.inf

    def divert(self, entries: list[Entry]) -> list[Entry]:
        """Keep the reports of sweeps, and return all but their observations."""
        own = [it for it in entries if (it[2].swept if isinstance(it[2], Observation) else it[2].sweep_s)]
        if not own:
            return entries
        self._state.waiting += own
        return [it for it in entries if isinstance(it[2], Status) or not it[2].swept]

    def work(self, time: float, before: float) -> tuple[list[Occupant], list[int], list[int]]:
        """Take the reports `before` a turn. Return the news as of `time`, and their keys and tracks."""
        state, news, keys, tracks = self._state, [], [], []
        for key, heard in self._take(before):
            channel = self._hear(self._place(heard), heard)
            keys.append(key)
            tracks.append(channel.track)
            if channel.is_emitter and _is_news(channel.occupant, channel.told):
                it = channel.occupant
                it.time, it.emitter = time, self._name_track(channel.track)
                it.swept_s = state.coverage.swept_s(it.carrier_hz)
                channel.told = replace(it, peak_db=dict(it.peak_db))
                news.append(channel.told)
                self._mentioned[channel.track] = channel
        return news, keys, tracks

    def mention_all(self) -> None:
        """Have every emitter described."""
        self._mentioned |= {it.track: it for it in self._state.channels if it.is_emitter}

    def take_emitters(self) -> list[Emitter]:
        """Describe the channels that have been in the news since the last call."""
        mentioned, self._mentioned = self._mentioned, {}
        return list(map(self._describe, mentioned.values()))

    def _describe(self, channel: _Channel) -> Emitter:
        it, sample = channel.occupant, channel.sample
        traits = {name: getattr(sample, name) for name in TRAITS}
        traits |= {"carrier_hz": it.carrier_hz, "bandwidth_hz": it.bandwidth_hz or None}
        if sample.continuous or sample.cut_short:
            traits["duration_s"] = None
        return Emitter(
            track=channel.track,
            emitter=self._name_track(channel.track),
            first_seen=it.first_seen,
            last_seen=it.last_seen,
            transmissions=channel.sightings,
            modulation=it.modulation,
            continuous=it.on_s >= 1,
            power_db=dict(channel.mean_db),
            swept=True,
            **traits,
        )

    def _index(self) -> None:
        rows = [self._row(channel) for channel in self._state.channels]
        self._table = np.array(rows).reshape(-1, 3).T.copy()

    @staticmethod
    def _row(channel: _Channel) -> tuple[float, float, float]:
        it = channel.occupant
        return it.carrier_hz, max(it.bandwidth_hz, _NARROW_HZ), channel.density_db

    def _take(self, before: float) -> Iterator[tuple[int, Observation]]:
        """Yield the observations that are ready, one by one, since each may change the channels."""
        state = self._state
        end = bisect_left(state.waiting, before, key=itemgetter(0))
        for turn, key, report in state.waiting[:end]:
            if isinstance(report, Status):
                state.coverage.note(report)
                yield from self._crystals.note(report)
            else:
                state.counts[report.listener] = state.counts.get(report.listener, 0) + 1
                yield from self._crystals.take((turn, key, report))
        del state.waiting[:end]
        yield from self._crystals.release(before)

    def _narrow_channels_hz(self) -> Table:
        carriers_hz, widths_hz, _ = self._table
        return carriers_hz[widths_hz < _WIDE_HZ]

    def _place(self, heard: Observation) -> int:
        """Return the place of an observation's channel, which is new if it has none."""
        channels, place = self._state.channels, self._find(heard)
        if place is None or _is_forgotten(channels[place], heard.time):
            channels[:] = [it for it in channels if not _is_forgotten(it, heard.time)]
            self._index()
            place = self._find(heard)
        return self._add(heard) if place is None else place

    def _find(self, heard: Observation) -> int | None:
        """Return the place of the channel that an observation is on."""
        carriers_hz, widths_hz, densities_db = self._table
        width_hz = max(heard.bandwidth_hz or 0.0, _NARROW_HZ)
        apart_hz = np.abs(carriers_hz - heard.carrier_hz)
        reach_hz = max(_REACH_HZ, _REACH_SHARE * abs(heard.carrier_hz))
        if not len(near := np.flatnonzero(apart_hz < (widths_hz + width_hz) / 2 + reach_hz)):
            return None
        apart_hz, widths_hz = apart_hz[near], widths_hz[near]
        narrower_hz, wider_hz = np.minimum(widths_hz, width_hz), np.maximum(widths_hz, width_hz)
        is_alike = (wider_hz < _WIDTH_FACTOR * narrower_hz) & (apart_hz < narrower_hz / 8)
        is_on = is_alike | (
            (apart_hz < reach_hz) & (wider_hz < max(_WIDE_HZ, _WIDTH_FACTOR * narrower_hz.max()))
        )
        if is_on.any():
            return int(near[np.where(is_on, apart_hz, np.inf).argmin()])
        if self._find_blended(heard):
            return int(near[apart_hz.argmin()])
        covers = (widths_hz >= _WIDE_HZ) & (_density_db(heard) < densities_db[near] + _DENSER_DB)
        points_hz = heard.carrier_hz + width_hz * np.linspace(-0.45, 0.45, 10)
        inside = np.abs(points_hz - carriers_hz[near, None]) < (widths_hz / 2 + reach_hz)[:, None]
        inside &= covers[:, None]
        return int(near[inside.sum(axis=1).argmax()]) if inside.any(axis=0).mean() >= _COVERED_SHARE else None

    def _find_blended(self, heard: Observation) -> list[_Channel]:
        """Close neighbours that send at once may be heard as one, from the edge of one to the other's."""
        if not 2 * _NARROW_HZ < (width_hz := heard.bandwidth_hz or 0.0) < _WIDE_HZ:
            return []
        carriers_hz, widths_hz, densities_db = self._table
        off_hz = carriers_hz - heard.carrier_hz
        is_at_edge = np.abs(np.abs(off_hz) + (widths_hz - width_hz) / 2) < _REACH_HZ / 2
        is_at_edge &= widths_hz < width_hz - _REACH_HZ
        is_between = off_hz[is_at_edge].min(initial=0.0) < 0 < off_hz[is_at_edge].max(initial=0.0)
        if not is_between or _density_db(heard) >= densities_db[is_at_edge].max() + _DENSER_DB:
            return []
        blended = [self._state.channels[place] for place in np.flatnonzero(is_at_edge)]
        are_gone = all(
            it.blends >= _MOST_BLENDS and heard.time - it.blended_since > _LONGEST_BLEND_S for it in blended
        )
        return [] if are_gone else blended

    def _add(self, heard: Observation) -> int:
        channels = self._state.channels
        if len(channels) >= MOST_CHANNELS:
            channels.remove(min(channels, key=lambda it: (it.is_emitter, it.occupant.last_seen)))
        gaps_hz = [
            abs(it.occupant.carrier_hz - heard.carrier_hz) - it.occupant.bandwidth_hz / 2
            for it in channels
            if it.is_emitter
        ]
        occupant = Occupant(
            emitter="",
            time=heard.time,
            first_seen=heard.time,
            last_seen=heard.time,
            carrier_hz=heard.carrier_hz,
            bandwidth_hz=heard.bandwidth_hz or 0.0,
            unheard_s=self._state.coverage.swept_s(heard.carrier_hz),
            clearance_hz=round(max(min(gaps_hz, default=1e12), 0.0), 1),
        )
        self._tally["tracks"] += 1
        channels.append(_Channel(int(self._tally["tracks"]), occupant, heard))
        self._index()
        return len(channels) - 1

    def _was_missed(self, it: Occupant, heard: Observation) -> bool:
        """A signal may seem to have stayed on because a close neighbour filled the visit before."""
        if (silence_s := heard.time - it.last_seen) < PAUSE_S:
            return False
        swept = self._crystals.range_of(heard)
        return swept is not None and silence_s > _MISSING_SWEEPS * swept.sweep_s

    def _hear(self, place: int, heard: Observation) -> _Channel:
        channel = self._state.channels[place]
        it, end, snr_db = channel.occupant, heard.time + (heard.duration_s or 0.0), _snr_db(heard)
        if not channel.is_emitter and snr_db >= _CLEAR_SNR_DB:
            # A stray must not lend its age to a signal that comes later.
            it.first_seen, it.unheard_s = heard.time, self._state.coverage.swept_s(heard.carrier_hz)
            it.spells = channel.sightings = 0
        if not it.spells or (heard.time - it.last_seen > PAUSE_S and not heard.continuous):
            it.spells, channel.spell_since = it.spells + 1, heard.time
        if not (heard.continuous and channel.sightings) or self._was_missed(it, heard):
            channel.on_since, channel.on_at = heard.time, set()
        channel.on_at.add(heard.listener)
        for neighbour in (blended := self._find_blended(heard)):
            neighbour.blended_since = neighbour.blended_since if neighbour.blends else heard.time
            neighbour.blends += 1
        if not blended:
            channel.blends = 0
        channel.sightings += 1
        channel.is_emitter |= snr_db >= _CLEAR_SNR_DB or channel.sightings >= _FEWEST_FAINT
        it.last_seen = max(it.last_seen, heard.time)
        it.spell_s = max(it.spell_s, round(end - channel.spell_since, 2))
        if (on_s := round(end - channel.on_since, 2)) >= it.on_s:
            it.on_s, it.on_at = on_s, tuple(sorted(channel.on_at))
        it.peak_db[heard.listener] = max(heard.power_db, it.peak_db.get(heard.listener, -math.inf))
        weight = 1 / min(channel.sightings, _MEAN_OF)
        mean_db = channel.mean_db.get(heard.listener, heard.power_db)
        channel.mean_db[heard.listener] = round(mean_db + weight * (heard.power_db - mean_db), 2)
        widths_hz = sorted(max(width or 0.0, _NARROW_HZ) for width in (it.bandwidth_hz, heard.bandwidth_hz))
        if (widths_hz[1] < 2 * widths_hz[0] or widths_hz[1] < _WIDE_HZ) and not blended:
            # A mere part of a wide signal says nothing of where that lies.
            it.carrier_hz = round(it.carrier_hz + weight * (heard.carrier_hz - it.carrier_hz), 1)
            it.bandwidth_hz = round(
                it.bandwidth_hz + weight * ((heard.bandwidth_hz or 0) - it.bandwidth_hz), 1
            )
            channel.density_db = max(channel.density_db, _density_db(heard))
        # A pause in speech is a bare carrier.
        is_keyed = heard.modulation not in (None, "unknown", "cw")
        is_clearer = is_keyed and (snr_db >= it.snr_db or it.modulation in (None, "cw"))
        if is_clearer or (heard.modulation == "cw" and not it.modulation):
            it.modulation, channel.sample = heard.modulation, heard
        it.snr_db = max(it.snr_db, round(snr_db, 1))
        self._table[:, place] = self._row(channel)
        return channel


def _is_forgotten(channel: _Channel, time: float) -> bool:
    return not channel.is_emitter and time - channel.occupant.last_seen >= _STRAY_MEMORY_S


def _snr_db(heard: Observation) -> float:
    """Another tool's observation may have none, and is then taken to be clear."""
    if heard.snr_db is None:
        return _CLEAR_SNR_DB
    return heard.snr_db + 10 * math.log10(min(max(heard.bandwidth_hz or _NARROW_HZ, 1.0) / _NARROW_HZ, 1.0))


def _distinct_carriers_hz(heard: list[Observation]) -> Table:
    """Return one carrier for each narrow and clear signal."""
    narrow = [it for it in heard if (it.bandwidth_hz or 0.0) < _WIDE_HZ]
    carriers_hz = np.sort([it.carrier_hz for it in narrow if _snr_db(it) >= _CLEAR_SNR_DB])
    return carriers_hz[np.diff(carriers_hz, prepend=-math.inf) > _REACH_HZ]


def _density_db(heard: Observation) -> float:
    return heard.power_db - 10 * math.log10(max(heard.bandwidth_hz or 0.0, _NARROW_HZ))


def _is_news(now: Occupant, told: Occupant | None) -> bool:
    return (
        told is None
        or now.last_seen > told.last_seen + _TELLING_S
        or now.spells > told.spells + told.spells // 16
        or now.on_s > 1.2 * told.on_s
        or now.spell_s > 1.2 * told.spell_s
        or any(db > told.peak_db.get(name, -math.inf) + 2 for name, db in now.peak_db.items())
    )
