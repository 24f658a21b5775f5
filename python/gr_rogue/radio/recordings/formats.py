"""How samples are stored. A format goes by its SigMF name, such as ``ci16_le``."""

import re

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.jit import compiled

#: Other tools' names, which are also their file extensions. URH counts the bits of I and Q together.
_OTHER_NAMES = {
    "cu8": ("cu8", "complex16u"),
    "ci8": ("cs8", "sc8", "complex16s", "c8"),
    "cu16_le": ("cu16", "complex32u"),
    "ci16_le": ("cs16", "sc16", "complex32s", "c16"),
    "ci32_le": ("cs32",),
    "cf32_le": ("cf32", "fc32", "cfile", "complex"),
    "cf64_le": ("cf64",),
}
SYNONYMS = {name: datatype for datatype, names in _OTHER_NAMES.items() for name in names}
#: bladeRF's name for 12 bits in the lower part of 16, for which SigMF has none.
TWELVE_BITS = "sc16q11"
SYNONYMS[TWELVE_BITS] = TWELVE_BITS
_RAIL = 2047
#: A long file is judged by so many stretches of it.
_MOST_PROBES, _PROBE_PARTS = 256, 1 << 16
_DATATYPE = re.compile(r"c([iu]8|[iu]16|i24|[iu]32|f32|f64)(?:_([lb])e)?")


class SampleFormat:
    """One way of storing complex samples, I before Q.

    Parameters
    ----------
    name : str
        A SigMF datatype or one of `SYNONYMS`, in any letter case.
    """

    def __init__(self, name: str) -> None:
        spelled = name.strip().lower().lstrip(".")
        match = _DATATYPE.fullmatch("ci16" if spelled == TWELVE_BITS else SYNONYMS.get(spelled, spelled))
        if not match:
            raise InputError(f"{name!r} is not a format of complex samples, such as cu8, cs8, cs16 or cf32")
        self._kind, self._bits, order = match[1][0], int(match[1][1:]), match[2] or "l"
        self._order = "<" if order == "l" else ">"
        self.datatype = f"c{match[1]}" if self._bits == 8 else f"c{match[1]}_{order}e"
        self._unused_bits = 4 if spelled == TWELVE_BITS else 0
        self.bytes_per_sample = self._bits // 4
        #: The bytes are complex64 as they are, and need no conversion.
        self.is_native = self._kind == "f" and np.dtype(f"{self._order}f{self._bits // 8}") == np.float32

    def convert(self, raw: NDArray[np.uint8], samples: NDArray[np.complex64]) -> None:
        """Fill `samples` from as many stored ones in `raw`. Integers' full scale becomes 1."""
        width = self._bits // 8
        if width == 3:
            # NumPy has no such type, so each number takes the upper three bytes of four.
            padded = np.zeros((len(raw) // 3, 4), np.uint8)
            padded[:, 1:] = raw.reshape(-1, 3)[:, :: 1 if self._order == "<" else -1]
            parts, width = padded.view("<i4").ravel(), 4
        else:
            parts = raw.view(f"{self._order}{self._kind}{width}")
        full_scale = 1.0 if self._kind == "f" else 2.0 ** (8 * width - self._unused_bits - 1)
        middle = full_scale - 0.5 if self._kind == "u" else 0.0
        parts = parts.astype(parts.dtype.newbyteorder("="), copy=False)
        _scale(parts, np.float32(middle), np.float32(1 / full_scale), samples.view(np.float32))


def probe_twelve_bits(parts: NDArray[np.int16]) -> tuple[bool, bool]:
    """Whether 16-bit numbers never pass the rails of 12 bits, and whether they pile up there."""
    at_rails = near_rails = 0
    step = max(_PROBE_PARTS, len(parts) // _MOST_PROBES)
    for start in range(0, len(parts), step):
        sizes = np.abs(parts[start : start + _PROBE_PARTS].astype(np.int32))
        if sizes.max() > _RAIL + 1:
            return False, False
        at_rails += np.count_nonzero(sizes >= _RAIL)
        near_rails += np.count_nonzero(sizes >= _RAIL - 16)
    return True, 2 * at_rails > max(near_rails, 16)


@compiled
def _scale(parts: NDArray[np.number], middle: float, factor: float, scaled: NDArray[np.float32]) -> None:
    for index in range(len(parts)):
        scaled[index] = (np.float32(parts[index]) - middle) * factor
