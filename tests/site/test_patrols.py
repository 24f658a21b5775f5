"""Listeners that move: on a street made by hand, and in the simulated town."""

import math
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from gr_rogue.records import Emitter, Observation, Progress, Status, due
from gr_rogue.simulation.observations import observe
from gr_rogue.simulation.scenario import load_scenario
from gr_rogue.simulation.town import Town
from gr_rogue.site.export import locations
from gr_rogue.site.heirs import find_heirs
from gr_rogue.site.hub import Hub
from gr_rogue.site.places import Places
from gr_rogue.site.store import reading
from gr_rogue.tracking.regrouping import search
from gr_rogue.web import views

START, HOUR_S, DEGREE_M = 1.8e9, 3600, 111_195
#: Metres along a street on the equator, carrier, length of a burst, and when it arrives.
SENDERS = {
    "west": (500, 433.90e6, 0.05, 0),
    "middle": (2000, 433.93e6, 0.05, 0),
    "east": (3500, 433.96e6, 0.05, 0),
    "on a new street": (-1500, 433.87e6, 0.05, 0),
    "odd, on a new street": (-2500, 434.5e6, 0.3, 0),
    "its own tyre": (None, 434.2e6, 0.01, 0),
    "hastens": (3000, 433.6e6, 0.05, 0),
    "named, moves": (3200, 433.7e6, 0.05, 0),
    "named tyre": (None, 434.3e6, 0.01, 0),
    "hops": (800, 433.1e6, 0.02, 0),
    "hops alike": (1100, 433.1e6, 0.02, 0),
    "hops alike, further on": (3400, 433.1e6, 0.02, 0),
    "rogue": (1200, 433.3e6, 0.3, 2.1 * HOUR_S),
}
CHANGE_S = 3 * HOUR_S
#: To and fro while the site learns; then west, for hours; then east again, and a halt by "middle".
TURNS_M = [0, 4000] * 10 + [0, *[-3000, -1000] * 26, 4000, 0, 4000, 0, 4000, 2050]


def drive_the_street():
    rng = np.random.default_rng(1)
    turns_s = np.append(0, abs(np.diff(TURNS_M)).cumsum() / 10)
    end_s, reports, senders = turns_s[-1] + 2 * HOUR_S, [], {}
    for time in np.arange(0, end_s, 10.0).tolist():
        band = {"duration_s": 10, "center_hz": 434e6, "samp_rate": 2e6, "noise_db": -40}
        east = float(np.interp(time, turns_s, TURNS_M)) / DEGREE_M
        reports.append(Status(listener="van", time=START + time, latitude=0, longitude=east, **band))
    for name, (place_m, carrier_hz, duration_s, since_s) in SENDERS.items():
        times = np.arange(since_s + rng.uniform(0, 9), 2 * end_s, rng.normal(12, 0.05))
        times -= (name == "hastens") * np.maximum(times - CHANGE_S, 0) / 3
        for time in times[times < end_s].tolist():
            place_m = 1000 if name == "named, moves" and time > CHANGE_S else place_m
            apart_m = math.hypot(0 if place_m is None else np.interp(time, turns_s, TURNS_M) - place_m, 20)
            if (snr_db := 10 - 35 * math.log10(apart_m / 300) + rng.normal(0, 3)) > 10:
                senders[START + time] = name
                channel = int(rng.integers(-8, 3)) if name.startswith("hops") else 0
                reports.append(
                    Observation(
                        listener="van",
                        time=START + time,
                        emitter=name if name.startswith("named") else None,
                        carrier_hz=carrier_hz + 5e4 * channel + rng.normal(0, 100),
                        duration_s=duration_s,
                        bandwidth_hz=1e4,
                        symbol_rate=4800.0,
                        power_db=snr_db - 70,
                        snr_db=snr_db,
                    )
                )
    return sorted(reports, key=due), senders


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    site, (reports, senders) = tmp_path_factory.mktemp("street"), drive_the_street()
    # A restart on the way must lose nothing of the ground or the haunts.
    for half in (reports[: len(reports) // 2], reports[len(reports) // 2 :]):
        with closing(Hub(site, learn_s=2 * HOUR_S)) as hub:
            hub.push(half)
    with reading(site) as store:
        yield store, {it.emitter: senders[it.time] for it in store.reports.sightings() if it.emitter}


def test_each_sender_is_one_emitter_however_its_power_swings(street):
    assert sorted(street[1].values()) == sorted(SENDERS)


def test_only_newcomers_and_changes_are_flagged_and_a_new_street_is_for_review(street):
    store, senders = street
    assert sorted((it.kind, senders.get(it.emitter)) for it in store.alerts.all()) == [
        ("review", "odd, on a new street"),
        ("review", "on a new street"),
        ("rogue", "hastens"),
        ("rogue", "named, moves"),
        ("rogue", "rogue"),
    ]


def test_one_vehicle_places_emitters_along_its_street_and_its_path_is_exported(street):
    store, senders = street
    features = locations(store)["features"]
    by_shape = {
        shape: [it for it in features if it["properties"]["shape"] == shape] for shape in ("estimate", "path")
    }
    assert len(by_shape["estimate"]) == len(SENDERS)
    for it in by_shape["estimate"]:
        if SENDERS[senders[it["properties"]["emitter"]]][0] in (None, 3200):
            continue
        east_m, north_m = DEGREE_M * np.array(it["geometry"]["coordinates"])
        assert east_m == pytest.approx(SENDERS[senders[it["properties"]["emitter"]]][0], abs=40)
        assert abs(north_m) < it["properties"]["radius_m"] < 1000
    (path,) = by_shape["path"]
    easts_m = DEGREE_M * np.array(path["geometry"]["coordinates"])[:, 0]
    assert abs(np.diff(easts_m)).sum() == pytest.approx(abs(np.diff(TURNS_M)).sum(), rel=0.01)


def test_two_vehicles_tell_a_town_s_emitters_apart_and_locate_them(tmp_path):
    town = Town(load_scenario("patrol", seed=11, civilians=28, late_rogues=0, duration_s="1h"))
    heard = [pair for part in observe(town) for pair in zip(part.reports, part.emitters, strict=True)]
    with closing(Hub(tmp_path)) as hub:
        hub.push([report for report, _ in heard])
        hub.flush()
    with reading(tmp_path) as store:
        found = {(it.listener, it.given_time): it.emitter for it in store.reports.sightings()}
        pairs = [(sender, found[it.listener, it.time] or str(it.time)) for it, sender in heard if sender]
        assert adjusted_rand_score(*zip(*pairs, strict=True)) > 0.95
        places, errors_m, radii_m = Places(store), [], []
        for (sender, emitter), _ in Counter(pairs).most_common(20):
            it, (north, east) = places.locate(store, store.emitters.get(emitter)), town.positions()[sender]
            east_m = (it.longitude - east) * math.cos(math.radians(north))
            errors_m.append(DEGREE_M * math.hypot(it.latitude - north, east_m))
            radii_m.append(it.radius_m)
    assert np.median(errors_m) < 50
    assert np.mean(np.less(errors_m, radii_m)) >= 0.75


def test_the_page_is_given_the_end_of_the_path(street):
    ((path,),) = [row["paths"] for row in views.listeners(street[0])["rows"]]
    easts_m = np.array(path)[:, 0] * DEGREE_M
    assert (easts_m.min(), easts_m.max(), easts_m[-1]) == pytest.approx((-3000, 4000, 2050), abs=60)


def test_a_patrol_needs_no_loop_that_its_rehearsal_does_not_compile(street):
    search.rehearse()
    loops = search.fit_profile, search.weigh, search.share_out, search.offer
    assert [len(it.signatures) for it in loops] == [1] * 4


def test_an_old_id_goes_to_the_track_that_has_its_observations_after_regrouping():
    def given(keys, track):
        emitter = Emitter(
            track=track, emitter=f"E{track}", first_seen=0, last_seen=9, carrier_hz=4e8, transmissions=9
        )
        return Progress(events=[], emitters=[emitter], keys=np.array(keys), tracks=np.full(len(keys), track))

    old = SimpleNamespace(ids=lambda: {1: "E1"}, tracks_of=lambda keys: dict.fromkeys(keys, 1))
    trial = [given(range(1020, 1030), 7), given(range(1020, 1027), 8)]
    assert find_heirs(SimpleNamespace(emitters=old), trial, {}).labels == {8: "E1", 7: "E7"}
