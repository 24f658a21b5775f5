"""The recent samples of a stream, and the cutting of a narrow band out of them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import i0

from gr_rogue.jit import compiled
from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.radio.lanes import LANES, Lanes, Place, Run, address_of, in_lanes
from gr_rogue.radio.loops import uncounted
from gr_rogue.radio.mixing import BLOCK, mix

Floats = NDArray[np.float32]

#: The share of a cut-out's sample rate that its filter leaves flat, to within a decibel.
FLAT_SHARE = 0.7
_TAPS_PER_OUTPUT = 6
#: The outputs that are made together, and so share each load of the taps and of the samples.
_BATCH = LANES // 2
#: Each stretch of samples has a row of taps for an output's real part, and one for its imaginary part.
_ROWS = 2 * _TAPS_PER_OUTPUT
#: A burst has left the nearer caches when it ends, so its samples are fetched this many floats early.
_AHEAD = 2048


class Tape:
    """Samples in pages of one step each.

    A released page is the next to be used, so a quiet band goes round a few pages that stay in the
    processor's cache, and the rest of the pool never takes up memory.
    """

    def __init__(self, *, page_samples: int, pages: int) -> None:
        self.pool = aligned_empty(pages * page_samples, np.complex64, 2048).reshape(pages, -1)
        self._floats = self.pool.view(np.float32)
        #: Where in the pool each page lies, by its number modulo the size of the pool.
        self.slots = np.zeros(pages, np.int64)
        self.rewind()

    def rewind(self) -> None:
        """Forget everything, for a stream that starts anew."""
        self._free = list(range(len(self.pool)))[::-1]
        self._first_page = self._next_page = 0
        #: The number after that of the last sample that may be read.
        self.end_sample = 0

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

    def read(self, start: int, stop: int) -> Iterator[NDArray[np.complex64]]:
        """Samples `start` to `stop` where they lie, a page at a time."""
        size = self.pool.shape[1]
        for page in range(start // size, -(-stop // size)):
            yield self.pool[
                self.slots[page % len(self.slots)], max(start - page * size, 0) : stop - page * size
            ]

    def cut(
        self,
        start: int,
        stop: int,
        *,
        cycles: float,
        decimation: int,
        dc: complex,
        ends: tuple[int, int] | None = None,
    ) -> NDArray[np.complex64]:
        """Samples `start` to `stop`, less `dc`, moved down by `cycles` a sample and decimated.

        With `ends`, only so many of the first and the last outputs need be made, and the others may be zeros.
        """
        count = -(-(stop - start) // decimation)
        size = count + -count % _BATCH
        narrow, parts = np.zeros(size, np.complex64), [(0, size)]
        if ends:
            parts = [(0, ends[0] + -ends[0] % _BATCH), ((count - ends[1]) // BLOCK * BLOCK, size)]
        # The filter reaches beyond the cut, or else the abrupt end of a loud neighbour would click.
        held = self._floats, self.slots, self.first_sample, self.end_sample
        for first, last in parts if count else []:
            if decimation > 1:
                low_pass = _low_pass(decimation)
                _filter(*held, start, first, float(cycles), decimation, low_pass, dc, narrow[first:last])
            else:
                part = narrow[first : min(last, count)]
                np.concatenate(list(self.read(start + first, start + first + len(part))), out=part)
                mix(part, float(cycles), dc, first)
        return narrow[:count]


@lru_cache(maxsize=256)
def _low_pass(decimation: int) -> NDArray[np.float64]:
    """Taps of unit gain, of which the one at half their number is the centre."""
    reach = _TAPS_PER_OUTPUT * decimation // 2
    places = np.arange(-reach, reach)
    # Kaiser's window. NumPy's takes ten times as long, and each new width of burst needs one.
    taps = np.sinc(places / decimation) * i0(4.8 * np.sqrt(1 - (places / reach) ** 2))
    return taps / taps.sum()


@uncounted
def _gather(
    pool: Floats, slots: NDArray[np.int64], first: int, start: int, stop: int, dc: complex, out: Floats
) -> None:
    """Fill `out` with the samples from `first` on, across pages, and with DC beyond `start` and `stop`."""
    page_samples = pool.shape[1] // 2
    at, last = max(first, start), min(first + len(out) // 2, stop)
    for i in range(len(out) // 2 if 2 * (last - at) < len(out) else 0):
        out[2 * i], out[2 * i + 1] = dc.real, dc.imag
    while at < last:
        page, offset = divmod(at, page_samples)
        count = min(page_samples - offset, last - at)
        floats, part = pool[slots[page % len(slots)], 2 * offset :], out[2 * (at - first) :]
        for i in range(2 * count):
            part[i] = floats[i]
        at += count


@in_lanes
def _convolve(stretches: Run, taps: Place, end: Place, out: Place) -> None:
    """Make a batch of outputs. Each is the sum over some `stretches`, one from each output to the next.

    The `taps` lie in the order of their use, which spares registers. `end` is a stretch's width after them.
    """
    *held, coming = stretches(_BATCH + _TAPS_PER_OUTPUT)

    def add(at: Any, sums: list[Lanes]) -> list[Lanes]:
        for vector in range(_BATCH):
            (coming.moved(at, times=_BATCH) + (_AHEAD + vector * LANES)).prefetch()
        samples, rows = [(stretch + at)[0] for stretch in held], taps.moved(at, times=_ROWS)
        for row in range(_ROWS):
            (stretch, part), weights = divmod(row, 2), rows[row * LANES]
            for output in range(_BATCH):
                sums[2 * output + part] += samples[stretch + output] * weights
        return sums

    out[0] = taps.totals_until(end, add)


@compiled
def _filter(
    pool: Floats,
    slots: NDArray[np.int64],
    start: int,
    stop: int,
    origin: int,
    skipped: int,
    cycles: float,
    decimation: int,
    low_pass: NDArray[np.float64],
    dc: complex,
    narrow: NDArray[np.complex64],
) -> None:
    # The taps are moved up to the band, so that only the outputs need mixing. Laid out against
    # interleaved samples, each part of an output is a real dot product.
    count, page_samples = len(low_pass), pool.shape[1] // 2
    width = 2 * decimation + -2 * decimation % LANES
    # A vector that lies across two lines of the cache takes twice as long to load.
    memory = np.zeros(_ROWS * width + LANES, np.float32)
    taps, dc_response = memory[-address_of(memory) // 4 % LANES :], 0j
    turn, phasor = np.exp(-2j * np.pi * cycles), 1.0 + 0j
    for stretch in range(_TAPS_PER_OUTPUT):
        for k in range(decimation):
            tap, (vector, lane) = low_pass[stretch * decimation + k] * phasor, divmod(2 * k, LANES)
            at = (vector * _ROWS + 2 * stretch) * LANES + lane
            taps[at], taps[at + 1] = tap.real, -tap.imag
            taps[at + LANES], taps[at + LANES + 1] = tap.imag, tap.real
            dc_response += tap * dc
            phasor *= turn

    span = count + (_BATCH - 2) * decimation + width // 2
    seam, done = np.empty(2 * span, np.float32), 0
    while done < len(narrow):
        first = origin + (skipped + done) * decimation - count // 2
        page, offset = divmod(max(first, 0), page_samples)
        room = min(page_samples - offset, stop - first) if first >= start else 0
        if room >= span:
            outputs = _BATCH * (1 + (room - span) // (_BATCH * decimation))
            at = address_of(pool) + 8 * (slots[page % len(slots)] * page_samples + offset)
        else:
            _gather(pool, slots, first, start, stop, dc, seam)
            outputs, at = _BATCH, address_of(seam)
        for output in range(0, min(outputs, len(narrow) - done), _BATCH):
            stretches = at + 8 * output * decimation, 8 * decimation
            out = address_of(narrow) + 8 * (done + output)
            _convolve((stretches, address_of(taps), address_of(taps) + 4 * width, out))
        done += outputs
    mix(narrow, cycles * decimation, dc_response, skipped)


@in_lanes
def _prefetch(place: Place) -> None:
    place.prefetch()


@uncounted
def fetch(pool: NDArray[np.complex64], slots: NDArray[np.int64], start: int, count: int) -> None:
    """Begin to bring some samples into the cache. The tape need not hold them."""
    page, offset = divmod(start, pool.shape[1])
    first = address_of(pool) + 8 * (slots[page % len(slots)] * pool.shape[1] + offset)
    for at in range(first, first + 8 * count + 56, 64):
        _prefetch((at,))


@uncounted
def tone_at(
    pool: NDArray[np.complex64], slots: NDArray[np.int64], start: int, taps: NDArray[np.complex64]
) -> complex:
    """One output of the filter `taps`, laid on the samples from `start` on."""
    page, offset = divmod(start, pool.shape[1])
    samples = pool[slots[page % len(slots)], min(offset, pool.shape[1] - len(taps)) :]
    total = np.complex64(0)
    for k in range(len(taps)):
        total += samples[k] * taps[k]
    return complex(total)
