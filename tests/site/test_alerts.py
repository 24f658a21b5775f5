from contextlib import closing

import pytest

from gr_rogue.errors import InputError
from gr_rogue.site import baseline, decisions
from gr_rogue.site.hub import Hub
from gr_rogue.site.outbox import Outbox
from household import HOUR, device, feed, in_order, incidents, neighbours, statuses, stranger, table


def between(start_h, end_h, *, with_stranger=True):
    visit = stranger(start_h * HOUR, end_h * HOUR) if with_stranger else []
    return in_order(neighbours(end_h * HOUR, start_s=start_h * HOUR), visit)


@pytest.fixture
def site(tmp_path):
    """A site that has learned six neighbours, and has flagged a stranger."""
    feed(tmp_path, between(0, 1.2, with_stranger=False), between(1.2, 1.5))
    assert incidents(tmp_path) == [("rogue", "stranger", "open")]
    return tmp_path


def test_an_incident_opens_updates_and_closes_once(site):
    announced = feed(site, between(1.5, 3), between(3, 28, with_stranger=False))
    assert [alert.state for alert in announced][-2:] == ["open", "closed"]
    assert len(announced) < 8
    feed(site, between(28, 28.5))
    assert incidents(site) == [("rogue", "stranger", "open")]


def test_the_reason_is_in_the_users_units(site):
    assert "400 ms" in table(site, "alerts")[0]["reason"] or "434.3" in table(site, "alerts")[0]["reason"]


def test_at_a_small_site_a_twin_of_a_known_device_is_a_rogue(site):
    feed(site, between(1.5, 2), device("twin", 433.5e6, 30, 0.05, start_s=1.5 * HOUR, end_s=2 * HOUR))
    assert incidents(site)[1:] == [("rogue", "twin", "open")]


def test_a_known_radio_with_foreign_habits_is_a_rogue(site):
    others = [report for report in between(1.5, 3) if report.emitter != "known0"]
    feed(site, others, device("known0", 433.5e6, 8, 0.3, start_s=1.5 * HOUR, end_s=3 * HOUR))
    assert incidents(site)[1:] == [("rogue", "known0", "open")]


def test_where_nothing_was_heard_anything_is_a_rogue(tmp_path):
    feed(tmp_path, statuses("north", 0, 1.5 * HOUR), stranger(1.2 * HOUR, 1.5 * HOUR))
    assert incidents(tmp_path) == [("rogue", "stranger", "open")]


def test_an_emitter_on_a_band_that_was_never_learned_goes_to_review(tmp_path):
    later = device("meter", 868.3e6, 20, 0.01, start_s=1.2 * HOUR, end_s=1.5 * HOUR, listeners=["south"])
    coverage = statuses("north", 0, 1.5 * HOUR) + statuses("south", 1.2 * HOUR, 1.5 * HOUR, center_hz=868e6)
    feed(tmp_path, neighbours(1.5 * HOUR), later, coverage)
    assert incidents(tmp_path) == [("review", "meter", "open")]
    assert "nothing was learned near 868.3" in table(tmp_path, "alerts")[0]["reason"]
    decisions.reject(tmp_path, ["meter"])
    assert incidents(tmp_path) == [("rogue", "meter", "open")]


@pytest.mark.parametrize(
    "decide",
    [
        lambda site: decisions.approve(site, ["STRANGER"]),
        lambda site: decisions.ignore_range(site, 434.3e6, 435e6),
    ],
)
def test_a_running_hub_takes_up_an_approval(site, decide):
    with closing(Hub(site)) as hub:
        decide(site)
        assert [alert.state for alert in hub.push(between(1.5, 2.5))] == ["closed"]
    assert incidents(site) == [("rogue", "stranger", "closed")]


def test_a_range_can_be_watched_again(site):
    decisions.ignore_range(site, 434.3e6, 435e6)
    decisions.watch_range(site, 434e6, 435e6)
    feed(site, between(1.5, 2))
    assert incidents(site) == [("rogue", "stranger", "open")]


def test_retraining_does_not_absorb_a_flagged_emitter(site):
    assert "stranger" not in baseline.read_baseline(site).emitters
    assert baseline.retrain(site) == 2
    feed(site, between(1.5, 3))
    assert incidents(site) == [("rogue", "stranger", "open")]


def test_retraining_learns_the_approved_and_drops_the_rejected(site):
    decisions.approve(site, ["stranger"])
    decisions.reject(site, ["known3"])
    with closing(Hub(site)) as hub:
        baseline.retrain(site)
        hub.push(between(1.5, 3))
    standing = {row["emitter"]: row["standing"] for row in table(site, "emitters")}
    assert (standing["stranger"], standing["known3"], standing["known0"]) == ("approved", "rogue", "known")
    assert set(baseline.read_baseline(site).emitters) == standing.keys() - {"known3"}


def test_a_restored_model_scores_as_it_did(site, run):
    def score():
        return next(row["score"] for row in table(site, "emitters") if row["emitter"] == "stranger")

    first = score()
    decisions.approve(site, ["stranger"])
    baseline.retrain(site)
    feed(site, between(1.5, 2))
    learned = score()
    assert run("models", site, "--restore", 1).stdout.splitlines()[0].endswith("active")
    feed(site, between(2, 2.5))
    assert learned < min(first, score())
    with pytest.raises(InputError, match="no model 7"):
        decisions.restore_model(site, 7)


def test_an_acknowledged_incident_is_not_announced_again(site):
    decisions.acknowledge(site, [table(site, "alerts")[0]["id"]])
    assert feed(site, between(1.5, 4)) == []
    assert incidents(site) == [("rogue", "stranger", "acknowledged")]


def test_each_output_gets_every_announcement_until_it_confirms(site):
    with closing(Outbox(site, "webhook")) as webhook, closing(Outbox(site, "mqtt")) as mqtt:
        pending = webhook.pending()
        assert pending[0][1].emitter == "stranger"
        assert webhook.pending() == pending
        webhook.mark_delivered(pending[-1][0])
        assert (webhook.pending(), mqtt.pending()) == ([], pending)
