"""Moves samples down in frequency."""

import numpy as np
from numpy.typing import NDArray

from gr_rogue.jit import compiled

#: The samples that are mixed together.
BLOCK = 64


@compiled
def mix(samples: NDArray[np.complex64], cycles: float, offset: complex, skipped: int) -> None:
    """Take `offset` off the samples and move them down, in blocks, so that no phasor waits for another.

    The phase goes on from whole blocks of `skipped` samples.
    """
    turns, turn, phasor = np.empty(BLOCK, np.complex64), np.exp(-2j * np.pi * cycles), 1.0 + 0j
    for i in range(len(turns)):
        turns[i] = phasor
        phasor *= turn
    turn, phasor, less = phasor, 1.0 + 0j, np.complex64(offset)
    for _ in range(skipped // BLOCK):
        phasor *= turn
    for start in range(0, len(samples), len(turns)):
        base = np.complex64(phasor)
        for i in range(np.uint64(min(len(turns), len(samples) - start))):
            samples[np.uint64(start) + i] = (samples[np.uint64(start) + i] - less) * (turns[i] * base)
        phasor *= turn
