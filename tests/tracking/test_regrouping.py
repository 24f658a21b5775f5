"""Sorting trains with hindsight, against a record of who sent each."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from gr_rogue.tracking.layout import CARRIER, DURATION, SIGNATURE_TRAITS
from gr_rogue.tracking.regrouping.likelihood import PROFILE, TRAIN, fit_profile, share_out
from gr_rogue.tracking.regrouping.search import Sorting


def send(rng, times, *, east=0.0, offset_hz=0.0, length=0.0):
    """Return what a vehicle hears that passes for two minutes in every ten."""
    times = times[times % 600 < 120]
    trains = np.zeros(len(times), TRAIN)
    trains["time"], trains["traits"], trains["variances"], trains["place_m2"] = times, np.nan, 1e-4, 150**2
    trains["variances"][:, CARRIER] = 500**2
    trains["traits"][:, CARRIER] = rng.normal(434e6 + offset_hz, 500, len(times))
    trains["traits"][:, DURATION] = rng.normal(length, 0.01, len(times))
    trains["east"], trains["north"] = rng.normal([[east], [0]], 150, (2, len(times)))
    return trains


def beats(rng, period_s=16.0, jitter=0.0):
    return period_s * (rng.random() + (1 + jitter * rng.uniform(-1, 1, int(10800 / period_s))).cumsum())


def sort(parts, labels):
    """Give each part's trains a label, and return their part and the label that they end up with."""
    trains, senders = np.concatenate(parts), np.repeat(range(len(parts)), list(map(len, parts)))
    order = np.argsort(trains["time"])
    sorting = Sorting(trains[order], np.array(labels)[senders[order]], active=labels, established=())
    sorting.improve()
    return senders[order], sorting.labels


@pytest.mark.parametrize("seed", range(3))
def test_units_in_one_place_and_on_one_carrier_are_told_apart_by_their_phases(seed):
    rng = np.random.default_rng(seed)
    assert adjusted_rand_score(*sort([send(rng, beats(rng)) for _ in range(3)], [1, 1, 1])) > 0.97


def test_units_with_no_period_are_told_apart_by_their_places():
    rng = np.random.default_rng(1)
    parts = [send(rng, np.sort(rng.uniform(0, 10800, 400)), east=east) for east in (0, 900)]
    assert adjusted_rand_score(*sort(parts, [1, 1])) > 0.95


@pytest.mark.parametrize("jitter", [0.0, 0.1])
def test_the_parts_of_one_unit_are_joined_and_its_strays_adopted(jitter):
    rng = np.random.default_rng(2)
    whole = send(rng, beats(rng, jitter=jitter))
    assert set(sort([whole[2::2], whole[3::2], whole[:1], whole[1:2]], [1, 2, 3, 4])[1]) == {1}


def test_a_stray_of_another_length_is_left_to_begin_an_emitter():
    rng = np.random.default_rng(2)
    senders, labels = sort(
        [send(rng, beats(rng, jitter=0.1)), send(rng, np.array([650.0]), length=0.8)], [1, 2]
    )
    assert labels[senders == 1].tolist() == [2]


def test_strays_of_one_radio_and_varied_lengths_become_one_emitter():
    rng = np.random.default_rng(7)
    strays = [send(rng, np.array([600.0 * n + 50]), length=rng.normal(0, 0.1)) for n in range(10)]
    other = send(rng, np.array([70.0]), offset_hz=50e3)
    for it in (*strays, other):
        it["traits"][:, SIGNATURE_TRAITS.index("symbol_rate")] = 10.0
    assert sort([*strays, other], list(range(1, 12)))[1].tolist() == [10, 11] + [10] * 9


@pytest.mark.parametrize("habit", ["events", "two messages", "drift", "new period"])
def test_one_device_with_a_varied_habit_stays_one(habit):
    rng = np.random.default_rng(3)
    times = beats(rng)
    parts = {
        "events": [send(rng, times), send(rng, np.sort(rng.uniform(0, 10800, 200)))],
        "two messages": [send(rng, times[::2]), send(rng, times[1::2], length=0.4)],
        "drift": [send(rng, times[:300]), send(rng, times[300:], offset_hz=4e3)],
        "new period": [send(rng, times[:300]), send(rng, times[300] + beats(rng, 23.0)[:250])],
    }[habit]
    assert set(sort(parts, [1, 1])[1]) == {1}


def test_a_newcomer_does_not_inherit_the_resident_s_track():
    rng = np.random.default_rng(4)
    senders, labels = sort([send(rng, beats(rng)[:400]), send(rng, beats(rng)[200:])], [1, 1])
    assert [set(labels[senders == sender]) for sender in (0, 1)] == [{1}, {-1}]


@pytest.mark.parametrize("period_s", [7.0, 16.0, 33.0])
@pytest.mark.parametrize("jitter", [0.0, 0.01, 0.1])
def test_a_period_is_found_across_passes(period_s, jitter):
    trains = send(rng := np.random.default_rng(5), beats(rng, period_s, jitter))
    [profile] = fit_profile(trains, np.arange(len(trains)), np.empty(0, PROFILE))
    assert profile["period_s"] == pytest.approx(period_s, rel=1e-4 + jitter / 4)


def test_sharing_out_follows_each_beat_through_the_other_s():
    rng = np.random.default_rng(6)
    parts = [send(rng, beats(rng, period_s)) for period_s in (16.0, 21.3)]
    profiles = np.concatenate([fit_profile(it, np.arange(len(it)), np.empty(0, PROFILE)) for it in parts])
    order = np.argsort(np.concatenate(parts)["time"])
    senders = share_out(np.concatenate(parts)[order], np.arange(len(order)), profiles)
    assert senders.tolist() == (order >= len(parts[0])).tolist()
