import itertools

import numpy as np
import pytest

from gr_rogue.errors import InputError
from gr_rogue.radio.devices.scanner import Chunk, Scanner, Timeline
from gr_rogue.radio.devices.settings import Settings, is_device

RATE = 2.4e6
BANDS = (315e6, 433.92e6, 868.3e6)


def scan(settings, duration_s, *, block, stale_samples):
    """Run a radio whose every sample holds the band, in MHz, on which it was really taken."""
    scanner = Scanner(settings, samp_rate=RATE)
    scanner.tuned(settings.bands_hz[0], 0.0)
    old_hz, new_hz, change_at = 100e6, settings.bands_hz[0], 131_072
    for first in range(0, int(duration_s * RATE), block):
        samples = np.full(block, new_hz / 1e6, np.complex64)
        samples[: max(0, change_at - first)] = old_hz / 1e6
        now = (first + block) / RATE
        chunk, next_band_hz = scanner.push(samples, now)
        if chunk:
            yield chunk
        if next_band_hz:
            old_hz, new_hz, change_at = new_hz, next_band_hz, first + block + stale_samples
            scanner.tuned(next_band_hz, now)


@pytest.mark.parametrize("block", [5000, 131_072])
def test_each_band_gets_its_dwell_in_turn_and_no_stale_sample(block):
    settings = Settings.checked("rtl=0", samp_rate=RATE, center_hz=BANDS, dwell_s=0.5)
    visits = []
    for band_hz, chunks in itertools.groupby(
        scan(settings, 4.5, block=block, stale_samples=4 * 131_072), key=lambda chunk: chunk.center_hz
    ):
        samples = np.concatenate([chunk.samples for chunk in chunks])
        assert (samples == np.complex64(band_hz / 1e6)).all()
        visits.append((band_hz, pytest.approx(len(samples) / RATE, abs=1e-5)))
    assert visits[:5] == [(band_hz, 0.5) for band_hz in BANDS + BANDS[:2]]


def test_one_band_is_never_left():
    settings = Settings.checked("rtl=0", samp_rate=RATE, dwell_s=0.1)
    timeline = Timeline()
    changes = [timeline.follow(chunk) for chunk in scan(settings, 3, block=50_000, stale_samples=0)]
    assert changes == ["break"] + ["same"] * (len(changes) - 1)


def test_a_reader_is_told_of_drift_gaps_losses_and_bands():
    def chunk(time, center_hz=1e6, lost=0):
        samples = np.zeros(1000, np.complex64)
        return Chunk(samples=samples, time=time, samp_rate=1000, center_hz=center_hz, lost=lost)

    chunks = [
        chunk(0),
        chunk(1.0006),
        chunk(2.0012),
        chunk(3.0012),
        chunk(3),
        chunk(4, lost=1),
        chunk(5, 2e6),
    ]
    assert list(map(Timeline().follow, chunks)) == [
        "break",
        "same",
        "trim",
        "same",
        "break",
        "break",
        "break",
    ]


@pytest.mark.parametrize(
    "source", ["rtl=0", "rtl_tcp=roof:1234,psize=9", "hackrf", "numchan=1 soapy=0,driver=x"]
)
def test_device_strings_are_known(source):
    assert is_device(source)


def test_files_are_not_devices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rtl=0").touch()
    assert not any(map(is_device, ["rtl=0", "-", "", "rate=250k.cu8", "rtl.cu8"]))


@pytest.mark.parametrize(
    ("device", "settings", "cause"),
    [
        ("", {}, "no kind of radio"),
        ("rtl_tpc=roof", {}, "no kind of radio"),
        ("rtl=0", {"samp_rate": 500e3}, "cannot sample at 500 kS/s"),
        ("rtl_tcp=roof", {"samp_rate": 4e6}, "cannot sample at 4 MS/s"),
        ("hackrf", {"center_hz": [433e6, -1]}, "center_hz must be positive"),
        ("hackrf", {"gain_db": float("nan")}, "gain_db"),
    ],
)
def test_impossible_settings_are_refused_before_any_radio_is_opened(device, settings, cause):
    with pytest.raises(InputError, match=cause):
        Settings.checked(device, **settings)


def test_a_slow_dongle_gets_short_transfers_unless_the_user_chose():
    assert Settings.checked("rtl=1", samp_rate=250e3).osmosdr_arguments == "rtl=1,buflen=16384,buffers=32"
    assert Settings.checked("rtl=1,buffers=4").osmosdr_arguments == "rtl=1,buffers=4"


def test_a_driver_that_osmosdr_lacks_is_refused():
    remarks = "gr-osmosdr 0.2.0.0\nbuilt-in source types: file rtl rtl_tcp rfspace \n"
    for device in ("rtl=0", "netsdr=roof"):
        Settings.checked(device).require_driver(remarks)
    with pytest.raises(InputError, match="no sdrplay driver"):
        Settings.checked("sdrplay=0").require_driver(remarks)


@pytest.mark.parametrize(("true_rate", "warnings"), [(2.048e6, 0), (2.4e6, 1)])
def test_a_server_that_ignores_the_rate_is_noticed_once(caplog, true_rate, warnings):
    scanner, block = Scanner(Settings.checked("rtl_tcp=roof"), samp_rate=2.048e6), np.zeros(131_072)
    for number in range(2000):
        scanner.push(block, number * len(block) / true_rate)
    assert caplog.text.count("delivers 2.4 MS/s") == len(caplog.messages) == warnings
