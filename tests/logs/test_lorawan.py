import csv
import json
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gr_rogue.errors import InputError
from gr_rogue.formats.logs import runs
from gr_rogue.pipelines.logs import LogReader
from gr_rogue.records import Observation, Status
from gr_rogue.site.store import reading
from household import feed, incidents, table
from uplinks import NOON, chirpstack, chirpstack_3, chirpstack_row, stamp, things_stack

AIRTIME_S = 0.051456
SHARED = {"time": NOON - AIRTIME_S, "duration_s": AIRTIME_S, "carrier_hz": 868.1e6, "bandwidth_hz": 125e3}
SHARED |= {"symbol_rate": 976.5625, "bitrate": 6835.9375, "length_bits": 351.8, "sweep_hz_per_s": 122070312.5}
SHARED |= {"modulation": "chirp", "emitter": "0102030405060708", "model": "acme probe"}
NO_BAND = {"duration_s": 0, "center_hz": 0, "samp_rate": 0}
CLEAN = [
    Observation(listener="00000000000000aa", power_db=-110, snr_db=0, **SHARED),
    Status(listener="00000000000000bb", time=SHARED["time"], latitude=52.1, longitude=5.2, **NO_BAND),
    Observation(listener="00000000000000bb", power_db=-70, snr_db=9.5, **SHARED),
]


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="log"):
        (tmp_path / name).write_text(text)
        return [report for batch in LogReader([tmp_path / name]) for report in batch]

    return read_text


@pytest.mark.parametrize(
    "event",
    [
        chirpstack(),
        chirpstack_row(),
        chirpstack_3(),
        things_stack(),
        {"result": things_stack()},
        {"name": "as.up.data.forward", "identifiers": [{}], "data": things_stack()},
    ],
)
def test_every_server_gives_the_same_reports_of_one_uplink(read, event):
    assert read(lines(event)) == CLEAN


def test_a_device_may_lack_a_model_and_an_eui(read):
    event = things_stack(version_ids={}) | {"end_device_ids": {"device_id": "cellar", "dev_eui": None}}
    assert [(it.emitter, it.model) for it in read(lines(event))[::2]] == 2 * [("cellar", None)]


def test_a_table_of_chirpstacks_database_gives_them_too(read, tmp_path):
    row = {name: json.dumps(it) if "_info" in name else it for name, it in chirpstack_row().items()}
    with (tmp_path / "rows").open("w") as file:
        csv.writer(file).writerows([row, row.values()])
    assert read((tmp_path / "rows").read_text(), "log.csv") == CLEAN


LAYOUTS = {
    "topics": lambda events: "".join(f"application/1/device/2/event/up {json.dumps(it)}\n" for it in events),
    "run together": lambda events: "".join(map(json.dumps, events)),
    "indented": lambda events: "\n".join(json.dumps(it, indent=2) for it in events),
    "indented and run together": lambda events: "".join(json.dumps(it, indent="\t") for it in events),
    "indented under topics": lambda events: "".join(f"a/b {json.dumps(it, indent=1)}\r\n" for it in events),
    "array": json.dumps,
    "indented array": lambda events: json.dumps(events, indent=4),
    "array without indents": lambda events: json.dumps(events, indent=0),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("run_bytes", [7, 1 << 18])
def test_events_may_be_laid_out_as_tools_save_them(read, layout, run_bytes, monkeypatch, caplog):
    events = [chirpstack(seconds) for seconds in range(3)]
    clean = read(lines(*events))
    monkeypatch.setattr(runs, "_RUN_BYTES", run_bytes)
    assert len(clean) == 7
    assert read(LAYOUTS[layout](events)) == clean
    assert not caplog.text


@given(st.floats(0, 1, exclude_max=True), st.sampled_from([None, 2]))
def test_an_event_that_was_cut_is_the_only_loss(tmp_path_factory, share, indent):
    cut, whole = (json.dumps(event, indent=indent) for event in (chirpstack(9), chirpstack()))
    path = tmp_path_factory.mktemp("logs") / "log"
    path.write_text(cut[: int(share * len(cut))] + "\n" + whole)
    assert [report for batch in LogReader([path]) for report in batch] == CLEAN


def test_an_event_appended_to_a_cut_line_is_kept(read, caplog):
    assert read("\n" + lines(things_stack())[:200] + lines(things_stack())) == CLEAN
    assert "skipped line 2" in caplog.text


# The first and third are what The Things Stack reports of such uplinks. The rest are by the data sheet.
@pytest.mark.parametrize(
    ("lora", "data", "airtime_s"),
    [
        ({}, "AA==", 0.046336),
        ({}, "", 0.046336),
        ({"spreadingFactor": 9}, 32 * "A", 0.267264),
        ({"spreadingFactor": 12}, 68 * "A", 2.793472),
        ({"spreadingFactor": 11}, "", 0.577536),
        ({"spreadingFactor": 8, "bandwidth": 500000}, "", 0.020608),
        ({"codeRate": "CR_4_8"}, "", 0.061696),
        ({"codeRate": "CR_LI_4_8"}, "", None),
    ],
)
def test_airtime_follows_from_the_data_rate_and_the_length(read, lora, data, airtime_s):
    heard = read(lines(chirpstack(**lora) | {"data": data}))[0]
    assert (heard.duration_s, heard.time) == (airtime_s, pytest.approx(NOON - (airtime_s or 0), abs=1e-6))


@pytest.mark.parametrize(
    ("more", "airtime_s"), [({"consumed_airtime": "0.056576s"}, 0.056576), ({"frm_payload": None}, None)]
)
def test_airtime_is_the_servers_if_it_gives_one_and_is_never_guessed(read, more, airtime_s):
    assert read(lines(things_stack(**more)))[0].duration_s == airtime_s


@pytest.mark.parametrize(
    ("chirpstacks", "things_stacks", "expected"),
    [
        ({"fsk": {"datarate": 50000}}, {"fsk": {"bit_rate": 50000}}, ("fsk", 0.00464, None, 50000)),
        (
            {"lrFhss": {"operatingChannelWidth": 137000}},
            {"lrfhss": {"operating_channel_width": 137000}},
            ("lr-fhss", None, 137000, 488.28125),
        ),
    ],
)
def test_other_modulations(read, chirpstacks, things_stacks, expected):
    for event in (
        chirpstack() | {"txInfo": {"frequency": 868800000, "modulation": chirpstacks}},
        things_stack(settings={"frequency": "868800000", "data_rate": things_stacks}),
    ):
        it = read(lines(event))[0]
        assert (it.modulation, it.duration_s, it.bandwidth_hz, it.bitrate, it.snr_db) == (*expected, None)


def without(event, *names):
    return {name: value for name, value in event.items() if name not in names}


def test_events_that_tell_of_no_further_burst_are_passed_over_in_silence(read, caplog):
    device = {"deviceInfo": chirpstack()["deviceInfo"], "time": stamp()}
    ids = without(things_stack(), "uplink_message")
    others = [
        device | {"devAddr": "01020304"},
        device | {"margin": 7, "batteryLevel": 50},
        device | {"level": "ERROR", "code": "UPLINK_CODEC"},
        device | {"gatewayId": "00000000000000aa", "txInfo": {"frequency": 869525000, "power": 27}},
        {"devEui": "0102030405060708", "fPort": 1, "data": "AA=="},
        chirpstack() | {"relayRxInfo": {"devEui": "0909090909090909"}},
        without(chirpstack_3(), "fPort", "fCnt", "data"),
        ids | {"join_accept": {"received_at": stamp()}},
        ids | {"downlink_sent": {"f_port": 1}},
        things_stack() | {"simulated": True},
        things_stack(rx_metadata=[{"gateway_ids": {"gateway_id": "relay"}, "relay": {}, "rssi": -50}]),
        {"name": "as.mqtt.connect", "identifiers": [{}]},
    ]
    assert read(lines(*others, chirpstack())) == CLEAN
    assert not caplog.text


def legacy(*times):
    heard = [{"gatewayID": f"{n:016x}", "rssi": -90, "time": it} for n, it in enumerate(times)]
    return without(chirpstack_3(), "publishedAt") | {
        "rxInfo": heard,
        "txInfo": {"frequency": 8.681e8, "dr": 5},
    }


def test_without_the_servers_time_the_gateways_outvote_a_wrong_clock(read):
    reports = read(lines(legacy("2000-01-01T00:00:00Z", None, stamp(), stamp(3600))))
    assert [report.time for report in reports] == 4 * [NOON]


def test_without_any_time_a_live_event_is_dated_as_it_comes():
    source, sink = os.pipe()
    os.write(sink, lines(legacy(None)).encode())
    os.close(sink)
    before = time.time()
    with os.fdopen(source):
        [heard] = [report for batch in LogReader([f"/dev/fd/{source}"]) for report in batch]
    assert before - 1e-6 <= heard.time <= time.time() + 1e-6


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (legacy(None), "has no time"),
        (without(chirpstack_3(), "rxInfo"), "names no gateway"),
        (chirpstack(spreadingFactor=99), "spreadingFactor"),
        (things_stack(settings=None), "field mask"),
        (things_stack(consumed_airtime="-1s"), "duration_s"),
    ],
)
def test_uplinks_that_cannot_be_used_are_refused_with_the_cause(read, event, cause):
    with pytest.raises(InputError, match=cause):
        read(lines(event))


def test_a_position_is_given_again_only_when_the_gateway_has_moved(read):
    events = [chirpstack(seconds) for seconds in range(4)]
    for event, latitude in zip(events, (52.1, 52.10003, 52.2, 999), strict=True):
        event["rxInfo"][1]["location"] = {"latitude": latitude, "longitude": 5.2}
    assert [it.latitude for it in read(lines(*events)) if isinstance(it, Status)] == [52.1, 52.2]


def test_a_site_places_its_gateways_expects_no_statuses_of_them_and_flags_a_newcomer(read, tmp_path):
    events = [chirpstack(seconds) for seconds in range(0, 4 * 3600, 410)]
    events += [chirpstack(seconds, "ff" * 8, spreadingFactor=12) for seconds in range(10_000, 14_000, 40)]
    feed(tmp_path / "site", read(lines(*events)), learn_s=7200)
    assert incidents(tmp_path / "site") == [("rogue", "ff" * 8, "open")]
    assert {row["model"] for row in table(tmp_path / "site", "observations")} == {"acme probe"}
    with reading(tmp_path / "site") as store:
        assert store.listeners.positions() == {"00000000000000bb": (52.1, 5.2)}
