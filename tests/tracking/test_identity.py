"""One device is one emitter among visitors, spurs and its like; and what is new is known at once."""

from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace

from gr_rogue.site.hub import Hub
from gr_rogue.site.store import reading
from gr_rogue.tracking.features import windows
from gr_rogue.tracking.identity import kinship, rare_loops, renaming, signature, splitting
from tracking_towns import START, burst, device, ever_confirmed, in_order, track, track_devices

BARE = dict.fromkeys(("duration_s", "bandwidth_hz", "symbol_rate", "bitrate", "length_bits"))
VOICE = BARE | {"duration_s": 4.0, "bandwidth_hz": 11e3, "modulation": "fm", "snr_db": 35.0}


def logged(rng, times, carrier_hz, power_db):
    """Return bursts as rtl_433 logs them: in whole seconds, with a rough carrier and no shape."""
    return [
        burst(
            round(time), carrier_hz=rng.normal(carrier_hz, 1400), power_db=rng.normal(power_db, 0.7), **BARE
        )
        for time in times
    ]


@pytest.mark.parametrize("seed", range(3))
def test_two_sensors_keep_their_own_bursts_while_cars_pass(seed):
    rng = np.random.default_rng(seed)
    beats = np.arange(7, 6 * 3600, 18.75)
    one = logged(rng, np.arange(0, 6 * 3600, 33.4), 433.942e6, -14)
    other = logged(rng, beats[rng.random(len(beats)) < 0.7], 433.949e6, -17)
    cars = [
        it
        for start in rng.uniform(600, 6 * 3600, 60)
        for it in logged(rng, start + 9 * np.arange(4), rng.normal(433.925e6, 8e3), rng.uniform(-20, -5))
    ]
    reports = in_order(one + other + cars)
    labels = dict(zip(map(id, reports), track(reports).labels, strict=True))
    counts = [np.bincount([labels[id(it)] for it in own]) for own in (one, other)]
    assert counts[0].argmax() != counts[1].argmax()
    assert min(it.max() / it.sum() for it in counts) > 0.9


def test_a_carrier_that_wanders_by_80_ppm_with_the_weather_is_one_emitter():
    def carrier_hz(time):
        return 433.92e6 * (1 + 40e-6 * np.sin(2 * np.pi * time / 86400))

    assert ever_confirmed(track(device(1, range(0, 86400, 120), carrier_hz))) == 1


def test_hoppers_of_one_model_are_told_apart_by_schedule_and_power():
    rng = np.random.default_rng(4)
    hoppers = []
    for number, (phase_s, power_db) in enumerate([(0, -80), (217, -87), (561, -94)]):
        times = np.arange(phase_s, 2 * 86400, 900.2)
        hops = {time: 903.9e6 + 2e5 * rng.integers(8) for time in times[rng.random(len(times)) < 0.7]}
        hoppers.append(device(number, list(hops), hops.get, {"north": power_db}))
    assert track_devices(*hoppers)[1] > 0.8


def hopper(rng, number, times, power_db):
    hops = {time: 903.9e6 + 2e5 * rng.integers(8) for time in times}
    return device(number, list(hops), hops.get, {"north": power_db})


@pytest.mark.parametrize("seed", range(3))
def test_a_second_hopper_of_a_known_model_is_its_own_emitter_within_a_dozen_bursts(seed):
    rng = np.random.default_rng(seed)
    beats = np.arange(0, 2 * 86400, 900.2)
    first, second = (beats[rng.random(len(beats)) < 0.6] for _ in range(2))
    second = second[second > 86400][:12] + 333
    outcome, _ = track_devices(hopper(rng, 1, first, -80), hopper(rng, 2, second, -83))
    assert sorted(round(it.period_s) for it in outcome.emitters.values()) == [900, 900]
    assert 8 <= min(it.transmissions for it in outcome.emitters.values()) <= 13


def meter(seed, fades_db, *, start_s=0):
    """Return a hopper with a cycle of 500 s, whose other channels lie outside the band that is heard."""
    phases_s = [0, 125, 250, 375, 30, 170, 220, 410, 90]
    return [
        it
        for channel, (phase_s, fade_db) in enumerate(zip(phases_s, fades_db, strict=False))
        for it in device(
            10 * seed + channel,
            np.arange(start_s + phase_s, 12 * 3600, 500),
            914e6 + 2e5 * (4 * channel % 9),
            {"north": fade_db - 50},
        )
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_hopper_s_channels_are_its_own_however_they_fade(seed):
    outcome = track(in_order(meter(seed, [0, 1, -1, 0, 1, -1, -22, 17, 30])))
    assert len(outcome.emitters) == 1
    assert np.mean(outcome.labels > 0) > 0.97


@pytest.mark.parametrize("period_s", [90, 470, 503])
def test_a_stranger_with_a_hopper_s_radio_and_a_period_of_its_own_is_none_of_its_channels(period_s):
    stranger = device(99, np.arange(4 * 3600 + 20, 12 * 3600, period_s), 914.75e6, {"north": -30})
    assert track_devices(meter(1, np.zeros(6)), stranger)[1] > 0.99


@pytest.mark.parametrize("period_s", [30, 60, 240])
def test_a_stranger_on_the_beat_of_a_hopper_that_has_no_cycle_is_none_of_its_channels(period_s):
    known = hopper(np.random.default_rng(1), 1, np.arange(0, 3 * 3600, 30), -80)
    stranger = device(99, np.arange(3611, 3 * 3600, period_s), 904.8e6, {"north": -40})
    assert track_devices(known, stranger)[1] > 0.99


def test_a_channel_that_outlives_its_hopper_is_an_emitter():
    hopping = [it for it in meter(1, np.zeros(6)) if it.time < START + 6 * 3600]
    outcome = track(in_order(hopping + device(99, np.arange(7220, 12 * 3600, 500), 914.75e6, {"north": -20})))
    assert sorted(it.hopping for it in outcome.emitters.values()) == [False, True]


@pytest.mark.parametrize("fades_db", [np.full(9, -18), np.full(4, 15)])
def test_a_second_hopper_with_the_same_cycle_is_another_emitter(fades_db):
    assert track_devices(meter(1, np.zeros(6)), meter(2, fades_db, start_s=4 * 3600 + 55))[1] > 0.95


def test_one_with_a_hopper_s_radio_that_keeps_its_channel_does_not_hop():
    rng = np.random.default_rng(1)
    fixed = device(2, range(3000, 6000, 45), 904.3e6, {"north": -50})
    outcome, _ = track_devices(hopper(rng, 1, range(0, 6000, 30), -80), fixed)
    assert sorted((round(it.period_s), it.hopping) for it in outcome.emitters.values()) == [
        (30, True),
        (45, False),
    ]


def test_two_of_one_model_whose_carriers_cross_stay_two():
    rng = np.random.default_rng(2)
    one, other = (np.cumsum(rng.exponential(60, 1200)) for _ in range(2))
    crossing = device(2, other, lambda time: 433.92e6 + 0.2 * (time - 45000))
    outcome, _ = track_devices(device(1, one), crossing)
    assert (ever_confirmed(outcome), len(outcome.emitters)) == (2, 2)


def test_a_second_sort_of_message_that_fills_the_holes_is_the_same_emitter():
    shifts_hz = dict(
        zip(range(0, 7200, 60), 3000 * (np.random.default_rng(5).random(120) < 0.3), strict=True)
    )
    outcome = track(device(1, list(shifts_hz), lambda time: 433.92e6 + shifts_hz[time]))
    assert len(outcome.emitters) == 1


def test_passers_by_do_not_crowd_out_a_resident_that_rests():
    rng = np.random.default_rng(6)
    resident = device(0, [*range(0, 3600, 60), *range(20000, 20600, 60)], 434.1e6)
    cars = [
        it
        for n in range(100)
        for it in device(n, rng.uniform(3600, 19000) + 9 * np.arange(4), emitter=f"car{n}")
    ]
    outcome = track(in_order(resident + cars), parameters={"review.most_emitters": 30})
    assert len({row.emitter for row in outcome.rows if not row.is_named}) == 1


def test_the_rare_spurs_of_several_senders_make_no_emitter():
    rng = np.random.default_rng(3)
    senders = [
        device(n, range(17 * n, 30000, 61 + n), 433.92e6 + 400 * n, {"north": -30 - 9 * n}) for n in range(3)
    ]
    spurs = [
        burst(it.time - START, carrier_hz=rng.normal(433.97e6, 300), power_db=rng.normal(-75, 1))
        for sender in senders
        for it in sender
        if rng.random() < 0.03
    ]
    reports = in_order([it for sender in senders for it in sender] + spurs)
    assert ever_confirmed(track(reports)) == 3


def test_faint_spurs_that_never_repeat_go_to_their_sender_and_chance_overlaps_do_not():
    rng = np.random.default_rng(4)

    def faint(time):
        shape = BARE | {"duration_s": 10 ** rng.uniform(-2.5, -1.5), "bandwidth_hz": 10 ** rng.uniform(3, 5)}
        return burst(time, carrier_hz=rng.uniform(433.7e6, 434.2e6), power_db=-70, snr_db=3, **shape)

    times = np.arange(1, 4 * 3600, 40.0)
    spurs = [faint(time + 0.002) for time in times[rng.random(len(times)) < 0.2]]
    noise = [faint(time) for time in rng.uniform(0, 4 * 3600, 240)]
    clean = device(2, np.arange(20, 4 * 3600, 10.0), 433.8e6, duration_s=0.5)
    reports = in_order(device(1, times) + clean + spurs + noise)
    outcome = track(reports)
    labels = dict(zip(map(id, reports), outcome.labels, strict=True))
    assert ever_confirmed(outcome) == 2
    assert np.mean([labels[id(it)] == outcome.labels[0] for it in spurs]) > 0.85
    taken = [labels[id(it)] for it in noise if labels[id(it)] in outcome.emitters]
    assert (len(taken) < 0.05 * len(noise), labels[id(clean[0])] in taken) == (True, False)


@pytest.mark.parametrize("seed", range(4))
def test_a_newcomer_with_an_unsteady_carrier_is_one_emitter_by_its_fifth_train(seed):
    rng = np.random.default_rng(seed)
    times = np.arange(3000, 6000, 90.0)
    unsteady = [burst(time, carrier_hz=rng.normal(434.1e6, 1500), bandwidth_hz=12e3) for time in times]
    outcome = track(in_order(device(1, range(0, 6000, 30)) + unsteady))
    assert ever_confirmed(outcome) == 2
    assert min(row.time for row in outcome.rows if row.first_seen > START + 2000) < START + times[4] + 5


@pytest.mark.parametrize(
    ("lag_s", "offset_hz", "power_db", "shape"),
    [(0.001, 32e3, -56, {}), (-0.04, -9e3, -40, BARE | {"duration_s": 0.001, "bandwidth_hz": 5e3})],
    ids=["spur", "tone"],
)
def test_what_always_sounds_with_an_emitter_is_part_of_it_and_stays_out_of_its_rows(
    lag_s, offset_hz, power_db, shape
):
    times = np.arange(1, 1800, 40.0)
    companion = device(2, times + lag_s, 433.92e6 + offset_hz, {"north": power_db}, **shape)
    outcome = track(in_order(device(1, times) + companion))
    assert (ever_confirmed(outcome), set(outcome.labels)) == (1, set(outcome.emitters))
    assert outcome.column("carrier_hz") == pytest.approx(433.92e6, abs=500)


def test_a_mismeasured_burst_before_a_long_pause_does_not_become_the_emitter_s_signature():
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.exponential(600, 80) + 5)
    times[40:] += 3000
    heard = device(1, times)
    heard[39] = replace(heard[39], symbol_rate=heard[39].symbol_rate / 2, power_db=heard[39].power_db + 6)
    assert ever_confirmed(track(in_order(heard + device(2, range(0, 60000, 100), 434.3e6)))) == 2


@pytest.mark.parametrize("seed", range(4))
def test_passing_cars_do_not_drag_away_a_sensor_that_has_faded_out(seed):
    rng = np.random.default_rng(seed)
    beats = np.arange(0, 40 * 3600, 18.75)
    fading = np.interp(beats, [0, 3600, 7200, 7201, 38 * 3600 - 1, 38 * 3600], [0.6, 0.6, 0.03, 0, 0, 0.6])
    sensor = logged(rng, beats[rng.random(len(beats)) < fading], 433.949e6, -17)
    cars = [
        it
        for start in np.arange(3 * 3600, 37 * 3600, 5000)
        for it in logged(rng, start + 9 * np.arange(4), 433.946e6 - start / 4, -17)
    ]
    reports = in_order(sensor + cars + logged(rng, np.arange(5, 40 * 3600, 300), 433.5e6, -30))
    labels = dict(zip(map(id, reports), track(reports).labels, strict=True))
    assert labels[id(sensor[0])] == labels[id(sensor[-1])]


@pytest.mark.parametrize("seed", range(3))
def test_a_power_that_is_logged_in_coarse_steps_is_one_emitter(seed):
    rng = np.random.default_rng(seed)
    reports = [
        replace(it, power_db=-21.0 if time > 3 * 3600 and level > 0 else -24.0)
        for time, level in zip(np.arange(0, 6 * 3600, 33.5), rng.normal(size=999), strict=False)
        for it in logged(rng, [time] * 4, 433.942e6, 0)
    ]
    assert ever_confirmed(track(reports)) == 1


def test_two_quiet_sensors_of_one_model_do_not_trade_places_overnight():
    rng = np.random.default_rng(0)

    def door(number, carrier_hz):
        days = [86400 * day + np.sort(rng.uniform(0, 4 * 3600, 12)) for day in range(40)]
        return device(number, np.concatenate(days), carrier_hz)

    doors = door(1, 433.920e6), door(2, 433.924e6)
    reports = in_order([*doors[0], *doors[1], *device(3, range(0, 40 * 86400, 1500), 434.3e6)])
    labels = dict(zip(map(id, reports), track(reports).labels, strict=True))
    assert [len({labels[id(it)] for it in own[180:]}) for own in doors] == [1, 1]


def test_a_device_whose_beats_were_shared_out_between_two_tracks_becomes_one_again():
    def carrier_hz(time):
        return 433.92e6 + 4e3 * max(1 - time / 600, 0) * (round(time / 20) % 2)

    outcome = track(device(1, range(0, 3000, 20), carrier_hz))
    assert [it.period_s for it in outcome.emitters.values()] == [pytest.approx(20, rel=0.01)]


@pytest.mark.parametrize(("period_s", "duration_s"), [(30, 0.05), (150, 0.05), (300, 2.0)])
def test_a_weak_stranger_on_a_known_emitter_s_clock_is_no_spur(period_s, duration_s):
    known = device(1, range(0, 9000, 60), duration_s=0.2)
    times = np.arange(3600, 9000, period_s) + 0.05
    weak = device(2, times, 434.3e6, {"north": -52}, duration_s=duration_s, symbol_rate=1e3, modulation="ook")
    outcome = track(in_order(known + weak))
    assert len(outcome.emitters) == 2
    assert min(row.time for row in outcome.rows if row.first_seen > START + 3000) < START + times[7]


def test_a_passer_by_is_not_merged_with_the_noise_that_came_before_it():
    faint = {"symbol_rate": None, "modulation": "unknown", "snr_db": 4.0}
    noise = device(2, [100, 9000, 20000], **faint)
    outcome = track(in_order(noise + device(1, [30000, 30020, 30045, 30060], emitter="car")))
    assert [it.first_seen > START + 29000 for it in outcome.emitters.values() if it.emitter == "car"] == [
        True
    ]


@pytest.mark.parametrize("rate", [4800.0, None])
def test_a_passer_by_does_not_live_on_by_the_noise_that_comes_after_it(rate):
    car = device(1, [100, 120, 140, 160], emitter="car", symbol_rate=rate, snr_db=8.0)
    noise = device(2, [9000, 30000], symbol_rate=None, modulation="unknown", snr_db=4.0)
    (emitter,) = track(in_order(car + noise)).emitters.values()
    assert (emitter.emitter, emitter.transmissions) == ("car", 4)


def test_a_hopper_takes_in_no_noise():
    rng = np.random.default_rng(1)
    own, noise = (hopper(rng, 1, rng.uniform(0, 12 * 3600, count), -80) for count in (150, 8))
    own = [replace(it, emitter="meter", snr_db=6.0) for it in own]
    noise = [replace(it, symbol_rate=None, modulation="unknown", snr_db=4.0) for it in noise]
    outcome, _ = track_devices(own, noise)
    assert [it.transmissions for it in outcome.emitters.values()] == [len(own)]


def test_a_spur_that_goes_its_own_way_is_an_emitter():
    times = np.arange(1, 3600, 40.0)
    weak = device(2, times + 13 * (times > 1000), 433.95e6, {"north": -56})
    outcome = track(in_order(device(1, times) + weak))
    assert len(outcome.emitters) == 2
    assert max(it.first_seen for it in outcome.emitters.values()) < START + 1400


def test_a_reply_from_another_device_is_no_part_of_what_it_answers():
    times = np.arange(1, 1800, 40.0)
    reply = device(2, times + 0.15, pattern={"north": -60}, duration_s=0.01)
    assert track_devices(device(1, times), reply)[1] == 1


def unheard_of(*reports):
    """Return when each emitter that the site had never heard the like of got its first row."""
    rows = track(in_order([*device(1, range(0, 3600, 30)), *reports])).rows
    return sorted({row.emitter: row.time - START for row in reversed(rows) if row.is_unheard_of}.values())


def test_a_handheld_is_confirmed_at_its_first_transmission():
    assert unheard_of(burst(2000, carrier_hz=433.95e6, **VOICE)) == [pytest.approx(2000, abs=5)]


def test_a_somewhat_new_sort_is_confirmed_at_its_second():
    overs = [burst(time, carrier_hz=434.2e6, duration_s=1.5, snr_db=30.0) for time in (2000, 2100)]
    assert unheard_of(*overs) == [pytest.approx(2100, abs=5)]


@pytest.mark.parametrize(
    "reports",
    [
        [burst(time, carrier_hz=434.3e6, **VOICE | {"snr_db": 12.0}) for time in (2000, 2100)],
        [burst(20, carrier_hz=434.3e6, **VOICE), burst(2000, carrier_hz=433.4e6, **VOICE)],
        device(2, [2000, 2009], 434.4e6, duration_s=0.2, bandwidth_hz=3e5, modulation="ook", snr_db=50.0),
    ],
    ids=["weak", "heard before", "a car"],
)
def test_other_newcomers_are_not_unheard_of(reports):
    assert unheard_of(*reports) == []


def renamed(**changes):
    old = device(1, range(0, 30000, 60), emitter="THGR/12", model="THGR")
    new = {"times": range(30417, 45000, 60), "emitter": "THGR/201", "model": "THGR"} | changes
    return in_order(old + device(2, **new) + device(3, range(5, 45000, 100), 433.5e6, emitter="door"))


def test_a_sensor_that_draws_a_new_id_is_the_same_emitter_and_raises_nothing(tmp_path):
    with closing(Hub(tmp_path, learn_s=4 * 3600)) as hub:
        hub.push(renamed())
        hub.flush()
    with reading(tmp_path) as store:
        assert {it.emitter: it.first_seen < START + 10 for it in store.emitters.all()} == {
            "THGR/201": True,
            "door": True,
        }
        assert store.alerts.all() == []


@pytest.mark.parametrize(
    "changes",
    [
        {"model": "WH2"},
        {"pattern": {"north": -55.0}},
        {"carrier_hz": 433.94e6},
        {"times": range(30417, 45000, 48)},
        {"times": range(29017, 45000, 60)},
    ],
    ids=["model", "power", "carrier", "period", "both on the air"],
)
def test_a_new_id_that_differs_in_anything_is_another_emitter(changes):
    assert len(track(renamed(**changes)).emitters) == 3


def test_rare_loops_are_compiled_ahead_for_the_types_that_the_scenes_above_gave_them():
    rare_loops.compile_rare_loops()
    loops = signature.notice_hopping, signature.notice_staying, splitting.split, renaming.find_former_self
    loops += kinship.merge, windows.pour, windows.correct_gaps
    assert [len(it.signatures) for it in loops] == [1] * 7
