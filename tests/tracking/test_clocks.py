import heapq
from operator import attrgetter

import numpy as np
import pytest
from msgspec.structs import replace

from gr_rogue.records import Rollcall
from gr_rogue.tracking.aggregator import Aggregator
from tracking_towns import START, gather, in_order, make_town, track

EMITTERS = 14


def town(seed=1, listeners=3):
    return make_town(seed, emitters=EMITTERS, listeners=listeners, hours=1.5, strays_per_min=0.2)[0]


def with_error(observations, error_s, from_s=0.0, until_s=np.inf):
    """Give L1 a wrong clock, and merge its log with the others' as if it were a file of its own."""
    own = [
        replace(it, time=it.time + error_s * (from_s <= it.time - START < until_s))
        for it in observations
        if it.listener == "L1"
    ]
    others = [it for it in observations if it.listener != "L1"]
    return list(heapq.merge(own, others, key=attrgetter("time")))


def wild_by_window(outcome):
    rollcalls = [event for event in outcome.events if isinstance(event, Rollcall)]
    return [tuple(it.listener for it in rollcall.listeners if it.wild_clock) for rollcall in rollcalls]


@pytest.mark.parametrize("listeners", [3, 9])
@pytest.mark.parametrize("error_s", [5, -30, 240, 600, 3600])
def test_a_wrong_clock_is_named_and_makes_no_emitters(error_s, listeners):
    outcome = track(with_error(town(listeners=listeners), error_s))
    assert set(wild_by_window(outcome)) <= {(), ("L1",)}
    assert wild_by_window(outcome)[-1] == ("L1",)
    assert len({row.emitter for row in outcome.rows}) <= EMITTERS + 1
    assert len(outcome.labels) / 20 < outcome.unused < len(outcome.labels) / 2


def test_a_slow_clock_is_named_although_its_log_begins_first():
    assert wild_by_window(track(with_error(town(), -3600)))[-1] == ("L1",)


@pytest.mark.parametrize("error_s", [3.5, 30, -30, -600])
def test_a_clock_that_steps_is_set_aside_until_it_is_corrected(error_s):
    outcome = track(with_error(town(), error_s, 1800, 3600))
    wild = wild_by_window(outcome)
    assert set(wild) == {(), ("L1",)}
    assert wild[5] == wild[-1] == ()
    assert all(row.first_seen < START + 1800 for row in outcome.rows)


@pytest.mark.parametrize("seed", range(2, 6))
def test_a_listener_out_of_range_is_sound_although_it_hears_the_same_models(seed):
    far = [replace(it, listener="far") for it in town(seed, listeners=1)]
    outcome = track(in_order(town() + far))
    assert set(wild_by_window(outcome)) == {()}
    assert outcome.unused == 0


def test_a_wrong_clock_is_found_alike_across_pushes_and_restores():
    reports = with_error(town(), -600, 1800, 3600)
    aggregator, progresses = Aggregator(), []
    for start in range(0, len(reports), 137):
        progresses.append(aggregator.push(reports[start : start + 137]))
        aggregator = Aggregator.restore(aggregator.snapshot())
    pieces, whole = gather([*progresses, aggregator.flush()], len(reports)), track(reports)
    assert (wild_by_window(pieces), pieces.unused) == (wild_by_window(whole), whole.unused)
    np.testing.assert_array_equal(pieces.labels, whole.labels)
