"""Walking up to one emitter."""

import json

import numpy as np
import pytest
from msgspec.structs import replace

import rtl_tcp_server as rtl
from gr_rogue.cli import main
from gr_rogue.cli.hunt import describe
from gr_rogue.hunting.meter import Meter
from gr_rogue.hunting.recognition import Recogniser, Suspect
from gr_rogue.pipelines.hunting import Hunt
from gr_rogue.radio.listener import Listener
from gr_rogue.records import Emitter, Observation
from gr_rogue.site.hunts import read_meter
from household import START, feed, table
from rtl_tcp_session import Session
from spectrum import Spectrum, Transmitter, beacon

RATE, CENTER_HZ = 250e3, 433.92e6


def bursts(hz, period_s, first_s, end_s, **traits):
    traits = {"duration_s": 0.05, "bandwidth_hz": 20e3, "symbol_rate": 4800.0, "modulation": "fsk"} | traits
    return [
        Observation(listener="a", time=time, carrier_hz=hz, power_db=-30.0, **traits)
        for time in np.arange(first_s, end_s, period_s).tolist()
    ]


def suspect(heard, **fields):
    traits = {
        name: getattr(heard[0], name) for name in ("carrier_hz", "duration_s", "bandwidth_hz", "symbol_rate")
    }
    seen = {"first_seen": 0, "last_seen": heard[-1].time, "transmissions": len(heard)}
    period_s = heard[1].time - heard[0].time
    return Suspect.of(Emitter(track=1, emitter="E1", period_s=period_s, **traits, **seen | fields), heard)


@pytest.mark.parametrize("ppm", [-90, 0, 40])
def test_the_quarry_is_told_from_its_twins_and_from_strangers_with_another_crystal(ppm):
    senders = {
        "quarry": bursts(433.92e6, 30, 3, 1500),
        "twin on its carrier": bursts(433.92e6, 31, 20, 1500),
        "twin beside it": bursts(433.935e6, 30, 12, 1500),
        "other": bursts(433.88e6, 17, 1, 1500, duration_s=0.2, symbol_rate=1000.0),
    }
    quarry, *others = (suspect([it for it in own if it.time < 900]) for own in senders.values())
    senders["stranger"] = bursts(433.92e6, 23, 7, 1500, duration_s=0.012, symbol_rate=19200.0)
    recogniser = Recogniser(quarry, others)
    walk = sorted((it.time, who, it) for who, own in senders.items() for it in own if 1000 < it.time < 1300)
    taken = [
        who
        for _, who, it in walk
        if recogniser.chance(replace(it, carrier_hz=it.carrier_hz * (1 + ppm * 1e-6))) > 0.5
    ]
    assert taken == ["quarry"] * 10


def test_the_meter_tells_the_trend_and_what_is_due_and_passes_over_repeats():
    heard = bursts(433.92e6, 30, 0, 300)
    meter = Meter.of(suspect(heard))
    readings = [
        meter.read(replace(it, power_db=db), 1.0) for it, db in zip(heard, (-40, -39, -30, -50), strict=False)
    ]
    assert [it.trend for it in readings] == [None, "steady", "stronger", "weaker"]
    assert meter.read(replace(heard[3], time=90.2), 1.0) is None
    assert (readings[-1].next_time, meter.due_in_s(100), meter.due_in_s(175)) == (120, 20, 5)
    assert "-50.0 dB -13.7 weaker" in describe(readings[-1])


def record(transmitters, seconds, ppm=0.0):
    spectrum, dongle = Spectrum(transmitters, ppm=ppm), rtl.Dongle(CENTER_HZ, RATE, 40.0)
    return b"".join(spectrum(dongle, float(second), int(RATE)) for second in range(seconds))


def test_the_command_follows_a_walk_and_warns_of_clipping(tmp_path, capfd, caplog):
    def street():
        quarry = beacon(433.97e6, 25, "fsk", start=0.5, on_s=0.06, period_s=3, end=30)
        return quarry, beacon(433.86e6, 30, "ook", start=1.5, on_s=0.15, period_s=2, end=30)

    samples = ((np.frombuffer(record(street(), 24), np.uint8) - np.float32(127.5)) / 128).view(np.complex64)
    listener = Listener(name="roof", samp_rate=RATE, center_hz=CENTER_HZ, start_time=START)
    feed(site := tmp_path / "site", listener.push(samples) + listener.flush())
    [emitter] = [row["emitter"] for row in table(site, "emitters") if row["modulation"] == "fsk"]

    quarry, other = street()
    quarry.extra_db = [-10, 0, 10, 35]
    (walk := tmp_path / "walk_433.92M_250k.cu8").write_bytes(record([quarry, other], 12, ppm=45))
    assert main(["hunt", str(site), emitter, str(walk)]) == 0
    readings = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    assert np.diff([it["power_db"] for it in readings[:3]]) == pytest.approx([10, 10], abs=1)
    assert [it["clipped"] for it in readings] == [False, False, False, True]
    assert readings[1]["next_time"] == pytest.approx(readings[2]["time"], abs=0.01)
    assert "the receiver clips" in caplog.text
    assert (len(read_meter(site).readings), read_meter(site).alive) == (4, None)

    assert main(["hunt", str(site), emitter, str(walk), "--freq", "868M"])
    assert "covers 867.875 MHz to 868.125 MHz" in capfd.readouterr().err


def test_the_gain_falls_as_a_carrier_comes_close_and_the_readings_go_on_rising(monkeypatch):
    traits = {"carrier_hz": 446e6, "bandwidth_hz": 5.6e3, "modulation": "fm", "continuous": True}
    hunt = Hunt(
        Suspect.of(Emitter(track=1, emitter="E1", first_seen=0, last_seen=0, transmissions=1, **traits), []),
        [],
    )
    radio = hunt.open("rtl_tcp", center_hz=None, samp_rate=1e6)
    spectrum = Spectrum([Transmitter(446e6, 40, "fm", 0, [0, 3], [3, 99], [0, 40])])
    given = {"center_hz": radio.settings.bands_hz, "samp_rate": 1e6, "gain_db": 32.8}
    chunks = Session(spectrum, plan=hunt._visits, **given).until(12)

    def take(timeout_s):
        radio._is_stopped = (chunk := next(chunks, None)) is None
        return chunk

    monkeypatch.setattr(radio._supervisor, "take", take)
    readings = [reading for some in hunt.follow(radio) for reading in some]
    assert any(it.clipped for it in readings)
    assert not readings[-1].clipped
    assert readings[-1].power_db - readings[0].power_db == pytest.approx(40, abs=1.5)


@pytest.mark.parametrize(("keying", "width_hz"), [("cw", 900.0), ("fm", 6e3)])
def test_a_lasting_signal_is_known_by_its_bare_carrier_far_off_and_a_slow_walk_shows(keying, width_hz):
    traits = {"symbol_rate": None, "duration_s": 1.0, "continuous": True}
    known = bursts(446e6, 1, 0, 60, bandwidth_hz=width_hz, modulation=keying, **traits)
    pauses = [replace(it, modulation="cw") if place % 3 == 2 else it for place, it in enumerate(known)]
    quarry = suspect(pauses, continuous=True, modulation=keying)
    recogniser, meter = Recogniser(quarry, []), Meter.of(quarry)
    for it in bursts(446e6 * (1 + 130e-6), 1, 900, 915, bandwidth_hz=100.0, modulation="cw", **traits):
        assert recogniser.chance(it) > 0.5 > recogniser.chance(replace(it, carrier_hz=446.15e6))
        reading = meter.read(replace(it, power_db=(it.time - 1000) / 2), 1.0)
    assert reading.trend == "stronger"


@pytest.mark.parametrize("off_hz", [12.5e3, 25e3, 50e3])
def test_a_bare_carrier_nearby_is_not_a_radio_that_never_pauses(off_hz):
    traits = {"symbol_rate": None, "duration_s": 1.0, "continuous": True}
    known = bursts(446e6, 1, 0, 60, bandwidth_hz=6e3, modulation="fm", **traits)
    recogniser = Recogniser(suspect(known, continuous=True, modulation="fm"), [])
    for it in bursts(446e6 + off_hz, 1, 900, 915, bandwidth_hz=100.0, modulation="cw", **traits):
        assert recogniser.chance(it) < 0.5
