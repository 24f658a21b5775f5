"""MQTT Sink and MQTT Source in flowgraphs of their own."""

import msgspec
from gnuradio import gr

from gr_rogue import blocks
from gr_rogue.flowgraphs.running import run_flowgraph
from gr_rogue.pipelines.logs import LogReader
from mosquitto_broker import observations


def test_a_log_crosses_the_broker_and_the_sending_graph_ends_by_itself(broker, tmp_path, monkeypatch):
    monkeypatch.setattr("gr_rogue.network.receiver.GATHER_S", 0.3)
    sent = observations(3000)
    (tmp_path / "sent").write_bytes(msgspec.json.Encoder().encode_lines(sent))
    sending, receiving = gr.top_block(), gr.top_block()
    sink = blocks.mqtt_sink(broker=broker.url, name="north", spool=tmp_path, finite=True)
    sending.msg_connect(blocks.log_source(paths=[tmp_path / "sent"]), "out", sink, "in")
    source = blocks.mqtt_source(broker=broker.url)
    receiving.msg_connect(source, "out", blocks.log_sink(path=tmp_path / "heard"), "in")

    receiving.start()
    try:
        assert run_flowgraph(sending)
    finally:
        receiving.stop()
        receiving.wait()
    assert [report for reports in LogReader([tmp_path / "heard"]) for report in reports] == sent
