"""A site's families: one alert and one decision for each, ids that last, and retraining that is safe."""

import logging
import shutil

import numpy as np
import pytest
from msgspec.structs import replace

from gr_rogue.errors import InputError
from gr_rogue.site import baseline, decisions
from gr_rogue.site.rebuild import rebuild
from household import HOUR, START, device, feed, neighbours, stranger, table

METERS, TWINS = [f"meter{n}" for n in range(12)], [f"twin{n}" for n in range(4)]


def make(names, start_h, end_h):
    """Devices of one radio. Twins send twice as long, twice as often."""
    return [
        observation
        for name in names
        for period_s, duration_s in [(20, 0.2) if name.startswith("twin") else (40, 0.1)]
        for observation in device(
            name, 433.8e6, period_s, duration_s, start_s=start_h * HOUR, end_s=end_h * HOUR
        )
    ]


def go_on(site, start_h, end_h, *others):
    lone = neighbours(end_h * HOUR, count=1, start_s=start_h * HOUR)
    feed(site, make([*METERS, *TWINS, *others], start_h, end_h), lone, learn_s=HOUR / 2)


def unresolved(site, kinds=("rogue", "review")):
    alerts = [it for it in table(site, "alerts") if it["state"] != "closed" and it["kind"] in kinds]
    return [(it["kind"], it["emitter"], it["family"]) for it in alerts]


def families(site):
    return {it["family"]: (it["standing"], it["size"], it["name"]) for it in table(site, "families")}


def standings(site, names):
    return {it["standing"] for it in table(site, "emitters") if it["emitter"] in names}


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    feed(site, window_s=60)
    go_on(site, 0, 0.7)
    return site


@pytest.fixture
def site(learned, tmp_path):
    return shutil.copytree(learned, tmp_path / "site")


def test_a_held_family_has_one_alert_and_each_member_has_its_standing(site):
    assert families(site) == {
        "F1": ("trusted", 12, None),
        "F2": ("held", 4, None),
        "F3": ("trusted", 1, None),
    }
    assert unresolved(site) == [("review", None, "F2")]
    assert (standings(site, TWINS), standings(site, METERS)) == ({"review"}, {"known"})
    assert sorted(table(site, "families")[1]["members"].split()) == TWINS


def test_a_newcomer_is_judged_by_its_family_and_not_by_the_size_of_the_site(site):
    go_on(site, 0.7, 0.9, "meter99", "twin99")
    feed(site, device("copy", 433.5e6, 30, 0.05, start_s=0.9 * HOUR, end_s=HOUR))
    assert unresolved(site)[1:] == [("rogue", "twin99", "F2"), ("rogue", "copy", "F3")]
    assert unresolved(site, ["notice"]) == [("notice", "meter99", "F1")]
    assert [it["family"] for it in table(site, "emitters") if it["emitter"] == "meter99"] == ["F1"]


def test_one_approval_trusts_a_family_and_its_latecomers_and_its_members_stay_watched(site, run):
    go_on(site, 0.7, 0.9, "twin99")
    assert "approved F2, twin99" in run("approve", site, "f2").stderr
    go_on(site, 0.9, 1.1, "twin99")
    assert (unresolved(site), standings(site, [*TWINS, "twin99"])) == ([], {"approved"})
    feed(site, device("twin0", 433.8e6, 5, 1.0, start_s=1.1 * HOUR, end_s=1.4 * HOUR))
    assert unresolved(site) == [("rogue", "twin0", "F2")]


@pytest.mark.parametrize(("family", "members"), [("F1", METERS), ("F2", TWINS)])
def test_one_rejection_makes_one_rogue_alert_and_can_be_taken_back(site, family, members):
    decisions.approve(site, ["F2", members[0]])
    decisions.reject(site, [family])
    go_on(site, 0.7, 0.9)
    assert (unresolved(site), standings(site, members)) == ([("rogue", None, family)], {"rogue"})
    decisions.approve(site, [family])
    go_on(site, 0.9, 1.0)
    assert unresolved(site) == []


@pytest.mark.parametrize(
    ("family", "reason"), [("F1", "it stood rejected"), ("F2", "it has the radio of F1")]
)
def test_a_rejection_that_is_undone_after_a_retraining_is_no_longer_the_reason(site, family, reason):
    decisions.reject(site, [family])
    baseline.retrain(site)
    decisions.undo(site, [family])
    (told,) = [it for it in table(site, "families") if it["family"] == family]
    assert told["standing"] == "held" and told["reason"].startswith(reason)


def test_a_family_of_one_is_rejected_and_approved_like_its_emitter(site):
    decisions.reject(site, ["F3"])
    assert unresolved(site)[1:] == [("rogue", "known0", "F3")]
    decisions.approve(site, ["F3"])
    go_on(site, 0.7, 0.9)
    assert unresolved(site)[1:] == []


@pytest.mark.parametrize(
    "decide",
    [
        lambda site: decisions.approve(site, TWINS),
        lambda site: decisions.ignore_range(site, 433.7e6, 433.9e6),
    ],
)
def test_a_familys_alert_closes_when_no_member_is_left_to_decide_on(site, decide):
    decide(site)
    assert unresolved(site) == []


@pytest.mark.parametrize("again", [baseline.retrain, rebuild, lambda site: rebuild(site, window_s=120)])
@pytest.mark.parametrize(
    ("decide", "standing", "alerts"),
    [
        (None, "held", [("review", None, "F2")]),
        (decisions.approve, "trusted", []),
        (decisions.reject, "rejected", [("rogue", None, "F2")]),
    ],
)
def test_ids_names_and_decisions_outlast_retraining_and_rebuilding(site, again, decide, standing, alerts):
    decisions.give_name(site, "F2", "vans")
    if decide:
        decide(site, ["Vans"])
    again(site)
    go_on(site, 0.7, 0.8)
    assert families(site) == {
        "F1": ("trusted", 12, None),
        "F2": (standing, 4, "vans"),
        "F3": ("trusted", 1, None),
    }
    assert unresolved(site) == alerts
    assert len(table(site, "alerts")) == 1


def test_an_emitter_whose_own_id_is_like_a_familys_can_be_told_from_it(site):
    feed(site, device("F2", 434.6e6, 20, 0.4, start_s=0.7 * HOUR, end_s=0.8 * HOUR))
    decisions.approve(site, ["F2"])
    assert unresolved(site) == [("review", None, "F2")]
    decisions.approve(site, ["family F2"])
    assert unresolved(site) == []
    with pytest.raises(InputError, match="no family 'F9'"):
        decisions.approve(site, ["F9"])


def test_retraining_adds_only_the_approved_and_says_what_changes(site, caplog):
    go_on(site, 0.7, 0.9, "meter99")
    feed(site, stranger(0.9 * HOUR, HOUR))
    decisions.approve(site, ["stranger"])
    decisions.reject(site, ["known0"])
    with caplog.at_level(logging.INFO, "gr_rogue"):
        baseline.retrain(site)
    assert "it adds stranger" in caplog.text and "it drops known0" in caplog.text
    assert standings(site, ["meter99"]) == {"new"}
    assert families(site).keys() == {"F1", "F2", "F4"}


def test_retraining_learns_nothing_of_a_stretch_that_was_flagged_though_its_alert_has_closed(site):
    feed(site, device("known0", 433.5e6, 5, 0.6, start_s=0.7 * HOUR, end_s=1.5 * HOUR))
    feed(site, make(METERS[:1], 1.5, 26))
    assert [it["state"] for it in table(site, "alerts") if it["emitter"] == "known0"] == ["closed"]
    baseline.retrain(site)
    feed(site, device("known0", 433.5e6, 30, 0.05, start_s=26 * HOUR, end_s=26.5 * HOUR))
    assert unresolved(site)[1:] == []
    feed(site, device("known0", 433.5e6, 5, 0.6, start_s=26.5 * HOUR, end_s=27 * HOUR))
    assert unresolved(site)[1:] == [("rogue", "known0", "F3")]


def test_retraining_tells_of_a_family_that_has_drifted_in_small_steps(site, caplog):
    for step in (1, 2):
        feed(
            site,
            device("known0", 433.5e6, 30, 0.05 * 1.2**step, start_s=step * HOUR, end_s=(step + 1) * HOUR),
        )
        with caplog.at_level(logging.INFO, "gr_rogue"):
            baseline.retrain(site)
        assert ("F3 has drifted" in caplog.text) == (step == 2)


def test_a_known_device_that_changes_its_modulation_is_a_rogue(site):
    later = neighbours(HOUR, count=1, start_s=0.7 * HOUR)
    feed(site, [replace(it, modulation="ofdm") for it in later])
    alert = table(site, "alerts")[-1]
    assert (alert["emitter"], alert["reason"]) == (
        "known0",
        "its modulation is OFDM; the nearest family, F3: FSK",
    )
    assert alert["time"] < START + 0.85 * HOUR


def test_rejecting_a_family_reaches_those_who_joined_through_its_approval(site):
    go_on(site, 0.7, 0.9, "twin99")
    decisions.approve(site, ["F2"])
    decisions.reject(site, ["F2"])
    assert standings(site, [*TWINS, "twin99"]) == {"rogue"}
    decisions.undo(site, ["F2"])
    assert (unresolved(site), standings(site, [*TWINS, "twin99"])) == ([], {"approved"})


def test_a_family_is_held_again_when_an_approval_that_a_model_learned_is_undone(site):
    decisions.approve(site, ["F2"])
    baseline.retrain(site, dimension_share=0.25)
    decisions.reject(site, ["twin3"])
    decisions.undo(site, ["F2"])
    sizes = [path.stat().st_size for path in sorted((site / "models").iterdir())]
    assert max(sizes[1:]) < sizes[0] / 2  # Both later models have the smaller projection.
    assert (standings(site, TWINS[:3]), standings(site, METERS)) == ({"review"}, {"known"})
    assert set(unresolved(site)) == {("review", None, "F2"), ("rogue", "twin3", "F2")}


def test_a_lorawan_family_is_called_lora_though_its_measurements_are_numpy_s(tmp_path):
    heard = [
        replace(it, modulation="lora", time=np.float64(it.time), power_db=np.float32(it.power_db))
        for it in neighbours(0.7 * HOUR, count=1)
    ]
    feed(tmp_path, heard, learn_s=HOUR / 2, window_s=60)
    assert table(tmp_path, "families")[0]["description"].startswith("LoRa at 433.5")
