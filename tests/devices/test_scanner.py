"""Hours of an rtl_tcp server in no time: bands, delays, losses and the choice of a gain."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rtl_tcp_server as rtl
from gr_rogue.errors import RogueError
from gr_rogue.pipelines import feeds
from gr_rogue.radio.devices.holdback import Holdback
from gr_rogue.radio.devices.memory import Memory
from gr_rogue.radio.devices.reception import Visit
from gr_rogue.radio.devices.scanner import Chunk, Timeline, WrongRateError
from rtl_tcp_server import Air, Carrier
from rtl_tcp_session import Session

RATE = 2.048e6
BANDS = (315e6, 433.92e6, 868.3e6)


def visits(chunks):
    """Each band that was heard and for how long. No sample may be from another."""
    heard = []
    for band_hz, group in itertools.groupby(chunks, key=lambda chunk: chunk.center_hz):
        pieces = [chunk.samples for chunk in group]
        assert {level for piece in pieces for level in (piece[0], piece[-1])} == {round(band_hz / 1e7)}
        heard.append((band_hz, sum(map(len, pieces)) / RATE))
    return heard


def test_each_band_gets_its_dwell_in_turn_and_a_retune_costs_a_third_of_a_second_at_most():
    heard = visits(Session(center_hz=BANDS, dwell_s=0.5).until(10))
    assert [band_hz for band_hz, _ in heard[:5]] == list(BANDS + BANDS[:2])
    assert all(0.5 <= seconds < 0.57 for _, seconds in heard[:-1])
    assert (10 - sum(seconds for _, seconds in heard)) / len(heard) < 0.33


def test_a_plan_of_ones_own_is_followed():
    def plan(settings, abilities):
        return (Visit(400e6 + hop * 10e6, 0.1 * hop) for hop in itertools.count(1))

    heard = visits(Session(plan=plan).until(3))
    assert heard[:3] == [
        (400e6 + hop * 10e6, pytest.approx(0.1 * hop + 0.032, abs=0.033)) for hop in (1, 2, 3)
    ]


@given(st.floats(0.3, 0.99), st.floats(0, 5), st.floats(1, 30), st.floats(1.5, 50))
def test_a_slow_link_loses_nothing_and_puts_no_sample_on_the_wrong_band(share, start, seconds, usual):
    def link(time):
        return share if start <= time < start + seconds else usual

    chunks = list(Session(link=link, center_hz=BANDS, dwell_s=0.3).until(start + seconds + 10))
    assert visits(chunks)
    assert share > 0.97 or not any(chunk.lost for chunk in chunks)


@given(st.floats(0.05, 3), st.floats(1, 50))
def test_a_delay_that_is_taken_for_a_loss_still_puts_no_sample_on_the_wrong_band(delay_s, seconds):
    session = Session(center_hz=BANDS, dwell_s=0.3)
    chunks = list(session.until(seconds + 10, late_s=lambda time: delay_s * (3 < time < 3 + seconds)))
    assert visits(chunks)
    assert seconds > 13 or not any(chunk.lost for chunk in chunks)


def when_sure(session, end, holdback):
    """Each chunk as it is passed on, with the time at which that happens."""
    for chunk in session.until(end):
        holdback.push(chunk)
        while sure := holdback.pop():
            yield sure, session.now


@pytest.mark.parametrize("bands", [BANDS, BANDS[0]])
@pytest.mark.parametrize("hole_s", [0.05, 0.5, 4])
def test_a_hole_is_counted_where_it_lies_and_every_time_after_it_is_true(hole_s, bands):
    session, holdback, ends = Session(center_hz=bands, dwell_s=0.3), Holdback(), {}
    take = session.reception.take

    def take_and_note(event, now):
        chunks = take(event, now)
        # Over so fast a link, samples come as soon as they are taken.
        ends.update({id(chunk): now for chunk in chunks})
        return chunks

    session.reception.take = take_and_note
    before = [chunk for chunk, _ in when_sure(session, 5, holdback)]
    session.stream.lose(hole_s)
    after = [chunk for chunk, _ in when_sure(session, 40, holdback)]
    chunks = before + after
    assert visits(chunks)
    assert [chunk.end for chunk in chunks] == pytest.approx([ends[id(chunk)] for chunk in chunks], abs=0.003)
    assert after[0].lost / RATE == pytest.approx(hole_s, abs=0.003)
    assert sum(chunk.lost for chunk in chunks) == after[0].lost


@pytest.mark.parametrize(("slow_s", "longest_wait_s"), [(0, 0.01), (3, 3.2), (45, 19.2)])
def test_samples_wait_only_while_they_are_late_and_a_slow_link_moves_none(slow_s, longest_wait_s):
    session = Session(link=lambda time: 0.8 if 2 <= time < 2 + slow_s else 50.0)
    chunks, passed = zip(*when_sure(session, slow_s + 5, Holdback()), strict=True)
    ends = np.array([chunk.end for chunk in chunks])
    assert [chunk.time for chunk in chunks[1:]] == pytest.approx(ends[:-1], abs=0.001)
    assert ends[-1] == pytest.approx(slow_s + 5, abs=0.1)
    assert max(passed - ends - [chunk.late_s for chunk in chunks]) < longest_wait_s


@pytest.mark.parametrize(("end", "hole_s"), [(25, 0.5), (8, 0)])
def test_a_feed_states_a_hole_where_it_lies_and_gives_all_that_waits_when_it_stops(monkeypatch, end, hole_s):
    session = Session()
    chunks = list(session.until(5))
    before = sum(len(chunk.samples) for chunk in chunks)
    session.stream.lose(0.5)
    chunks += session.until(end)
    queue = iter(chunks)
    radio = SimpleNamespace(take=lambda timeout_s: next(queue, None), close=lambda: None, dongle=None)
    monkeypatch.setattr(feeds, "Supervisor", lambda *_, **__: radio)
    feed, space, count, losses = feeds.RadioFeed(session.reception.settings), np.empty(2**17, np.uint8), 0, {}
    while piece := feed.read_into(space):
        losses[count] = piece.stated.get("lost", 0) / RATE
        count += piece.size
        if not piece.size:
            feed.stop()
    assert count == sum(len(chunk.samples) for chunk in chunks)
    assert losses[before] == sum(losses.values()) == pytest.approx(hole_s, abs=0.003)


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_a_link_that_stays_too_slow_is_given_up_before_the_server_drops_anything(share):
    session = Session(link=lambda time: share)
    with pytest.raises(RogueError, match="too slow, so lower --rate"):
        list(session.until(70))
    assert session.now * (1 - share) < rtl.QUEUED_BUFFERS * rtl.BUFFER_SAMPLES / RATE


@pytest.mark.parametrize(("true_rate", "told", "within_s"), [(2.4e6, "2.4", 4), (1.8e6, "1.8", 66)])
def test_a_server_that_ignores_the_rate_is_refused(true_rate, told, within_s):
    session = Session()
    session.stream.command(rtl.RATE, true_rate, 0)
    with pytest.raises(WrongRateError, match=f"delivers {told} MS/s and not 2.05"):
        list(session.until(within_s))
    assert not session.reception.scanner.has_kept_up


def test_one_band_is_never_left():
    timeline, session = Timeline(), Session(dwell_s=0.1)
    changes = [timeline.follow(chunk) for chunk in session.until(3)]
    assert changes == ["break"] + ["same"] * (len(changes) - 1)
    assert len(session.gains) == 1


def test_a_reader_is_told_of_drift_gaps_losses_and_bands():
    def chunk(time, center_hz=1e6, lost=0):
        samples = np.zeros(1000, np.complex64)
        return Chunk(samples=samples, time=time, samp_rate=1000, center_hz=center_hz, lost=lost)

    chunks = [*map(chunk, (0, 1.0006, 2.0012, 3.0012, 3)), chunk(4, lost=1), chunk(5, 2e6)]
    assert " ".join(map(Timeline().follow, chunks)) == "break same trim same break break break"


def chosen_gain(air, **given):
    """The one gain with which samples are handed on."""
    session = Session(air, memory=Memory("roof", "rtl_tcp"), **given)
    next(session.until(10))
    return session.gains[-1]


@pytest.mark.parametrize("noise_db", [-84, -76, -65, -48, -30])
def test_the_chosen_gain_lifts_the_antennas_noise_above_the_converters_and_leaves_room(noise_db):
    assert -38 < noise_db + chosen_gain(Air(noise_db=noise_db)) < -20


def test_a_carrier_that_is_always_on_does_not_clip_and_a_burst_that_does_costs_no_sensitivity():
    assert -25 < -30 + chosen_gain(Air([Carrier(434e6, -30)], noise_db=-50)) < -12
    Memory("roof", "rtl_tcp").path.unlink()
    assert -38 < -58 + chosen_gain(Air([Carrier(434e6, 0, on_s=0.02, period_s=0.2)], noise_db=-58)) < -32


def test_the_gain_is_chosen_once_and_a_given_one_comes_first():
    first = chosen_gain(Air(noise_db=-80))
    assert chosen_gain(Air(noise_db=-50)) == first > 40
    assert chosen_gain(Air(), gain_db=9) == 8.7
    assert chosen_gain(Air()) == first


def test_a_deaf_radio_is_told_of_and_its_gain_is_chosen_again_at_the_next_start(caplog):
    assert chosen_gain(Air(noise_db=-150)) == 32.8
    assert "hears no noise from its antenna" in caplog.text
    assert chosen_gain(Air(noise_db=-45)) < 20
