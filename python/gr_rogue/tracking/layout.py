"""The records that the compiled stages work on, as NumPy structured types.

NaN stands for what was not measured, and -1 for no listener, identity or modulation.
"""

import numpy as np

from gr_rogue.tracking.tables import Record as Record
from gr_rogue.tracking.tables import Table as Table
from gr_rogue.tracking.tables import per
from gr_rogue.tracking.tables import record_type as record_type

#: A power pattern covers this many of the strongest listeners.
LINKS = 12
#: A track remembers this many trains. A train is a burst with the repeats that follow it at once.
HISTORY = 24

#: The traits of a signature. The carrier is in hertz; the other three, its shape, are logarithms.
#: They are NumPy integers because Numba compiles a function anew for each plain constant it is given.
CARRIER, SYMBOL_RATE, BANDWIDTH, DURATION = np.arange(4)
TRAIT_NAMES = ("carrier_hz", "symbol_rate", "bandwidth_hz", "duration_s")
TRAITS = 4

#: Clocks that are each a second off, in opposite directions, with some room to spare.
CLOCK_REACH_S = 2.5
#: The same for crystals that are each off by 100 ppm.
CRYSTAL_REACH = 230e-6


OBSERVATION = record_type(
    # Its place in the stream: its time, unless it lasted so long that its turn had passed.
    turn="f8",
    key="i8",
    time="f8",
    duration_s="f8",
    carrier_hz="f8",
    bandwidth_hz="f8",
    symbol_rate="f8",
    bitrate="f8",
    length_bits="f8",
    power_db="f8",
    snr_db="f8",
    listener="i4",
    identity="i4",
    modulation="i4",
    continuous="?",
    cut_short="?",
    matched="?",
)

STATUS = record_type(turn="f8", start="f8", end="f8", low_hz="f8", high_hz="f8", listener="i4")

LISTENER = record_type(
    clock_error_s="f8",
    # As a share of the carrier.
    frequency_error="f8",
    # Listeners of one group have been aligned with each other.
    group="i8",
    shared="i8",
    # How often its observations find a partner, and how many in a row have found none.
    shared_share="f8",
    unshared_run="i8",
    last_shared="f8",
    # The turn of its first observation, and whether alignment has had a first look at it.
    first_heard="f8",
    introduced="?",
    last_heard="f8",
    spacing_s="f8",
    # In the open window.
    observations="i8",
    last_status="f8",
    # Its clock is too far off to be aligned, so its reports are passed over.
    wild="?",
    wild_at="f8",
    # Listeners of one circle are known to agree on the time. Zero is none yet; -1, none since `lost_at`.
    circle="i8",
    lost_at="f8",
    last_landmark="f8",
)

TRANSMISSION = record_type(
    turn="f8",
    # This and the carrier are corrected for the listeners' errors.
    time="f8",
    traits=per(TRAIT_NAMES, "f8"),
    duration_s="f8",
    bandwidth_hz="f8",
    bitrate="f8",
    snr_db="f8",
    identity="i4",
    modulation="i4",
    continuous="?",
    # Its only listener is out of step with the others, so it may be a second copy of a transmission.
    unaligned="?",
    # The variance of its measurements, in proportion to other transmissions'.
    roughness="f8",
    # What each listener measured, strongest first.
    heard="i4",
    listeners=("i4", LINKS),
    powers_db=("f8", LINKS),
    durations_s=("f8", LINKS),
    lengths_bits=("f8", LINKS),
    # Filled in by the tracker. The gap is NaN where it would say nothing about the emitter's habits.
    slot="i4",
    track="i8",
    gap_s="f8",
)

#: A listener's place in a track's power pattern.
LINK = record_type(
    listener="i4",
    # The band on which it last heard the track, and that band's time on air at the last train.
    band="i4",
    on_air_s="f8",
    power_db="f4",
    heard="f4",
    chances="f4",
)

#: One remembered train. Its level is its power above what the track's pattern predicted.
TRAIN = record_type(time="f8", carrier_hz="f8", level_db="f4", gap_s="f4")

TRACK = record_type(
    # Zero marks a free slot.
    number="i8",
    identity="i4",
    confirmed="?",
    hopping="?",
    continuous="?",
    # It has had its one chance to be adopted as an outlier of another track.
    offered="?",
    unaligned="?",
    # How many runs of collisions it has taken in since it was last heard cleanly.
    blends="i4",
    first_seen="f8",
    last_seen="f8",
    last_end="f8",
    transmissions="i8",
    trains="i8",
    review_at="i8",
    # Signature.
    means=per(TRAIT_NAMES, "f8"),
    variances=per(TRAIT_NAMES, "f8"),
    counts=per(TRAIT_NAMES, "f8"),
    unit_hz="f8",
    roughness="f8",
    # By how much its low SNR is expected to raise the variance of its measurements.
    weakness="f8",
    # Whether the last measurement of each trait was an outlier.
    strayed=per(TRAIT_NAMES, "u1"),
    drift="f8",
    lowest_hz="f8",
    highest_hz="f8",
    snr_db="f8",
    modulation="i4",
    modulation_votes="i4",
    # Power pattern.
    power_variance="f8",
    power_count="f8",
    # How many listeners hear a transmission, on average.
    audience="f8",
    link_count="i4",
    links=(LINK, LINKS),
    # Schedule. The period is zero unless the track keeps one; the beat is its last train on time.
    period_s="f8",
    jitter_s="f8",
    beat="f8",
    on_time_share="f8",
    missed_share="f8",
    mean_gap_s="f8",
    remembered="i4",
    history=(TRAIN, HISTORY),
)
