"""What the detector hands to the measurement."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

MARGIN_S = 0.008


class Burst(Struct, kw_only=True):
    """A patch of time and frequency, cut out of the stream.

    Only the first four fields are needed to measure a burst. The rest is what the detector knew.
    """

    #: Narrow-band samples at the stream's own scale, with a little noise before and after the signal.
    samples: NDArray[np.complex64]
    samp_rate: float
    #: The absolute frequency that lies at 0 Hz in `samples`.
    center_hz: float
    #: The time of the first sample.
    time: float
    #: Width of the band around `center_hz` that holds this burst and no other.
    passband_hz: float | None = None
    #: Noise power in each hertz, in dBFS.
    noise_density_db: float | None = None
    #: The most noise that lies before the signal, and after it.
    margin_s: float = MARGIN_S
    clipped: bool = False
    cut_short: bool = False
    #: It is about as wide as the receiver's band, as the noise of sparks and switches is.
    fills_band: bool = False

    @property
    def noise_power(self) -> float | None:
        """The power that the noise would have among the samples if it filled their whole band."""
        return None if self.noise_density_db is None else 10 ** (self.noise_density_db / 10) * self.samp_rate


class LastingPiece(Burst, kw_only=True):
    """A stretch of a signal that stays on. It has no edges of its own, and `samples` is only an excerpt."""

    #: When the stretch begins, and for how long it goes on.
    piece_time: float
    piece_duration_s: float
