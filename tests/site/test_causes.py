"""The table of alerts, on a street whose every device the test has made."""

import random
import shutil

import pytest
from msgspec.structs import replace

from gr_rogue.errors import InputError
from gr_rogue.judging.detector import Detector
from gr_rogue.learning.model import Model
from gr_rogue.records import FeatureRow, Merge
from gr_rogue.site import decisions
from gr_rogue.site.store import Store
from gr_rogue.tracking.aggregator import Aggregator
from household import HOUR, START, device, feed, in_order, neighbours, statuses, stranger, table

THREE = ("north", "south", "east")
LEARNED = 2 * HOUR
TYRE_HZ = 434.45e6


def tyre(name, start_s, length_s, period_s=12):
    heard = device(name, TYRE_HZ, period_s, 0.02, start_s=start_s, end_s=start_s + length_s)
    return [replace(it, model="Tyre") for it in heard]


def cars(start_s, end_s):
    rng = random.Random(start_s)
    starts = [rng.uniform(start_s, end_s - 100) for _ in range(int((end_s - start_s) / 300))]
    return [it for start in starts for it in tyre(f"car{start:.0f}", start, rng.uniform(10, 80))]


def door(start_s, end_s, changes_db=(0, 0, 0), period_s=60):
    by = dict(zip(THREE, changes_db, strict=True))
    heard = device("door", 434.1e6, period_s, 0.1, start_s=start_s, end_s=end_s, listeners=THREE)
    return [replace(it, power_db=it.power_db + by[it.listener]) for it in heard]


def strict_door(start_s, end_s, period_s):
    heard = door(start_s, end_s, period_s=period_s)
    return [replace(it, time=START + start_s + place // 3 * period_s) for place, it in enumerate(heard)]


def go_on(site, start_s, end_s, *others):
    street = neighbours(end_s, start_s=start_s, listeners=THREE), cars(start_s, end_s)
    return feed(site, *street, *others, learn_s=LEARNED)


def alerts(site, *columns):
    columns = columns or ("kind", "cause", "emitter")
    return [tuple(it[column] for column in columns) for it in table(site, "alerts")]


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    go_on(site, 0, LEARNED + 600, door(0, LEARNED + 600))
    return site


@pytest.fixture
def site(learned, tmp_path):
    return shutil.copytree(learned, tmp_path / "site")


NOW, LATER = LEARNED + 600, LEARNED + 600 + HOUR


def test_passing_cars_raise_nothing_and_are_on_record_as_visitors(site):
    go_on(site, NOW, LATER, door(NOW, LATER))
    assert alerts(site) == []
    presence = {it["emitter"]: (it["presence"], it["model"]) for it in table(site, "emitters")}
    assert {presence[it.emitter] for it in cars(NOW, LATER)} == {("visitor", "Tyre")}
    assert presence["door"] == ("resident", None)


@pytest.mark.parametrize(("period_s", "within_s"), [(15, 700), (200, 1500), (1500, 3 * HOUR)])
def test_a_tracker_with_a_tyre_s_radio_is_flagged_once_it_stays(site, period_s, within_s):
    end_s = NOW + within_s
    go_on(site, NOW, end_s, door(NOW, end_s), tyre("tracker", NOW, within_s, period_s))
    assert alerts(site) == [("rogue", "new", "tracker")]
    assert alerts(site, "time")[0][0] >= START + NOW + 300
    assert [it["presence"] for it in table(site, "emitters") if it["emitter"] == "tracker"] == ["resident"]


def parked(starts_s):
    return [it for start_s in starts_s for it in tyre(f"parked{start_s}", start_s, 1500, period_s=32)]


def test_cars_that_park_in_turn_share_the_first_one_s_alert_and_hide_no_tracker(site):
    end_s = NOW + 4 * HOUR
    tracker = tyre("tracker", NOW + 3 * HOUR, HOUR)
    go_on(site, NOW, end_s, door(NOW, end_s), parked([NOW, NOW + HOUR, NOW + 2 * HOUR]), tracker)
    assert alerts(site) == [("rogue", "new", f"parked{NOW}"), ("rogue", "new", "tracker")]


def test_a_rejected_lingerer_excuses_no_other(site):
    later_s, end_s = NOW + HOUR, NOW + 2 * HOUR
    go_on(site, NOW, later_s, door(NOW, later_s), parked([NOW]))
    decisions.reject(site, [f"parked{NOW}"])
    go_on(site, later_s, end_s, door(later_s, end_s), parked([later_s + 600]))
    assert len(alerts(site)) == 2


def test_a_tracker_that_has_stayed_excuses_no_other(site):
    end_s = NOW + 2 * HOUR + 900
    go_on(site, NOW, end_s, door(NOW, end_s), tyre("first", NOW, HOUR), tyre("second", end_s - 900, 900))
    assert alerts(site, "emitter") == [("first",), ("second",)]


@pytest.mark.parametrize(("trips", "is_flagged"), [(8, False), (16, True)])
def test_a_neighbour_s_car_may_be_busier_than_on_the_day_of_the_learning(tmp_path, trips, is_flagged):
    starts_s, end_s = [HOUR, *(NOW + 900 * n + 20 * n**2 for n in range(trips))], NOW + 6 * HOUR
    own = [it for start_s in starts_s for it in tyre("own", start_s, 40)]
    feed(tmp_path, neighbours(end_s), cars(0, LEARNED), own, learn_s=LEARNED)
    assert alerts(tmp_path, "emitter") == [("own",)] * is_flagged


def test_a_resident_that_only_parks_shows_how_long_its_like_may(tmp_path):
    spells = [it for hour in range(5) for it in tyre("own", hour * HOUR, 1500, period_s=32)]
    end_s, later = 9 * HOUR, [parked([6.5 * HOUR]), tyre("tracker", 8 * HOUR, HOUR)]
    feed(tmp_path, neighbours(end_s), cars(0, end_s), spells, *later, learn_s=6 * HOUR)
    assert alerts(tmp_path, "emitter") == [("tracker",)]


def test_a_stranger_with_a_radio_of_its_own_is_flagged_within_minutes(site):
    go_on(site, NOW, NOW + 300, stranger(NOW, NOW + 300))
    assert alerts(site) == [("rogue", "strange", "stranger")]


def test_a_few_bursts_while_the_site_learns_do_not_buy_silence(tmp_path):
    feed(tmp_path, neighbours(LATER), stranger(HOUR, HOUR + 60), stranger(NOW, LATER), learn_s=LEARNED)
    assert alerts(tmp_path, "kind", "emitter", "state") == [("review", "stranger", "open")]


def test_visitors_of_a_new_sort_share_one_alert(tmp_path):
    visits = [tyre(f"car{n}", NOW + 900 * n, 70) for n in range(4)]
    feed(tmp_path, neighbours(LATER), *visits, learn_s=LEARNED)
    assert alerts(tmp_path) == [("rogue", "strange", "car0")]


@pytest.mark.parametrize(
    ("changes_db", "words"),
    [
        ((30, 30, 30), "louder"),
        ((20, 20, 20), "louder"),
        ((14, -3, -15), "quieter at east"),
        ((7, 7, 7), None),
    ],
)
def test_a_known_device_that_grows_louder_or_moves_has_changed(site, changes_db, words):
    go_on(site, NOW, LATER, door(NOW, LATER, changes_db))
    assert alerts(site) == [("rogue", "changed", "door")] * bool(words)
    assert all(words in reason for (reason,) in alerts(site, "reason"))


@pytest.mark.parametrize("changes_db", [(-16, -27), (9, 16)])
def test_a_device_that_fades_about_the_limit_is_not_in_two_places(site, changes_db):
    heard = [door(NOW + 600 * n, NOW + 600 * (n + 1), [changes_db[n % 2]] * 3) for n in range(12)]
    go_on(site, NOW, LATER + HOUR, *heard)
    assert ("cloned",) not in alerts(site, "cause")


@pytest.mark.parametrize("drift_db", [(-13, 0, 0), (0, -18, 0), (0, 0, 10)])
def test_a_seldom_clone_is_found_though_the_original_has_drifted(site, drift_db):
    end_s = NOW + 2 * HOUR
    go_on(site, NOW, end_s, door(NOW, end_s, drift_db), door(NOW + 1, end_s, (-25, 0, 25), period_s=900))
    assert alerts(site) == [("rogue", "cloned", "door")]


def test_an_identity_in_two_places_is_cloned(site):
    go_on(site, NOW, LATER, door(NOW, LATER), door(NOW + 1, LATER, (-25, 0, 25), period_s=410))
    assert alerts(site) == [("rogue", "cloned", "door")]


@pytest.mark.parametrize(("lag_s", "period_s"), [(21, 60), (26, 60), (9, 83)])
def test_an_identity_on_two_schedules_from_one_place_is_cloned(site, lag_s, period_s):
    go_on(site, NOW, LATER, strict_door(NOW, LATER, 60), strict_door(NOW + lag_s, LATER, period_s))
    assert alerts(site) == [("rogue", "cloned", "door")]


@pytest.mark.parametrize(("period_s", "is_changed"), [(43, True), (62, False), (84, True)])
def test_a_timer_that_takes_up_another_period_has_changed(site, period_s, is_changed):
    go_on(site, NOW, LATER + HOUR, door(NOW, LATER + HOUR, period_s=period_s))
    assert alerts(site) == [("rogue", "changed", "door")] * is_changed


def test_a_model_file_knows_its_site_s_visitors_and_powers(site):
    go_on(site, NOW, LATER, door(NOW, LATER, (30, 30, 30)))
    aggregator = Aggregator()
    reports = in_order(cars(NOW, LATER), door(NOW, LATER, (30, 30, 30)), neighbours(LATER, start_s=NOW))
    rows = [it for it in aggregator.push(reports).events if isinstance(it, FeatureRow)]
    verdicts = Detector(Model.load(site / "models" / "0001.npz")).push(rows)
    assert (
        {it.emitter for it in verdicts if it.rogue} == {"door"} == {it for (it,) in alerts(site, "emitter")}
    )


def louder(reports, emitters, from_s):
    return [
        replace(it, power_db=it.power_db + 30 * (it.emitter in emitters and it.time > START + from_s))
        for it in reports
    ]


def test_several_devices_that_grow_louder_together_are_not_passed_over(tmp_path):
    feed(
        tmp_path,
        louder(neighbours(NOW + 2 * HOUR, count=7), {"known0", "known1", "known2"}, NOW),
        learn_s=LEARNED,
    )
    assert [it for it in alerts(tmp_path, "kind", "state") if it[1] == "open"] == [("listener", "open")]


def test_powers_are_watched_again_after_a_listener_has_moved(tmp_path):
    end_s = NOW + 3.5 * HOUR
    places = (
        statuses("north", 0, NOW, latitude=50.0, longitude=8.0),
        statuses("north", NOW, end_s, latitude=50.001, longitude=8.0),
    )
    feed(tmp_path, louder(neighbours(end_s), {"known1"}, NOW + 3 * HOUR), *places, learn_s=LEARNED)
    assert alerts(tmp_path) == [("listener", None, None), ("rogue", "changed", "known1")]


def test_a_device_that_takes_on_a_trusted_neighbour_s_radio_has_changed(tmp_path):
    def keyed(name, start_s):
        return [
            replace(it, modulation="ook")
            for it in device(name, 434.1e6, 60, 0.3, start_s=start_s, end_s=LATER + HOUR)
        ]

    feed(
        tmp_path,
        neighbours(LATER + HOUR),
        door(0, NOW)[::3],
        keyed("bell", 0),
        keyed("door", NOW),
        learn_s=LEARNED,
    )
    assert alerts(tmp_path, "cause", "emitter", "state") == [("changed", "door", "open")]


def test_a_brief_stranger_away_from_the_visitors_channel_is_flagged(site):
    go_on(site, NOW, NOW + 900, device("brief", 434.31e6, 3, 0.4, start_s=NOW, end_s=NOW + 100))
    assert alerts(site) == [("rogue", "strange", "brief")]


def test_an_alert_that_visitors_share_lasts_while_they_come_and_no_longer(tmp_path):
    hours = (0, 15, 30, 60)
    visits = [tyre(f"car{hour}", NOW + hour * HOUR, 70) for hour in hours]
    feed(tmp_path, device("clock", 433.5e6, 290, 0.05, end_s=NOW + 61 * HOUR), *visits, learn_s=LEARNED)
    assert alerts(tmp_path, "emitter", "state") == [("car0", "closed"), ("car60", "open")]
    assert alerts(tmp_path, "updated")[0][0] > START + NOW + 54 * HOUR


@pytest.mark.parametrize("share", [0.25, 0.6])
def test_a_device_that_is_heard_less_well_has_not_changed(site, share):
    rng, heard = random.Random(1), door(NOW, LATER + HOUR)
    kept = [
        it for start in range(0, len(heard), 3) if rng.random() < share for it in heard[start : start + 3]
    ]
    go_on(site, NOW, LATER + HOUR, kept)
    assert alerts(site) == []


def test_a_regular_device_that_dies_gets_a_notice_until_it_is_back(site):
    go_on(site, NOW, LATER + HOUR)
    assert alerts(site, "kind", "cause", "emitter", "state") == [("notice", "missing", "door", "open")]
    go_on(site, LATER + HOUR, LATER + HOUR + 600, door(LATER + HOUR, LATER + HOUR + 600))
    assert alerts(site, "state") == [("closed",)]


@pytest.mark.parametrize("outage_s", [0, 12 * HOUR])
def test_an_approved_newcomer_is_missed_too_once_it_has_shown_its_rhythm(tmp_path, outage_s):
    def street(start_s, end_s):
        return device("clock", 433.5e6, 120, 0.05, start_s=start_s, end_s=end_s)

    def newcomer(start_s, end_s):
        return device("new", 434.1e6, 240, 0.1, start_s=start_s, end_s=end_s)

    feed(tmp_path, street(0, 4 * HOUR), newcomer(3 * HOUR, 4 * HOUR), learn_s=LEARNED)
    decisions.approve(tmp_path, ["new"])
    back_s = 6 * HOUR + outage_s
    feed(tmp_path, street(4 * HOUR, 6 * HOUR), newcomer(4 * HOUR, 6 * HOUR))
    feed(tmp_path, street(back_s, back_s + 27 * HOUR), newcomer(back_s, back_s + 24 * HOUR))
    assert alerts(tmp_path, "cause", "emitter", "state")[-1] == ("missing", "new", "open")


def test_an_approved_newcomer_is_missed_at_a_listener_that_has_replaced_an_older_one(tmp_path):
    def heard(name, hz, start_h, end_h, listener):
        return device(
            name, hz, 240, hz / 5e9, start_s=start_h * HOUR, end_s=end_h * HOUR, listeners=[listener]
        )

    feed(tmp_path, heard("clock", 433.5e6, 0, 30, "north"), learn_s=LEARNED)
    feed(tmp_path, heard("clock", 433.5e6, 30, 32, "south"), heard("new", 434.3e6, 31, 32, "south"))
    decisions.approve(tmp_path, ["new"])
    feed(tmp_path, heard("clock", 433.5e6, 32, 62, "south"), heard("new", 434.3e6, 32, 58, "south"))
    assert alerts(tmp_path, "cause", "emitter", "state")[-1] == ("missing", "new", "open")


def test_nobody_is_missed_while_the_site_is_down_or_tuned_elsewhere(tmp_path):
    away = statuses("north", NOW, NOW + 3 * HOUR, center_hz=868e6)
    feed(tmp_path, neighbours(NOW), statuses("north", 0, NOW), away, learn_s=LEARNED)
    feed(tmp_path, neighbours(21 * HOUR, start_s=20 * HOUR), statuses("north", 20 * HOUR, 21 * HOUR))
    assert [it for it in alerts(tmp_path) if it[0] != "listener"] == []


def test_a_lone_listener_that_hears_none_of_its_residents_is_blamed_in_their_place(tmp_path):
    feed(tmp_path, neighbours(NOW), statuses("north", 0, NOW + 3 * HOUR), learn_s=LEARNED)
    assert alerts(tmp_path, "kind", "listener") == [("listener", "north")]
    assert alerts(tmp_path, "time")[0][0] < START + NOW + 1800


def test_a_faint_device_that_a_listener_hears_once_its_gain_is_raised_is_no_rogue(tmp_path):
    faint = [replace(it, power_db=-70) for it in device("faint", 434.6e6, 200, 0.3, start_s=NOW, end_s=LATER)]
    heard = neighbours(LATER) + faint + stranger(NOW + 1200, LATER)
    louder = [replace(it, power_db=it.power_db + 15 * (it.time > START + NOW)) for it in heard]
    feed(tmp_path, louder, learn_s=LEARNED)
    assert sorted(alerts(tmp_path, "kind", "emitter")) == [
        ("listener", None),
        ("review", "faint"),
        ("rogue", "stranger"),
    ]


@pytest.fixture
def flagged(site):
    go_on(site, NOW, NOW + 900, door(NOW, NOW + 900), stranger(NOW, NOW + 900))
    return site


EVIDENCE = ("id", "kind", "cause", "score", "reason", "state")


def test_an_approved_emitter_is_accepted_as_it_behaves_and_stays_watched(flagged):
    decisions.approve(flagged, ["stranger", "door"])
    go_on(flagged, NOW + 900, LATER, door(NOW + 900, LATER), stranger(NOW + 900, LATER))
    assert alerts(flagged, "state") == [("closed",)]
    greedy = device("stranger", 434.31e6, 4, 1.5, start_s=LATER, end_s=LATER + HOUR)
    go_on(flagged, LATER, LATER + HOUR, greedy, door(LATER, LATER + HOUR, (30, 30, 30)))
    assert sorted(alerts(flagged, "emitter", "cause", "state")) == [
        ("door", "changed", "open"),
        ("stranger", "changed", "open"),
    ]


@pytest.mark.parametrize(
    "steps", [["approve"], ["reject"], ["approve", "reject"], ["reject", "approve", "reject"]]
)
def test_undo_takes_back_one_decision_at_a_time(flagged, steps, run):
    def view():
        return [it for it in alerts(flagged, *EVIDENCE) if it[-1] != "closed"], table(flagged, "emitters")

    views = []
    for step in steps:
        views.append(view())
        getattr(decisions, step)(flagged, ["stranger"])
        assert alerts(flagged, *EVIDENCE)[0][:-1] == views[0][0][0][:-1]
    for before in reversed(views):
        run("undo", flagged, "stranger")
        assert view() == before
    with pytest.raises(InputError, match="no decision on stranger"):
        decisions.undo(flagged, ["stranger"])


def test_undo_takes_back_a_decision_on_a_family(site):
    before = table(site, "emitters"), table(site, "families")
    decisions.reject(site, ["F1"])
    decisions.undo(site, ["F1"])
    assert (table(site, "emitters"), table(site, "families")) == before
    assert set(alerts(site, "state")) == {("closed",)}


def test_a_merge_keeps_a_rejection(flagged):
    decisions.approve(flagged, ["door"])
    decisions.reject(flagged, ["stranger"])
    with Store(flagged) as store, store.writing():
        tracks = {emitter: track for track, emitter in store.emitters.ids().items()}
        store.emitters.hand_over(
            *store.emitters.merge(Merge(time=0, absorbed=tracks["stranger"], survivor=tracks["door"]))
        )
        assert {emitter: it.approved for emitter, it in store.decisions.all().items()} == {"door": False}


def test_ending_a_range_restores_what_it_hid_and_leaves_another_inside_it_alone(flagged):
    before = alerts(flagged, *EVIDENCE)
    decisions.ignore_range(flagged, 434e6, 435e6)
    decisions.ignore_range(flagged, 434.3e6, 434.4e6)
    decisions.watch_range(flagged, 434e6, 435e6)
    assert alerts(flagged, "state") == [("closed",)]
    decisions.watch_range(flagged, 434.3e6, 434.4e6)
    assert alerts(flagged, *EVIDENCE) == before
