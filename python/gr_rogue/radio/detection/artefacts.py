"""What a receiver makes by itself, and which could pass for a transmitter.

Each test looks for the mark that the cause leaves in the samples, so that a real signal in the same
place is still heard.
"""

import numpy as np

from gr_rogue.radio.detection.carriers import Span
from gr_rogue.radio.detection.cutting import Cutter
from gr_rogue.radio.detection.floor import Cells, Floor
from gr_rogue.radio.detection.grid import Grid
from gr_rogue.radio.detection.waterfall import Outline
from gr_rogue.radio.measurement.measuring import measure

#: A DC offset that wanders is still where it was after this time.
_DC_STEADY_S = 0.0005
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
    lag = max(1, round(_DC_STEADY_S * grid.samp_rate / decimation))
    if len(samples) <= lag:
        return outline.power < 20 * usual_power
    change = float((samples[lag:] - samples[:-lag]).var()) / 2
    moving = change if outline.power < 30 * usual_power else float(samples.var())
    return moving * grid.bins - 8 * noise < outline.power / (3 if outline.power < 30 * usual_power else 6)


def is_image(weak: Span, strong: Span, ratio: float, rows: Span, grid: Grid, cutter: Cutter) -> bool:
    """Whether a band with this `ratio` of another's power holds its mirror image, from unequal I and Q.

    The image is the conjugate of its parent, so their product is steady. That of two transmitters is not.
    """
    low, high = grid.bins + 1 - strong[1], grid.bins + 1 - strong[0]
    if ratio > _STRONGEST_IMAGE or weak[1] <= low or high <= weak[0]:
        return False
    offset_hz, decimation = grid.offset_hz(sum(weak) / 2), cutter.decimation(weak[1] - weak[0])
    start = max(rows[0], rows[1] - _TEST_SAMPLES * decimation / grid.row_samples)
    image, parent = (cutter.samples(start, rows[1], sign * offset_hz, decimation) for sign in (1, -1))
    return bool(abs(image @ parent) > 0.4 * np.linalg.norm(image) * np.linalg.norm(parent))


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
