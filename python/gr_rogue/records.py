"""The types that cross stages.

Every ``time`` is in UTC seconds since 1970, and comes from the data rather than the wall clock. What
was not measured is ``None``, or NaN inside an array.
"""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta, Struct, field
from msgspec.structs import replace
from numpy.typing import NDArray

from gr_rogue.quantities import MEASUREMENTS, Amount, Decibels, Hertz, Measurements, Name, Traits

Time = Annotated[float, Meta(ge=0, le=1e11)]
Count = Annotated[int, Meta(ge=0, le=2**62)]


class _Heard(Measurements):
    # Fields that are not keyword-only come first, and a line of a log is easier to read so.
    listener: Name
    time: Time


class Observation(_Heard, tag="observation", kw_only=True):
    """The `Measurements` of one burst at one listener. ``docs/formats.md`` defines each field."""

    continuous: bool = False
    clipped: bool = False
    cut_short: bool = False
    #: It was heard in one of a sweep's brief visits.
    swept: bool = False
    emitter: Name | None = None
    #: A decoder's name for the type of device.
    model: Name | None = None


class Status(Struct, tag="status", kw_only=True, gc=False):
    """A listener's account of one stretch of time on one band, which tells quiet from deaf.

    From `time`, for `duration_s`, it covered `samp_rate` hertz around `center_hz`.
    """

    listener: Name
    time: Time
    duration_s: Amount
    center_hz: Hertz
    samp_rate: Amount
    #: Noise power over the whole band in dBFS; ``None`` if no usable sample arrived.
    noise_db: Decibels | None = None
    #: What the steps of the radio's converter would give with no signal at all.
    converter_db: Decibels | None = None
    clipped_share: Annotated[float, Meta(ge=0, le=1)] = 0.0
    lost_samples: Count = 0
    #: Which dongle it has opened, in the first status from that dongle.
    radio: Name | None = None
    #: If the band is a range that it sweeps, the time between two visits to one frequency.
    sweep_s: Amount | None = None
    #: Then its radio's own sample rate, to which `noise_db` and `lost_samples` refer.
    hop_rate: Amount | None = None
    spool_bytes: Count | None = None
    #: The spool has reached its cap.
    spool_full: bool = False
    latitude: Annotated[float, Meta(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Meta(ge=-180, le=180)] | None = None

    @property
    def is_position_only(self) -> bool:
        """It covers no band, and so neither vouches for the listener nor promises further statuses."""
        return not self.samp_rate and not self.duration_s


#: Whatever a listener tells the hub, and so a line of a log.
Report = Observation | Status


def due(report: Report) -> float:
    """Return where a report belongs in a stream. A status vouches for a stretch, so it comes at its end."""
    return report.time + report.duration_s if isinstance(report, Status) else report.time


WINDOWS = 12
STRONGEST_LISTENERS = 3
#: The paper's features: means over all of a row's windows, and means for each window and listener.
STATIC_QUANTITIES = ("carrier_hz", "bandwidth_hz", "bitrate")
WINDOW_QUANTITIES = ("duration_s", "length_bits", "gap_s")

#: The paper's 111 features in the order of its authors' data. Listener 1 is the strongest, window 12
#: the latest, and a gap is the paper's inter-arrival time.
PAPER_FEATURES = (
    *STATIC_QUANTITIES,
    *(
        f"{quantity}_l{listener + 1}_w{window + 1}"
        for listener in range(STRONGEST_LISTENERS)
        for quantity in WINDOW_QUANTITIES
        for window in range(WINDOWS)
    ),
)

#: Measurements beyond the paper's that models judge. A row has the mean of each over all its windows.
FURTHER_QUANTITIES = tuple(
    name
    for name, quantity in MEASUREMENTS.items()
    if quantity.tolerance and name not in STATIC_QUANTITIES + WINDOW_QUANTITIES
)

#: The columns that every release has given a feature row. ``transmissions`` is the number that it rests on.
BASIC_FEATURES = (*PAPER_FEATURES, "transmissions", "gap_spread", "carrier_spread_hz")
#: The columns of a feature row. ``modulation`` is a `gr_rogue.quantities.modulation_code`.
FEATURES = (*BASIC_FEATURES, "modulation", "duty_cycle", *FURTHER_QUANTITIES)


class Haunt(NamedTuple):
    """About where moving listeners hear an emitter, and from how far they typically do."""

    latitude: float
    longitude: float
    reach_m: float


class FeatureRow(Struct, kw_only=True):
    """One confirmed emitter's habits over the last twelve windows."""

    emitter: str
    #: When the row could first be made.
    time: float
    first_seen: float
    window_s: float
    #: One value for each of `FEATURES`; NaN stands for an empty window or a missing listener.
    values: NDArray[np.float64]
    #: The emitter has been known for less than twelve windows.
    partial: bool = False
    #: The time of its latest transmission, and the least and the most dBFS at each listener in that window.
    last_seen: float | None = None
    power_db: dict[str, tuple[float, float]] = {}
    #: Its observations give its identity, and perhaps a decoder's name for its type.
    is_named: bool = False
    model: str | None = None
    #: It began with a strong transmission, and the site had never heard the like.
    is_unheard_of: bool = False
    #: It has no identity, period, place or radio to be known by, so it may be several devices of one sort.
    is_vague: bool = False
    #: Its period, while it keeps one strictly.
    period_s: float | None = None
    #: In its first row, the times of the trains for which it waited to be confirmed.
    heard_at: list[float] | None = None
    #: Two timers send under its identity.
    has_two_schedules: bool = False
    #: Only if it is heard mostly by listeners on the move. Those give no powers, and its gaps are its period.
    haunt: Haunt | None = None


class Verdict(Struct, tag="verdict", kw_only=True):
    """A model's judgement of one feature row. A higher score is stranger."""

    emitter: str
    time: float
    score: float
    rogue: bool
    reason: str = ""


APPROVED, REJECTED = "the operator has approved it", "the operator has marked it as not belonging here"


class Family(Struct, kw_only=True, frozen=True):
    """A group of emitters with one radio and one way of behaving."""

    id: str
    size: int
    #: Its members are so many and so alike that a newcomer who fits it is ordinary.
    is_crowd: bool
    #: Otherwise it is held for review, and a row that fits only it is a rogue's.
    trusted: bool
    #: Why it is trusted or held.
    reason: str
    #: Its typical radio and habits, in words, and by the names of the quantities.
    description: str
    typical: dict[str, float]

    def decided(self, approved: bool | None) -> "Family":
        """Return the family as an operator's decision leaves it."""
        if approved is None:
            return self
        return replace(self, trusted=approved, reason=APPROVED if approved else REJECTED)


class Finding(Struct, frozen=True):
    """What a model makes of one feature row. There is no score while a site is learning."""

    score: float | None = None
    #: The id of the family that the row fits, trusted or not.
    family: str | None = None


class Emitter(Traits, kw_only=True, gc=True):
    """One confirmed emitter's `Traits` and habits, corrected for the listeners' errors."""

    #: The number of its track, which is never used again.
    track: int
    #: The identity that its observations gave, or else one made from the number, such as ``E12``.
    emitter: str
    first_seen: float
    last_seen: float
    transmissions: int
    period_s: float | None = None
    modulation: str | None = None
    hopping: bool = False
    continuous: bool = False
    #: Its recent mean power in dBFS at each listener that hears it.
    power_db: dict[str, float] = field(default_factory=dict)
    model: str | None = None
    #: It stands for all that sweeps have heard on one channel.
    swept: bool = False


class Occupant(Struct, kw_only=True, array_like=True):
    """What sweeps have heard on one channel up to `time`."""

    emitter: str
    time: float
    first_seen: float
    last_seen: float
    carrier_hz: float
    bandwidth_hz: float
    #: How long its frequency had been swept before it was first heard, and has been by now.
    unheard_s: float
    swept_s: float = 0.0
    #: How far the nearest other channel was then.
    clearance_hz: float
    #: Its spells of activity and the longest of them, and the longest time that it was there at every visit.
    spells: int = 0
    spell_s: float = 0.0
    on_s: float = 0.0
    #: The best that it has had, and its greatest power in dBFS at each listener.
    snr_db: float = -1000.0
    peak_db: dict[str, float] = field(default_factory=dict)
    modulation: str | None = None
    #: The listeners that heard it during `on_s`.
    on_at: tuple[str, ...] = ()


class Merge(Struct, kw_only=True):
    """Two tracks have proved to be one emitter, and the survivor takes over the other's past."""

    time: float
    absorbed: int
    survivor: int


class Change(Struct, kw_only=True):
    """What has lately changed about a listener, all of which is allowed for."""

    #: When the last of it was noticed.
    time: float
    tuning_ppm: float = 0.0
    #: How far it was from the other listeners when it was first aligned, if further than crystals are.
    mistuned_ppm: float = 0.0
    gain_db: float = 0.0
    has_moved: bool = False
    #: How far, if its statuses say so.
    moved_m: float | None = None


class Calibration(Struct, kw_only=True):
    """What the data has revealed about one listener, relative to the others."""

    listener: str
    #: The time of its latest report of either kind.
    last_heard: float
    #: How many observations it made in the window that has just closed.
    observations: int = 0
    clock_error_s: float = 0.0
    frequency_error_ppm: float = 0.0
    #: By how much it hears louder than at first. Emitters' powers are corrected for this.
    gain_db: float = 0.0
    change: Change | None = None
    #: While it is noisy, how many of its bursts belong to no emitter.
    junk_per_s: float | None = None
    #: Its clock is too far off to be aligned, so its observations are passed over until it is corrected.
    wild_clock: bool = False


class Rollcall(Struct, kw_only=True):
    """The close of a window in which any listener reported, with the state of every listener."""

    time: float
    listeners: list[Calibration]


class Timing(Struct, kw_only=True):
    """How one listener's reports stand to the site's time."""

    #: How far its clock is ahead. Its reports are corrected by that.
    error_s: float = 0.0
    #: It is delivering, but its reports are behind the others' or wait to be dated. So it is not silent.
    is_awaited: bool = False
    #: How far behind they are, once that has gone on for minutes.
    behind_s: float = 0.0


class Lag(Struct, kw_only=True):
    """A listener hears the bursts that its `peer` hears, but dates them `lag_s` later."""

    listener: str
    peer: str
    lag_s: float
    #: The time and key of its first observation that shows it, and the key of the latest.
    since: float
    since_key: int
    at_key: int
    #: If as many listeners agree with the one as with the other, the key of the peer's latest.
    peer_key: int | None = None


class Progress(Struct, kw_only=True):
    """What the aggregator made of the reports so far, since it last answered."""

    #: In order of event time. A status comes back here when its turn has come.
    events: list[FeatureRow | Merge | Occupant | Rollcall | Status]
    #: The present state of each emitter that has a row among the events; after a flush, of all.
    emitters: list[Emitter]
    #: The keys of observations, and the track that each now belongs to. A track may never be confirmed.
    keys: NDArray[np.int64]
    tracks: NDArray[np.int64]
    #: How many observations were passed over, for their clock or for the limit on listeners.
    unused: int = 0
    #: Reports whose turn had passed. To use them, their stretch must be worked out again.
    late: list[Report] = []


Kind = Literal["rogue", "review", "notice", "listener"]
#: ``docs/alerts.md`` says when each is raised.
Cause = Literal["strange", "new", "changed", "cloned", "rejected", "missing"]


class Alert(Struct, tag="alert", kw_only=True):
    """One incident. It is announced when it opens, when its reason changes much, and when it closes."""

    id: int
    #: When it could first be raised.
    time: float
    kind: Kind
    emitter: str | None = None
    listener: str | None = None
    score: float | None = None
    reason: str
    state: Literal["open", "acknowledged", "closed"] = "open"
    updated: float
    #: Which of its listener's faults it is about.
    fault: str | None = None
    #: How long after its cause it was raised, if that was late.
    late_s: float | None = None
    #: The family that it is about, or that its emitter is in.
    family: str | None = None
    #: Why it is a rogue, or what a notice is of.
    cause: Cause | None = None
    #: Only in an announcement: why it has closed, or what the operator has just decided.
    why: str | None = None
