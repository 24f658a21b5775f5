import csv
import json
import os
import struct
import tarfile
import threading
import time
from contextlib import suppress
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import wavfile

from gr_rogue.errors import InputError
from gr_rogue.radio.recordings import open_recording
from gr_rogue.radio.recordings.names import read_name

NEW_YEAR = 1_798_761_600
TONE = (0.9 * np.exp(0.1j * np.arange(1000))).astype(np.complex64)
PARTS = TONE.view(np.float32).astype(float)


def stored(dtype):
    if np.dtype(dtype).kind == "f":
        return PARTS.astype(dtype)
    limits = np.iinfo(dtype)
    return np.round(np.interp(PARTS, [-1, 1], [limits.min, limits.max + (limits.min < 0)])).astype(dtype)


def samples_of(recording, size=333):
    return np.concatenate([np.empty(0), *recording.chunks(size)])


def chunk(name, body, size=None):
    return name + struct.pack("<I", len(body) if size is None else size) + body + b"\0" * (len(body) % 2)


def wav(*, before=b"", after=b"", size=None, riff_size=None, magic=b"RIFF", bits=16, data=None):
    fmt = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 48000, 48000 * bits // 4, bits // 4, bits))
    body = b"WAVE" + before + fmt + chunk(b"data", data or stored("<i2").tobytes(), size) + after
    return chunk(magic, body, riff_size)


def write_sigmf(folder, captures, data=None, **overall):
    def core(fields):
        return {f"core:{key}": value for key, value in fields.items()}

    meta = {
        "global": core({"datatype": "cf32_le", "sample_rate": 100} | overall),
        "captures": [*map(core, captures)],
    }
    (folder / "a.sigmf-meta").write_text(json.dumps(meta))
    (folder / "a.sigmf-data").write_bytes(TONE.tobytes() if data is None else data)
    return folder / "a.sigmf-meta"


@pytest.mark.parametrize("spell", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    ("name", "samp_rate", "center_hz", "start_time"),
    [
        ("g001_433.92M_250k.cu8", 250e3, 433.92e6, None),
        ("g001_433MHz-1Msps.cu8", 1e6, 433e6, None),
        ("door 868,3MHz 1024ksps.cs16", 1024e3, 868.3e6, None),
        ("25.1_250k.cu8", 250e3, None, None),
        ("tech433_wh1080m.cu8", None, None, None),
        ("a_433.92M_2.4M.cu8", None, None, None),
        ("gqrx_20270101_000005_433920000_1800000_fc.raw", 1.8e6, 433.92e6, NEW_YEAR + 5),
        ("SDRSharp_20270101_000100Z_433920000Hz_IQ.wav", None, 433.92e6, NEW_YEAR + 60),
        ("HackRF_20270101_000000Z_433920kHz_IQ.wav", None, 433.92e6, NEW_YEAR),
        ("baseband_868300000Hz_13-14-15_02-01-2027.wav", None, 868.3e6, "2027-01-02 13:14:15"),
        ("RTL-SDR-20270102_131415-433_920MHz-1MSps.complex16s", 1e6, 433.92e6, "2027-01-02 13:14:15"),
        ("HackRF-433_920MHz-2_500MSps-2MHz.complex", 2.5e6, 433.92e6, None),
        ("a-f4.339200e+08-s2.000000e+06-t20270102131415.cfile", 2e6, 433.92e6, "2027-01-02 13:14:15"),
    ],
)
def test_names_are_read_in_any_letter_case(spell, name, samp_rate, center_hz, start_time):
    if isinstance(start_time, str):
        start_time = datetime.fromisoformat(start_time).timestamp()
    assert read_name(spell(name))[1:] == (samp_rate, center_hz, start_time)


def test_a_known_rate_tells_which_number_is_the_frequency():
    assert read_name("a_433.92M_2.4M.cu8", samp_rate=2.4e6).center_hz == 433.92e6


@pytest.mark.parametrize(
    ("extension", "dtype"),
    [
        *[("cu8", "u1"), ("CS8", "i1"), ("cs16", "<i2"), ("cf32", "<f4"), ("cfile", "<f4"), ("fc32", "<f4")],
        *[("complex", "<f4"), ("complex16s", "i1"), ("complex16u", "u1")],
        *[("complex32s", "<i2"), ("complex32u", "<u2")],
    ],
)
def test_raw_samples_are_scaled_to_full_scale_one(tmp_path, extension, dtype):
    stored(dtype).tofile(path := tmp_path / f"a_250k.{extension}")
    assert samples_of(open_recording(path)) == pytest.approx(TONE, abs=0.01)


@pytest.mark.parametrize(("datatype", "dtype"), [("ci16_be", ">i2"), ("cf32_be", ">f4"), ("ci32_le", "<i4")])
def test_sigmf_datatypes(tmp_path, datatype, dtype):
    path = write_sigmf(tmp_path, [], stored(dtype).tobytes(), datatype=datatype)
    assert samples_of(open_recording(path)) == pytest.approx(TONE, abs=1e-4)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_wav_files_that_scipy_writes(tmp_path, dtype):
    wavfile.write(tmp_path / "a.WAV", 48000, stored(dtype).reshape(-1, 2))
    recording = open_recording(tmp_path / "a.WAV")
    assert recording.samp_rate == 48000
    assert samples_of(recording) == pytest.approx(TONE, abs=0.01)


@pytest.mark.parametrize(
    "content",
    [
        wav(before=chunk(b"JUNK", b"odd"), after=chunk(b"LIST", b"x" * 5000)),
        wav(size=0, riff_size=36),
        wav(size=400, riff_size=436),
        wav(size=2**32 - 1, riff_size=2**32 - 1),
        wav(
            magic=b"RF64",
            riff_size=2**32 - 1,
            size=2**32 - 1,
            before=chunk(b"ds64", struct.pack("<QQQI", 4084, 4000, 1000, 0)),
            after=chunk(b"LIST", b"xxxx"),
        ),
        wav(bits=24, data=stored("<i4").view("u1").reshape(-1, 4)[:, 1:].tobytes()),
    ],
    ids=["other chunks", "unfinished", "stale", "piped", "rf64", "24 bits"],
)
def test_wav_headers_as_recorders_leave_them(tmp_path, content):
    (tmp_path / "a.wav").write_bytes(content)
    assert samples_of(open_recording(tmp_path / "a.wav")) == pytest.approx(TONE, abs=1e-4)


def test_auxi_chunk_gives_start_and_frequency(tmp_path):
    auxi = struct.pack("<8H16xI", 2027, 1, 5, 1, 0, 0, 7, 250, 433_920_000)
    (tmp_path / "a.wav").write_bytes(wav(before=chunk(b"auxi", auxi)))
    assert open_recording(tmp_path / "a.wav").captures[0][1:3] == (433.92e6, NEW_YEAR + 7.25)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16", "utf-8"])
def test_sdr_consoles_xml_gives_start_and_frequency(tmp_path, encoding):
    xml = f'<SDR-XML-Root><Definition Title="é" UTCSeconds="{NEW_YEAR}" RadioCenterFreq="5800000000"/>'
    (tmp_path / "a.wav").write_bytes(wav(before=chunk(b"auxi", xml.encode(encoding) + bytes(40))))
    assert open_recording(tmp_path / "a.wav").captures[0][1:3] == (5.8e9, NEW_YEAR)


@pytest.mark.parametrize(
    ("name", "notes", "dtype"), [("BBD_1.C16", "BBD_1.TXT", "<i2"), ("b.c8", "b.txt", "i1")]
)
def test_a_portapacks_text_file_gives_rate_and_frequency(tmp_path, name, notes, dtype):
    stored(dtype).tofile(tmp_path / name)
    (tmp_path / notes).write_bytes(b"\xef\xbb\xbfsample_rate=500000\r\ncenter_frequency = 433920000\r\n\r\n")
    recording = open_recording(tmp_path / name)
    assert (recording.samp_rate, recording.captures[0].center_hz) == (500e3, 433.92e6)
    assert samples_of(recording) == pytest.approx(TONE, abs=0.01)
    (tmp_path / notes).write_text("sample_rate=fast")
    with pytest.raises(InputError, match=f"sample_rate in {notes} is not a number"):
        open_recording(tmp_path / name)


def test_twelve_bits_in_sixteen_have_their_own_full_scale(tmp_path):
    np.rint(PARTS * 2048).astype("<i2").tofile(path := tmp_path / "a_250k.sc16q11")
    assert samples_of(open_recording(path)) == pytest.approx(TONE, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "peak", "rail", "full_scale"),
    [
        ("a", 4000, 2047, 2048),
        ("bladeRF", 900, 2047, 2048),
        ("a", 2047, 32767, 32768),
        ("bladerf", 9000, 32767, 32768),
    ],
)
def test_twelve_bits_are_known_by_their_clipping_or_by_name(tmp_path, caplog, name, peak, rail, full_scale):
    parts = np.random.default_rng(0).uniform(-peak, peak, 4000).round().clip(-rail - 1, rail)
    parts.astype("<i2").tofile(path := tmp_path / f"{name}_250k.cs16")
    assert samples_of(open_recording(path)).real == pytest.approx(parts[::2] / full_scale)
    assert ("give --format sc16q11" in caplog.text) == (peak == 2047)


CAPTURES = [
    {"sample_start": 0, "frequency": 1e6, "datetime": "2027-01-01T00:00:00Z"},
    {"sample_start": 200, "frequency": 3e6},
    {"sample_start": 500, "datetime": "2027-01-01T00:01:00.500000000Z"},
]


def test_captures_inherit_what_they_leave_out(tmp_path):
    recording = open_recording(write_sigmf(tmp_path, CAPTURES))
    assert [capture[:3] for capture in recording.captures] == [
        (0, 1e6, NEW_YEAR),
        (200, 3e6, NEW_YEAR + 2),
        (500, 3e6, NEW_YEAR + 60.5),
    ]
    assert [len(samples) for samples in recording.chunks(400)] == [200, 300, 400, 100]


def test_flags_move_all_captures_together(tmp_path):
    recording = open_recording(write_sigmf(tmp_path, CAPTURES), center_hz=11e6, start_time=0)
    assert [capture[1:3] for capture in recording.captures] == [(11e6, 0), (13e6, 2), (13e6, 60.5)]


def test_headers_and_trailers_among_sigmf_samples_are_skipped(tmp_path):
    data = b"abc" + TONE[:300].tobytes() + b"defgh" + TONE[300:].tobytes() + b"0123456789"
    captures = [{"sample_start": 50, "header_bytes": 3}, {"sample_start": 350, "header_bytes": 5}]
    path = write_sigmf(tmp_path, captures, data, trailing_bytes=10, offset=50)
    assert np.array_equal(samples_of(open_recording(path)), TONE)


@pytest.mark.parametrize(
    "name", ["a", "a.sigmf-data", "b.sigmf", "b.sigmf.gz", "C.SIGMF-META", "C.SIGMF-DATA"]
)
def test_a_sigmf_recording_opens_by_any_of_its_names(tmp_path, name):
    write_sigmf(tmp_path, CAPTURES, geolocation={"type": "Point", "coordinates": [144.9, -37.8]})
    for part in ("a.sigmf-meta", "a.sigmf-data"):
        (tmp_path / f"C{part[1:].upper()}").symlink_to(part)
    for archive_name, mode in (("b.sigmf", "w"), ("b.sigmf.gz", "w:gz")):
        with tarfile.open(tmp_path / archive_name, mode) as archive:
            for part in ("a.sigmf-data", "a.sigmf-meta"):
                archive.add(tmp_path / part, f"a/{part}")
    recording = open_recording(tmp_path / name)
    assert (recording.samp_rate, len(recording.captures), recording.position) == (100, 3, (-37.8, 144.9))
    assert np.array_equal(samples_of(recording), TONE)


def test_a_file_cut_short_keeps_its_whole_samples(tmp_path, caplog):
    recording = open_recording(write_sigmf(tmp_path, CAPTURES, TONE.tobytes()[: 8 * 300 + 5]))
    assert np.array_equal(samples_of(recording), TONE[:300])
    assert len(recording.captures) == 2
    assert "middle of a sample" in caplog.text


def test_an_undated_file_ended_when_it_was_written(tmp_path):
    TONE.tofile(path := tmp_path / "a_100sps.cf32")
    os.utime(path, (NEW_YEAR, NEW_YEAR))
    assert open_recording(path).captures[0][1:3] == (0, NEW_YEAR - 10)


@pytest.mark.parametrize(
    ("sample_format", "content"), [("cf32", TONE.tobytes()), ("wav", wav(size=0))], ids=["raw", "wav"]
)
def test_a_pipe_may_tear_samples_apart(tmp_path, sample_format, content):
    os.mkfifo(path := tmp_path / "pipe")

    def trickle():
        with path.open("wb", buffering=0) as pipe:
            for start in range(0, len(content), 37):
                pipe.write(content[start : start + 37])
                time.sleep(0)

    threading.Thread(target=trickle).start()
    recording = open_recording(path, samp_rate=1e3, sample_format=sample_format)
    assert recording.sample_count is recording.captures[0].time is None
    assert samples_of(recording) == pytest.approx(TONE, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.cu8", b"", "--rate"),
        ("a_250k.bin", b"", "--format"),
        ("a.sigmf-data", b"", "--rate 250k --format"),
        ("a_250k.cu8.gz", b"", "unpack"),
        ("a.wav", b"", "ends inside its WAV header"),
        ("a.wav", wav().replace(b"\1\0\2\0", b"\1\0\1\0", 1), "mono"),
        ("a.sigmf", b"x" * 2000, "tar archive"),
        ("a.sigmf-meta", b"[" * 100_000, "metadata cannot be read"),
        ("a.sigmf-meta", b'{"global": {}}', "a.sigmf-data, are missing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        open_recording(tmp_path / name)


@pytest.mark.parametrize(
    ("overall", "cause"), [({"datatype": "rf32_le"}, "complex"), ({"num_channels": 2}, "channels")]
)
def test_sigmf_that_is_not_one_complex_stream_is_refused(tmp_path, overall, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(write_sigmf(tmp_path, [], **overall))


@given(st.text(alphabet="0123456789_-.,kMHzspsgqrxfcZ", max_size=60))
def test_any_name_is_read_without_an_error(name):
    assert all(value is None or value >= 0 for value in read_name(name)[1:])


@given(st.integers(0, 43), st.binary(min_size=1, max_size=4))
def test_a_damaged_wav_header_gives_samples_or_a_refusal(tmp_path_factory, place, damage):
    path = tmp_path_factory.getbasetemp() / "damaged.wav"
    path.write_bytes(wav()[:place] + damage + wav()[place + len(damage) :])
    with suppress(InputError):
        recording = open_recording(path)
        assert len(samples_of(recording)) == recording.sample_count


def test_real_recordings_have_their_listed_length(data):
    with (data / "captures" / "manifest.csv").open() as manifest:
        for row in csv.DictReader(manifest):
            unnamed = row["path"].endswith(".bin")
            recording = open_recording(
                data / "captures" / row["path"],
                samp_rate=float(row["sample_rate"]) if unnamed or ".complex" in row["path"] else None,
                sample_format=row["format"] if unnamed else None,
            )
            assert recording.sample_count / recording.samp_rate == pytest.approx(
                float(row["duration_s"]), abs=1e-4
            )
