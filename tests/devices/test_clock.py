"""The clock against streams whose true timing is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gr_rogue.radio.devices.clock import SampleClock

RATE, BLOCK = 2.4e6, 131_072


def follow(duration_s, *, ppm=0.0, losses=None, delay=lambda time: 0.0, seed=0):
    """Return each block's true time and the clock's error there, and the samples counted as lost."""
    rng, losses = np.random.default_rng(seed), dict(losses or {})
    clock, block_s = SampleClock(samp_rate=RATE, window_s=1), BLOCK / (RATE * (1 + ppm * 1e-6))
    time = arrival = 5000.0
    rows, lost = [], 0
    while time < 5000 + duration_s:
        time += sum(losses.pop(at) for at in list(losses) if at <= time - 5000)
        arrival = max(arrival, time + block_s + rng.exponential(0.005) + delay(time - 5000))
        estimate, missing = clock.push(BLOCK, arrival)
        rows.append((time - 5000, estimate - time))
        lost += missing
        time += block_s
    return *np.transpose(rows), lost


@pytest.mark.parametrize("ppm", [-100, 0, 100])
def test_an_hour_of_drift_and_jitter_costs_two_milliseconds_at_most(ppm):
    times, errors, lost = follow(3600, ppm=ppm)
    assert np.abs(errors[times > 10]).max() < 0.002
    assert lost == 0


@given(st.floats(0.04, 20), st.floats(3, 4), st.integers(0, 99))
def test_a_loss_is_counted_and_made_up_within_seconds(loss_s, at, seed):
    times, errors, lost = follow(loss_s + 12, losses={at: loss_s}, seed=seed)
    assert lost / RATE == pytest.approx(loss_s, abs=0.003)
    assert np.abs(errors[times > at + loss_s + 4]).max() < 0.003


@given(st.floats(0.1, 8), st.floats(0.1, 10))
def test_a_stream_that_is_held_up_and_catches_up_has_lost_nothing(held_s, gain):
    def delay(time):
        return max(0, held_s - (time - 5) * gain / (1 + gain)) if time > 5 else 0

    times, errors, lost = follow(120, delay=delay)
    assert lost == 0
    assert np.abs(errors[times > 2]).max() < 0.003


def test_a_link_that_always_loses_a_tenth_never_falls_far_behind():
    _, errors, lost = follow(600, losses=dict.fromkeys(np.arange(2, 600, 0.5), 0.05))
    assert np.abs(errors).max() < 0.5
    assert lost / RATE == pytest.approx(60, rel=0.02)
