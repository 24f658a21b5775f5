"""From a file of samples to logged rows, to a model, and back to the bursts of the emitter that it flags."""

import numpy as np
import pmt
import pytest
from gnuradio import blocks as stock
from gnuradio import gr

from flowgraph_parts import START, Collector, chain
from gr_rogue import blocks
from gr_rogue.cli import main
from gr_rogue.pipelines.bursts import routing
from gr_rogue.radio.burst import Burst
from gr_rogue.records import Observation, Verdict

RATE, LEARN_S, DURATION_S = 64_000, 40, 70
TUNING = {"samp_rate": RATE, "center_hz": 434e6, "start_time": START}
#: The stranger shares the first neighbour's carrier, so frequency alone does not tell their bursts apart.
STRANGER_S = np.arange(45.45, DURATION_S - 1, 1.0)
SENDERS = [
    (np.arange(0.1, DURATION_S - 1, 1.0), 12e3, 2000, 80),
    (np.arange(0.3, DURATION_S - 1, 1.3), -15e3, 4000, 120),
    (STRANGER_S, 12e3, 1000, 200),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = np.random.default_rng(3)
    samples = rng.standard_normal(2 * RATE * DURATION_S, "f4").view("c8") / 100
    for starts_s, offset_hz, symbol_rate, symbols in SENDERS:
        for start_s in starts_s:
            hertz = offset_hz + rng.choice([-2e3, 2e3], symbols).repeat(RATE // symbol_rate)
            samples[round(start_s * RATE) :][: len(hertz)] += 0.1 * np.exp(
                2j * np.pi * np.cumsum(hertz) / RATE
            )
    path = tmp_path_factory.mktemp("loop") / "air.cf32"
    samples.tofile(path)
    yield path
    path.unlink()


def file_source(path):
    return stock.file_source(gr.sizeof_gr_complex, str(path))


def run_to_flagged(graph, bursts, *flags):
    only_flagged, debug = blocks.burst_filter(flagged=True), stock.message_debug()
    graph.msg_connect(bursts, "out", only_flagged, "in")
    for block, port in flags:
        graph.msg_connect(block, port, only_flagged, "flags")
    graph.msg_connect(only_flagged, "out", debug, "store")
    graph.run()
    passed = [pmt.to_python(pmt.car(debug.get_message(number))) for number in range(debug.num_messages())]
    assert [it["sample_offset"] / RATE for it in passed] == pytest.approx(STRANGER_S, abs=0.03)
    return {it["emitter"] for it in passed}


def test_logged_rows_train_a_model_that_flags_the_stranger_and_picks_out_its_bursts(path):
    rows, model = path.with_name("rows.jsonl"), path.with_name("rows.npz")
    listener = blocks.listener(**TUNING)
    graph = chain(listener, blocks.window_aggregator(window_s=3), blocks.log_sink(path=rows))
    graph.connect(file_source(path), stock.head(gr.sizeof_gr_complex, LEARN_S * RATE), listener)
    graph.run()
    assert main(["train", str(rows), "-o", str(model), "--seed", "1"]) == 0

    bursts, aggregator = blocks.burst_detector(**TUNING), blocks.window_aggregator(window_s=3)
    detector, verdicts = blocks.rogue_detector(model=model), Collector()
    graph = chain(bursts, blocks.feature_extractor(), aggregator, detector, verdicts)
    graph.connect(file_source(path), bursts)
    (stranger,) = run_to_flagged(graph, bursts, (aggregator, "owners"), (detector, "out"))
    assert {verdict.emitter for verdict in verdicts.records if verdict.rogue} == {stranger}
    assert len({verdict.emitter for verdict in verdicts.records}) == 3


def test_a_site_picks_out_the_bursts_of_its_rogue(path, tmp_path):
    # Only the listener is told the time, as happens when a Burst Detector is added to a working flowgraph.
    bursts = blocks.burst_detector(**TUNING | {"start_time": None})
    source, listener = file_source(path), blocks.listener(**TUNING)
    hub, alerts = blocks.site_sink(site=tmp_path, learn_s=LEARN_S, window_s=3), Collector()
    graph = chain(listener, hub, alerts)
    graph.connect(source, listener)
    graph.connect(source, bursts)
    (stranger,) = run_to_flagged(graph, bursts, (hub, "flagged"))
    assert {alert.emitter for alert in alerts.records if alert.kind == "rogue"} == {stranger}


def burst_at(time, center_hz=1e6):
    return Burst(samples=np.zeros(1000, np.complex64), samp_rate=1e4, center_hz=center_hz, time=time)


def heard_at(time, emitter, listener="north"):
    return Observation(
        listener=listener, time=time, duration_s=0.09, carrier_hz=1e6, power_db=0, emitter=emitter
    )


def verdict_on(emitter, rogue):
    return [Verdict(emitter=emitter, time=0, score=0, rogue=rogue)]


def test_a_burst_is_released_once_and_only_while_its_emitter_is_flagged():
    flagged = routing.FlaggedBursts()
    flagged.judge(verdict_on("E1", True))
    assert not flagged.attribute([heard_at(1.0, "E1")])
    assert flagged.hold(burst_at(1.0), "late") == [("late", "E1")]
    assert not flagged.hold(burst_at(1.0, 1.003e6), "a neighbour's")
    assert not flagged.attribute([heard_at(1.01, "E1", "south")])
    flagged.judge(verdict_on("E1", False))
    assert not flagged.hold(burst_at(2.0), "cleared") + flagged.attribute([heard_at(2.0, "E1")])


def test_the_oldest_held_bursts_make_room(monkeypatch):
    monkeypatch.setattr(routing, "MOST_HELD_BYTES", 30_000)
    flagged = routing.FlaggedBursts()
    for time in range(10):
        flagged.hold(burst_at(time), time)
        flagged.attribute([heard_at(time, "E1")])
    assert flagged.judge(verdict_on("E1", True)) == [(8, "E1"), (9, "E1")]


def test_a_rogue_none_of_whose_bursts_can_be_found_is_told_of_once(caplog):
    flagged = routing.FlaggedBursts()
    flagged.judge(verdict_on("E1", True) + verdict_on("E2", True))
    flagged.hold(burst_at(1.0), "its own")
    flagged.attribute([heard_at(time, emitter) for time, emitter in enumerate(["E2", "E1", "E1", "E2"])])
    assert not caplog.messages
    flagged.hold(burst_at(1000.0), "much later")
    assert [message[:13] for message in caplog.messages] == ["E2 is flagged"]
