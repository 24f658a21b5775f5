"""Vehicles keep to the streets, and shadows belong to places."""

import numpy as np
import pytest

from gr_rogue.formats.gpx import read_gpx
from gr_rogue.simulation.output import write_recordings
from gr_rogue.simulation.patrol import Patrol
from gr_rogue.simulation.scenario import load_scenario
from gr_rogue.simulation.town import Town


def test_vehicles_keep_to_the_streets_at_their_speed_and_drive_them_all():
    places = Patrol(load_scenario("patrol", speed_kmh=36), 0).places(np.arange(3 * 3600.0)) + 450 + 450j
    assert abs(np.diff(places, axis=0)) == pytest.approx(10)
    off_m = [abs((along + 75) % 150 - 75) for along in (places.real, places.imag)]
    assert np.minimum(*off_m).max() < 1e-6
    # Seven streets each way, of 91 steps, less the junctions that two share.
    assert len(np.unique(places.round())) == 14 * 91 - 49


@pytest.mark.parametrize("apart_m", [0, 20, 50, 300])
def test_shadowing_has_its_depth_and_gudmundson_s_correlation(apart_m):
    count = 4000
    places = np.tile([100 + 30j, 100 + 30j + apart_m * np.exp(0.7j)], (count, 1))
    shadows_db = Patrol(load_scenario("patrol", duration_s=1), count).shadowing_db(np.arange(count), places)
    assert shadows_db.std() == pytest.approx(6, rel=0.05)
    assert np.corrcoef(shadows_db.T)[0, 1] == pytest.approx(np.exp(-apart_m / 50), abs=0.05)


def test_a_vehicle_s_recording_comes_with_its_track(tmp_path):
    town = Town(load_scenario("patrol", duration_s=0.1, civilians=1, late_rogues=0))
    write_recordings(town, tmp_path)
    fixes = read_gpx(tmp_path / "L2.gpx")
    assert fixes[1].time == pytest.approx(town.clock_time(1, 1), abs=1e-5, rel=0)
    assert fixes[1][1:] == pytest.approx(town.listener_positions(np.ones(1))[0][1], abs=1e-7)
    assert "geolocation" not in (tmp_path / "L2.sigmf-meta").read_text()
