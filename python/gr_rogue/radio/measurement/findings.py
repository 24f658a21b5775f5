"""What the tests for each family of modulation are given, and what they find.

Rates and frequencies are in cycles a sample, and lengths in samples, unless their names say otherwise.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import inner

Samples = NDArray[np.complex64]
Track = NDArray[np.float32]

FAMILIES = ("unknown", "ook", "fsk", "psk", "chirp", "ofdm", "fm", "cw")
UNKNOWN, OOK, FSK, PSK, CHIRP, OFDM, FM, CW = range(len(FAMILIES))

#: A clock is sought in this many samples, from where a burst is strongest.
LINE_SAMPLES = 3072
#: The evidence, in nats, for a clock that may be anywhere, and for one where the spectrum's width puts it.
CLEAR, PLAUSIBLE = 6.0, 2.0


class Channel(NamedTuple):
    """What the spectrum has told about the samples."""

    samp_rate: float
    #: The power of the noise among them.
    noise: float
    #: The widths that hold 99% of the signal and its core, about 80%, and the middle of the core.
    bandwidth: float
    core_width: float
    middle: float
    #: The share of the power that lies in one line, as a bare carrier's does.
    line_share: float
    #: The receiver was overdriven.
    clipped: bool


class Modulation(NamedTuple):
    """What the samples reveal. What they do not is 0."""

    family: int
    #: Symbols a sample; for a chirp, the change of frequency a sample; for OFDM, the carriers' spacing.
    rate: float
    bits_per_symbol: int
    #: NaN unless the modulation tells it better than the spectrum does.
    carrier: float
    #: For FSK, how far each tone lies from the carrier; for OOK, the length of the shortest pause.
    spacing: float


@inner
def finding(
    family: int, rate: float = 0.0, bits: int = 0, carrier: float = np.nan, spacing: float = 0.0
) -> Modulation:
    """A `Modulation` whose fields always have the same types, as compiled code needs."""
    fields: Any = np.int64(family), np.float64(rate), np.int64(bits), np.float64(carrier), np.float64(spacing)
    return Modulation(*fields)
