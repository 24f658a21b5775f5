import gzip
import json
import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gr_rogue.errors import InputError
from gr_rogue.formats.logs import LogWriter, runs
from gr_rogue.pipelines import logs as reader
from gr_rogue.pipelines.logs import LogReader
from gr_rogue.records import Observation, Status

START = 1_798_761_600.0
FIELDS = [
    {"listener": "north", "time": START + n, "carrier_hz": 433.92e6, "power_db": -40.5, "snr_db": 9.0}
    | {"modulation": "fsk"}
    for n in range(3)
]
CLEAN = [Observation(**fields) for fields in FIELDS]


def read(*paths):
    return [report for batch in LogReader(paths) for report in batch]


def heard(listener, times):
    return [Observation(listener=listener, time=time, carrier_hz=1e8, power_db=-9.0) for time in times]


def write(path, reports):
    writer = LogWriter(path)
    writer.write(reports)
    writer.close()
    return path


def lines(change=dict, **dumps):
    return "".join(json.dumps(change(fields), **dumps) + "\n" for fields in FIELDS)


def test_what_is_written_reads_back_and_is_appended_to(tmp_path):
    status = Status(listener="north", time=START, duration_s=10.0, center_hz=434e6, samp_rate=1e6)
    write(tmp_path / "log", CLEAN)
    assert read(write(tmp_path / "log", [status])) == [*CLEAN, status]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + lines(),
        lines().replace("\n", "\r\n"),
        "North roof, January\n\n" + lines().replace("\n", "\n\n"),
        lines().rstrip(),
        '{"type": "log", "version": 1.0}\r' + lines().replace("\n", "\r"),
        "[\n" + lines().replace("\n", ",\n") + "]",
        lines().replace("snr_db", "SNR_dB"),
        lines().replace("fsk", "FSK"),
        lines().upper().replace("NORTH", "north"),
        lines(lambda fields: {key: str(value) for key, value in fields.items()}),
        lines(lambda fields: fields | {"bitrate": float("nan"), "extra": [1]}),
        lines(lambda fields: fields | {"time": f"1 Jan 2027 00:00:0{fields['time'] - START:.0f}"}),
        '{"type": "comment", "text": "hello"}\n' + lines(),
    ],
)
def test_a_log_as_people_save_it_gives_the_clean_result(tmp_path, text):
    (tmp_path / "log").write_bytes(text.encode())
    assert read(tmp_path / "log") == CLEAN


def test_a_table_from_a_spreadsheet_is_a_log_too(tmp_path):
    rows = [f"north;2027-01-01 00:00:0{n};433920000;-40,5;9;FSK;;FALSE\r\n" for n in range(3)]
    header = "\ufeffRoof\r\nListener;Time;Carrier Hz;Power dB;SNR dB;Modulation;Emitter;Clipped\r\n"
    (tmp_path / "log.CSV").write_bytes((header + "".join(rows)).encode())
    assert read(tmp_path / "log.CSV") == CLEAN


def test_flags_that_have_been_through_floats_are_read(tmp_path):
    (tmp_path / "log.csv").write_text(
        "listener,time,carrier_hz,power_db,clipped\na,1,4e8,-9,0.0\na,2,4e8,-9,1.0\n"
    )
    assert [report.clipped for report in read(tmp_path / "log.csv")] == [False, True]


def test_a_cut_line_is_the_only_loss(tmp_path, caplog):
    path = tmp_path / "log"
    path.write_text(lines()[:-30])
    later = heard("north", [START + 9])
    assert read(write(path, later)) == CLEAN[:2] + later
    assert "skipped line 3: it is cut short" in caplog.text


def test_a_log_joined_to_a_cut_one_keeps_its_first_line(tmp_path):
    (tmp_path / "log").write_text(lines()[:40] + lines())
    assert read(tmp_path / "log") == CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"listener": "a", "time": 1, "power_db": 0}\n', "line 1: it has no `carrier_hz`"),
        (lines().replace("-40.5", '"loud"').encode(), "`power_db` must be a number, and is text"),
        (lines(lambda fields: fields | {"time": "01/02/2027"}).encode(), "ambiguous"),
        (lines().encode("utf-16"), "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b"x" * 3_000_000, "longer than the limit"),
        (b'{"type": "log", "version": 2}\n' + lines().encode(), "newer gr-rogue"),
        (b'{"time": "2027-01-01 00:00:00", "model": "Nexus-TH", "id": 1}\n', "-M level"),
    ],
    ids=range(8),
)
def test_a_file_with_no_usable_line_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "log")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("log.csv", "listener,time,carrier_hz,power_db\na,46412.41678,1e8,-3\n", "count of days"),
        ("log.xlsx", "PK", "save its sheet as CSV"),
        ("log.jsonl.xz", "7zXZ", "unpack it first"),
    ],
)
def test_what_a_spreadsheet_or_a_packer_has_made_of_a_log_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name)


def test_lines_from_the_system_s_journal_are_read_without_complaint(tmp_path, caplog):
    label = "Jan 25 10:00:10 roof gr-rogue[812]: "
    (tmp_path / "log").write_text("".join(label + line for line in lines().splitlines(keepends=True)))
    assert (read(tmp_path / "log"), caplog.text) == (CLEAN, "")


@pytest.mark.parametrize("content", ["", '{"type": "alert", "id": 1}\n'])
def test_a_log_with_nothing_to_judge_says_so(tmp_path, caplog, content):
    (tmp_path / "log").write_text(content)
    assert read(tmp_path / "log") == []
    assert "holds no observation" in caplog.text


def test_rtl_433_messages_become_observations_without_their_content(tmp_path):
    (tmp_path / "log").write_text(
        '{"time" : "2027-01-01T01:00:00+0100", "model" : "Nexus-TH", "id": 7.0, "channel": 1, "mod" : "ASK",'
        ' "temperature_C" : 20.5, "freq" : 433.912, "rssi" : -12.1, "snr" : 20.0, "noise" : -32.1}\n'
        '{"time" : "1798761601", "enabled" : 200, "stats" : []}\n'
        '{"time" : "1798761602", "model" : "Ford", "id" : "ab12", "mod" : "FSK", "listener" : "shed",'
        ' "freq1" : 433.95, "freq2" : 433.89, "rssi" : -3.0, "snr" : 30.0}\n'
    )
    assert [
        (o.listener, o.time, o.carrier_hz, o.modulation, o.power_db, o.emitter)
        for o in read(tmp_path / "log")
    ] == [
        ("rtl_433", START, 433.912e6, "ook", -12.1, "Nexus-TH/1/7"),
        ("shed", START + 2, 433.92e6, "fsk", -3.0, "Ford/ab12"),
    ]


@given(st.integers(1, 4), st.sampled_from(["apart", "joined", "shuffled"]), st.integers(0, 99))
def test_logs_in_any_layout_come_out_in_order_of_time(tmp_path_factory, count, layout, seed):
    rng, folder = random.Random(seed), tmp_path_factory.mktemp("logs")
    logs = [heard(f"L{n}", sorted(START + rng.uniform(0, 9000) for _ in range(150))) for n in range(count)]
    everything = [report for log in logs for report in log]
    if layout != "apart":
        logs = [rng.sample(everything, len(everything)) if layout == "shuffled" else everything]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runs, "_RUN_BYTES", 12_000)
        patch.setattr(reader, "_BATCH_REPORTS", 20)
        merged = read(*(write(folder / str(n), log) for n, log in enumerate(logs)))
    assert merged == sorted(everything, key=lambda report: report.time)


@pytest.mark.parametrize("error_s", [-1e9, -86400, 86400])
@pytest.mark.parametrize("in_one_log", [True, False])
def test_a_listener_with_a_wild_clock_stays_among_its_contemporaries(tmp_path, error_s, in_one_log):
    errors = {"a": 0, "b": 0, "wild": error_s}
    logs = [heard(name, [START + error + n for n in range(600)]) for name, error in errors.items()]
    if in_one_log:
        logs = [[report for together in zip(*logs, strict=True) for report in together]]
    merged = read(*(write(tmp_path / str(n), log) for n, log in enumerate(logs)))
    true_times = [report.time - errors[report.listener] for report in merged]
    assert len(merged) == 1800
    assert max(abs(time - START - n / 3) for n, time in enumerate(true_times)) < 20


def test_a_pipe_is_passed_on_before_it_ends():
    source, sink = os.pipe()
    os.write(sink, lines().encode())
    batches = iter(LogReader([f"/dev/fd/{source}"]))
    assert next(batches) == CLEAN
    os.close(sink)
    assert not any(batches)
    os.close(source)


@given(
    st.sampled_from(["snr_db", "emitter", "clipped", "modulation", "fsk"]),
    st.sampled_from([str.upper, str.title, " {}".format, "{} ".format, lambda name: "\\u0020" + name]),
    st.sampled_from([(",", ":"), (", ", ": "), (" , ", " : "), (",", "\t:")]),
    st.sampled_from([{}, {"Temp_C": 'Caf\xe9 "X": 1'}]),
    st.integers(0, 199),
)
def test_one_line_in_another_spelling_keeps_its_values(tmp_path_factory, word, respell, marks, extra, odd):
    fields = [FIELDS[0] | {"time": START + n, "emitter": "AA:B1", "clipped": True} for n in range(200)]
    text = [json.dumps(line | extra, separators=marks) + "\n" for line in fields]
    text[odd] = text[odd].replace(f'"{word}"', f'"{respell(word)}"')
    path = tmp_path_factory.mktemp("logs") / "log"
    path.write_text("".join(text))
    assert read(path) == [Observation(**line) for line in fields]


def through_a_pipe(content):
    source, sink = os.pipe()
    os.write(sink, content)
    os.close(sink)
    with os.fdopen(source):
        return read(f"/dev/fd/{source}")


@pytest.mark.parametrize("members", [1, 2, 7])
def test_gzip_gives_the_plain_result_whatever_its_name(tmp_path, members, monkeypatch):
    monkeypatch.setattr(runs, "_RUN_BYTES", 999)
    reports = heard("north", [START + n for n in range(3000)])
    plain = write(tmp_path / "plain", reports[1500:] + reports[:1500]).read_bytes()
    size = len(plain) // members + 1
    packed = b"".join(gzip.compress(plain[n : n + size]) for n in range(0, len(plain), size)) + bytes(9)
    (tmp_path / "packed").write_bytes(packed)
    assert read(tmp_path / "packed") == reports
    assert through_a_pipe(packed) == reports[1500:] + reports[:1500]


def test_a_table_may_be_compressed(tmp_path):
    rows = "".join(",".join(map(str, row)) + "\n" for row in [FIELDS[0], *map(dict.values, FIELDS)])
    (tmp_path / "log.csv.GZ").write_bytes(gzip.compress(rows.encode()))
    assert read(tmp_path / "log.csv.GZ") == CLEAN


def test_a_cut_gzip_log_is_read_as_far_as_it_goes(tmp_path, caplog):
    (tmp_path / "log.gz").write_bytes(gzip.compress(lines().encode(), compresslevel=0)[:-30])
    assert read(tmp_path / "log.gz") == CLEAN[:2]
    assert "gzip file that was cut short" in caplog.text


def test_a_damaged_gzip_log_and_a_bomb_are_refused(tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress(lines().encode(), 0).replace(b"-40.5", b"-90.5"))
    with pytest.raises(InputError, match="damaged gzip"):
        read(tmp_path / "log.gz")
    (tmp_path / "log.gz").write_bytes(gzip.compress(b" " * (1 << 22)) * 50)
    with pytest.raises(InputError, match="expands over 200-fold"):
        read(tmp_path / "log.gz")


def test_a_table_may_hold_statuses_with_decimal_commas(tmp_path):
    (tmp_path / "log.csv").write_text(
        "type;listener;time;duration_s;center_hz;samp_rate;lost_samples;latitude\n"
        "status;a;9,5;10;4e8;1e6;7;51,25\n"
    )
    fields = {"duration_s": 10, "center_hz": 4e8, "samp_rate": 1e6, "lost_samples": 7, "latitude": 51.25}
    assert read(tmp_path / "log.csv") == [Status(listener="a", time=9.5, **fields)]
