"""What a receiver makes by itself, and which could pass for a transmitter.

Each test looks for the mark that the cause leaves in the samples, so that a real signal in the same
place is still heard.
"""

import numpy as np

from gr_rogue.radio.detection.carriers import Span
from gr_rogue.radio.detection.cutting import Cutter
from gr_rogue.radio.detection.floor import Floor
from gr_rogue.radio.detection.grid import Cells, Grid
from gr_rogue.radio.detection.waterfall import HISTORY_ROWS, Outline
from gr_rogue.radio.measurement.findings import Samples
from gr_rogue.radio.measurement.measuring import measure

#: A DC offset that wanders is still where it was after this time.
_DC_STEADY_S = 0.0005
#: A signal on the DC line shows its steady size from this many times the noise of one bin.
_CLEAR_OF_DC = 30.0
_DC_TEST_ROWS = 24
#: A carrier that turns this often in some samples has left the DC line, whose wandering is slower.
_LEAST_TURNS = 3
#: The multiples of a parent's phase that unequal I and Q make, and that clipping does.
MIRROR = -1
CLIPPING_ORDERS = (MIRROR, *sorted(set(range(-31, 34, 4)) - {1}, key=abs))
#: Images are at least 15 dB below their parents, in the worst of receivers.
_STRONGEST_IMAGE = 1 / 20
_TEST_SAMPLES = 16384


def is_dc_line(outline: Outline, usual_power: float, noise: float, grid: Grid, cutter: Cutter) -> bool:
    """Whether an outline at 0 Hz is only a change in the DC offset, which is neither keyed nor turns.

    An offset that has lately had a `usual_power` of its own may also wander, though only slowly.
    """
    stop, decimation = min(outline.stop, outline.span[1]) - 1, grid.bins // 8
    start = max(outline.start + 1, outline.span[0] + 1, stop - 2 * grid.step_rows)
    samples = cutter.samples(start, stop, 0.0, decimation)[2:-2]
    if _circles(samples):
        return False
    lag = max(1, round(_DC_STEADY_S * grid.samp_rate / decimation))
    if len(samples) <= lag:
        return outline.power < 20 * usual_power
    change = float((samples[lag:] - samples[:-lag]).var()) / 2
    moving = change if outline.power < 30 * usual_power else float(samples.var())
    return moving * grid.bins - 8 * noise < outline.power / (3 if outline.power < 30 * usual_power else 6)


def holds_only_dc(span: Span, floor: Floor, rows: Span, grid: Grid, cutter: Cutter) -> bool:
    """Whether a span of the floor is the DC line, and not a transmitter that the receiver is tuned to.

    A transmitter turns, at a steady size. An offset turns little, and the noise around it has any size.
    """
    (low, high), middle = span, grid.bins // 2
    if not low <= middle < high:
        return False
    excess = floor.background - floor.noise
    total = excess[low:high].sum()
    if excess[low:high].argmax() != middle - low or excess[middle - 1 : middle + 2].sum() < 0.75 * total:
        return False
    decimation = grid.bins // 8
    samples = cutter.samples(rows[1] - HISTORY_ROWS, rows[1], 0.0, decimation)[3:-3]
    if _circles(samples):
        return False
    if total < _CLEAR_OF_DC * floor.noise[middle]:
        return True
    samples = samples[-min(_DC_TEST_ROWS, rows[1] - rows[0]) * grid.row_samples // decimation :]
    lag = round(_DC_STEADY_S * grid.samp_rate / decimation) + 1
    if len(samples) < 8 * lag:
        return True
    powers = np.abs(samples).astype(float) ** 2
    turns = np.mean(np.abs(samples[lag:] - samples[:-lag]) ** 2) > 0.5 * powers.mean()
    return not (turns and np.mean(powers**2) < 1.4 * powers.mean() ** 2)


def _circles(samples: Samples) -> bool:
    """Whether samples around 0 Hz go round one way at one pace, as a carrier does on another crystal.

    An offset wanders at no one pace, and hum swings it to and fro, which is both ways at once.
    """
    if len(samples) < 16 * _LEAST_TURNS:
        return False
    power = np.abs(np.fft.fft((samples - samples.mean()) * np.hanning(len(samples)))) ** 2
    power -= np.median(power) / np.log(2)
    peak = int(power.argmax())
    line = power.take(np.arange(peak - 2, peak + 3), mode="wrap").sum()
    is_clear = line > 30 * abs(power.min())
    return bool(_LEAST_TURNS <= peak <= len(power) - _LEAST_TURNS and is_clear and line > 0.85 * power.sum())


def flash_together(one: Span, other: Span, rows: Span, grid: Grid, cutter: Cutter) -> bool:
    """Whether two bands of one width are strong at the same instants, as a signal's two sidelobes are."""
    decimation = cutter.decimation(one[1] - one[0])
    start = max(rows[0], rows[1] - _TEST_SAMPLES * decimation / grid.row_samples)
    first, second = (
        np.abs(cutter.samples(start, rows[1], grid.offset_hz(sum(span) / 2), decimation)[3:-3]).astype(float)
        ** 2
        for span in (one, other)
    )
    if len(first) < 64:
        return False
    first, second = first - first.mean(), second - second.mean()
    return bool(first @ second > (0.2 + 2 / len(first) ** 0.5) * np.sqrt((first @ first) * (second @ second)))


def is_ghost(
    weak: Span, strong: Span, ratio: float, orders: tuple[int, ...], rows: Span, grid: Grid, cutter: Cutter
) -> bool:
    """Whether a band with this `ratio` of another's power holds a copy, from unequal or clipped I and Q.

    A copy's phase is a whole multiple of its parent's, which that of another transmitter never is.
    """
    middle, parent_middle = ((sum(span) - 1 - grid.bins) / 2 for span in (weak, strong))
    width, parent_width = weak[1] - weak[0], strong[1] - strong[0]
    for order in orders:
        # Even a square wave's harmonics fall as the square of their order.
        strongest = _STRONGEST_IMAGE if order == MIRROR else 1.5 / order**2
        miss = (middle - order * parent_middle + grid.bins / 2) % grid.bins - grid.bins / 2
        if ratio > strongest or abs(miss) >= (width + abs(order) * parent_width) / 2:
            continue
        # A mirror image is linear, so any part of it can be compared with that part of its parent.
        centre = -middle if order == MIRROR else parent_middle
        decimation = cutter.decimation(width if order == MIRROR else max(width + 2 * abs(miss), parent_width))
        start = max(rows[0], rows[1] - _TEST_SAMPLES * decimation / grid.row_samples)
        parent = cutter.samples(start, rows[1], centre * grid.bin_hz, decimation)
        copy = cutter.samples(start, rows[1], order * centre * grid.bin_hz, decimation)
        expected = np.abs(parent) * np.exp(1j * order * np.angle(parent))
        if abs(np.vdot(expected, copy)) > 0.4 * np.linalg.norm(copy) * np.linalg.norm(parent):
            return True
    return False


def is_wrapped(span: Span, power: Cells) -> bool:
    """Whether a span at one edge of the band is only the skirt of a signal at the other, which adjoins it."""
    low, high = span
    if (low == 0) == (high == power.shape[1]):
        return False
    beyond = power[:, -1 if low == 0 else 0].mean()
    return bool(beyond > power[:, low:high].mean(axis=0).max())


def is_passband(span: Span, floor: Floor, power: Cells, first_row: int, grid: Grid, cutter: Cutter) -> bool:
    """Whether a span of the floor is only the noise that the receiver's channel filter lets through.

    That is a plateau around the centre. What makes it is Gaussian, and unlike OFDM it never repeats.
    """
    low, high = span
    width = high - low
    if width < grid.bins / 10 or abs(low + high - 1 - grid.bins) > 2 + width / 8:
        return False
    background = floor.background[low:high]
    level, fifth = np.quantile(background, 0.4), max(1, width // 5)
    if min(background[:fifth].max(), background[-fifth:].max()) < level / 3:
        return False
    if background.mean() > 1.5 * level:
        # Signals stand on it, and it is not their skirt if it is flat beside them.
        return bool(np.mean((level / 2 < background) & (background < 2 * level)) > 0.4)
    rows = min(len(power), max(1, _TEST_SAMPLES * cutter.decimation(width) // grid.row_samples), 24)
    start = first_row + int(np.convolve(power[:, low:high].sum(axis=1), np.ones(rows), "valid").argmin())
    burst = cutter.burst(start, start + rows, low, high, float(level) / 100)
    powers, heard = np.abs(burst.samples).astype(float) ** 2, measure(burst, listener="")
    return bool(np.mean(powers**2) > 1.8 * np.mean(powers) ** 2) and not (heard and heard.ofdm_symbol_s)
