"""Planning a sweep, and what its listener reports."""

import itertools
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gr_rogue.cli import main
from gr_rogue.radio.devices.settings import EVERYTHING, Span, parse_band
from gr_rogue.radio.sweeping.hops import SWAY_SHARE, Division, News
from gr_rogue.radio.sweeping.sweeper import Sweeper
from gr_rogue.radio.sweeping.tour import plan_tours
from gr_rogue.records import Observation, Status
from rtl_tcp_server import RtlTcpServer
from rtl_tcp_session import Session
from spectrum import START, Spectrum, Sweep, Transmitter, beacon


def start(tour, ranges, **abilities):
    session = Session(ranges_hz=ranges, plan=plan_tours([ranges])[0])
    visits = tour(session.reception.settings, replace(session.abilities, **abilities))
    return itertools.chain([next(visits)], visits)


def heard(reports, hz, within_hz=3e3):
    return [it for it in reports if isinstance(it, Observation) and abs(it.carrier_hz - hz) < within_hz]


@given(st.floats(24e6, 1.5e9), st.floats(1e3, 2e8), st.floats(0, 1))
def test_every_frequency_is_within_the_usable_band_of_each_sweep(low_hz, width_hz, share):
    ranges = (Span(round(low_hz), round(low_hz + width_hz)),)
    [tour], hz = plan_tours([ranges]), ranges[0].low_hz + share * (ranges[0].high_hz - ranges[0].low_hz)
    visits = start(tour, ranges)
    assert len(tour.hops) <= width_hz / 1.88e6 + 1
    for _ in range(2):
        assert min(abs(next(visits).center_hz - hz) for _ in tour.hops) <= 0.96e6 + 1


def test_radios_share_what_they_reach_by_their_speed():
    slow, fast = tours = plan_tours([(EVERYTHING,)] * 2)
    visits = start(slow, (EVERYTHING,), bands_hz=((100e6, 400e6),))
    start(fast, (EVERYTHING,), bands_hz=((200e6, 500e6),), usable_hz=3 * 1.92e6)
    next(visits), next(visits)
    assert [sorted({hop.span for hop in tour.hops}) for tour in tours] == [
        [(100e6, 200e6), (200e6, 250e6)],
        [(250e6, 400e6), (400e6, 500e6)],
    ]


def test_the_others_take_over_from_a_radio_that_fails_until_it_is_back():
    ranges, now = (Span(400e6, 460e6),), [0.0]
    division = Division(ranges, clock=lambda: now[0])
    abilities = Session(ranges_hz=ranges, plan=plan_tours([ranges])[0]).abilities

    def parts(*radios):
        now[0] += 60
        return [[division.part(radio, abilities, 0.1) for radio in radios] for _ in range(2)][-1]

    whole = [((400e6, 420e6),), ((420e6, 440e6),), ((440e6, 460e6),)]
    assert parts(0, 1, 2) == whole
    assert parts(0, 2) == [((400e6, 420e6), (420e6, 430e6)), ((430e6, 440e6), (440e6, 460e6))]
    assert parts(0, 1, 2) == whole


@pytest.mark.parametrize(
    ("floor_db", "signals", "kept_khz"),
    [
        (
            -30,
            [(400, 10, 49, -13), (358, 30, 13, -42), (700, 6, 12, -45), (440, 6, 20, -40)],
            [400, 440, 700],
        ),
        (-14, [(1400, 800, 8, -29), (1450, 6, 30, -20)], [1450, 750]),
    ],
    ids=["the skirt of a loud signal", "the edge of a wide one"],
)
def test_what_the_detector_makes_of_another_signal_is_not_reported(floor_db, signals, kept_khz):
    [tour] = plan_tours([ranges := (Span(400e6, 403e6),)])
    start(tour, ranges)
    tour.hops[1].noise_db, when = -30.0, {"listener": "roof", "time": 0.0, "duration_s": 0.1}
    reports = [
        Observation(carrier_hz=400e6 + 1e3 * at, bandwidth_hz=1e3 * width, snr_db=snr, power_db=power, **when)
        for at, width, snr, power in signals
    ]
    told = Sweeper(tour).push(
        [*reports, Status(center_hz=400.75e6, samp_rate=2.4e6, noise_db=floor_db, **when)]
    )
    assert [(it.carrier_hz - 400e6) / 1e3 for it in told] == kept_khz


def test_it_returns_to_news_and_to_bursts_without_starving_the_rest():
    [tour] = plan_tours([ranges := (Span(400e6, 470e6),)])
    visits = start(tour, ranges)
    news, bursty = tour.hops[5], tour.hops[20]
    news.news, bursty.bursty_s = {1: News(since_s=0.0)}, 0.0
    counts = Counter(
        tour.hop_at[visit.center_hz] for visit in itertools.takewhile(lambda _: tour.clock_s < 600, visits)
    )
    usual = [count for hop, count in counts.items() if hop not in (news, bursty)]
    assert min(counts[news], counts[bursty]) > 1.5 * max(usual)
    assert min(usual) >= 600 // tour.sweep_s - 1


def sweep_on_paper(senders, end_s):
    """Sweep 400 to 470 MHz, in which each carrier is on whenever its function of time says so."""
    [tour] = plan_tours([ranges := (Span(400e6, 470e6),)])
    visits, sweeper, told = start(tour, ranges), Sweeper(tour), []
    for time in (0.33 * count for count in range(int(end_s / 0.33))):
        center_hz, when = next(visits).center_hz, {"listener": "roof", "time": time, "duration_s": 0.1}
        on = [hz for hz, is_on in senders.items() if is_on(time) and abs(hz - center_hz) < 1.2e6]
        reports = [Observation(carrier_hz=hz, bandwidth_hz=6e3, snr_db=30, power_db=-30, **when) for hz in on]
        told += sweeper.push([*reports, Status(center_hz=center_hz, samp_rate=2.4e6, noise_db=-30, **when)])
    return told


def test_something_new_is_looked_at_closely_for_as_long_as_a_speaker_might_talk():
    times = [it.time for it in heard(sweep_on_paper({446e6: lambda time: time > 60}, 300), 446e6)]
    assert max(after - time for time, after in itertools.pairwise(times) if after < times[0] + 25) < 3
    assert sum(time > 150 for time in times) <= 150 / 12


def test_a_sender_on_a_timer_is_heard_again_and_again_though_much_else_is_new():
    others = {401e6 + 2e6 * n: lambda time, n=n: 0 < time - 50 - 15 * n < 16 for n in range(20)}
    timed = {450e6 + 4e6 * n: lambda time, n=n: time > 60 and (time + 13 * n) % 60 < 5 for n in range(4)}
    told = sweep_on_paper(others | timed, 660)
    for hz in timed:
        first, *later = (it.time for it in heard(told, hz))
        assert {round((time - first) / 60) for time in later} >= {1, 2}


def test_a_radio_that_sends_in_slots_is_on_throughout_a_visit_and_two_bursts_are_not():
    slots = beacon(400.5e6, 25, "fsk", start=0, on_s=0.0275, period_s=0.06, end=3)
    bursts = beacon(401.2e6, 25, "fsk", start=0, on_s=0.01, period_s=0.09, end=3)
    reports = Sweep(Spectrum([slots, bursts]), 400e6, 403e6, gain_db=30).until(3)
    assert [it.continuous for it in heard(reports, slots.hz)][:3] == [False, True, True]
    assert {it.continuous for it in heard(reports, bursts.hz)} == {False}


def test_a_new_carrier_is_heard_at_every_visit_beside_a_wide_signal_that_fades():
    steps = [0.33 * count for count in range(20)]
    wide = Transmitter(
        400.4e6, 24, "wide", 1.2e6, steps[:-1], steps[1:], [0.4 * count for count in range(19)]
    )
    carrier = Transmitter(401.14e6, 20, starts=[2.0], ends=[9.0])
    sweep = Sweep(Spectrum([wide, carrier]), 400e6, 403e6, gain_db=30)
    reports = [it for it in sweep.until(6) if it.time > START + 2]
    assert (
        len([it for it in heard(reports, carrier.hz) if it.bandwidth_hz < 1e3])
        == len(heard(reports, wide.hz, 1e5))
        > 3
    )


def test_a_carrier_at_a_border_or_a_centre_is_neither_lost_nor_doubled():
    border_hz, center_hz = 401.5e6, 402.25e6 + SWAY_SHARE * 1.92e6
    sweep = Sweep(Spectrum([Transmitter(hz, 40) for hz in (border_hz, center_hz)]), 400e6, 403e6, gain_db=30)
    reports = sweep.until(4)
    visits = max(hop.visits for hop in sweep.tour.hops)
    assert visits - 2 <= len(heard(reports, border_hz)) <= visits
    assert len(heard(reports, center_hz)) >= visits // 2 - 1 > 0
    assert len(heard(reports, 0, 1e9)) == len(heard(reports, border_hz) + heard(reports, center_hz))


def test_a_carrier_opposite_a_wide_signal_is_no_image_and_that_of_a_loud_one_is():
    wide, carrier = Transmitter(400.4e6, 20, "wide", 600e3), Transmitter(401.1e6, 15)
    loud = Transmitter(402.6e6, 58, "fm")
    reports = Sweep(Spectrum([wide, carrier, loud]), 400e6, 403e6, gain_db=25).until(2.5)
    assert len(heard(reports, carrier.hz)) >= 2
    assert not heard(reports, 401.9e6, 50e3)


def test_a_hop_that_clips_gets_less_gain_and_its_powers_allow_for_that():
    loud, faint = Transmitter(400.5e6, 72, "fm"), Transmitter(402.5e6, 15, "fm")
    reports = Sweep(Spectrum([loud, faint]), 400e6, 403e6, gain_db=29.7).until(11)
    first, *_, last = heard(reports, loud.hz)
    assert (first.clipped, last.clipped) == (True, False)
    assert last.power_db - heard(reports, faint.hz)[-1].power_db == pytest.approx(72 - 15, abs=1.5)
    [status] = [it for it in reports if isinstance(it, Status)]
    assert (status.center_hz, status.samp_rate, status.hop_rate) == (401.5e6, 3e6, 2.4e6)


def test_a_signal_that_is_wider_than_the_band_is_reported_and_does_not_choose_the_gain():
    sweep = Sweep(Spectrum([Transmitter(400e6, 25, "wide", 5e6)]), 400e6, 406e6)
    wide = heard(sweep.until(6), 400.75e6, 1e3)
    assert wide[-1].snr_db == pytest.approx(25, abs=2)
    assert max(sweep.session.gains[-4:]) > 28


def test_ranges_are_read():
    assert [*map(parse_band, ("400M:470M", " All", "433.92M"))] == [(400e6, 470e6), EVERYTHING, 433.92e6]


@pytest.mark.parametrize(
    ("freq", "cause"),
    [
        ("470M:400M", "the lower first"),
        ("400:470M", "has no unit"),
        ("400M:", "not a range"),
        ("400M:470M,868M", "cannot both sweep and stay"),
        ("1G:3G", "it tunes from 24 MHz to 1.766 GHz, and --freq is 1 GHz to 3 GHz"),
    ],
)
def test_a_range_that_cannot_be_swept_is_refused(capsys, freq, cause):
    with RtlTcpServer() as server:
        assert main(["listen", server.device, "--freq", freq])
    assert cause in capsys.readouterr().err
