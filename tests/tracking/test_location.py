"""Locating emitters, on a generator of its own and on the simulator."""

import json
import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from gr_rogue.records import Emitter
from gr_rogue.simulation import Town, load_scenario, observe
from gr_rogue.tracking.location.locator import Location, Locator, geojson_features

EARTH_RADIUS_M = 6_371_000


def degrees(east_m, north_m, origin=(60.0, 10.0)):
    east = math.degrees(east_m / EARTH_RADIUS_M / math.cos(math.radians(origin[0])))
    return origin[0] + math.degrees(north_m / EARTH_RADIUS_M), math.remainder(origin[1] + east, 360)


STANDS = {f"{x},{y}": (300.0 * x, 300.0 * y) for x in (-1, 0, 1) for y in (-1, 0, 1)}
POSITIONS = {name: degrees(*stand) for name, stand in STANDS.items()}


def emitter(power_db):
    return Emitter(
        track=0, emitter="E", first_seen=0, last_seen=0, transmissions=9, carrier_hz=0, power_db=power_db
    )


def scatter(*, exponent=3.0, shadowing_db=6.0, half_side_m=450, range_m=600, gains_db=0, count=300):
    """Emitters of unequal power, and their true positions."""
    rng = np.random.default_rng(11)
    places = rng.uniform(-half_side_m, half_side_m, (count, 2))
    distances_m = np.linalg.norm(places[:, None] - list(STANDS.values()), axis=2)
    margins_db = rng.normal(0, 5, (count, 1)) - 10 * exponent * np.log10(distances_m / range_m)
    margins_db += rng.normal(0, shadowing_db, margins_db.shape) + gains_db
    patterns = [{name: db - 70 for name, db in zip(STANDS, row, strict=True) if db > 0} for row in margins_db]
    return [emitter(pattern) for pattern in patterns], [degrees(*place) for place in places]


def error_m(location, truth):
    (a, x), (b, y) = np.radians([(location.latitude, location.longitude), truth])
    haversine = np.sin((a - b) / 2) ** 2 + np.cos(a) * np.cos(b) * np.sin((x - y) / 2) ** 2
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(haversine))


def holds(location, truth):
    return sum(Path(ring).contains_point(truth[::-1]) for polygon in location.region for ring in polygon) % 2


def scores(locator, emitters, truths):
    """The median error, and how often the region and the circle hold the truth."""
    pairs = [(locator.locate(each.power_db), truth) for each, truth in zip(emitters, truths, strict=True)]
    rows = [(error_m(at, truth), holds(at, truth), at.radius_m) for at, truth in pairs if at and at.region]
    errors_m, held, radii_m = np.array(rows).T
    assert len(rows) > 0.55 * len(emitters)
    print(f"located {len(rows) / len(emitters):.0%}, median error {np.median(errors_m):.0f} m, ", end="")
    print(f"in the region {held.mean():.0%}, median radius {np.median(radii_m):.0f} m")
    return np.median(errors_m), held.mean(), np.mean(errors_m <= radii_m)


@pytest.mark.parametrize(
    "town",
    [
        {},
        {"exponent": 2, "half_side_m": 300},
        {"exponent": 4},
        {"range_m": 350},
        {"range_m": 5000},
        {"gains_db": np.array([8, -6, 0, -9, 3, 7, -2, 5, -6])},
    ],
    ids=str,
)
def test_the_error_is_under_120_m_and_the_region_holds_the_truth(town):
    emitters, truths = scatter(**town)
    median_m, in_region, in_circle = scores(Locator(POSITIONS, emitters), emitters, truths)
    assert median_m <= 120
    assert 0.85 <= in_region < 0.995
    assert in_circle >= 0.85


@pytest.mark.parametrize(
    "town", [{"half_side_m": 750, "range_m": 1200}, {"exponent": 2}, {"shadowing_db": 10}], ids=str
)
def test_the_region_stays_honest_where_power_says_little(town):
    emitters, truths = scatter(**town)
    assert scores(Locator(POSITIONS, emitters), emitters, truths)[1] >= 0.85


def test_the_simulated_town_is_located_from_its_observations():
    town = Town(load_scenario("town", seed=3, duration_s="20m"))
    powers = defaultdict(lambda: defaultdict(list))
    for heard in observe(town):
        for report, name in zip(heard.reports, heard.emitters, strict=True):
            if name:
                powers[name][report.listener].append(report.power_db)
    emitters = [emitter({name: np.mean(dbs) for name, dbs in each.items()}) for each in powers.values()]
    locator = Locator({each.name: (each.latitude, each.longitude) for each in town.listeners}, emitters)
    median_m, in_region, _ = scores(locator, emitters, list(map(town.positions().get, powers)))
    assert median_m <= 120
    assert in_region >= 0.85


@pytest.mark.parametrize(("exponent", "shadowing_db"), [(2.2, 3), (4, 8)])
def test_the_propagation_is_learned(exponent, shadowing_db):
    locator = Locator(POSITIONS, scatter(exponent=exponent, shadowing_db=shadowing_db, range_m=2000)[0])
    assert locator.exponent == pytest.approx(exponent, abs=0.5)
    assert locator.shadowing_db == pytest.approx(shadowing_db, rel=0.25)


def test_silence_is_evidence_unless_the_listener_was_away():
    # A row of listeners cannot tell north from south.
    row = {"-1,0": -70, "0,0": -62, "1,0": -70}
    north, south = ([name for name in STANDS if name.endswith(end)] for end in (",1", ",-1"))
    locator = Locator(POSITIONS)
    assert error_m(locator.locate(row, absent=north + south), POSITIONS["0,0"]) < 5
    assert locator.locate(row, absent=north).latitude > degrees(0, 50)[0]


@pytest.mark.parametrize(
    "positions",
    [
        {},
        {"a": degrees(0, 0), "b": degrees(300, 0)},
        {"a": degrees(0, 0), "b": degrees(1, 0), "c": degrees(0, 300)},
    ],
)
def test_fewer_than_three_places_name_the_strongest_listener_and_no_more(positions):
    power_db = {"a": -60, "b": -50, "c": -70, "d": -80}
    location = Locator(positions, [emitter(power_db)]).locate(power_db)
    assert location == Location(strongest="b")
    assert [feature["geometry"] for feature in geojson_features(location, {})] == [None]


def test_an_emitter_that_nobody_hears_has_no_location():
    assert Locator(POSITIONS).locate({"0,0": math.nan}) is None


def test_a_site_on_the_date_line_is_located_like_any_other():
    origin = (-17.0, 179.9995)
    locator = Locator({name: degrees(*stand, origin) for name, stand in STANDS.items()})
    power_db = {name: -30 * math.log10(math.dist(stand, (130, 40))) for name, stand in STANDS.items()}
    location = locator.locate(power_db)
    assert error_m(location, degrees(130, 40, origin)) < 40
    assert -180 <= location.longitude <= 180


@given(st.dictionaries(st.sampled_from(list(STANDS)), st.floats(-1000, 1000), min_size=3))
def test_any_pattern_gives_valid_geojson(power_db):
    location = Locator(POSITIONS).locate(power_db)
    point, region = json.loads(json.dumps(geojson_features(location, {"emitter": "E1"}), allow_nan=False))
    assert point["geometry"]["coordinates"] == [location.longitude, location.latitude]
    assert region["properties"]["emitter"] == "E1"
    for polygon in region["geometry"]["coordinates"]:
        for number, ring in enumerate(polygon):
            x, y = (np.array(ring) - ring[0]).T
            assert ring[0] == ring[-1]
            assert len(ring) >= 4
            # Boundaries run anticlockwise, and holes the other way.
            assert (x[:-1] @ y[1:] - x[1:] @ y[:-1]) * (-1 if number else 1) >= 0
