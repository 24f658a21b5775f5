"""For how long each frequency has been swept."""

import msgspec
import numpy as np
from msgspec.structs import replace

from gr_rogue.ranges import Coverage
from household import START
from swept import sweeps


def test_a_frequency_is_swept_in_each_second_in_which_any_listener_hears_it():
    random, [model] = np.random.default_rng(0), sweeps(0, 10)
    for _ in range(20):
        coverage, is_heard = Coverage(), np.zeros((30, 200), bool)
        for start in np.sort(random.integers(190, size=30)).tolist():
            low, width, is_deaf = int(random.integers(24)), int(random.integers(1, 7)), random.random() < 0.2
            band = {"center_hz": (low + width / 2) * 1e7, "samp_rate": width * 1e7}
            status = replace(
                model, time=START + start, duration_s=10.0, noise_db=None if is_deaf else -60.0, **band
            )
            is_heard[low : low + width, start : start + 10] |= not is_deaf
            assert coverage.note(status) == is_heard[low : low + width].sum(axis=1).min()
            coverage = msgspec.json.decode(msgspec.json.encode(coverage), type=Coverage)
        assert [coverage.swept_s((it + 0.5) * 1e7) for it in range(30)] == is_heard.sum(axis=1).tolist()
