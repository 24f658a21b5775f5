import numpy as np
import pytest
from msgspec.structs import replace

from tracking_towns import START, burst, in_order, make_town, track

HOUR_S = 3600


def household(seed):
    return make_town(seed, emitters=10, listeners=1, strays_per_min=0)


def latecomers(observations):
    return {row.emitter for row in track(in_order(observations)).rows if row.first_seen > START + HOUR_S}


@pytest.mark.parametrize("longest_s", [100, 1500])
@pytest.mark.parametrize("seed", [5, 24, 27])
def test_a_device_that_reboots_is_no_stranger(seed, longest_s):
    observations, senders = household(seed)
    rng = np.random.default_rng(seed)
    pauses_s, starts = rng.uniform(0, longest_s, 11), START + rng.uniform(HOUR_S, 7000, 11)
    assert not latecomers(
        replace(it, time=it.time + pauses_s[sender] * (it.time > starts[sender]))
        for it, sender in zip(observations, senders, strict=True)
    )


@pytest.mark.parametrize("outage_s", [700, 40_000, 3e6])
@pytest.mark.parametrize("seed", [11, 15, 18])
def test_an_outage_makes_no_strangers(seed, outage_s):
    observations, _ = household(seed)
    assert not latecomers(
        replace(it, time=it.time + outage_s * (it.time > START + 4000)) for it in observations
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_recording_that_is_played_again_brings_no_strangers(seed):
    recording = [it for it in household(seed)[0] if it.time < START + HOUR_S]
    assert not latecomers(recording + [replace(it, time=it.time + 20_011) for it in recording])


def test_a_short_period_that_has_ended_is_given_up():
    times = [*np.arange(0, 200, 3.0), *200 + np.cumsum(np.random.default_rng(1).exponential(200, 60))]
    outcome = track([burst(time) for time in times])
    assert [it.period_s for it in outcome.emitters.values()] == [pytest.approx(200, rel=0.6)]
