"""What a site makes of sweeps."""

import itertools
from contextlib import closing

import pytest
from msgspec.structs import replace

from gr_rogue.cli import main
from gr_rogue.site import decisions
from gr_rogue.site.hub import Hub
from gr_rogue.site.rebuild import rebuild
from gr_rogue.tracking.aggregator import Aggregator
from household import HOUR, START, feed, in_order, incidents, neighbours, table
from swept import sightings, steady, sweeps, usual

END = 1.5 * HOUR


def flagged(site):
    carriers = {row["emitter"]: row["carrier_hz"] for row in table(site, "emitters")}
    rows = [row for row in table(site, "alerts") if row["emitter"] and row["state"] != "closed"]
    return [(carriers[row["emitter"]], row["cause"]) for row in rows]


def test_one_strong_transmission_where_there_was_none_is_flagged_and_nothing_else(tmp_path):
    faint, part_of_cellular = (
        sightings(411e6, [4100], snr_db=11.0),
        sightings(464.3e6, [4200], width_hz=180e3, snr_db=10.0),
    )
    [alert] = feed(tmp_path, usual(END), sightings(446.0125e6, [4000]), faint, part_of_cellular)
    assert flagged(tmp_path) == [(446.0125e6, "strange")]
    assert (alert.kind, alert.time - START) == ("rogue", pytest.approx(4000, abs=2))
    assert [row["standing"] for row in table(tmp_path, "emitters")] == ["known"] * 3 + ["rogue", "new"]


def test_where_channels_are_seldom_used_one_more_is_no_news_until_it_outdoes_them(tmp_path):
    rare = [it for n in range(6) for it in sightings(402e6 + n * 3e6, [500 * n + 100])]
    once, often = sightings(430e6, [4000]), sightings(440e6, range(4000, 4200, 60))
    others = sightings(450e6, [4000], snr_db=50.0) + sightings(455e6, [4000], modulation="fsk")
    feed(tmp_path, usual(END), rare, once, often, others, steady(460e6, 4500, 4540))
    assert sorted(hz for hz, _ in flagged(tmp_path)) == [440e6, 450e6, 455e6, 460e6]


def test_a_wide_signal_that_is_heard_in_parts_is_one_alert(tmp_path):
    parts = [steady(hz, 4000, 4100, width_hz=1.9e6, modulation="unknown") for hz in (430e6, 433.8e6, 431.9e6)]
    assert len(feed(tmp_path, usual(END), *parts)) == 1


def test_a_known_channel_has_changed_if_it_is_far_louder_or_stays_on(tmp_path):
    feed(tmp_path, usual(END), sightings(420e6, [4000.5], snr_db=55.0))
    assert flagged(tmp_path) == [(420e6, "changed")]
    feed(tmp_path, sweeps(END, END + 900), steady(446e6, END, END + 900))
    assert flagged(tmp_path)[1:] == [(446e6, "changed")]


def test_two_sightings_far_apart_are_no_signal_that_stays_on(tmp_path):
    assert (
        feed(tmp_path, usual(END), sightings(433.9e6, [100]), sightings(433.9e6, [3700, 5000], stays_on=True))
        == []
    )


def test_an_approved_channel_stays_quiet_and_watched_through_a_rebuild(tmp_path):
    [alert] = feed(tmp_path, usual(END), steady(430e6, 5200, END))
    decisions.approve(tmp_path, [alert.emitter])
    assert feed(tmp_path, sweeps(END, END + 600), steady(430e6, END, END + 600)) == []
    before = table(tmp_path, "emitters")
    rebuild(tmp_path)
    assert [row["emitter"] for row in table(tmp_path, "emitters")] == [row["emitter"] for row in before]
    assert flagged(tmp_path) == []
    feed(tmp_path, sweeps(END + 600, END + 700), sightings(430e6, [END + 650], snr_db=60.0))
    assert flagged(tmp_path) == [(430e6, "changed")]


def test_a_range_that_is_added_later_is_learned_first_and_the_operator_is_told(tmp_path):
    later = sweeps(4000, 7000, "mast", 835e6) + steady(820e6, 4000, 7000, listener="mast")
    feed(tmp_path, usual(7000), later, sightings(830e6, [6500], listener="mast"))
    assert incidents(tmp_path)[0] == ("listener", "mast", "closed")
    assert flagged(tmp_path) == [(830e6, "strange")]


@pytest.mark.parametrize("size", [1, 97])
def test_the_result_depends_neither_on_the_cuts_nor_on_being_restored(size):
    reports = in_order(usual(400), sightings(430e6, [100, 200]), neighbours(400, named=False))

    def run(size):
        aggregator, told = Aggregator(), []
        for first in range(0, len(reports), size):
            told.append(aggregator.push(reports[first : first + size]))
            aggregator = Aggregator.restore(aggregator.snapshot()) if size > 1 else aggregator
        told.append(aggregator.flush())
        tracks = {key: track for it in told for key, track in zip(it.keys, it.tracks, strict=True)}
        return [*map(repr, itertools.chain(*(it.events for it in told)))], tracks

    for cut, whole in zip(run(size), run(len(reports)), strict=True):
        assert cut == whole


def band(start_s, end_s, listener="roof", ppm=0.0, extra=()):
    """Five steady signals and any `extra`, as a dongle with a wrong crystal hears them."""
    carriers_hz = [hz * (1 + 1e-6 * ppm) for hz in (403.1e6, 411.4e6, 420.0125e6, 447.7e6, 461.25e6, *extra)]
    return [it for hz in carriers_hz for it in steady(hz, start_s, end_s, listener=listener)]


@pytest.mark.parametrize("ppm", [-90, 25, 170])
def test_a_swapped_dongle_finds_its_channels_again_and_a_rogue_among_them(tmp_path, ppm):
    before = sweeps(0, 4000) + band(0, 4000)
    feed(tmp_path, before, sweeps(4010, 4200), band(4010, 4200, ppm=ppm, extra=[440e6]))
    assert flagged(tmp_path) == [(pytest.approx(440e6, abs=100), "strange")]
    assert len(table(tmp_path, "emitters")) == 6


def test_two_listeners_with_their_own_crystals_raise_one_alert(tmp_path):
    for_both = [
        sweeps(0, 4200, name) + band(0, 4000, name, ppm) + band(4000, 4200, name, ppm, extra=[440e6])
        for name, ppm in (("roof", 0), ("mast", 60))
    ]
    feed(tmp_path, *for_both)
    assert (len(flagged(tmp_path)), len(table(tmp_path, "emitters"))) == (1, 6)


def test_a_radio_that_takes_over_a_range_need_not_learn_it_again(tmp_path):
    taken_over = sweeps(4030, 4200, "spare") + band(4030, 4200, "spare", ppm=-50, extra=[440e6])
    feed(tmp_path, sweeps(0, 4000), band(0, 4000), sweeps(0, 4200, "spare", 505e6), taken_over)
    assert flagged(tmp_path) == [(pytest.approx(440e6, abs=100), "strange")]


@pytest.mark.parametrize(("center_hz", "new_hz"), [(450e6, 490e6), (420e6, 380e6)])
def test_a_widened_range_is_said_to_be_learned_while_its_old_part_is_judged(tmp_path, center_hz, new_hz):
    wider = sweeps(700, 1100, center_hz=center_hz, width_hz=100e6) + steady(440e6, 800, 900)
    said = feed(tmp_path, sweeps(0, 700), band(0, 1100), wider, steady(new_hz, 700, 1100), learn_s=600)
    assert (said[0].kind, said[0].time - START) == ("listener", pytest.approx(710, abs=10))
    assert incidents(tmp_path)[0] == ("listener", "roof", "closed")
    assert flagged(tmp_path) == [(440e6, "strange")]


@pytest.mark.parametrize("is_split", [False, True])
def test_a_listener_that_joins_a_learned_range_or_takes_half_of_it_lets_no_rogue_in(tmp_path, is_split):
    roof, mast = ((417.5e6, 35e6), (452.5e6, 35e6)) if is_split else ((), ())
    own = [it for it in band(700, 900) if not is_split or it.carrier_hz < 435e6]
    other = [it for it in band(700, 900, "mast") if not is_split or it.carrier_hz > 435e6]
    later = sweeps(700, 900, "roof", *roof) + sweeps(700, 900, "mast", *mast) + own + other
    feed(tmp_path, sweeps(0, 700), band(0, 700), later, steady(440e6, 800, 900, listener="mast"), learn_s=600)
    assert flagged(tmp_path) == [(440e6, "strange")]
    assert len(incidents(tmp_path)) == 1


@pytest.mark.parametrize(("start_s", "snr_db"), [(800, 18.0), (4000, 18.0), (4000, 9.5)])
def test_a_blip_of_noise_while_learning_does_not_make_a_later_signal_known(tmp_path, start_s, snr_db):
    blip, later = sightings(440e6, [100], snr_db=9.0), steady(440e6, start_s, start_s + 100, snr_db=snr_db)
    feed(tmp_path, sweeps(0, start_s + 100), blip, later, learn_s=600)
    [row] = table(tmp_path, "emitters")
    assert row["standing"] in (["rogue"] if snr_db > 15 else ["rogue", "new"])


@pytest.mark.parametrize("begun_s", [0, 1300])
def test_a_channel_heard_only_as_its_learning_began_is_not_always_on(tmp_path, begun_s):
    brief, stuck = steady(440e6, begun_s, begun_s + 20), steady(440e6, 2000, 2900)
    feed(tmp_path, sweeps(0, 2900, "mast", 835e6), sweeps(begun_s, 2900), brief, stuck, learn_s=1200)
    assert flagged(tmp_path) == [(440e6, "changed")]


def test_a_swapped_dongle_finds_its_channels_on_a_slow_sweep(tmp_path):
    def slow(start_s, end_s, ppm):
        heard = [
            sightings(hz * (1 + 1e-6 * ppm), range(start_s + 3 + 75 * place, end_s, 300), stays_on=True)
            for place, hz in enumerate((403.1e6, 420.0125e6, 447.7e6, 461.25e6))
        ]
        return [*sweeps(start_s, end_s, sweep_s=300.0), *itertools.chain(*heard)]

    assert feed(tmp_path, slow(0, 1000, 0), slow(1010, 2000, 60), learn_s=900) == []
    assert len(table(tmp_path, "emitters")) == 4


def test_retraining_takes_in_the_new_channels_but_for_the_flagged(tmp_path):
    faint, rogue = sightings(411e6, [4100], snr_db=11.0), sightings(430e6, [4000])
    feed(tmp_path, usual(END), faint, rogue)
    assert main(["train", str(tmp_path)]) == 0
    assert feed(tmp_path, sweeps(END, END + 100), sightings(411e6, [END + 20, END + 70])) == []
    assert [row["standing"] for row in table(tmp_path, "emitters")][3:] == ["rogue", "known"]


@pytest.mark.parametrize("learn_s", [120, 600])
def test_minutes_of_learning_are_enough_to_flag_a_carrier_and_a_handheld(tmp_path, learn_s):
    def overs(hz, times):
        return [it for time in times for it in sightings(hz, [time, time + 1], stays_on=True)]

    end_s, rare = learn_s + 1000, [it for n in range(8) for it in overs(402e6 + n * 3e6, [12 * n + 15])]
    handheld, passing = overs(440e6, range(learn_s + 30, learn_s + 600, 120)), overs(441e6, [learn_s + 90])
    carrier = steady(450e6, learn_s + 30, learn_s + 50, modulation="cw", width_hz=200.0)
    carrier = [replace(it, snr_db=45.0) for it in carrier]
    with closing(Hub(tmp_path, learn_s=learn_s)) as hub:
        hub.push(in_order(sweeps(0, end_s), band(0, end_s), rare, handheld, passing, carrier))
    assert flagged(tmp_path) == [(450e6, "strange"), (440e6, "strange")]


def test_a_keyed_signal_that_stays_on_has_no_precedent_in_talks_that_were_heard_sweep_after_sweep(tmp_path):
    def talk(hz, start_s):
        return sightings(hz, [start_s]) + sightings(hz, range(start_s + 60, start_s + 91, 10), stays_on=True)

    rare = [it for n in range(8) for it in talk(402e6 + n * 3e6, 100 + 300 * n)]
    on, over = (
        sightings(hz, range(4000, end, 2), stays_on=True) for hz, end in ((450e6, 4020), (440e6, 4012))
    )
    feed(tmp_path, usual(END), rare, on, over)
    assert flagged(tmp_path) == [(450e6, "strange")]


def test_a_vehicle_flags_no_channel_that_has_only_come_into_reach(tmp_path):
    def east_m(time):
        """To and fro along one street, and then far off to a halt."""
        return min(10 * (time - 4500), 3000) if time > 4500 else abs(10 * time % 1000 - 500)

    end_s = 6000
    path = [replace(it, latitude=0.0, longitude=east_m(it.time - START) / 111_195) for it in sweeps(0, end_s)]
    nearer = steady(420e6, 0, 4800) + steady(420e6, 4800, end_s, snr_db=60.0)
    in_passing = sightings(446e6, range(5, 4500, 70)) + steady(446e6, 4800, end_s)
    feed(tmp_path, path, nearer, in_passing, steady(430e6, 4000, 4100), steady(440e6, 4900, end_s))
    assert flagged(tmp_path) == [(430e6, "strange"), (440e6, None)]
    assert [row["kind"] for row in table(tmp_path, "alerts")] == ["rogue", "review"]
    decisions.approve(tmp_path, [table(tmp_path, "alerts")[1]["emitter"]])
    feed(tmp_path, sweeps(end_s, end_s + 900), steady(440e6, end_s, end_s + 900))
    assert flagged(tmp_path) == [(430e6, "strange")]


def test_two_neighbours_that_are_heard_as_one_are_no_newcomer_and_stay_where_they_are(tmp_path):
    pairs = [
        it
        for hz in (430e6, 430.0125e6, 440e6, 440.0125e6)
        for it in sightings(hz, range(10, int(END), 900), width_hz=10e3)
    ]
    blends = steady(430.00625e6, 4000, 4400, width_hz=22e3)
    louder = sightings(440.00625e6, [4000], width_hz=22e3, snr_db=55.0)
    feed(tmp_path, usual(END), pairs, blends, louder)
    assert flagged(tmp_path) == [(440.00625e6, "strange")]
    assert {430e6, 430.0125e6} < {row["carrier_hz"] for row in table(tmp_path, "emitters")}


@pytest.mark.parametrize(("apart_hz", "every_s"), [(12.5e3, 10), (25e3, 60), (37.5e3, 300)])
def test_a_signal_that_spans_two_silent_neighbours_is_flagged(tmp_path, apart_hz, every_s):
    end_s = 7500
    pair = [
        it for hz in (430e6, 430e6 + apart_hz) for it in sightings(hz, range(10, 3500, 90), width_hz=10e3)
    ]
    rogue = sightings(
        430e6 + apart_hz / 2, range(4000, end_s, every_s), width_hz=apart_hz + 10e3, snr_db=40.0
    )
    feed(tmp_path, usual(end_s), pair, rogue)
    assert flagged(tmp_path) == [(430e6 + apart_hz / 2, "strange")]


def test_stray_fixes_leave_a_mast_watching_for_changes(tmp_path):
    end_s = 6000
    path = [
        replace(it, latitude=50.0, longitude=8.0 + 0.003 * ((it.time - START) % 600 in (300, 310)))
        for it in sweeps(0, end_s)
    ]
    louder = steady(420e6, 0, 5000) + steady(420e6, 5000, end_s, snr_db=60.0)
    feed(tmp_path, path, louder, steady(440e6, 5200, end_s))
    assert flagged(tmp_path) == [(420e6, "changed"), (440e6, "strange")]


@pytest.mark.parametrize(("listener", "is_changed"), [("roof", False), ("mast", True)])
def test_only_a_listener_that_stands_still_can_say_that_a_channel_stays_on(tmp_path, listener, is_changed):
    end_s = 6000
    van = [replace(it, latitude=0.0, longitude=(it.time - START) / 20_000) for it in sweeps(0, end_s)]
    in_passing = sightings(446e6, range(5, 4500, 70)) + sightings(446e6, [300], listener="mast")
    feed(tmp_path, van, sweeps(0, end_s, "mast"), in_passing, steady(446e6, 4800, end_s, listener=listener))
    assert flagged(tmp_path) == [(446e6, "changed")] * is_changed
