import io
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gr_rogue.errors import InputError
from gr_rogue.records import FeatureRow, Merge, Report
from gr_rogue.tracking import tables
from gr_rogue.tracking.aggregator import Aggregator
from gr_rogue.tracking.upgrades import SNAPSHOT_VERSION, upgrade
from tracking_towns import burst, in_order, make_town


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The checkpoint of a site that release 0.1.0 made, its emitters, and the reports that it heard."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parents[1] / "stored" / "0.1.0.tar.xz") as archive:
        (folder / "site.db").write_bytes(archive.extractfile("site/site.db").read())
        lines = archive.extractfile("log.jsonl").readlines()[1:]
    with closing(sqlite3.connect(folder / "site.db")) as site:
        [[saved]] = site.execute("SELECT value FROM state WHERE key = 'aggregator'")
        emitters = site.execute(
            "SELECT emitter, transmissions, carrier_hz, symbol_rate FROM emitters"
        ).fetchall()
    return dict(np.load(io.BytesIO(saved))), emitters, [msgspec.json.decode(it, type=Report) for it in lines]


def test_a_checkpoint_of_the_first_release_has_the_emitters_of_its_site(released):
    snapshot, emitters, _ = released
    found = Aggregator.restore(snapshot).flush().emitters
    assert {it.emitter: [it.transmissions, it.carrier_hz, it.symbol_rate] for it in found} == {
        name: pytest.approx(values, rel=1e-12) for name, *values in emitters
    }


def test_a_checkpoint_of_the_first_release_knows_its_emitters_again(released):
    snapshot, emitters, reports = released
    aggregator = Aggregator.restore(snapshot)
    aggregator.push([msgspec.structs.replace(it, time=it.time + 1300) for it in reports])
    found = {it.emitter: it.transmissions for it in aggregator.flush().emitters}
    assert found == {name: 2 * transmissions for name, transmissions, *_ in emitters}


def test_an_upgraded_snapshot_has_nothing_but_what_a_new_one_has(released):
    upgraded = upgrade(released[0])
    assert (released[0]["version"], upgraded["version"]) == (1, SNAPSHOT_VERSION)
    assert upgraded.keys() <= Aggregator.restore(upgraded).snapshot().keys()


def test_a_trait_that_a_snapshot_lacks_is_learned_afresh_and_one_that_is_gone_is_ignored():
    aggregator = Aggregator()
    aggregator.push([burst(time) for time in range(0, 600, 20)])
    aggregator.flush()
    snapshot = {key.replace("symbol_rate", "retired"): it for key, it in aggregator.snapshot().items()}
    assert [it.symbol_rate for it in Aggregator.restore(snapshot).flush().emitters] == [None]
    aggregator = Aggregator.restore(snapshot)
    aggregator.push([burst(time) for time in range(600, 700, 20)])
    [emitter] = aggregator.flush().emitters
    assert (emitter.emitter, emitter.transmissions, emitter.symbol_rate) == ("E1", 35, pytest.approx(4800))


def test_a_new_track_takes_nothing_from_what_a_snapshot_has_in_its_free_slot():
    aggregator = Aggregator(parameters={"review.unconfirmed_memory_s": 1})
    aggregator.push([burst(0, carrier_hz=868e6), *map(burst, range(10, 2000, 20))])
    snapshot = aggregator.snapshot()
    assert snapshot["tracks.life.number"].tolist() == [0, 2]
    aggregator = Aggregator.restore(snapshot | {"tracks.signature.modulation": np.array(0)})
    aggregator.push([burst(time, carrier_hz=315e6, modulation=None) for time in range(2000, 2400, 20)])
    assert {it.track: it.modulation for it in aggregator.flush().emitters} == {2: "fsk", 3: None}


@given(st.lists(st.tuples(st.integers(-(2**63), 2**63 - 1), st.floats(), st.floats()), max_size=4))
def test_a_table_is_loaded_by_the_names_of_its_fields(rows):
    old = tables.record_type(number="i8", means=tables.per("ab", "f8"))
    new = tables.record_type(
        owner=tables.starting_as("i4", -1),
        means=tables.per("cb", tables.starting_as("f8", np.nan)),
        number="i8",
    )
    saved = tables.save(things=np.array([(number, (a, b)) for number, a, b in rows], old))
    loaded = tables.load(saved, "things", new)
    assert loaded[["owner", "number"]].tolist() == [(-1, number) for number, _, _ in rows]
    np.testing.assert_array_equal(loaded["means"].ravel(), [it for *_, b in rows for it in (np.nan, b)])


def test_a_snapshot_of_a_newer_version_or_a_damaged_one_is_refused(released):
    snapshot, old = Aggregator().snapshot(), released[0]
    with pytest.raises(InputError, match=r"version 99.*use a newer"):
        Aggregator.restore(snapshot | {"version": np.array(99)})
    for broken in ({}, snapshot | {"state": snapshot["state"][:-3]}, old | {"tracks": old["tracks"][:-3]}):
        with pytest.raises(InputError, match="damaged"):
            Aggregator.restore(broken)


def two_devices(start, end, **fields):
    times = range(start, end, 20)
    return in_order([*map(burst, times), *(burst(time + 5, carrier_hz=868e6, **fields) for time in times)])


def ids(aggregator, reports):
    """Return the id of each track, having made sure that rows and descriptions agree."""
    progresses = [aggregator.push(reports), aggregator.flush()]
    found = {it.track: it.emitter for it in progresses[-1].emitters}
    rows = [event for progress in progresses for event in progress.events if isinstance(event, FeatureRow)]
    assert {row.emitter for row in rows} == set(found.values())
    return found


def test_tracks_are_numbered_from_where_one_asks_and_never_twice():
    aggregator = Aggregator(first_track=500)
    assert ids(aggregator, [burst(time) for time in range(0, 400, 20)]) == {500: "E500"}
    aggregator = Aggregator.restore(aggregator.snapshot())
    aggregator.number_from(7)
    assert ids(aggregator, two_devices(400, 800)) == {500: "E500", 501: "E501"}


@pytest.mark.parametrize(
    ("labels", "given_id", "expected"),
    [
        ({1: "shed"}, None, {1: "shed", 2: "E2"}),
        ({1: "E2"}, None, {1: "E2", 2: "E2'"}),
        ({2: "shed"}, "tyre", {1: "E1", 2: "shed"}),
        ({2: "tyre"}, "tyre", {1: "E1", 2: "tyre"}),
        ({1: "tyre"}, "tyre", {1: "tyre'", 2: "tyre"}),
        ({1: "tyre", 2: "shed"}, "tyre", {1: "tyre", 2: "shed"}),
    ],
)
def test_a_label_awaits_its_track_and_no_two_emitters_share_an_id(labels, given_id, expected):
    aggregator = Aggregator()
    aggregator.label(labels)
    assert ids(Aggregator.restore(aggregator.snapshot()), two_devices(0, 400, emitter=given_id)) == expected


def test_labels_have_no_say_in_tracking():
    reports, _ = make_town(21, emitters=10, listeners=3, hours=1.5, moving=True)
    plain, labelled = Aggregator(), Aggregator()
    labelled.label({number: f"old {number}" for number in range(2, 2000, 2)})
    merges = [[it for it in each.push(reports).events if isinstance(it, Merge)] for each in (plain, labelled)]
    assert merges[0] == merges[1] != []
    assert {it.track: it.emitter for it in labelled.flush().emitters} == {
        it.track: it.emitter if it.track % 2 else f"old {it.track}" for it in plain.flush().emitters
    }
