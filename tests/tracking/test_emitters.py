import csv

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.metrics import adjusted_rand_score

from gr_rogue.records import Merge, Observation, Rollcall
from gr_rogue.simulation import Town, load_scenario, observe
from gr_rogue.tracking.aggregator import Aggregator
from tracking_towns import START, burst, device, ever_confirmed, in_order, make_town, track, track_devices

PATTERN = {"north": -40.0, "south": -55.0, "east": -48.0}


@pytest.mark.parametrize(
    ("town", "least"),
    [
        ({"hours": 1.0}, 0.98),
        ({"hours": 1.5, "emitters": 100, "moving": True}, 0.95),
        ({"hours": 1.0, "emitters": 70, "bare": True}, 0.98),
        ({"hours": 1.0, "emitters": 70, "drift_hz_per_h": 2000, "nulls": 0.5}, 0.98),
        ({"emitters": 20, "listeners": 1}, 0.95),
    ],
    ids=["town", "moving", "required fields only", "drift and nulls", "one listener"],
)
def test_the_emitters_of_a_town_are_told_apart(town, least):
    observations, truth = make_town(11, **town)
    outcome = track(observations)
    assert adjusted_rand_score(truth[truth >= 0], outcome.labels[truth >= 0]) >= least
    assert len(outcome.emitters) <= 1.1 * len(set(truth[truth >= 0]))


def test_the_simulator_s_town_is_told_apart_and_its_listeners_are_calibrated():
    errors = {"frequency_error_ppm": 100, "clock_error_s": 1}
    town = Town(load_scenario("town", seed=12, duration_s="40m", arrival_s="10m", late_rogues=0, **errors))
    slices = list(observe(town))
    truth = np.array([name or "" for heard in slices for name in heard.emitters])
    outcome = track([report for heard in slices for report in heard.reports])
    assert adjusted_rand_score(truth[truth != ""], outcome.labels[truth != ""]) >= 0.98
    rollcall = next(event for event in reversed(outcome.events) if isinstance(event, Rollcall))
    found = {it.listener: it for it in rollcall.listeners}
    for error, tolerance in (("clock_error_s", 0.002), ("frequency_error_ppm", 1.0)):
        assert (
            np.ptp([getattr(found[it.name], error) - getattr(it, error) for it in town.listeners]) < tolerance
        )


@pytest.mark.parametrize("change", ["joins late", "steps its clock"])
def test_a_listener_is_aligned_afresh_without_doubling_any_emitter(change):
    observations, _ = make_town(13, emitters=28, listeners=4, hours=1.0)
    if change == "joins late":
        observations = [it for it in observations if it.listener != "L1" or it.time > START + 1800]
    else:
        steps = [0.4 * (it.listener == "L1" and it.time > START + 1800) for it in observations]
        observations = [
            replace(it, time=it.time + step) for it, step in zip(observations, steps, strict=True)
        ]
    outcome = track(observations)
    assert all(row.first_seen < START + 1500 for row in outcome.rows)
    assert len(outcome.emitters) == 28


def test_two_of_one_model_in_one_place_stay_two_by_their_crystals():
    rng = np.random.default_rng(1)
    one, other = (np.cumsum(rng.exponential(60, 100)) for _ in range(2))
    outcome, agreement = track_devices(device(1, one, pattern=PATTERN), device(2, other, 433.923e6, PATTERN))
    assert (len(outcome.emitters), agreement > 0.95) == (2, True)


def test_two_that_differ_only_in_phase_stay_two():
    outcome, agreement = track_devices(device(1, range(0, 7200, 30)), device(2, range(9, 7200, 30)))
    assert (len(outcome.emitters), agreement > 0.85) == (2, True)


def test_a_twin_that_arrives_later_is_not_absorbed():
    outcome, _ = track_devices(device(1, range(0, 7200, 30)), device(2, range(3611, 7200, 30)))
    assert len(outcome.emitters) == 2
    assert START + 3600 < max(emitter.first_seen for emitter in outcome.emitters.values()) < START + 3900


@pytest.mark.parametrize("pattern", [None, PATTERN])
def test_one_that_drifts_stays_one(pattern):
    outcome = track(in_order(device(1, range(0, 20000, 60), lambda time: 433.92e6 + 1.5 * time, pattern)))
    assert ever_confirmed(outcome) == 1


@pytest.mark.parametrize("schedule", ["periodic", "random"])
def test_one_that_moves_stays_one(schedule):
    gaps = np.full(200, 45.0) if schedule == "periodic" else np.random.default_rng(2).exponential(45, 200)
    times = np.cumsum(gaps)
    moved = {"north": -62.0, "south": -35.0, "east": -60.0}
    outcome = track(in_order(device(1, times[:100], pattern=PATTERN) + device(2, times[100:], pattern=moved)))
    assert ever_confirmed(outcome) == 1
    assert outcome.labels.all()
    (emitter,) = outcome.emitters.values()
    assert emitter.power_db == pytest.approx(moved, abs=2)
    assert all(event.survivor == emitter.track for event in outcome.events if isinstance(event, Merge))


def test_one_that_is_silent_for_a_day_stays_one_and_shows_no_long_gap():
    times = np.cumsum(np.random.default_rng(3).uniform(20, 100, 60))
    neighbour = device(3, range(0, 95000, 50), 433.5e6)
    outcome, agreement = track_devices(device(1, times) + device(2, times + 90000, 433.9215e6), neighbour)
    assert (ever_confirmed(outcome), agreement > 0.99) == (2, True)
    assert outcome.window_values("gap_s").max() < 110


@pytest.mark.parametrize("bare", [False, True])
def test_days_of_false_bursts_make_no_emitter(bare):
    observations, _ = make_town(14, emitters=0, listeners=2, hours=48, bare=bare)
    assert not track(observations).rows


def test_an_hourly_emitter_is_found_among_false_bursts():
    strays, _ = make_town(15, emitters=0, listeners=9, hours=5)
    outcome = track(in_order(strays + device(1, range(100, 18000, 3600), pattern={"L0": -50.0})))
    assert [emitter.transmissions for emitter in outcome.emitters.values()] == [5]


@pytest.mark.parametrize("pattern", [None, PATTERN])
@pytest.mark.parametrize("channels", [8, 50, 5000])
def test_a_hopper_is_one_emitter_and_leaves_its_neighbour_alone(pattern, channels):
    rng = np.random.default_rng(channels)
    times = np.cumsum(rng.exponential(20, 300))
    hops = {time: 433.1e6 + 1.6e6 * rng.integers(channels) / channels for time in times}
    neighbour = device(2, range(0, 6000, 30), pattern=pattern, symbol_rate=1200.0, duration_s=0.2)
    outcome, agreement = track_devices(device(1, times, hops.get, pattern), neighbour)
    assert sorted(emitter.hopping for emitter in outcome.emitters.values()) == [False, True]
    assert agreement > 0.97
    assert np.nanmax(outcome.column("carrier_spread_hz")) > 300e3


def test_the_pieces_of_a_carrier_are_one_emitter():
    piece = {"continuous": True, "duration_s": 5.0, "symbol_rate": None, "modulation": "unknown"}
    pieces = [
        device(number, np.arange(1.7 * number, 900, 5), pattern={listener: power_db}, **piece)
        for number, (listener, power_db) in enumerate(PATTERN.items())
    ]
    neighbour = device(9, range(0, 900, 20), 433.5e6, PATTERN)
    outcome = track(in_order([*neighbour, *pieces[0], *pieces[1], *pieces[2]]))
    assert sorted(emitter.continuous for emitter in outcome.emitters.values()) == [False, True]
    assert ever_confirmed(outcome) == 2


def test_given_identities_are_taken_even_where_the_radio_says_otherwise():
    twins = [device(number, range(number, 900, 30), emitter=name) for number, name in enumerate("ab")]
    wanderer = device(3, range(0, 900, 30), lambda time: 434.5e6 + 1e5 * (time % 7), emitter="c")
    outcome, agreement = track_devices(*twins, wanderer)
    assert agreement == 1
    assert {it.emitter: it.hopping for it in outcome.emitters.values()} == {"a": False, "b": False, "c": True}


def test_unidentified_observations_join_the_identified_ones_of_their_emitter():
    observations = device(1, range(0, 1800, 30), pattern=PATTERN)
    named = [
        replace(it, emitter="shed") if place > 60 and place % 7 == 0 else it
        for place, it in enumerate(observations)
    ]
    outcome = track(in_order(named))
    assert [emitter.emitter for emitter in outcome.emitters.values()] == ["shed"]
    assert outcome.labels.all()


def test_a_made_up_name_gives_way_to_a_given_one():
    outcome, _ = track_devices(
        device(1, range(0, 900, 30)), device(2, range(5, 900, 30), 868e6, emitter="E1")
    )
    assert {it.emitter: round(it.carrier_hz, -6) for it in outcome.emitters.values()} == {
        "E1": 868e6,
        "E1'": 434e6,
    }


def test_the_tracks_that_are_kept_are_bounded():
    sizes = []
    for hours in (3, 30):
        aggregator = Aggregator(parameters={"review.most_unconfirmed": 50})
        aggregator.push(make_town(16, emitters=0, listeners=1, hours=hours)[0])
        sizes.append(aggregator.snapshot()["tracks"])
    assert sizes[1] < 1.3 * sizes[0]


def test_a_flood_of_identities_is_bounded_between_tidyings():
    aggregator = Aggregator(parameters={"review.most_emitters": 50, "review.most_unconfirmed": 50})
    aggregator.push([burst(place / 100, emitter=f"tyre {place}") for place in range(2000)])
    aggregator.flush()
    kept = {emitter.emitter for emitter in aggregator.flush().emitters}
    assert len(kept) < 250
    assert "tyre 1999" in kept


def test_the_busiest_real_hoppers_are_a_few_emitters_each_and_are_told_apart(data):
    with (data / "traffic" / "rtl433_meters_915M.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["freq_mhz"]]
    observations = [
        Observation(
            listener="roof",
            time=START + float(row["t_s"]),
            carrier_hz=1e6 * float(row["freq_mhz"]),
            power_db=float(row["rssi_db"]),
            snr_db=float(row["snr_db"]),
        )
        for row in rows
    ]
    assert len({row["freq_mhz"] for row in rows if row["tx"] == "tx001"}) > 1000
    outcome, senders = track(observations), np.array([row["tx"] for row in rows])
    assert len(outcome.emitters) < 10
    assert np.mean(outcome.labels > 0) > 0.95
    for meter, most_emitters in (("tx001", 3), ("tx006", 5)):
        labels, counts = np.unique(outcome.labels[senders == meter], return_counts=True)
        assert np.sort(counts)[-most_emitters:].sum() > 0.8 * counts.sum()
        assert outcome.emitters[labels[counts.argmax()]].hopping
    # The meters are of one make, and differ only in level. Chance would give 0, and each start gives
    # another index, since the listener's gain steps by 18 dB on the sixth day.
    later = [adjusted_rand_score(senders[start:], track(observations[start:]).labels) for start in (100, 300)]
    assert np.mean([adjusted_rand_score(senders, outcome.labels), *later]) > 0.2
