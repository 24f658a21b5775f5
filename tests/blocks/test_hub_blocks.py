"""The blocks that work on reports, from a log to verdicts and alerts."""

import itertools
import json

import pmt
import pytest
from gnuradio import blocks as stock

from flowgraph_parts import Collector, Feeder, chain
from gr_rogue import blocks
from gr_rogue.blocks.messages import REPORTS, ROWS, VERDICTS, Batch
from gr_rogue.errors import RogueError
from gr_rogue.flowgraphs.running import run_flowgraph
from gr_rogue.learning.training import train_model
from gr_rogue.records import FEATURES, Verdict
from household import HOUR, in_order, neighbours, stranger, table, write_log

KNOWN, STRANGER = neighbours(2 * HOUR), stranger(1.5 * HOUR, 2 * HOUR)


def through(*stages):
    collector = Collector()
    run_flowgraph(chain(*stages, collector))
    return collector.records


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    return [write_log(folder / "known.jsonl", KNOWN), write_log(folder / "stranger.jsonl", STRANGER)]


@pytest.fixture(scope="module")
def rows(logs):
    return through(blocks.log_source(paths=logs), blocks.window_aggregator())


@pytest.fixture(scope="module")
def model(rows, tmp_path_factory):
    known = [row for row in rows if row.emitter != "stranger"]
    values, emitters = [row.values for row in known], [row.emitter for row in known]
    path = tmp_path_factory.mktemp("model") / "model.npz"
    train_model(values, emitters=emitters, features=FEATURES, window_s=300, seed=1).save(path)
    return path


def rogues(rows, detector):
    return {verdict.emitter for verdict in through(Feeder([Batch(ROWS, rows)]), detector) if verdict.rogue}


def test_a_log_passes_from_source_to_sink_unchanged(logs, tmp_path):
    chain(blocks.log_source(paths=logs[0]), blocks.log_sink(path=tmp_path / "copy.jsonl")).run()
    assert sorted((tmp_path / "copy.jsonl").read_text().split()) == sorted(logs[0].read_text().split())


def test_observations_that_come_too_late_for_a_row_are_counted_and_told(caplog):
    late = stranger(0.2 * HOUR, 0.3 * HOUR, listeners=["south"])
    reports = [*in_order(neighbours(HOUR)), *late]
    through(Feeder([Batch(REPORTS, reports)]), aggregator := blocks.window_aggregator())
    assert aggregator.late == len(late)
    assert caplog.text.count("come late, the first from south") == 1


def test_rows_describe_each_emitter_from_its_first_windows(rows):
    own = [row for row in rows if row.emitter == "stranger"]
    assert own[0].partial
    assert own[0].time - STRANGER[0].time < 600
    assert own[-1].values[FEATURES.index("carrier_hz")] == pytest.approx(434.31e6, abs=100)
    assert len({row.emitter for row in rows}) == 7


def test_log_sink_writes_rows_with_null_for_empty_windows(rows, tmp_path):
    chain(Feeder([Batch(ROWS, rows[:1])]), blocks.log_sink(path=tmp_path / "rows.jsonl")).run()
    values = json.loads((tmp_path / "rows.jsonl").read_text().splitlines()[-1])["values"]
    assert (values[0], values[FEATURES.index("gap_s_l3_w1")]) == (rows[0].values[0], None)


def test_only_the_stranger_is_a_rogue(rows, model):
    assert rogues(rows[-20:], blocks.rogue_detector(model=model)) == {"stranger"}


def test_threshold_and_model_can_be_changed(rows, model, tmp_path, caplog):
    detector = blocks.rogue_detector(model=model, threshold=1e30)
    assert not rogues(rows[-20:], detector)
    detector = blocks.rogue_detector(model=model, threshold=1e30)
    detector.set_threshold(-1)
    detector.set_model(tmp_path / "missing.npz")
    for bad in ("high", float("nan")):
        detector.set_threshold(bad)
    assert len(rogues(rows[-20:], detector)) == 7
    assert (caplog.text.count("keeps its model"), caplog.text.count("keeps its threshold")) == (1, 2)


def test_a_model_of_another_window_is_refused_even_before_the_first_row(rows, model, tmp_path, caplog):
    other = train_model([row.values for row in rows[-20:]], features=FEATURES, window_s=60, seed=1)
    other.save(tmp_path / "other.npz")
    detector = blocks.rogue_detector(model=model)
    detector.set_model(tmp_path / "other.npz")
    assert rogues(rows[-20:], detector) == {"stranger"}
    assert "keeps its model: the model was trained on windows of" in caplog.text


def test_rows_of_another_window_end_the_graph(logs, model):
    with pytest.raises(RogueError, match="trained on windows of 5 min"):
        through(
            blocks.log_source(paths=logs),
            blocks.window_aggregator(window_s=600),
            blocks.rogue_detector(model=model),
        )


@pytest.mark.parametrize("reasons", [False, True])
def test_splitter_makes_strings_of_reasons_only_when_asked(reasons):
    verdict = Verdict(emitter="E1", time=1.0, score=2.0, rogue=True, reason="odd")
    splitter, debug = blocks.batch_splitter(reasons=reasons), stock.message_debug()
    graph = chain(Feeder([Batch(VERDICTS, [verdict])]), splitter)
    graph.msg_connect(splitter, "out", debug, "store")
    graph.run()
    expected = {"type": "verdict", "emitter": "E1", "time": 1, "score": 2, "rogue": True} | (
        {"reason": "odd"} if reasons else {}
    )
    assert pmt.to_python(debug.get_message(0)) == expected


def test_site_sink_stores_everything_and_publishes_alerts(logs, tmp_path):
    alerts = through(blocks.log_source(paths=logs), blocks.site_sink(site=tmp_path, learn_s=HOUR))
    assert {alert.emitter for alert in alerts if alert.kind == "rogue"} == {"stranger"}
    assert len(table(tmp_path, "observations")) == len(KNOWN) + len(STRANGER)


@pytest.mark.parametrize("flush_on_stop", [False, True])
def test_a_stopped_site_sink_has_stored_what_it_gave_receipts_for(tmp_path, flush_on_stop):
    reports = in_order(KNOWN)[:30]
    batches = [Batch(REPORTS, reports[:10], b"one"), Batch(REPORTS, reports[10:], b"two")]
    feeder = Feeder(itertools.chain(batches, itertools.repeat(Batch(REPORTS, []))))
    sink, flushes = blocks.site_sink(site=tmp_path, flush_on_stop=flush_on_stop), []
    sink.hub.flush = lambda: flushes.append(True) or []
    graph = chain(feeder, sink)
    graph.msg_connect(sink, "committed", feeder, "committed")
    run_flowgraph(graph, until=lambda: len(feeder.receipts) == 2)
    assert feeder.receipts == [b"one", b"two"]
    assert len(table(tmp_path, "observations")) == 30
    assert len(flushes) == flush_on_stop
