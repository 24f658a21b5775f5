"""The records that pass between the compiled stages, and the places of the measurements in them.

NaN stands for what was not measured, and -1 for no listener, identity or modulation.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gr_rogue.quantities import MEASUREMENTS, TRAITS
from gr_rogue.tracking.tables import Table, per, record_type, starting_as

#: A power pattern covers this many of the strongest listeners.
LINKS = 12
#: A track remembers this many trains. A train is a burst with the repeats that follow it at once.
HISTORY = 24

#: Clocks that are each a second off, in opposite directions, with some room to spare.
CLOCK_REACH_S = 2.5
#: The same for crystals that are each off by 100 ppm.
CRYSTAL_REACH = 230e-6
#: How far off a faulty listener may be, as with a wrong crystal or a correction in the wrong unit.
TUNING_REACH = 5000e-6

_PROOFS = [name for name, trait in TRAITS.items() if trait.proves_signal]
#: The traits of a signature: the carrier, and then those of its shape. They are learned in this order, so
#: once a transmission has proved that its track is no noise, its other errors count toward the site's.
SIGNATURE_TRAITS = tuple(dict.fromkeys(("carrier_hz", *_PROOFS, *TRAITS)))
TRAIT_COUNT = len(SIGNATURE_TRAITS)
#: Every measurement that is a number. Traits come first, so that each has one place in all records.
NUMBERS = SIGNATURE_TRAITS + tuple(
    name for name, quantity in MEASUREMENTS.items() if name not in TRAITS and quantity.scale != "category"
)
NUMBER_COUNT = len(NUMBERS)


def places(*names: str) -> Table:
    """Return the places of measurements in `NUMBERS`."""
    return np.array([NUMBERS.index(name) for name in names], np.int64)


#: Numba compiles a function anew for each plain constant that it is given, even as a counter's first value.
#: So this and the places are NumPy integers.
ZERO: Any = np.int64(0)
#: The measurements whose physical meaning the tracker uses.
CARRIER, BANDWIDTH, DURATION, POWER, SNR = places(
    "carrier_hz", "bandwidth_hz", "duration_s", "power_db", "snr_db"
)
FIRST_OF_SHAPE = CARRIER + 1

#: What the declarations say of each of `NUMBERS`, in a form that compiled code can read.
IS_LOG = np.array([MEASUREMENTS[name].scale == "log" for name in NUMBERS])
NEEDS_WHOLE_BURST = np.array([MEASUREMENTS[name].needs_whole_burst for name in NUMBERS])
IS_COMPARED = np.array([MEASUREMENTS[name].disagreement is not None for name in NUMBERS])
PROVES_SIGNAL = np.array([MEASUREMENTS[name].proves_signal for name in SIGNATURE_TRAITS])

#: A number from a `Vocabulary`.
NAME = starting_as("i4", -1)
_MEASURED = per(NUMBERS, starting_as("f8", math.nan))

OBSERVATION = record_type(
    # Its place in the stream: its time, unless it lasted so long that its turn had passed.
    turn="f8",
    key="i8",
    time="f8",
    measured=_MEASURED,
    listener=NAME,
    identity=NAME,
    modulation=NAME,
    continuous="?",
    cut_short="?",
    matched="?",
)

STATUS = record_type(
    turn="f8", start="f8", end="f8", low_hz="f8", high_hz="f8", latitude="f8", longitude="f8", listener=NAME
)

LISTENER = record_type(
    clock_error_s="f8",
    # As a share of the carrier.
    frequency_error="f8",
    # What the operator has been told of that.
    known_error="f8",
    # By how much it hears louder than at first.
    gain_db="f8",
    # It makes so many strays that finding no partners for them means nothing.
    noisy="?",
    # Listeners of one group have been aligned with each other.
    group="i8",
    shared="i8",
    # How often its observations find a partner, and how many in a row have found none.
    shared_share="f8",
    unshared_run="i8",
    last_shared="f8",
    # The turn of its first observation, and whether alignment has had a first look at it.
    first_heard=starting_as("f8", math.inf),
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

#: What one listener measured of a transmission, with the power corrected, and on which of its bands.
RECEPTION = record_type(listener=NAME, band="i4", measured=_MEASURED)

#: Where moving listeners put a sender, and the variance of that along each axis; zero if none does.
WHENCE = record_type(latitude="f8", longitude="f8", variance_m2="f8", time="f8")

TRANSMISSION = record_type(
    turn="f8",
    # This and the carrier are corrected for the listeners' errors.
    time="f8",
    # What its listeners agree on; and the same for the traits, each on its own scale.
    measured=_MEASURED,
    traits=per(SIGNATURE_TRAITS, "f8"),
    # At the strongest listener.
    snr_db="f8",
    identity=NAME,
    modulation=NAME,
    continuous="?",
    # Its only listener is out of step with the others, so it may be a second copy of a transmission.
    unaligned="?",
    # It is like the junk of its only listener, so it teaches nothing about noise.
    doubtful="?",
    # The variance of its measurements, in proportion to other transmissions'.
    roughness="f8",
    # Strongest first.
    heard="i4",
    receptions=(RECEPTION, LINKS),
    # How many of those listeners are on the move.
    movers="i4",
    whence=WHENCE,
    # Filled in by the tracker. The gap is NaN where it would say nothing about the emitter's habits.
    # Junk that was refused a track has the slot -1.
    slot="i4",
    track="i8",
    gap_s="f8",
)


class Slots(NamedTuple):
    """The tracks and their look-ups, for the loops that search among them."""

    tracks: Table
    #: Each slot's span: the carriers for which its track is worth a closer look. A free slot has none.
    lows_hz: Table
    highs_hz: Table
    #: The slot of each given identity, or -1.
    named: Table
