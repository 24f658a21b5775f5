"""Decisions that meet later events: a change of habit, a training, or another decision."""

import shutil

import pytest
from msgspec.structs import replace

from gr_rogue.site import baseline, decisions
from household import HOUR, device, execute, feed, neighbours, stranger, table

NOW = HOUR + 900
# Long enough for an incident to close by itself.
STEP = HOUR + 900
BAND = 434e6, 434.4e6


def door(start_s, end_s, louder_db=0):
    heard = device("door", 434.1e6, 60, 0.1, start_s=start_s, end_s=end_s)
    return [replace(it, power_db=it.power_db + louder_db) for it in heard]


def go_on(site, step, *, louder_db=0, visitor=stranger):
    start_s, end_s = NOW + step * STEP, NOW + (step + 1) * STEP
    feed(
        site, neighbours(end_s, 3, start_s=start_s), door(start_s, end_s, louder_db), visitor(start_s, end_s)
    )


def greedy(start_s, end_s):
    return device("stranger", 434.31e6, 60, 1.5, start_s=start_s, end_s=end_s)


def unresolved(site, emitter, columns=("kind", "cause")):
    alerts = [it for it in table(site, "alerts") if it["emitter"] == emitter and it["state"] != "closed"]
    return [tuple(it[column] for column in columns) for it in alerts]


def standing(site, emitter):
    return next(it["standing"] for it in table(site, "emitters") if it["emitter"] == emitter)


def family_of(site, emitter):
    return next(it["family"] for it in table(site, "emitters") if it["emitter"] == emitter)


@pytest.fixture(scope="module")
def flagged(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    feed(site, neighbours(NOW, 3), door(0, NOW), stranger(HOUR + 60, NOW))
    return site


@pytest.fixture
def site(flagged, tmp_path):
    return shutil.copytree(flagged, tmp_path / "site")


@pytest.mark.parametrize("has_time", [True, False])
def test_a_training_learns_nothing_that_was_flagged_after_an_approval(site, has_time):
    decisions.approve(site, ["door", "stranger"])
    if not has_time:
        execute(site, "ALTER TABLE decisions DROP COLUMN time")
    go_on(site, 0, louder_db=30, visitor=greedy)
    baseline.retrain(site)
    go_on(site, 1, louder_db=30, visitor=greedy)
    assert unresolved(site, "door") == unresolved(site, "stranger") == [("rogue", "changed")]


def test_what_a_model_learned_through_an_approval_goes_with_it(site):
    go_on(site, 0, louder_db=30)
    decisions.approve(site, ["stranger"])
    baseline.retrain(site)
    decisions.approve(site, ["door"])
    baseline.retrain(site)
    decisions.undo(site, ["stranger"])
    decisions.undo(site, ["door"])
    go_on(site, 1, louder_db=30)
    assert unresolved(site, "stranger") == [("rogue", "strange")]
    assert unresolved(site, "door") == [("rogue", "changed")]
    assert standing(site, "known0") == "known"


def test_undo_leaves_newer_evidence_alone(site):
    decisions.approve(site, ["stranger"])
    go_on(site, 0, visitor=greedy)
    columns = "cause", "reason", "score"
    [newer] = unresolved(site, "stranger", columns)
    decisions.undo(site, ["stranger"])
    assert unresolved(site, "stranger", columns) == [newer]
    assert newer[0] == "changed"


def test_undoing_a_family_s_decision_leaves_a_later_one_on_its_member(site):
    family = family_of(site, "door")
    decisions.approve(site, ["door"])
    decisions.reject(site, [family])
    decisions.reject(site, ["door"])
    decisions.undo(site, [family])
    assert unresolved(site, "door") == [("rogue", "rejected")]
    decisions.undo(site, ["door"])
    assert (standing(site, "door"), unresolved(site, "door")) == ("approved", [])


def test_ending_a_range_leaves_a_rejection_that_was_made_meanwhile(site):
    decisions.ignore_range(site, *BAND)
    decisions.reject(site, ["stranger"])
    decisions.watch_range(site, *BAND)
    assert unresolved(site, "stranger") == [("rogue", "rejected")]
    decisions.undo(site, ["stranger"])
    assert unresolved(site, "stranger") == [("rogue", "strange")]


def test_ending_a_range_brings_back_the_alert_of_one_that_was_approved_before(site):
    decisions.approve(site, ["stranger"])
    go_on(site, 0, visitor=greedy)
    decisions.ignore_range(site, *BAND)
    decisions.watch_range(site, *BAND)
    assert unresolved(site, "stranger") == [("rogue", "changed")]
