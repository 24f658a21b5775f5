import io

import msgspec
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from gr_rogue.errors import InputError
from gr_rogue.records import FeatureRow, Merge, Observation, Status
from gr_rogue.tracking.aggregator import Aggregator
from tracking_towns import START, burst, gather, make_town, track


@pytest.fixture(scope="module")
def eventful():
    """Reports with moves, strays, statuses, given names, a late and a wild listener, and their outcome."""
    observations, truth = make_town(21, emitters=10, listeners=3, hours=1.2, moving=True)
    for observation, emitter in zip(observations, truth, strict=True):
        observation.emitter = "named" if emitter == 3 and observation.time > START + 900 else None
    reports = [it for it in observations if it.listener != "L2" or it.time > START + 1000]
    for time in range(0, 4300, 10):
        status = {"duration_s": 10.0, "center_hz": 433.92e6, "samp_rate": 2.4e6}
        reports += [Status(listener=name, time=START + time, **status) for name in ("L0", "L1")]
    delays_s = np.random.default_rng(21).uniform(0, 10, len(reports))
    reports = [reports[place] for place in np.argsort([it.time for it in reports] + delays_s)]
    for place in range(500, len(reports), 100):
        reports.insert(place, burst(1e6 + place, "wild"))
    return reports, track(reports, window_s=60, push_size=len(reports))


def as_text(events):
    return msgspec.json.encode(events, enc_hook=np.ndarray.tolist)


def saved_and_restored(aggregator):
    file = io.BytesIO()
    np.savez(file, **aggregator.snapshot())
    file.seek(0)
    return Aggregator.restore(dict(np.load(file, allow_pickle=False)))


@settings(max_examples=12, phases=[Phase.generate])
@given(sizes=st.lists(st.sampled_from([0, 1, 7, 30, 200, 900]), max_size=40), restores=st.booleans())
def test_the_outcome_depends_neither_on_the_pushes_nor_on_restores(eventful, sizes, restores):
    reports, expected = eventful
    aggregator, progresses, start = Aggregator(window_s=60), [], 0
    for size in [*sizes, len(reports)]:
        progresses.append(aggregator.push(reports[start : start + size]))
        aggregator, start = saved_and_restored(aggregator) if restores else aggregator, start + size
    outcome = gather([*progresses, aggregator.flush()], len(reports))
    assert as_text(outcome.events) == as_text(expected.events)
    assert (outcome.emitters, outcome.unused) == (expected.emitters, expected.unused)
    np.testing.assert_array_equal(outcome.labels, expected.labels)


def test_one_report_at_a_time_gives_the_same_events(eventful):
    reports, expected = eventful
    assert as_text(track(reports, window_s=60, push_size=1).events) == as_text(expected.events)


def test_progress_keeps_its_promises(eventful):
    reports, _ = eventful
    aggregator, keys = Aggregator(window_s=60), 1000 + 3 * np.arange(len(reports))
    progresses = [
        aggregator.push(reports[at : at + 700], keys[at : at + 700]) for at in range(0, len(reports), 700)
    ]
    progresses.append(aggregator.flush())
    with_rows = set()
    for progress in progresses:
        numbers = {emitter.emitter: emitter.track for emitter in progress.emitters}
        for event in progress.events:
            if isinstance(event, FeatureRow):
                with_rows.add(numbers[event.emitter])
            elif isinstance(event, Merge) and event.absorbed in with_rows:
                assert event.survivor in with_rows
    used = [
        key
        for key, it in zip(keys, reports, strict=True)
        if isinstance(it, Observation) and it.listener != "wild"
    ]
    wild = {key for key, it in zip(keys, reports, strict=True) if it.listener == "wild"}
    assert sorted(key for progress in progresses for key in progress.keys if key not in wild) == used
    times = [event.time for progress in progresses for event in progress.events]
    assert times == sorted(times)


def test_a_flush_can_be_repeated_and_followed_by_more():
    aggregator = Aggregator()
    assert aggregator.flush().events == []
    aggregator.push([burst(time) for time in range(0, 200, 20)])
    assert aggregator.flush().events
    assert aggregator.flush().events == []
    aggregator.push([burst(time) for time in range(200, 400, 20)])
    assert [emitter.transmissions for emitter in aggregator.flush().emitters] == [20]


amounts = st.sampled_from([None, 0.0, 1e-300, 0.05, 9600.0, 1e15])


@given(
    st.lists(
        st.builds(
            Observation,
            listener=st.sampled_from("ab"),
            time=st.floats(0, 400),
            carrier_hz=st.sampled_from([0.0, -1e12, -5e4, 433.92e6, 1e12]),
            power_db=st.sampled_from([-1000.0, -40.0, 1000.0]),
            snr_db=st.sampled_from([None, -1000.0, 1000.0]),
            emitter=st.sampled_from([None, None, "x"]),
            continuous=st.booleans(),
            **dict.fromkeys(("duration_s", "bandwidth_hz", "symbol_rate", "bitrate", "length_bits"), amounts),
        ),
        max_size=12,
    ),
    st.sampled_from([0.0, 0.5, 30.0]),
)
def test_any_valid_observations_give_finite_emitters(observations, spacing_s):
    repeated = [
        msgspec.structs.replace(it, time=it.time + spacing_s * turn)
        for it in observations
        for turn in range(9)
    ]
    outcome = track(sorted(repeated, key=lambda it: it.time))
    assert outcome.unused == 0
    assert all(np.isfinite(emitter.carrier_hz) for emitter in outcome.emitters.values())
    assert not any(np.isinf(row.values).any() for row in outcome.rows)


@pytest.mark.parametrize("window_s", [0, -1, float("nan")])
def test_a_bad_window_is_refused(window_s):
    with pytest.raises(InputError, match="window_s must be positive"):
        Aggregator(window_s=window_s)
