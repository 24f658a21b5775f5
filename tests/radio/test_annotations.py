"""Annotations and pictures of what was found in a recording."""

import json
import tracemalloc

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.io import wavfile
from scipy.signal import spectrogram
from sigmf import sigmffile

from gr_rogue.errors import InputError
from gr_rogue.radio.evidence.annotations import write_annotations
from gr_rogue.radio.evidence.spectrogram import draw_spectrogram, peak_spectra
from gr_rogue.radio.recordings import open_recording
from gr_rogue.records import Observation

START = 1798761600.0
SAMPLES = (np.random.default_rng(0).normal(0, 0.01, 100_000).astype(np.float32)).view(np.complex64)
USERS_OWN = {
    "global": {
        "core:datatype": "cf32_le",
        "core:sample_rate": 100000,
        "core:version": "1.0.0",
        "core:author": "Zoë",
        "lab:serial": 2**70,
    },
    "captures": [
        {"core:sample_start": 0, "core:frequency": 433e6, "core:datetime": "2027-01-01T00:00:00Z"},
        {"core:sample_start": 30000, "core:frequency": 868e6, "core:datetime": "2027-01-01T01:00:00Z"},
    ],
    "annotations": [{"core:sample_start": 20000, "core:label": "mine", "lab:note": [1, None]}],
}


def seen(after_s=0.1, carrier_hz=433.02e6, **fields):
    fields = {"duration_s": 0.05, "bandwidth_hz": 8e3, "power_db": -20.0} | fields
    return Observation(listener="roof", time=START + after_s, carrier_hz=carrier_hz, **fields)


def raw(path, samples=SAMPLES):
    samples.tofile(path)
    return open_recording(path, samp_rate=100e3, center_hz=433e6, start_time=START)


def own_sigmf(folder, metadata=USERS_OWN):
    SAMPLES.tofile(folder / "mine.sigmf-data")
    (folder / "mine.sigmf-meta").write_text(json.dumps(metadata))
    return folder / "mine.sigmf-meta"


def places(path):
    fields = ("sample_start", "sample_count", "freq_lower_edge", "freq_upper_edge")
    entries = json.loads(path.read_bytes())["annotations"]
    return [
        tuple(entry[f"core:{field}"] for field in fields) for entry in entries if "core:generator" in entry
    ]


def test_a_raw_file_becomes_valid_sigmf_without_being_copied(tmp_path):
    observations = [seen(0.48), seen(modulation="fsk", symbol_rate=9600.0, snr_db=12.0)]
    path = write_annotations(tmp_path / "found.v2", raw(tmp_path / "a.cf32"), observations)
    annotated = sigmffile.fromfile(str(path))
    annotated.validate()
    assert np.array_equal(annotated.read_samples(), SAMPLES)
    assert (tmp_path / "found.v2.sigmf-data").is_symlink()
    assert places(path) == [(10000, 5000, 433.016e6, 433.024e6), (48000, 2000, 433.016e6, 433.024e6)]
    assert [entry["core:label"] for entry in annotated.get_annotations()] == ["FSK 9.6 kBd", "burst"]


def test_samples_behind_a_header_are_converted_and_can_be_annotated_again(tmp_path):
    wavfile.write(tmp_path / "a.wav", 100_000, SAMPLES.view(np.float32).reshape(-1, 2))
    recording = open_recording(tmp_path / "a.wav", center_hz=433e6, start_time=START)
    for _ in range(2):
        path = write_annotations(tmp_path / "a.sigmf-meta", recording, [seen()])
    assert np.array_equal(sigmffile.fromfile(str(path)).read_samples(), SAMPLES)
    assert len(places(path)) == 1


def test_the_users_own_metadata_keeps_all_that_it_had(tmp_path):
    path = own_sigmf(tmp_path)
    path.chmod(0o600)
    write_annotations(path, open_recording(path), [seen(0.2)])
    write_annotations(path, open_recording(path), [seen(), seen(3600.1, 867.99e6)])
    after = json.loads(path.read_bytes())
    assert after | {"annotations": after["annotations"][1:2]} == USERS_OWN
    assert places(path) == [(10000, 5000, 433.016e6, 433.024e6), (40000, 5000, 867.986e6, 867.994e6)]
    assert path.stat().st_mode & 0o777 == 0o600


def test_boxes_go_by_the_files_own_numbering_and_frequency(tmp_path):
    capture = {"core:sample_start": 700, "core:frequency": 100e6}
    path = own_sigmf(tmp_path, {"global": USERS_OWN["global"] | {"core:offset": 700}, "captures": [capture]})
    write_annotations(path, open_recording(path, center_hz=433e6, start_time=START), [seen()])
    assert places(path) == [(10700, 5000, 100.016e6, 100.024e6)]


@pytest.mark.parametrize("taken", ["recording", "samples", "text"])
def test_a_name_that_belongs_to_something_else_is_refused(tmp_path, taken):
    path = own_sigmf(tmp_path)
    if taken == "samples":
        path.unlink()
    elif taken == "text":
        path.write_text("my notes")
    recording = raw(tmp_path / "other.cf32", SAMPLES[::-1])
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(InputError, match="choose another name"):
        write_annotations(path, recording, [seen()])
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_short_burst_shows_at_its_place_and_power_in_a_long_file_in_little_memory(tmp_path):
    samples = np.tile(SAMPLES, 120)
    samples[4_502_000:][:1000] += 0.5 * np.exp(2j * np.pi * -0.25 * np.arange(1000))
    samples[1000:1010] = np.nan
    recording = raw(tmp_path / "long.cf32", samples)
    tracemalloc.start()
    power_db = peak_spectra(recording)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.unravel_index(power_db.argmax(), power_db.shape) / np.array(power_db.shape) == pytest.approx(
        [0.75, 0.25]
    )
    assert power_db.max() == pytest.approx(-6.02, abs=0.1)
    assert peak_bytes < samples.nbytes / 2


def test_every_frame_of_a_file_counts_as_in_scipys_spectrogram(tmp_path):
    # One chunk and a part of another, and in each a last batch of frames that is not full.
    samples = np.random.default_rng(1).normal(0, 0.1, 2 * 150_001).astype(np.float32).view(np.complex64)
    power_db = peak_spectra(raw(tmp_path / "a.cf32", samples))
    shape = {"window": np.hanning(512), "noverlap": 512 - 62, "detrend": False, "scaling": "spectrum"}
    *_, power = spectrogram(samples, return_onesided=False, **shape)
    assert power_db.max(axis=0) == pytest.approx(10 * np.log10(np.fft.fftshift(power.max(axis=1))), abs=0.01)
    assert power_db[-1] == pytest.approx(10 * np.log10(np.fft.fftshift(power[:, -2:].max(axis=1))), abs=0.01)


def test_the_box_is_drawn_around_the_burst(tmp_path):
    samples = SAMPLES.copy()
    samples[30_000:35_000] += np.exp(2j * np.pi * 0.2 * np.arange(5000))
    draw_spectrogram(tmp_path / "a.PNG", raw(tmp_path / "$a_{.cf32", samples), [seen(0.3)])
    red, green, blue, _ = imread(tmp_path / "a.PNG")[50:600, 100:1300].transpose(2, 0, 1)
    box = np.argwhere((green > 0.7) & (red < 0.5))
    burst = np.argwhere((red > 0.9) & (green > 0.9) & (blue < 0.8))
    assert (box.min(axis=0) < burst.min(axis=0)).all()
    assert (burst.max(axis=0) < box.max(axis=0)).all()
    assert np.ptp(box[:, 1]) < 1.2 * np.ptp(burst[:, 1])


@pytest.mark.parametrize("samples", [SAMPLES[:3], np.zeros(500, np.complex64)], ids=["tiny", "zeros"])
def test_a_file_with_nothing_to_show_still_gets_a_picture(tmp_path, samples):
    draw_spectrogram(tmp_path / "a.png", raw(tmp_path / "a.cf32", samples), [])
    assert imread(tmp_path / "a.png").shape[:2] == (700, 1500)


def test_a_comment_holds_what_was_measured(tmp_path):
    path = write_annotations(
        tmp_path / "out", raw(tmp_path / "x.cf32"), [seen(modulation="fsk", clipped=True)]
    )
    assert json.loads(path.read_bytes())["annotations"][0]["core:comment"] == (
        "Burst length 50 ms, Carrier 433.02 MHz, Bandwidth 8 kHz, Keying fsk, Power -20 dBFS, clipped"
    )
