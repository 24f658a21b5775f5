"""Feature rows made by hand, whose every quantity a test can state."""

import numpy as np

from gr_rogue.quantities import modulation_code
from gr_rogue.records import FEATURES


def row(
    *,
    carrier_hz=433.92e6,
    bitrate=4800,
    duration_s=0.1,
    gap_s=60.0,
    transmissions=60,
    windows=12,
    modulation="fsk",
    repeats=1,
):
    """A feature row of one strict device at one listener."""
    values = np.full(len(FEATURES), np.nan)
    values[:3] = carrier_hz, 20e3, bitrate
    duty_cycle = repeats * duration_s / gap_s
    values[111:116] = transmissions, 0.01, 100, modulation_code(modulation), duty_cycle
    for end, value in ((15, duration_s), (27, bitrate * duration_s), (39, gap_s)):
        values[end - windows : end] = value
    return values


def flagged(model, rows):
    return model.score(rows) > model.threshold
