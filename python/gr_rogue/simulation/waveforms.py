"""The samples of one burst, for each waveform that a kind of device may have.

A burst is drawn at a few times its own bandwidth, and then moved to the listener's rate and to its
carrier in the frequency domain, which leaves no images.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from gr_rogue.errors import InputError, require_positive

MAX_BURST_SAMPLES = 2**25

_OVERSAMPLING = 6
_TAIL_SYMBOLS = 6


class Signal(NamedTuple):
    """One burst, with a mean power of 1 over its duration, and the truth about it."""

    samples: NDArray[np.complex64]
    #: How many samples come before the burst's start. They hold the rise of its filters.
    lead: int
    #: A whole number of symbols.
    duration_s: float
    #: The width that holds 99% of its power.
    bandwidth_hz: float


class _Canvas:
    """Evenly spaced instants, in symbols from the start of a burst of `count` symbols."""

    def __init__(self, count: int, per_symbol: float, lead: int, size: int, rng: np.random.Generator) -> None:
        self.count, self.per_symbol, self.rng = count, per_symbol, rng
        self.time = (np.arange(size) - lead) / per_symbol
        self.frequency = fft.fftfreq(size, 1 / per_symbol)

    def hold(self, levels: NDArray[Any]) -> NDArray[Any]:
        """Hold each level for a symbol. Averaging over each sample keeps the edges' exact times."""
        edges = np.append(self.time, self.time[-1] + 1 / self.per_symbol) - 0.5 / self.per_symbol
        area = np.interp(edges, np.arange(self.count + 1), np.append(0, np.cumsum(levels)))
        return np.diff(area) * self.per_symbol

    def filter(self, signal: NDArray[Any], response: NDArray[Any]) -> NDArray[Any]:
        return fft.ifft(fft.fft(signal) * response)

    def soften(self, signal: NDArray[Any], bt: float) -> NDArray[np.float64]:
        """Apply a Gaussian filter that is 3 dB down at `bt` times the symbol rate."""
        return self.filter(signal, np.exp2(-0.5 * (self.frequency / bt) ** 2)).real

    def swing(self, frequency: NDArray[Any]) -> NDArray[np.complex128]:
        """A steady carrier that follows `frequency`, in cycles a symbol, while the burst lasts."""
        return self.gate() * np.exp(2j * np.pi * np.cumsum(frequency) / self.per_symbol)

    def gate(self) -> NDArray[np.float64]:
        return self.soften(self.hold(np.ones(self.count)), self.per_symbol / _OVERSAMPLING)

    def choose(self, levels: Any) -> NDArray[Any]:
        return self.rng.choice(levels, self.count)


def _on_off(*words: str) -> Callable[[_Canvas, float], NDArray[Any]]:
    """On-off keying that sends each bit as one of two words of elements."""

    def draw(canvas: _Canvas, bt: float) -> NDArray[Any]:
        text = "".join(canvas.choose(words).tolist()).lstrip("0").ljust(canvas.count, "0")
        levels = np.frombuffer(text[: canvas.count].encode(), np.uint8) - float(ord("0"))
        levels[[0, -1]] = 1
        return canvas.soften(canvas.hold(levels), bt)

    return draw


def _frequency_keyed(tones: int, bt: float) -> Callable[[_Canvas, float], NDArray[Any]]:
    def draw(canvas: _Canvas, deviation: float) -> NDArray[Any]:
        levels = canvas.choose(np.linspace(-deviation, deviation, tones))
        return canvas.swing(canvas.soften(canvas.hold(levels), bt))

    return draw


def _phase_keyed(phases: int) -> Callable[[_Canvas, float], NDArray[Any]]:
    def draw(canvas: _Canvas, roll_off: float) -> NDArray[Any]:
        slope = np.clip((abs(canvas.frequency) - (1 - roll_off) / 2) / roll_off, 0, 1)
        # Dividing by the held symbol's own spectrum leaves a root-raised-cosine pulse.
        response = np.where(slope < 1, np.cos(np.pi / 2 * slope) / np.sinc(canvas.frequency), 0)
        symbols = canvas.choose(np.exp(2j * np.pi * np.arange(phases) / phases))
        return canvas.filter(canvas.hold(symbols), response)

    return draw


def _chirp(canvas: _Canvas, width: float) -> NDArray[Any]:
    shifts = canvas.rng.random(canvas.count)[canvas.time.astype(int).clip(0, canvas.count - 1)]
    return canvas.swing(width * ((canvas.time + shifts) % 1 - 0.5))


def _ofdm(canvas: _Canvas, width: float) -> NDArray[Any]:
    # A symbol is a cycle of the subcarriers' spacing and a cyclic prefix of a quarter of that.
    spacing = 1.25
    carriers = max(round(width / spacing), 2)
    size = fft.next_fast_len(8 * carriers)
    points = np.exp(0.5j * np.pi * canvas.rng.integers(4, size=(canvas.count, carriers)))
    cycles = fft.ifft(points, size)
    symbol, within = np.divmod(canvas.time, 1)
    row = symbol.astype(int).clip(0, canvas.count - 1)
    step, part = np.divmod(within * spacing * size, 1)
    one, other = (cycles[row, (step.astype(int) + ahead) % size] for ahead in (0, 1))
    centred = (one + part * (other - one)) * np.exp(-1j * np.pi * (carriers - 1) * spacing * within)
    return canvas.filter(canvas.gate() * centred, abs(canvas.frequency) < 0.6 * carriers * spacing)


def _analogue(canvas: _Canvas, deviation: float) -> NDArray[Any]:
    audible = (abs(canvas.frequency) > 0.1) & (abs(canvas.frequency) < 1)
    voice = canvas.filter(canvas.rng.normal(size=len(canvas.time)), audible).real
    return canvas.swing(deviation * np.tanh(voice / (2 * voice.std())))


def _voice(canvas: _Canvas, deviation: float) -> NDArray[Any]:
    """Speech on FM: voiced syllables at a gliding pitch, and pauses in which only the carrier is left.

    A symbol is a cycle of the highest frequency, which is some 3 kHz.
    """
    rng, time = canvas.rng, canvas.time
    pitch = rng.uniform(0.035, 0.07) * (1 + 0.15 * np.sin(time / 700 + rng.uniform(0, 2 * np.pi)))
    pulses = np.diff(np.floor(np.cumsum(pitch) / canvas.per_symbol), prepend=0)
    height = abs(canvas.frequency)
    formants = sum(1 / np.hypot(1, (height - at) / 0.06) for at in (0.2, 0.5, 0.8)) * (
        (height > 0.1) & (height < 1)
    )
    vowel = fft.ifft(fft.fft(pulses) * formants * 1j * np.sign(canvas.frequency)).real
    # Syllables and pauses alternate, and last 0.1 to 0.4 s each.
    edges = np.cumsum(rng.uniform(300, 1200, int(time[-1] / 300) + 2)) - 1200
    turn = np.interp(time, edges, np.arange(len(edges)))
    loudness = np.sqrt(np.maximum(np.sin(np.pi * turn), 0))
    return canvas.swing(deviation * loudness * np.tanh(vowel / (3 * vowel.std() + 1e-30)))


# How to draw each waveform, and the limits of the parameter that sets its bandwidth. Where there are
# none, the parameter is the bandwidth itself. Frequencies are in units of the symbol rate.
_WAVEFORMS: dict[str, tuple[Callable[[_Canvas, float], NDArray[Any]], tuple[float, float] | None]] = {
    "ook": (_on_off("0", "1"), (0.4, 30)),
    "manchester": (_on_off("01", "10"), (0.4, 30)),
    "pwm": (_on_off("100", "110"), (0.4, 30)),
    "ppm": (_on_off("100", "10000"), (0.4, 30)),
    "fsk": (_frequency_keyed(2, bt=3), (0.25, math.inf)),
    "4fsk": (_frequency_keyed(4, bt=3), (0.4, math.inf)),
    "gfsk": (_frequency_keyed(2, bt=0.5), (0.16, math.inf)),
    "bpsk": (_phase_keyed(2), (0.1, 1)),
    "qpsk": (_phase_keyed(4), (0.1, 1)),
    "8psk": (_phase_keyed(8), (0.1, 1)),
    "chirp": (_chirp, None),
    "ofdm": (_ofdm, None),
    "fm": (_analogue, (0.1, math.inf)),
    "voice": (_voice, (0.1, math.inf)),
}


def _occupied(spectrum: NDArray[Any]) -> float:
    """The share of a spectrum's bins that holds 99% of its power."""
    energy = np.cumsum(abs(fft.fftshift(spectrum)) ** 2)
    low, high = np.searchsorted(energy, energy[-1] * np.array([0.005, 0.995]))
    return int(high - low + 1) / len(spectrum)


@lru_cache(maxsize=4096)
def _parameter(waveform: str, width: float) -> float:
    """Find what gives a waveform this bandwidth, or the nearest that it can have."""
    draw, limits = _WAVEFORMS[waveform]
    if limits is None:
        return width
    low, high = limits[0], max(limits[0], min(limits[1], 2 * width))
    per_symbol = _OVERSAMPLING * max(width, 2)
    size = 2**14 if width < 20 and waveform != "voice" else 2**17
    for _ in range(9):
        middle = math.sqrt(low * high)
        canvas = _Canvas(math.ceil(size / per_symbol), per_symbol, 0, size, np.random.default_rng(0))
        if _occupied(fft.fft(draw(canvas, middle))) * per_symbol < width:
            low = middle
        else:
            high = middle
    return math.sqrt(low * high)


def synthesize(
    waveform: str,
    *,
    samp_rate: float,
    symbol_rate: float,
    bandwidth_hz: float,
    duration_s: float,
    offset_hz: float = 0.0,
    rng: np.random.Generator,
) -> Signal:
    """Make one burst of random content.

    Parameters
    ----------
    waveform : str
        ``ook``, ``manchester``, ``pwm``, ``ppm``, ``fsk``, ``4fsk``, ``gfsk``, ``bpsk``, ``qpsk``,
        ``8psk``, ``chirp``, ``ofdm``, ``fm`` or ``voice``.
    symbol_rate : float
        One over the shortest element; for ``fm`` and ``voice``, the highest frequency of the sound.
    bandwidth_hz : float
        The 99% bandwidth wanted. It sets the edges of OOK (from 1 to about 10 times the symbol rate),
        the roll-off of PSK (1 to 1.6 times) and the deviation of FSK and FM.
    offset_hz : float
        The carrier, from the middle of the band. What falls outside the band is lost.
    """
    require_positive(
        samp_rate=samp_rate, symbol_rate=symbol_rate, bandwidth_hz=bandwidth_hz, duration_s=duration_s
    )
    count = max(round(duration_s * symbol_rate), 2)
    width = (
        float(f"{bandwidth_hz / symbol_rate:.2g}") if _WAVEFORMS[waveform][1] else bandwidth_hz / symbol_rate
    )
    factor = 2.0 ** math.floor(math.log2(samp_rate / (_OVERSAMPLING * symbol_rate * max(width, 2))))
    per_symbol = samp_rate / factor / symbol_rate
    # Both lengths must be whole at both rates.
    unit = math.ceil(1 / factor)
    lead = unit * math.ceil(_TAIL_SYMBOLS * min(per_symbol, 64) / unit)
    size = unit * fft.next_fast_len(math.ceil((count * per_symbol + 2 * lead) / unit))
    length = round(size * factor)
    if max(size, length) > MAX_BURST_SAMPLES:
        raise InputError(f"a burst of {duration_s:g} s needs more than {MAX_BURST_SAMPLES:,} samples")

    canvas = _Canvas(count, per_symbol, lead, size, rng)
    drawn = _WAVEFORMS[waveform][0](canvas, _parameter(waveform, width))
    shift, rest = divmod(offset_hz / samp_rate * length, 1)
    turn = np.exp(2j * np.pi * (rest * np.arange(size) / size + rng.random()))
    spectrum = fft.fft(drawn * turn, norm="forward")
    spectrum *= math.sqrt(count * per_symbol / size / np.sum(abs(spectrum) ** 2))

    bins = fft.fftfreq(size, 1 / size).round().astype(int) + int(shift)
    inside = abs(bins) < length / 2
    placed = np.zeros(length, np.complex64)
    placed[bins[inside]] = spectrum[inside]
    samples = fft.ifft(placed, norm="forward", overwrite_x=True)
    return Signal(
        samples, round(lead * factor), count / symbol_rate, _occupied(spectrum) * samp_rate / factor
    )
