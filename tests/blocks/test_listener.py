"""Recording Source, Listener, Burst Detector and Feature Extractor, from a file to messages."""

import json
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks as stock
from gnuradio import gr

from flowgraph_parts import BURST_S, OFFSET_HZ, SAMP_RATE, START, SYMBOL_RATE, Collector, chain, fsk_bursts
from gr_rogue import blocks
from gr_rogue.blocks.messages import RX_FREQ, RX_LOST, RX_RATE, RX_TIME, time_to_tag
from gr_rogue.errors import InputError, RogueError
from gr_rogue.flowgraphs.running import run_flowgraph
from gr_rogue.records import Status
from mosquitto_broker import wait_until

#: The last burst ends with the file.
STARTS_S = [0.3, 1.1, 2 - BURST_S]
SAMPLES = fsk_bursts(STARTS_S, 2)
TUNING = {"samp_rate": SAMP_RATE, "center_hz": 434e6, "start_time": START}


@pytest.fixture
def path(tmp_path):
    SAMPLES.tofile(tmp_path / "a.cf32")
    return str(tmp_path / "a.cf32")


def tag(seconds, key, value):
    return gr.python_to_tag(
        {"offset": round(seconds * SAMP_RATE), "key": key, "value": value, "srcid": pmt.PMT_F}
    )


def hear(source, *stages):
    collector = Collector()
    graph = chain(*stages, collector)
    graph.connect(source, stages[0])
    run_flowgraph(graph)
    return collector


def starts_s(collector):
    return pytest.approx([observation.time - START for observation in collector.observations], abs=0.003)


def centres_mhz(collector):
    return [round((observation.carrier_hz - OFFSET_HZ) / 1e6, 2) for observation in collector.observations]


def test_file_source_to_message_debug_delivers_the_last_burst(path):
    listener, splitter, debug = (
        blocks.listener(name="north", **TUNING),
        blocks.batch_splitter(),
        stock.message_debug(),
    )
    graph = chain(listener, splitter)
    graph.connect(stock.file_source(gr.sizeof_gr_complex, path), listener)
    graph.msg_connect(splitter, "out", debug, "store")
    graph.run()
    reports = [pmt.to_python(debug.get_message(number)) for number in range(debug.num_messages())]
    heard = [report for report in reports if report["type"] == "observation"]
    assert [report["time"] - START for report in heard] == pytest.approx(STARTS_S, abs=0.003)
    for report in heard:
        assert (report["listener"], report["modulation"]) == ("north", "fsk")
        assert report["carrier_hz"] == pytest.approx(434e6 + OFFSET_HZ, abs=1000)
        assert report["symbol_rate"] == pytest.approx(SYMBOL_RATE, rel=0.02)
    assert sum(report["duration_s"] for report in reports if report["type"] == "status") == pytest.approx(2)


def test_head_ends_an_endless_source(path):
    listener, collector = blocks.listener(**TUNING), Collector()
    graph = chain(listener, collector)
    head = stock.head(gr.sizeof_gr_complex, round((0.3 + BURST_S) * SAMP_RATE))
    graph.connect(stock.file_source(gr.sizeof_gr_complex, path, True), head, listener)
    graph.run()
    assert starts_s(collector) == [0.3]


def test_noise_alone_gives_no_observation():
    collector = hear(stock.vector_source_c(fsk_bursts([], 1)), blocks.listener(**TUNING))
    assert collector.records
    assert not collector.observations


def test_detector_and_extractor_together_equal_the_listener(path):
    apart = hear(
        blocks.recording_source(path=path, **TUNING), blocks.burst_detector(), blocks.feature_extractor()
    )
    together = hear(blocks.recording_source(path=path, **TUNING), blocks.listener())
    assert starts_s(apart) == STARTS_S
    assert apart.observations == together.observations


def test_recording_source_gives_every_sample_and_tags_each_capture(tmp_path):
    captures = [
        {"core:sample_start": 0, "core:frequency": 434e6, "core:datetime": "1970-01-01T00:00:00Z"},
        {"core:sample_start": 200_001, "core:frequency": 868e6, "core:datetime": "1970-01-01T00:01:00.5Z"},
    ]
    overall = {"core:datatype": "cf32_le", "core:sample_rate": SAMP_RATE}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": overall, "captures": captures}))
    SAMPLES.tofile(tmp_path / "a.sigmf-data")
    source, sink = blocks.recording_source(path=tmp_path / "a.sigmf-meta"), stock.vector_sink_c()
    listener, collector = blocks.listener(), Collector()
    graph = chain(listener, collector)
    graph.connect(source, sink)
    graph.connect(source, listener)
    graph.run()
    assert np.array_equal(sink.data(), SAMPLES)
    tags = {(tag.offset, str(tag.key)): pmt.to_python(tag.value) for tag in sink.tags()}
    assert [tags[200_001, key] for key in ("rx_rate", "rx_freq", "rx_time")] == [SAMP_RATE, 868e6, (60, 0.5)]
    assert centres_mhz(collector) == [434, 868, 868]
    assert [o.time for o in collector.observations] == pytest.approx([0.3, 60.8, 61.66], abs=0.003)


def test_a_radio_time_that_is_not_utc_only_measures_gaps():
    tags = [
        tag(0, RX_RATE, pmt.from_long(int(SAMP_RATE))),
        tag(0, RX_TIME, time_to_tag(100)),
        tag(0.5, RX_FREQ, pmt.intern("nonsense")),
        tag(0.8, RX_TIME, time_to_tag(105.8)),
        tag(0.8, RX_LOST, pmt.from_long(1_250_000)),
    ]
    listener = blocks.listener(start_time=START, position=(-37.8, 144.9))
    collector = hear(stock.vector_source_c(SAMPLES, tags=tags), listener)
    assert starts_s(collector) == [0.3, 6.1, 6.96]
    statuses = [report for report in collector.records if isinstance(report, Status)]
    assert sum(status.lost_samples for status in statuses) == 1_250_000
    assert {(status.latitude, status.longitude) for status in statuses} == {(-37.8, 144.9)}


def test_an_undated_stream_is_dated_by_the_clock(path):
    collector = hear(stock.file_source(gr.sizeof_gr_complex, path), blocks.listener(samp_rate=SAMP_RATE))
    assert collector.observations[0].time == pytest.approx(time.time(), abs=120)


def test_callbacks_take_effect_while_the_graph_runs(path):
    def retune(burst, observation):
        listener.set_center_hz(868e6)
        listener.set_false_bursts_per_min(0.1)

    listener = blocks.listener(on_burst=retune, **TUNING)
    collector = hear(stock.file_source(gr.sizeof_gr_complex, path), listener)
    assert starts_s(collector) == STARTS_S
    assert centres_mhz(collector)[::2] == [434, 868]


def test_replays_keep_in_step_by_the_time_of_their_samples(path, monkeypatch):
    monkeypatch.setattr("gr_rogue.tracking.timeline.pacing.STALLED_S", 200)
    graph, collector = gr.top_block(), Collector()
    for name, delay_s in (("late", 200), ("early", 0), ("middle", 100)):
        listener = blocks.listener(name=name)
        graph.connect(
            blocks.recording_source(path=path, samp_rate=SAMP_RATE, start_time=START + delay_s), listener
        )
        chain(listener, collector, graph=graph)
    graph.run()
    assert [o.listener for o in collector.observations] == 3 * ["early"] + 3 * ["middle"] + 3 * ["late"]


def test_a_graph_can_be_locked_and_unlocked_while_it_runs(path):
    listener, collector = blocks.listener(**TUNING), Collector()
    graph = chain(listener, collector)
    graph.connect(stock.file_source(gr.sizeof_gr_complex, path, True), listener)
    graph.start()
    wait_until(lambda: collector.observations)
    graph.lock()
    graph.unlock()
    count = len(collector.observations)
    wait_until(lambda: len(collector.observations) > count + 5)
    graph.stop()
    graph.wait()
    times = [observation.time for observation in collector.observations]
    assert times == sorted(times)


def test_a_recording_that_is_stopped_early_accounts_for_what_was_read(tmp_path):
    with (tmp_path / "long.cf32").open("wb") as file:
        SAMPLES.tofile(file)
        file.truncate(2**34)
    source, listener, collector = (
        blocks.recording_source(path=file.name, **TUNING),
        blocks.listener(),
        Collector(),
    )
    graph = chain(listener, collector)
    graph.connect(source, listener)
    assert not run_flowgraph(graph, until=lambda: collector.observations)
    covered_s = sum(report.duration_s for report in collector.records if isinstance(report, Status))
    assert covered_s == pytest.approx(source.samples_read / SAMP_RATE, abs=0.6)


def test_an_unknown_rate_is_an_error_and_not_a_guess(path):
    with pytest.raises(RogueError, match="needs samp_rate"):
        hear(stock.file_source(gr.sizeof_gr_complex, path), blocks.listener())


@pytest.mark.parametrize(
    "bad", [{"name": ""}, {"position": (91, 0)}, {"samp_rate": -1}, {"false_bursts_per_min": 0}]
)
def test_bad_parameters_are_refused_at_once(bad):
    with pytest.raises(InputError):
        blocks.listener(**bad)
