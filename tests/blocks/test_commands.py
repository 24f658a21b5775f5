"""Radio Source's ``cmd`` input, and its settings while it runs."""

import pmt
import pytest
from gnuradio import blocks as stock
from gnuradio import gr, pdu

import rtl_tcp_server as rtl
from gr_rogue import blocks
from gr_rogue.blocks.commands import CMD, commanded, read_command
from gr_rogue.radio.devices.settings import Settings
from mosquitto_broker import wait_until


def pair(key, value):
    return pmt.cons(pmt.intern(key), pmt.to_pmt(value))


@pytest.mark.parametrize(
    "message",
    [
        pair("freq", 868e6),
        pair("freq", 868_000_000),
        pmt.to_pmt({"freq": 868e6, "chan": 0}),
        pmt.to_pmt(("freq", 868e6)),
    ],
)
def test_each_usual_form_of_a_command_is_read(message):
    assert commanded(Settings.checked("rtl=0"), {}, read_command(message)).bands_hz == (868e6,)


@pytest.mark.parametrize("gain", [{"IF": 24}, {"name": "IF", "gain": 24.0}])
def test_a_command_for_one_stage_leaves_the_others(gain):
    settings = commanded(Settings.checked("hackrf"), {"IF": 8, "BB": 30}, read_command(pair("gain", gain)))
    assert settings.gain == {"IF": 24, "BB": 30}


def test_a_running_radio_follows_good_commands_and_outlasts_bad_ones_and_their_sender(caplog):
    with rtl.RtlTcpServer() as server:
        source = blocks.radio_source(device=server.device, samp_rate=1.024e6, gain_db=10)
        graph, sink = gr.top_block(), stock.tag_debug(gr.sizeof_gr_complex, "")
        sink.set_display(False)
        sink.set_save_all(True)
        graph.connect(source, sink)
        sender = pdu.pdu_set(pmt.intern("key"), pmt.PMT_T)
        graph.msg_connect(sender, "pdus", source, "cmd")

        def tags(key):
            return [pmt.to_python(tag.value) for tag in sink.current_tags() if str(tag.key) == key]

        def send(*messages):
            for message in messages:
                source.to_basic_block()._post(CMD, message)

        graph.start()
        try:
            wait_until(lambda: tags("rx_freq"))
            sender._post(pmt.intern("system"), pair("done", 1))
            send(pmt.from_long(3), pmt.intern("freq"), pmt.init_u8vector(2, [1, 2]))
            refused = [
                {"freq": 9e9, "gain": 30},
                {"freq": "x"},
                {"rate": 5e5},
                {"gain": {"XY": 3}},
                {"lo": 1},
            ]
            send(*map(pmt.to_pmt, [*refused, {"chan": 1, "freq": 315e6}]))
            source.set_gain_db("auto")
            send(pmt.to_pmt({"freq": 868e6, "gain": 20}))
            wait_until(lambda: tags("rx_freq")[-1] == 868e6)
            source.set_gain_db(40.2)
            send(pmt.to_pmt({"rate": 1.2e6, "ppm": -12}))
            wait_until(lambda: tags("rx_rate")[-1] == 1.2e6)
        finally:
            graph.stop()
            graph.wait()
    gains, bands = (
        dict.fromkeys(v for c, v in server.commands if c == code) for code in (rtl.GAIN, rtl.FREQUENCY)
    )
    assert (list(gains), list(bands)) == ([87, 197, 402], [433.92e6, 868e6])
    assert (dict(server.commands)[rtl.PPM], tags("rx_freq")[-1]) == (-12, 868e6)
    assert (
        source.malformed,
        caplog.text.count("ignores a command"),
        caplog.text.count("keeps its gain"),
    ) == (3, 6, 1)
