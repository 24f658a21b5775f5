"""What the path and the receiver do to a signal."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

Samples = NDArray[np.complex64]

#: The echoes' delays in units of their spread, and their powers, which fall off exponentially.
_DELAYS = np.array([0.0, 1.1, 2.2, 3.3, 4.4])
_POWERS = np.exp(-_DELAYS) / np.exp(-_DELAYS).sum()
_RAYS = 16
_KNOTS_PER_CYCLE = 32


def through_paths(
    samples: Samples, *, samp_rate: float, delay_spread_s: float, doppler_hz: float, rng: np.random.Generator
) -> Samples:
    """Send a burst over scattered paths, whose mean gain is 1 over many bursts.

    Each echo is the sum of rays from all directions, so it fades as Rayleigh's law and Clarke's model
    have it. `doppler_hz` is the speed over the wavelength. Echoes that come after the end are lost.
    """
    count = len(samples)
    size = fft.next_fast_len(count + int(_DELAYS[-1] * delay_spread_s * samp_rate) + 1)
    spectrum, hertz = fft.fft(samples, size), fft.fftfreq(size, 1 / samp_rate)
    knots = np.linspace(0, count, 2 + int(_KNOTS_PER_CYCLE * doppler_hz * count / samp_rate))
    total = np.zeros(count, np.complex64)
    for delay, power in zip(_DELAYS, _POWERS, strict=True) if delay_spread_s else [(0.0, 1.0)]:
        directions, phases = rng.uniform(0, 2 * np.pi, (2, _RAYS, 1))
        rays = np.exp(1j * (2 * np.pi * doppler_hz * np.cos(directions) * knots / samp_rate + phases))
        gain = np.interp(np.arange(count), knots, rays.sum(axis=0) * np.sqrt(power / _RAYS))
        total += gain * fft.ifft(spectrum * np.exp(-2j * np.pi * hertz * delay * delay_spread_s))[:count]
    return total


def with_image(samples: Samples, image_db: float) -> Samples:
    """Add the mirror image that unequal I and Q make, `image_db` below its parent."""
    return samples + np.float32(10 ** (-image_db / 20)) * samples.conj()
