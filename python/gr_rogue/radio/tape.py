"""The recent samples of a stream, and the cutting of a narrow band out of them."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled

#: The share of a cut-out's sample rate that its filter leaves flat and free of aliases.
FLAT_SHARE = 0.55
_TAPS_PER_OUTPUT = 8


class Tape:
    """Samples in pages of one step each.

    A released page is the next to be used, so a quiet band goes round a few pages that stay in the
    processor's cache, and the rest of the pool never takes up memory.
    """

    def __init__(self, *, page_samples: int, pages: int) -> None:
        self.pool = np.empty((pages, page_samples), np.complex64)
        #: Where in the pool each page lies, by its number modulo the size of the pool.
        self.slots = np.zeros(pages, np.int64)
        self.rewind()

    def rewind(self) -> None:
        """Forget everything, for a stream that starts anew."""
        self._free = list(range(len(self.pool)))[::-1]
        self._first_page = self._next_page = 0

    def new_page(self) -> NDArray[np.complex64]:
        """The page for the next step's samples."""
        slot = self._free.pop()
        self.slots[self._next_page % len(self.slots)] = slot
        self._next_page += 1
        return self.pool[slot]

    @property
    def first_sample(self) -> int:
        """The number of the oldest sample that is held."""
        return self._first_page * self.pool.shape[1]

    def release(self, before: int) -> None:
        """Give up the pages that end before sample `before`."""
        while self._first_page < before // self.pool.shape[1]:
            self._free.append(int(self.slots[self._first_page % len(self.slots)]))
            self._first_page += 1

    def cut(
        self, start: int, stop: int, *, cycles: float, decimation: int, dc: complex
    ) -> NDArray[np.complex64]:
        """Samples `start` to `stop`, less `dc`, moved down by `cycles` a sample and decimated."""
        narrow = np.empty(-(-(stop - start) // decimation), np.complex64)
        _filter(self.pool, self.slots, start, stop, cycles, decimation, _low_pass(decimation), dc, narrow)
        return narrow


@lru_cache(maxsize=256)
def _low_pass(decimation: int) -> NDArray[np.float64]:
    """Taps of unit gain, of which the one at half their number is the centre."""
    if decimation == 1:
        return np.ones(1)
    count = _TAPS_PER_OUTPUT * decimation
    taps = (np.sinc(np.arange(-count // 2, count // 2 + 1) / decimation) * np.kaiser(count + 1, 5.7))[:-1]
    return taps / taps.sum()


@compiled
def _filter(
    pool: NDArray[np.complex64],
    slots: NDArray[np.int64],
    start: int,
    stop: int,
    cycles: float,
    decimation: int,
    low_pass: NDArray[np.float64],
    dc: complex,
    narrow: NDArray[np.complex64],
) -> None:
    # The taps are moved up to the band, so that only the outputs need mixing. Laid out against
    # interleaved samples, each part of an output is a real dot product, which vectorises.
    count, page_samples = len(low_pass), pool.shape[1]
    for_real, for_imag = np.empty(2 * count, np.float32), np.empty(2 * count, np.float32)
    dc_response = np.zeros(count + 1, np.complex128)
    turn, phasor = np.exp(-2j * np.pi * cycles), 1.0 + 0j
    for k in range(count):
        tap = low_pass[k] * phasor
        for_real[2 * k], for_real[2 * k + 1] = tap.real, -tap.imag
        for_imag[2 * k], for_imag[2 * k + 1] = tap.imag, tap.real
        dc_response[k + 1] = dc_response[k] + tap * dc
        phasor *= turn

    floats = pool.reshape(-1).view(np.float32)
    turn, phasor = np.exp(-2j * np.pi * cycles * decimation), 1.0 + 0j
    page_stop, shift = start, 0
    for output in range(len(narrow)):
        origin = start + output * decimation - count // 2
        first, last = max(origin, start), min(origin + count, stop)
        total = dc_response[first - origin] - dc_response[last - origin]
        while first < last:
            if not page_stop - page_samples <= first < page_stop:
                page = first // page_samples
                page_stop, shift = (page + 1) * page_samples, (slots[page % len(slots)] - page) * page_samples
            until = min(last, page_stop)
            # Unsigned indices spare the loop a test for negative ones.
            at, tap_at = np.uint64(2 * (first + shift)), np.uint64(2 * (first - origin))
            real = imag = np.float32(0)
            for i in range(np.uint64(2 * (until - first))):
                real += floats[at + i] * for_real[tap_at + i]
                imag += floats[at + i] * for_imag[tap_at + i]
            total += complex(real, imag)
            first = until
        narrow[output] = total * phasor
        phasor *= turn


@compiled
def tone_power(
    pool: NDArray[np.complex64], slots: NDArray[np.int64], start: int, taps: NDArray[np.complex64]
) -> float:
    """The power of one output of the filter `taps`, laid on the samples from `start` on."""
    page, offset = divmod(start, pool.shape[1])
    samples = pool[slots[page % len(slots)], min(offset, pool.shape[1] - len(taps)) :]
    total = np.complex64(0)
    for k in range(len(taps)):
        total += samples[k] * taps[k]
    return total.real**2 + total.imag**2
