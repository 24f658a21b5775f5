import json
import signal
import socket
import subprocess

import numpy as np
import pytest

from flowgraph_parts import OFFSET_HZ, SAMP_RATE, START, fsk_bursts
from gr_rogue.errors import InputError
from gr_rogue.pipelines.listeners import open_listeners
from gr_rogue.radio.detection.detector import DEFAULT_FALSE_BURSTS_PER_MIN
from rtl_tcp_server import BURST_OFFSET_HZ, RtlTcpServer

STARTS_S = [0.3, 0.7]
CU8 = np.round(fsk_bursts(STARTS_S, 1).view("f4") * 127.5 + 127.5).astype("u1").tobytes()
DATED = ("--start", "2027-01-01")


@pytest.fixture
def recording(tmp_path):
    (tmp_path / "north_433.92M_250k.cu8").write_bytes(CU8)
    return tmp_path / "north_433.92M_250k.cu8"


def lines(text, kind="observation"):
    return [line for line in map(json.loads, text.splitlines()) if line["type"] == kind]


def test_stdout_holds_only_reports(run, recording):
    done = run("listen", recording, *DATED, "--name", "roof", "--position", "-37.8,144.9")
    heard = lines(done.stdout)
    assert [line["time"] - START for line in heard] == pytest.approx(STARTS_S, abs=0.003)
    assert heard[0]["carrier_hz"] == pytest.approx(433.92e6 + OFFSET_HZ, abs=1000)
    assert lines(done.stdout, "status")[0]["latitude"] == -37.8
    assert done.stderr == "roof: 2 observations in 1 s of cu8 at 250 kS/s around 433.92 MHz\n"


def test_the_false_burst_rate_defaults_to_the_detectors(run):
    assert f"default: {DEFAULT_FALSE_BURSTS_PER_MIN};" in " ".join(run("listen", "--help").stdout.split())


def test_a_log_is_appended_to_and_each_run_says_the_same(run, recording, tmp_path):
    for _ in range(2):
        assert not run("listen", recording, "-o", tmp_path / "log").stdout
    heard = lines((tmp_path / "log").read_text())
    assert len(heard) == 4
    assert heard[:2] == heard[2:]


def test_an_empty_recording_still_makes_the_log(run, recording, tmp_path):
    recording.write_bytes(b"")
    assert "holds no samples" in run("listen", recording, "-o", tmp_path / "log").stderr
    assert not lines((tmp_path / "log").read_text())


def test_annotations_spectrogram_and_clips(run, recording, tmp_path):
    meta, picture, clips = tmp_path / "a.sigmf-meta", tmp_path / "a.png", tmp_path / "clips"
    run("listen", recording, "--annotations", meta, "--spectrogram", picture, "--clips", clips)
    starts = [note["core:sample_start"] / SAMP_RATE for note in json.loads(meta.read_text())["annotations"]]
    assert starts == pytest.approx(STARTS_S, abs=0.003)
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert len(list(clips.rglob("*.sigmf-meta"))) == 2


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["--freq", "433M,868M"], 1, "cannot be scanned"),
        (["--format", "mp3"], 1, "not a format"),
        (["--position", "91,0"], 2, "latitude and longitude"),
        (["--spectrogram", "a.doc"], 2, "draws only"),
        (["-o", "/dev/full"], 1, "No space left"),
        (["-o", "north_433.92M_250k.cu8"], 1, "the recording itself"),
    ],
)
def test_a_mistake_gets_one_line_and_spoils_nothing(run, recording, monkeypatch, words, status, cause):
    monkeypatch.chdir(recording.parent)
    (line,) = run("listen", recording, *DATED, *words, status=status).stderr.splitlines()
    assert cause in line
    assert recording.read_bytes() == CU8


def test_standard_input_is_reported_as_it_comes_and_a_signal_ends_it_cleanly(program):
    words = [*program, "listen", "-", "--rate", "250k", "--format", "cu8", *DATED]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(CU8)
        process.stdin.flush()
        first = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
        assert lines(process.stdout.read(), "status")
    assert first["time"] == pytest.approx(START + STARTS_S[0], abs=0.003)


def test_a_radio_is_heard_on_its_frequency(program):
    with RtlTcpServer() as server:
        words = [*program, "listen", server.device, "--freq", "868M", "--rate", "250k"]
        with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
            heard = next(line for line in map(json.loads, process.stdout) if line["type"] == "observation")
            process.terminate()
            assert process.wait() == 0
    assert heard["carrier_hz"] == pytest.approx(868e6 + BURST_OFFSET_HZ, abs=1000)


def test_files_share_a_default_name_only_if_one_receiver_can_have_made_them(tmp_path):
    names = [
        "north.cu8",
        "gqrx_20270101_000000_1_250000_fc.raw",
        "gqrx_20270101_000100_1_250000_fc.raw",
        "gqrx_20270101_000100_2_250000_fc.raw",
    ]
    for name in names:
        (tmp_path / name).write_bytes(CU8)
    listeners = open_listeners([tmp_path / name for name in names], samp_rate=SAMP_RATE)
    machine = socket.gethostname().partition(".")[0]
    assert listeners.names == ["north", machine, machine, f"{machine}-2"]


def test_options_are_given_once_or_once_for_each_source(recording):
    listeners = open_listeners([recording] * 2, names=["a", "b"], bands_hz=[1e6, 2e6])
    assert listeners.names == ["a", "b"]
    assert [each.captures[0].center_hz for each in listeners.recordings] == [1e6, 2e6]
    with pytest.raises(InputError, match="--name once"):
        open_listeners([recording] * 3, names=["a", "b"])
