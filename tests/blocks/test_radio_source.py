"""Radio Source, against an rtl_tcp server and the real osmosdr source."""

import socket
from contextlib import contextmanager
from itertools import groupby

import numpy as np
import pmt
import pytest
from gnuradio import blocks as standard
from gnuradio import gr

import rtl_tcp_server as rtl
from gr_rogue import blocks
from gr_rogue.errors import RogueError
from gr_rogue.flowgraphs.running import run_flowgraph
from gr_rogue.radio.devices import clock, reception, supervisor
from mosquitto_broker import wait_until
from rtl_tcp_server import RtlTcpServer

RATE = 1.024e6


class Capture:
    def __init__(self, **settings):
        self.graph, self._sink = gr.top_block(), standard.vector_sink_c()
        self.source = blocks.radio_source(**{"samp_rate": RATE} | settings)
        self.graph.connect(self.source, self._sink)

    @property
    def count(self):
        return self._sink.nitems_read(0)

    def tags(self, key):
        return [(tag.offset, pmt.to_python(tag.value)) for tag in self._sink.tags() if str(tag.key) == key]

    def visits(self):
        """Where each band begins. Its tag comes again if late samples make the source correct its clock."""
        return [next(tags) for _, tags in groupby(self.tags("rx_freq"), key=lambda tag: tag[1])]

    def samples(self):
        return np.array(self._sink.data(), np.complex64)

    def burst_time_errors_s(self):
        """For each stretch between retunes or gaps, how far its bursts are from the server's schedule."""
        power = np.abs(self.samples()) ** 2
        loud = np.convolve(power, np.ones(32) / 32, "same") > 0.02
        starts = np.flatnonzero(loud[1:] & ~loud[:-1])
        offsets, times = np.transpose([(offset, sum(time)) for offset, time in self.tags("rx_time")])
        starts = starts[[np.abs(offsets - start).min() > 32 for start in starts]]
        anchor = np.searchsorted(offsets, starts) - 1
        half = rtl.BURST_PERIOD_S / 2
        errors = (times[anchor] + (starts - offsets[anchor]) / RATE + half) % rtl.BURST_PERIOD_S - half
        breaks = [offset for offset, _ in self.tags("rx_freq")]
        return np.split(errors, np.searchsorted(starts, breaks[1:]))


@contextmanager
def capturing(**settings):
    capture = Capture(**settings)
    capture.graph.start()
    try:
        wait_until(lambda: capture.count)
        yield capture
    finally:
        capture.graph.stop()
        capture.graph.wait()


def wait_for_samples(capture, seconds):
    target = capture.count + seconds * RATE
    wait_until(lambda: capture.count >= target)


def test_settings_reach_the_radio_and_lost_samples_are_counted_and_made_up(monkeypatch):
    monkeypatch.setattr(clock, "QUEUE_PATIENCE_S", 2)
    with (
        RtlTcpServer() as server,
        capturing(device=server.device, center_hz=868.3e6, gain_db=20, ppm=-12) as capture,
    ):
        wait_for_samples(capture, 1.2)
        server.lose(0.2)
        wait_until(lambda: capture.tags("rx_lost"))
        wait_for_samples(capture, 0.6)
    last = dict(server.commands)
    assert (last[rtl.FREQUENCY], last[rtl.RATE], last[rtl.PPM]) == (868.3e6, RATE, -12)
    assert (last[rtl.GAIN_MODE], last[rtl.AGC], last[rtl.GAIN]) == (1, 0, 197)
    assert (capture.tags("rx_freq")[0], capture.tags("rx_rate")[0]) == ((0, 868.3e6), (0, RATE))
    assert sum(lost for _, lost in capture.tags("rx_lost")) / RATE == pytest.approx(0.2, abs=0.025)
    assert abs(capture.burst_time_errors_s()[-1][-1]) < 0.025


def test_a_radio_that_closes_or_stalls_is_reopened(monkeypatch):
    monkeypatch.setattr(reception, "STALL_S", 0.2)
    monkeypatch.setattr(supervisor, "FIRST_PAUSE_S", 0.01)
    with RtlTcpServer() as server, capturing(device=server.device) as capture:
        for fault in (server.hang_up, server.stall):
            connections, gaps = server.connections, len(capture.tags("rx_lost"))
            fault()
            wait_until(lambda: server.connections > connections and len(capture.tags("rx_lost")) > gaps)  # noqa: B023
        wait_for_samples(capture, 1.2)
    assert server.commands.count((rtl.GAIN, 328)) >= 3
    losses = capture.tags("rx_lost")
    origins = {offset: sum(time) - offset / RATE for offset, time in capture.tags("rx_time")}
    # Late samples can only make the stream seem to have begun later than it did.
    began = min(origin for offset, origin in origins.items() if offset < losses[0][0])
    assert origins[max(origins)] - began == pytest.approx(sum(lost for _, lost in losses) / RATE, abs=0.5)
    assert abs(capture.burst_time_errors_s()[-1][-1]) < 0.025


def test_scanning_drops_stale_samples_and_a_callback_moves_the_radio():
    def band_as_level(dongle, start_time, count):
        return bytes([round(dongle.center_hz / 1e7)]) * (2 * count)

    with (
        RtlTcpServer(band_as_level, link=lambda time: 0.8 if time < 0.5 else 50) as server,
        capturing(device=server.device, center_hz=[310e6, 870e6], dwell_s=0.2, gain_db=20) as capture,
    ):
        wait_until(lambda: len(capture.visits()) >= 3)
        capture.source.set_center_hz(920e6)
        wait_until(lambda: capture.visits()[-1][1] == 920e6)
    offsets, bands_hz = zip(*capture.visits(), strict=True)
    assert bands_hz[:3] == (310e6, 870e6, 310e6)
    stretches = np.split(capture.samples().real * 128 + 127.4, offsets[1:])
    assert len(stretches[1]) / RATE == pytest.approx(0.2 + 0.064, abs=0.065)
    for stretch, band_hz in zip(stretches, bands_hz, strict=True):
        assert set(np.unique(np.round(stretch))) == {band_hz / 1e7}


def test_a_file_may_stand_in_for_a_radio(tmp_path):
    np.full(50_000, 0.5j, np.complex64).tofile(tmp_path / "iq")
    with capturing(device=f"file={tmp_path}/iq,rate=1e6,freq=315e6", samp_rate=None) as capture:
        pass
    assert (capture.tags("rx_freq")[0], capture.tags("rx_rate")[0]) == ((0, 315e6), (0, 1e6))
    assert (capture.samples() == 0.5j).all()


def test_a_radio_that_never_opens_is_an_error(monkeypatch):
    monkeypatch.setattr(supervisor, "FIRST_PAUSE_S", 0.01)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        device = f"rtl_tcp=127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(RogueError, match=f"cannot open the radio {device}: Connection refused"):
            run_flowgraph(Capture(device=device).graph)


def test_a_frequency_out_of_reach_is_an_error_at_once():
    with RtlTcpServer() as server, pytest.raises(RogueError, match=r"tunes from 24 MHz to 1\.766 GHz"):
        run_flowgraph(Capture(device=server.device, center_hz=433.92).graph)
    assert server.connections == 1
