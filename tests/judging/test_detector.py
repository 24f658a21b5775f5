"""A model file and the hub's rules give the hub's findings, with no site."""

import random

import pytest
from msgspec.structs import replace

from gr_rogue.judging.detector import Detector
from gr_rogue.learning.model import Model
from gr_rogue.site.store import Store
from gr_rogue.tracking.aggregator import Aggregator
from household import HOUR, device, feed, in_order, neighbours, stranger, table


def traffic(named):
    """A stranger, a twin of a known device that only the small site's rule can flag, and a brief oddity."""
    twin = device("twin", 433.505e6, 30, 0.05, start_s=2 * HOUR, end_s=3 * HOUR, named=named)
    twin = [replace(it, power_db=it.power_db - 25, bandwidth_hz=3e3 + 3 * (433.5e6 % 7919)) for it in twin]
    twin = [replace(it, bitrate=it.bandwidth_hz / 3, length_bits=it.bandwidth_hz / 60) for it in twin]
    return in_order(neighbours(4 * HOUR, named=named), stranger(1.5 * HOUR, 2 * HOUR, named=named), twin)


@pytest.fixture(scope="module", params=[True, False], ids=["named", "nameless"])
def judged(request, tmp_path_factory):
    site, reports = tmp_path_factory.mktemp("site"), traffic(request.param)
    feed(site, reports)
    with Store(site) as store:
        rows = [row for row, _ in store.rows.all()]
    return reports, rows, Model.load(site / "models" / "0001.npz"), table(site, "alerts")


def first_flags(verdicts):
    return {verdict.emitter: verdict.time for verdict in reversed(verdicts) if verdict.rogue}


def test_the_same_rows_raise_the_same_rogues_at_the_same_times(judged):
    _, rows, model, alerts = judged
    assert sorted(alert["score"] > model.threshold for alert in alerts) == [False, True]
    assert first_flags(Detector(model).push(rows)) == {alert["emitter"]: alert["time"] for alert in alerts}


def test_verdicts_do_not_depend_on_how_the_rows_are_cut(judged):
    _, rows, model, _ = judged
    detector, cuts = Detector(model), sorted(random.Random(1).sample(range(len(rows)), 30))
    pieces = [detector.push(rows[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert [verdict for piece in pieces for verdict in piece] == Detector(model).push(rows)


def test_known_devices_are_recognised_under_the_ids_of_another_run(judged):
    reports, _, model, alerts = judged
    aggregator = Aggregator(first_track=500)
    events = aggregator.push(reports).events + aggregator.flush().events
    flags = first_flags(Detector(model).push([event for event in events if hasattr(event, "values")]))
    assert sorted(flags.values()) == [alert["time"] for alert in alerts]


@pytest.mark.parametrize("threshold", [-1, 0.2, 1, 1e30])
def test_a_threshold_goes_by_the_score_alone(judged, threshold):
    _, rows, model, _ = judged
    verdicts = Detector(model, threshold).push(rows)
    assert [verdict.rogue for verdict in verdicts] == [verdict.score > threshold for verdict in verdicts]
