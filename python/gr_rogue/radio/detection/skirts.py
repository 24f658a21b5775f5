"""Tells a faint transmitter from the skirts of a strong one.

Modulation, fading and the transform's leakage all spread a signal to both sides. So whatever belongs to a
skirt has a twin as far away on the other side, and a neighbour has none.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.detection.carriers import Span

Spectrum = NDArray[np.floating]

#: A signal's skirts begin where it has fallen to this share of its peak.
SKIRT_SHARE = 1 / 30
#: A neighbour has this many times the power of the skirt beneath it, and of that on the other side.
CLEAR_OF_SKIRT = 3.5
#: How far a hump stands above the valley before it, at its foot and at its top.
_HUMP_FOOT, _HUMP_TOP = 1.3, 2.0
_CENTRE_ERROR_BINS = 0.15


class Skirts:
    """The two sides of the signal that the `usual` spectrum holds in a span."""

    def __init__(self, usual: Spectrum, span: Span) -> None:
        self._usual, self._span = usual, span
        limit = SKIRT_SHARE * usual[slice(*span)].max()
        first, last = (span[0] + np.flatnonzero(usual[slice(*span)] >= limit)[[0, -1]]).tolist()
        self._core = first, last + 1

        def crossing(inside: int, outside: int) -> float:
            above, below = np.log(usual.take([inside, outside], mode="wrap") / limit).tolist()
            return inside + (outside - inside) * above / (above - min(below, -1e-9))

        self._centre = (crossing(first, first - 1) + crossing(last, last + 1) + 1) / 2

    def opposite(self, span: Span) -> Span:
        """The bins as far to the other side, which may lie beyond the band."""
        return round(2 * self._centre) - span[1], round(2 * self._centre) - span[0]

    def over_twin(self, spectrum: Spectrum, span: Span) -> float:
        """The power in a span over that on the other side. The band wraps around."""
        least, most = (2 * (self._centre + side * _CENTRE_ERROR_BINS) for side in (-1, 1))
        twin = spectrum.take(np.arange(math.floor(least) - span[1], math.ceil(most) - span[0]), mode="wrap")
        sums = np.convolve(twin, np.ones(span[1] - span[0]), "valid")
        return float(spectrum[slice(*span)].sum() / (sums.max() + 1e-30))

    def have_newcomer(self, heard: Spectrum, span: Span) -> bool:
        """Whether what is `heard` in a span, beyond the usual, is a neighbour."""
        (low, high), (first, last), risen = span, self._core, heard - self._usual
        # A signal that spreads, as FM does with each syllable, rises all the way from its core.
        inner = risen[max(last, low - 3) : low] if low >= last else risen[high : min(first, high + 3)]
        is_apart = len(inner) > 0 and CLEAR_OF_SKIRT * inner.min() < risen[low:high].max()
        return bool(is_apart) and self.over_twin(heard, span) > CLEAR_OF_SKIRT

    def humps(self) -> list[Span]:
        """The neighbours that usually stand on them."""
        usual, (first, last), humps = self._usual, self._core, []
        for outwards in (np.arange(last, self._span[1]), np.arange(first - 1, self._span[0] - 1, -1)):
            heights = usual[outwards] / np.minimum.accumulate(usual[outwards])
            edges = np.flatnonzero(np.diff(heights > _HUMP_FOOT, prepend=False, append=False))
            for start, stop in edges.reshape(-1, 2).tolist():
                hump = int(outwards[start:stop].min()), int(outwards[start:stop].max()) + 1
                if heights[start:stop].max() > _HUMP_TOP and self.over_twin(usual, hump) > CLEAR_OF_SKIRT:
                    humps.append(hump)
        return humps
