"""Bursts for an engineer's own blocks: their PDUs, their tags, and their way into a stock demodulator."""

import numpy as np
import pmt
import pytest
from gnuradio import analog, gr, pdu
from gnuradio import blocks as stock

from flowgraph_parts import OFFSET_HZ, SAMP_RATE, START, Collector, chain, fsk_bursts
from gr_rogue import blocks
from gr_rogue.blocks import tagged_streams
from gr_rogue.blocks.messages import END, IN, RX_FREQ, RX_TIME, pack_burst, time_to_tag
from gr_rogue.errors import InputError, RogueError
from gr_rogue.flowgraphs.running import run_flowgraph
from gr_rogue.pipelines.bursts import whole
from gr_rogue.pipelines.bursts.marking import DelayLine
from gr_rogue.radio.burst import Burst

TUNING = {"samp_rate": SAMP_RATE, "center_hz": 434e6}
BITS = np.random.default_rng(2).integers(2, size=265)
FSK = 5e3 * (2 * BITS.repeat(50) - 1)
TONE_HZ, DEVIATION_HZ = 700, 2500


def speech(seconds):
    return DEVIATION_HZ * np.sin(2 * np.pi * TONE_HZ * seconds)


def air(duration_s, *signals):
    """Noise, and signals given as their first sample and their frequency at each sample."""
    samples = fsk_bursts([], duration_s)
    for start, hertz in signals:
        samples[start : start + len(hertz)] += 0.1 * np.exp(2j * np.pi * np.cumsum(hertz) / SAMP_RATE)
    return samples


#: Two FSK bursts of 53 ms, with a bare carrier between them. The last ends just before the stream.
SIGNALS = [(100_000, OFFSET_HZ + FSK), (200_000, np.full(5000, -70e3)), (374_000 - len(FSK), OFFSET_HZ + FSK)]
PACKETS = air(1.5, *SIGNALS)
#: An over of 8 s, and a packet during it.
OVER = air(10, (125_000, -60e3 + speech(np.arange(2_000_000) / SAMP_RATE)), (10**6, OFFSET_HZ + FSK))


@pytest.fixture
def source(tmp_path):
    def source(samples):
        samples.tofile(tmp_path / "a.cf32")
        return stock.file_source(gr.sizeof_gr_complex, str(tmp_path / "a.cf32"))

    return source


def pdus(source, *stages):
    graph, debug = chain(*stages), stock.message_debug()
    graph.connect(source, stages[0])
    graph.msg_connect(stages[-1], "out", debug, "store")
    run_flowgraph(graph)
    messages = [debug.get_message(number) for number in range(debug.num_messages())]
    return [(pmt.to_python(pmt.car(it)), np.array(pmt.c32vector_elements(pmt.cdr(it)))) for it in messages]


def tag(offset, key, value):
    return gr.python_to_tag({"offset": offset, "key": key, "value": value, "srcid": pmt.PMT_F})


def tags_of(sink, key):
    return [(it.offset, pmt.to_python(it.value)) for it in sink.tags() if str(it.key) == key]


def hertz_of(samples, rate):
    return np.angle(samples[1:] * samples[:-1].conj()) * rate / (2 * np.pi)


def test_a_pdu_says_which_burst_it_is_and_where_it_lies_whatever_the_clock_does():
    tags = [tag(150_000, RX_TIME, time_to_tag(START + 900)), tag(300_000, RX_FREQ, pmt.from_double(868e6))]
    found = pdus(stock.vector_source_c(PACKETS, tags=tags), blocks.burst_detector(start_time=START, **TUNING))
    assert [fields["burst_id"] for fields, _ in found] == [0, 1, 2]
    for (fields, samples), (_, hertz), tuned_hz in zip(found, SIGNALS, (434e6, 434e6, 868e6), strict=True):
        assert fields["relative_frequency"] == pytest.approx(hertz.mean(), abs=3000)
        assert fields["center_frequency"] == pytest.approx(tuned_hz + fields["relative_frequency"])
        assert "modulation" not in fields
        # Cut from the stream by hand at that offset, the samples are the same, up to a constant phase.
        at = np.arange(len(samples)) * round(SAMP_RATE / fields["sample_rate"])
        own = np.pad(PACKETS, (0, 2000))[fields["sample_offset"] + at] * np.exp(
            -2j * np.pi * fields["relative_frequency"] / SAMP_RATE * at
        )
        assert abs(np.vdot(own, samples)) > 0.97 * np.linalg.norm(own) * np.linalg.norm(samples)


def test_a_pdu_carries_its_measurements_if_asked(source):
    fields, _ = pdus(source(PACKETS), blocks.burst_detector(measurements=True, **TUNING))[0]
    assert (fields["modulation"], round(fields["symbol_rate"], -2)) == ("fsk", 5000)
    noise = 2 * 0.01**2 * fields["bandwidth_hz"] / SAMP_RATE
    assert fields["snr_db"] == pytest.approx(10 * np.log10(0.1**2 / noise), abs=1.5)


@pytest.mark.parametrize("rate", [20_000, 48_000, 123_457, 1e6])
def test_pdus_come_at_a_fixed_rate_around_their_carrier(source, rate):
    found = pdus(source(PACKETS), blocks.burst_detector(pdu_rate=rate, **TUNING))
    assert [fields["sample_rate"] for fields, _ in found] == 3 * [rate]
    fields, samples = found[0]
    middles = (100_000 + 50 * np.arange(len(BITS)) + 25 - fields["sample_offset"]) / SAMP_RATE * rate
    heard = np.interp(middles - 0.5, np.arange(len(samples) - 1), hertz_of(samples, rate))
    assert np.array_equal(heard > 0, BITS)
    assert [heard[bit == BITS].mean() for bit in (0, 1)] == pytest.approx([-5e3, 5e3], abs=1000)


def worst_phase_error(fields, samples):
    """How far the over's phase ever strays from that which was sent. A seam would be a jump."""
    offsets = fields["sample_offset"] + np.arange(len(samples)) * SAMP_RATE / fields["sample_rate"]
    seconds = (offsets - 125_000) / SAMP_RATE
    cycles = -(60e3 + fields["relative_frequency"]) * seconds
    sent = 2 * np.pi * cycles - DEVIATION_HZ / TONE_HZ * np.cos(2 * np.pi * TONE_HZ * seconds)
    error = (samples * np.exp(-1j * sent))[(seconds > 0.002) & (seconds < 7.998)]
    return np.abs(np.angle(error / error.mean())).max()


@pytest.mark.parametrize("rate", [None, 48_000])
def test_a_long_transmission_comes_whole_and_without_a_seam(source, rate):
    packet, (fields, samples) = pdus(source(OVER), blocks.burst_detector(whole=True, pdu_rate=rate, **TUNING))
    assert packet[0]["duration"] < 0.1
    assert -0.02 < (fields["sample_offset"] - 125_000) / SAMP_RATE <= 0
    assert 8 <= len(samples) / fields["sample_rate"] < 8.05
    assert not fields["cut_short"]
    assert worst_phase_error(fields, samples) < 0.3


def test_an_endless_transmission_comes_in_consecutive_parts(source, monkeypatch):
    monkeypatch.setattr(whole, "LONGEST_S", 4)
    _, (one, samples), (other, _) = pdus(source(OVER), blocks.burst_detector(whole=True, **TUNING))
    assert (one["burst_id"], one["cut_short"], other["cut_short"]) == (other["burst_id"], True, False)
    assert other["sample_offset"] - one["sample_offset"] == round(
        len(samples) * SAMP_RATE / one["sample_rate"]
    )


def test_real_signals_that_never_stop_come_whole(data):
    source = blocks.recording_source(path=data / "air" / "radiosondes.wav", center_hz=403e6)
    found = [fields for fields, _ in pdus(source, blocks.burst_detector(whole=True, pdu_rate=12e3))]
    assert sorted(it["relative_frequency"] for it in found) == pytest.approx([-10.6e3, 11.2e3], abs=500)
    assert [it["duration"] for it in found] == pytest.approx([20, 20], abs=0.1)


def tagged(source, **settings):
    graph, tagger, sink = gr.top_block(), blocks.burst_tagger(**TUNING | settings), stock.vector_sink_c()
    graph.connect(source, tagger, sink)
    graph.run()
    return sink


def test_the_tagger_passes_every_sample_and_tag_and_marks_each_burst():
    theirs = [tag(offset, pmt.intern("theirs"), pmt.from_long(offset)) for offset in (0, 200_001, 374_999)]
    sink = tagged(stock.vector_source_c(PACKETS, tags=theirs))
    assert np.array_equal(sink.data(), PACKETS)
    assert tags_of(sink, "theirs") == [(it.offset, it.offset) for it in theirs]
    for key, share in (("burst_start", 0), ("burst_end", 1)):
        offsets, ids = zip(*tags_of(sink, key), strict=True)
        assert ids == (0, 1, 2)
        assert offsets == pytest.approx([start + share * len(hertz) for start, hertz in SIGNALS], abs=150)


@pytest.mark.parametrize(("delay_s", "latest_start"), [(None, 126_000), (1, 1_300_000)])
def test_a_long_transmission_gets_one_pair_of_tags(source, delay_s, latest_start):
    graph, sink = gr.top_block(), stock.vector_sink_b()
    tagger = blocks.burst_tagger(delay_s=delay_s, **TUNING)
    graph.connect(source(OVER), tagger, stock.complex_to_mag(), stock.float_to_char(), sink)
    graph.run()
    starts, ends = ({id: offset for offset, id in tags_of(sink, key)} for key in ("burst_start", "burst_end"))
    assert len(sink.tags()) == 4
    assert (starts[0], ends[0]) == pytest.approx((10**6, 10**6 + len(FSK)), abs=150)
    assert ends[1] == pytest.approx(2_125_000, abs=0.02 * SAMP_RATE)
    assert 124_000 < starts[1] < latest_start


def test_outlines_flank_each_burst_and_leave_the_rest_alone(source):
    added = np.array(tagged(source(PACKETS), outlines=True).data()) - PACKETS
    assert not added[:99_800].any()
    assert not added[113_500:199_800].any()
    spectrum = np.abs(np.fft.fft(added[100_500:][:10_000]))
    low, high = spectrum[:1600].argmax() * 25, (1600 + spectrum[1600:].argmax()) * 25
    assert OFFSET_HZ - 40e3 < low < OFFSET_HZ - 7e3
    assert OFFSET_HZ + 7e3 < high < OFFSET_HZ + 40e3


@pytest.mark.parametrize(
    ("count", "least", "most"), [(131_072, 1, 0.05 * SAMP_RATE), (375_000, 100_000, 375_000)]
)
def test_a_radios_buffer_goes_out_in_steps_that_a_display_can_draw_but_a_replay_is_not_held(
    count, least, most
):
    line = DelayLine(delay_s=0)
    line.write(PACKETS[:count], SAMP_RATE)
    assert least <= line.read_into(np.empty_like(PACKETS), 1)[0] <= most


def test_a_head_behind_the_tagger_ends_an_endless_flowgraph():
    graph, sink = gr.top_block(), stock.vector_sink_c()
    tagger, head = blocks.burst_tagger(delay_s=0.5, **TUNING), stock.head(gr.sizeof_gr_complex, 150_000)
    graph.connect(stock.vector_source_c(PACKETS, True), tagger, head, sink)
    graph.run()
    assert len(sink.tags()) == 2


def converter():
    return pdu.pdu_to_tagged_stream(gr.types.complex_t, "packet_len")


@pytest.mark.parametrize("by", ["burst_filter", "pdu_filter"])
def test_only_the_fsk_bursts_reach_a_stock_demodulator_with_no_buffer_set(source, by):
    graph, sink, to_stream = gr.top_block(), stock.vector_sink_f(), converter()
    detector = blocks.burst_detector(pdu_rate=SAMP_RATE, measurements=by == "pdu_filter", **TUNING)
    if by == "pdu_filter":
        only_fsk, ports = pdu.pdu_filter(pmt.intern("modulation"), pmt.intern("fsk"), False), ("pdus", "pdus")
    else:
        only_fsk, ports = blocks.burst_filter(modulations="FSK, psk"), ("in", "out")
    graph.connect(source(PACKETS), detector)
    graph.msg_connect(detector, "out", only_fsk, ports[0])
    graph.msg_connect(only_fsk, ports[1], to_stream, "pdus")
    graph.connect(to_stream, analog.quadrature_demod_cf(1), sink)
    graph.run()
    assert [id for _, id in tags_of(sink, "burst_id")] == [0, 2]
    for (at, offset), (start, _) in zip(tags_of(sink, "sample_offset"), SIGNALS[::2], strict=True):
        assert np.array_equal(np.array(sink.data())[at + start - offset + 25 :: 50][: len(BITS)] > 0, BITS)


@pytest.mark.parametrize("is_hidden", [False, True])
def test_pdus_too_long_for_any_buffer_pass_in_parts_however_slow_the_reader(monkeypatch, is_hidden):
    monkeypatch.setattr(tagged_streams, "LONGEST_PACKET", 5000)
    graph, sink, passer = gr.top_block(), stock.vector_sink_c(), blocks.burst_filter()
    held = [converter()] if is_hidden else [to_stream := converter(), to_stream]
    relay = pdu.pdu_filter(pmt.intern("version"), pmt.from_long(1), False)
    graph.msg_connect(passer, "out", relay, "pdus")
    graph.msg_connect(relay, "pdus", held[0], "pdus")
    graph.connect(held[0], stock.throttle(gr.sizeof_gr_complex, 1e9 if is_hidden else 5e5), sink)
    samples = PACKETS[: 6000 if is_hidden else 100_000]
    for message in (pack_burst(Burst(samples=samples, samp_rate=1e3, center_hz=0.0, time=5.0)), END):
        passer.to_basic_block()._post(IN, message)
    graph.run()
    assert np.array_equal(sink.data(), samples)
    assert all(time == 5 + offset / 1e3 for offset, time in tags_of(sink, "start_time"))


def test_a_filter_that_could_never_pass_a_flagged_burst_says_so(source):
    detector = blocks.burst_detector(**TUNING)
    graph = chain(detector, blocks.burst_filter(flagged=True), Collector())
    graph.connect(source(PACKETS), detector)
    with pytest.raises(RogueError, match="nothing is connected to its flags"):
        run_flowgraph(graph)


@pytest.mark.parametrize(
    ("block", "bad"),
    [
        ("burst_detector", {"pdu_rate": 0}),
        ("burst_detector", {"whole": True, "samp_rate": 20e6}),
        ("burst_tagger", {"delay_s": -1}),
        ("burst_filter", {"modulations": "fsk, lora"}),
    ],
)
def test_bad_parameters_are_refused_at_once(block, bad):
    with pytest.raises(InputError):
        getattr(blocks, block)(**bad)


@pytest.mark.parametrize("tags", [[], [tag(0, RX_TIME, time_to_tag(12.5))]], ids=["none", "radio's own"])
def test_blocks_behind_one_undated_source_date_its_samples_alike(tags):
    source, settings = stock.vector_source_c(PACKETS.tolist(), tags=tags), {"samp_rate": SAMP_RATE}
    near, far, heard = blocks.listener(**settings), blocks.burst_detector(**settings), Collector()
    graph = chain(near, heard)
    extractor, found = blocks.feature_extractor(), Collector()
    graph.msg_connect(far, "out", extractor, "in")
    graph.msg_connect(extractor, "out", found, "in")
    graph.connect(source, near)
    graph.connect(source, stock.throttle(gr.sizeof_gr_complex, 10 * SAMP_RATE), far)
    run_flowgraph(graph)
    times = [it.time for it in heard.records if hasattr(it, "carrier_hz")]
    assert len(times) == len(SIGNALS)
    assert [it.time for it in found.records] == pytest.approx(times, abs=1e-5, rel=0)
