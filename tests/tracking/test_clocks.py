import heapq
from contextlib import closing
from itertools import groupby
from operator import attrgetter

import numpy as np
import pytest
from msgspec.structs import replace

from gr_rogue.records import Rollcall
from gr_rogue.site.hub import Hub
from gr_rogue.tracking.aggregator import Aggregator
from gr_rogue.tracking.timeline import lags
from household import execute, incidents, table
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


def errors_s(site):
    """Return each listener's errors, in the order in which they came."""
    rows = execute(site, "SELECT listener, round(error_s) FROM observations ORDER BY id")
    found = {name: [it for it, _ in groupby(e for n, e in rows if n == name)] for name, _ in set(rows)}
    return {name: errors for name, errors in found.items() if errors != [0]}


def run_hub(site, reports):
    with closing(Hub(site)) as hub:
        hub.push(reports)
        hub.flush()
    return len(table(site, "emitters"))


@pytest.mark.parametrize(
    ("error_s", "listeners"), [(5, 3), (-30, 9), (240, 3), (600, 9), (3600, 3), (-3600, 3)]
)
def test_a_wrong_clock_is_corrected_and_makes_no_emitters(tmp_path, error_s, listeners):
    assert run_hub(tmp_path, with_error(town(listeners=listeners), error_s)) <= EMITTERS + 1
    assert errors_s(tmp_path) == {"L1": [pytest.approx(error_s, abs=1)]}
    assert [row["listener"] for row in table(tmp_path, "alerts") if row["state"] == "open"] == ["L1"]


@pytest.mark.parametrize("error_s", [3.5, 30, -30, -600])
def test_a_clock_that_steps_is_corrected_until_it_steps_back(tmp_path, error_s):
    assert run_hub(tmp_path, with_error(town(), error_s, 1800, 3600)) <= EMITTERS + 1
    assert errors_s(tmp_path) == {"L1": [0, pytest.approx(error_s, abs=1), 0]}
    assert ("listener", "L1", "closed") in incidents(tmp_path)


@pytest.mark.parametrize("error_s", [5, -30, 600])
def test_an_aggregator_on_its_own_sets_a_wrong_clock_aside(error_s):
    outcome = track(with_error(town(), error_s))
    assert set(wild_by_window(outcome)) - {()} == {("L1",)}
    assert len({row.emitter for row in outcome.rows}) <= EMITTERS + 1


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


@pytest.mark.parametrize("count", [1, 40, 900])
def test_piles_of_votes_are_those_that_comparing_every_pair_gives(count):
    rng, votes = np.random.default_rng(count), np.zeros(count, lags._VOTE)
    votes["lag_s"] = rng.choice([-86400.0, 0.0, 61.44, 1.8e9], count) + rng.normal(0, 0.2, count)
    votes["shift"], votes["tolerance"] = rng.normal(0, 1, count), 1.0
    agree = np.abs(votes["lag_s"] - votes["lag_s"][:, None]) <= 0.03
    agree &= np.abs(votes["shift"] - votes["shift"][:, None]) < 1
    assert lags._count_piles(votes, 0.03, 200).tolist() == agree.sum(axis=1).tolist()
