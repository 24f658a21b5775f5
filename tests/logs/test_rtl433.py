import csv
import json
import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gr_rogue.formats.logs import runs
from gr_rogue.pipelines.logs import LogReader

START = 1_798_761_600
SWITCH = [
    {"model": "KlikAanKlikUit-Switch", "id": 77, "unit": 0},
    {"model": "Proove-Security", "id": 77, "channel": 3},
    {"model": "Nexa-Security", "id": 77, "channel": 3},
]
SENSOR = {"model": "Nexus-TH", "id": 7, "channel": 1}


def burst(number, *messages, **more):
    levels = {"mod": "ASK", "freq": 433.912, "rssi": -12 - number / 1000, "snr": 20.0}
    return [{"time": str(START + number)} | message | levels | more for message in messages]


def bursts(*each):
    return [line for number, messages in enumerate(each) for line in burst(number, *messages)]


def text(messages):
    return "".join(json.dumps(message) + "\n" for message in messages).encode()


def read(path):
    return [report for batch in LogReader([path]) for report in batch]


@pytest.fixture
def emitters(tmp_path):
    def read_emitters(messages):
        (tmp_path / "log").write_bytes(text(messages))
        return [report.emitter for report in read(tmp_path / "log")]

    return read_emitters


def piped(chunks):
    """Read a pipe through which these chunks come. An empty one is a pause."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runs, "_arrivals", lambda descriptor: iter(chunks))
        return [report for batch in runs.Log(os.devnull).stream() for report in batch]


@pytest.mark.parametrize(
    ("model", "first", "second", "emitter"),
    [
        ("Nexus-TH", {"id": 0, "channel": 0, "node": 1}, {"id": 0.0, "channel": "0", "node": 2}, "/0/0"),
        ("Toyota", {"id": "ab12", "code": "01"}, {"id": "ab12", "code": "02"}, "/ab12"),
        ("Opus-XT300", {"channel": 2, "moisture": 5}, {"channel": 2, "moisture": 6}, "/2"),
        ("FT-004B", {"temperature_C": 1.5}, {"temperature_C": 2.5}, ""),
        ("emonTx-Energy", {"node": 8, "ct1": 5}, {"node": 8, "ct1": 6}, "/8"),
        ("FS20", {"housecode": 4369, "address": 17}, {"housecode": 4369, "address": 18}, "/4369"),
        ("KNX-RF", {"sn": "00fa", "dst": 1}, {"sn": "00fa", "dst": 2}, "/00fa"),
        ("Cardin-S466", {"dipswitch": "+o-", "rbutton": "11R"}, {"dipswitch": "+o-"}, "/+o-"),
        ("my-flex", {"serial": 5, "code": 1}, {"serial": 5, "code": 2}, "/5"),
        ("Generic-Motion", {"code": "80042"}, {"code": "800a2"}, "/800"),
        ("Honeywell-CM921", {"ids": "12:0001 13:0002"}, {"ids": "12:0001"}, "/12:0001"),
        ("Nice-FlorS", {"serial": 91, "code": 5}, {"serial": 17, "code": 6}, ""),
        ("RadioHead-ASK", {"from": 4, "id": 1}, {"from": 4, "id": 2}, "/4"),
    ],
)
def test_an_identity_outlasts_a_change_of_content(emitters, model, first, second, emitter):
    assert emitters(bursts([{"model": model} | first], [{"model": model} | second])) == 2 * [model + emitter]


def test_decodes_and_repeats_of_one_burst_are_one_observation(emitters):
    assert emitters(bursts(SWITCH, 3 * [SENSOR], SWITCH[::-1])) == [
        "KlikAanKlikUit-Switch/77",
        "Nexus-TH/1/7",
        "KlikAanKlikUit-Switch/77",
    ]


def test_bursts_of_one_second_stay_apart(emitters):
    messages = burst(0, SENSOR) + burst(0, SENSOR, rssi=-12.001) + burst(0, SWITCH[0], freq=433.9)
    assert emitters(messages) == ["Nexus-TH/1/7", "Nexus-TH/1/7", "KlikAanKlikUit-Switch/77"]


def test_two_devices_that_one_decoder_finds_in_a_burst_are_both_kept(emitters):
    assert emitters(bursts([SENSOR, SENSOR | {"id": 8}, SENSOR])) == ["Nexus-TH/1/7", "Nexus-TH/1/8"]


def test_an_id_and_then_a_stronger_check_win(emitters):
    messages = [
        {"model": "A", "mic": "CRC"},
        {"model": "B", "id": 1},
        {"model": "C", "id": 1, "mic": "PARITY"},
    ]
    assert emitters(bursts(messages)) == ["C/1"]


def test_a_chance_decode_does_not_rename_a_known_sensor(emitters):
    assert set(emitters(bursts([SENSOR], [SWITCH[0], SENSOR], [SENSOR]))) == {"Nexus-TH/1/7"}


def test_a_decoder_that_takes_content_for_an_id_soon_loses(emitters):
    found = emitters(bursts(*([{"model": "Wrong", "id": n}, SENSOR] for n in range(9))))
    assert found[1:] == 8 * ["Nexus-TH/1/7"]


def test_a_burst_that_only_the_losing_decoders_read_keeps_its_identity(emitters):
    assert emitters(bursts(SWITCH, SWITCH, SWITCH[1:], SWITCH[2:], SWITCH)) == 5 * [
        "KlikAanKlikUit-Switch/77"
    ]


@pytest.mark.parametrize("before", [[], [[SWITCH[0]], [SENSOR, SWITCH[0]]]])
def test_a_collision_does_not_hide_a_device_behind_another(emitters, before):
    found = emitters(bursts(*3 * [[SENSOR]], *before, [SENSOR, SWITCH[0]], [SWITCH[0]]))
    assert found[-1] == "KlikAanKlikUit-Switch/77"


def test_listeners_whose_lines_are_interleaved_each_keep_one_observation(tmp_path):
    pairs = zip(burst(0, *SWITCH, listener="a"), burst(0, *SWITCH, listener="b"), strict=True)
    (tmp_path / "log").write_bytes(text(line for pair in pairs for line in pair))
    assert [(it.listener, it.model) for it in read(tmp_path / "log")] == [
        (listener, "KlikAanKlikUit-Switch") for listener in "ab"
    ]


@given(st.integers(0, 999), st.sampled_from([0.0, 0.3, 1.0]))
def test_a_pipe_gives_the_same_however_it_is_cut_and_wherever_it_pauses(seed, pauses):
    rng = random.Random(seed)
    sent = [rng.choice([SWITCH, [SENSOR], 2 * [SENSOR]]) for _ in range(40)]
    data, chunks = text(bursts(*sent)), []
    while data:
        size = rng.randint(2, 400)
        chunks += [data[:size], b""] if rng.random() < pauses else [data[:size]]
        data = data[size:]
    assert [(it.time, it.model) for it in piped(chunks)] == [
        (START + number, messages[0]["model"]) for number, messages in enumerate(sent)
    ]


def test_a_burst_is_passed_on_as_soon_as_a_pipe_pauses():
    source, sink = os.pipe()
    os.write(sink, text(bursts(SWITCH)))
    batches = iter(LogReader([f"/dev/fd/{source}"]))
    assert [it.model for _ in range(2) for it in next(batches)] == ["KlikAanKlikUit-Switch"]
    os.close(sink)
    assert not any(batches)
    os.close(source)


def test_a_table_is_read_as_its_json_is_though_a_restart_repeats_its_header(tmp_path):
    messages = bursts(SWITCH, [SENSOR], [{"model": "emonTx-Energy", "node": 8}])
    (tmp_path / "log").write_bytes(text(messages))
    with (tmp_path / "log.csv").open("w") as file:
        writer = csv.DictWriter(file, list({name: 0 for message in messages for name in message}))
        for run in (messages[:4], messages[4:]):
            writer.writeheader()
            writer.writerows(run)
    assert len(read(tmp_path / "log")) == 3
    assert read(tmp_path / "log.csv") == read(tmp_path / "log")
