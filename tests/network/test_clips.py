"""Clips on their way from a listener to a hub, through a real broker."""

import time
from contextlib import closing

import msgspec
import numpy as np
import pytest

from gr_rogue.cli import main
from gr_rogue.network import clips
from gr_rogue.network.broker import Broker
from gr_rogue.network.connection import Connection
from gr_rogue.pipelines.clips import fetching_clips, find_worth
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.evidence.clips import FLAGGED, RAISING, ClipStore, find_clips
from gr_rogue.records import Observation
from gr_rogue.site.hub import Hub
from gr_rogue.site.store import reading
from mosquitto_broker import START, wait_until

SAMPLES = np.arange(400, dtype=np.complex64)


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    monkeypatch.setattr(clips, "ROUND_S", 0.05)
    monkeypatch.setattr(clips, "FIRST_REPEAT_S", 0.3)


@pytest.fixture
def shelf(tmp_path, cleanup):
    return lambda name: cleanup.enter_context(closing(ClipStore(tmp_path / name, quota_bytes=10**7)))


def heard(time, emitter=None, carrier_hz=434e6, duration_s=0.02):
    named = {"emitter": emitter, "duration_s": duration_s, "bandwidth_hz": 1e4}
    return Observation(listener="north", time=time, carrier_hz=carrier_hz, power_db=-30, **named)


def keep(shelf, observation, samples=SAMPLES):
    shelf.add(Burst(samples=samples, samp_rate=1e4, center_hz=434e6, time=observation.time), observation)
    return observation.listener, observation.time, observation.carrier_hz


def spy(cleanup, address):
    """Return a list that gets the arrival and size of each part of a clip, and its connection."""
    parts, topic = [], address.clip_topic("north")
    link = Connection(
        address,
        account="spy",
        on_connect=lambda: link.subscribe([topic]),
        on_message=lambda _, payload: parts.append((time.monotonic(), len(payload))),
    )
    link.open()
    cleanup.callback(link.close)
    wait_until(lambda: link.is_up)
    return parts, link


def test_a_hub_gets_its_rogue_s_clips_and_no_other_s(broker, shelf, cleanup, tmp_path):
    site, address, kept = tmp_path / "site", Broker.from_url(broker.url), shelf("north")
    neighbour = [heard(START + 10 * number, "meter") for number in range(200)]
    rogue = [heard(START + 1703.5 + 20 * number, "bug", 433.2e6, 0.4) for number in range(14)]
    keys = {it.time: keep(kept, it) for it in (*neighbour[-40:], *rogue)}
    with closing(Hub(site, learn_s=1200, window_s=60)) as hub:
        hub.push(sorted(neighbour + rogue, key=lambda it: it.time))
        hub.flush()
    with reading(site) as store:
        (alert,) = [it for it in store.alerts.all() if it.kind == "rogue"]
    before = [keys[it.time] for it in rogue if it.time <= alert.time]
    assert [
        find_worth(site, *key) for key in (before[-1], keys[rogue[-1].time], keys[neighbour[-1].time])
    ] == [
        RAISING,
        FLAGGED,
        0,
    ]
    with fetching_clips(address, site, 10**6):
        # It comes after the first wish has gone.
        wait_until(lambda: (site / "clips").is_dir())
        cleanup.callback(clips.ClipSharer(address, kept, name="north", bytes_per_s=1e6).close)
        wait_until(lambda: all(find_clips(site / "clips", before)) and any(site.glob("clips/*.raising")))
    with reading(site) as store:
        found = dict(zip(keys.values(), find_clips(store.clips_folder(), keys.values()), strict=True))
    assert {key[2] for key, path in found.items() if path} == {433.2e6}
    raising = found[before[-1]]
    assert (raising.read_bytes(), raising.with_suffix(".sigmf-data").read_bytes()) == kept.read(before[-1])
    for folder in (site / "clips", tmp_path / "north"):
        assert [it.stem for it in folder.glob("*.raising")] == [raising.stem]


def test_without_its_owner_s_leave_a_listener_keeps_what_is_wished_for_but_sends_nothing(
    broker, shelf, cleanup, tmp_path
):
    address, kept, fetched = Broker.from_url(broker.url), shelf("north"), shelf("hub")
    (parts, _), key = spy(cleanup, address), keep(kept, heard(START))
    cleanup.callback(clips.ClipFetcher(address, fetched, lambda: {key: RAISING}).close)
    with closing(clips.ClipSharer(address, kept, name="north", bytes_per_s=None)):
        wait_until(lambda: list((tmp_path / "north").glob("*.raising")))
        time.sleep(0.4)
    assert not parts


def test_a_clip_goes_in_parts_and_no_faster_than_its_owner_allows(broker, shelf, cleanup):
    address, kept, fetched = Broker.from_url(broker.url), shelf("north"), shelf("hub")
    (parts, _), key = spy(cleanup, address), keep(kept, heard(START), np.ones(30_000, np.complex64))
    began = time.monotonic()
    cleanup.callback(clips.ClipSharer(address, kept, name="north", bytes_per_s=200e3).close)
    cleanup.callback(clips.ClipFetcher(address, fetched, lambda: {key: FLAGGED}).close)
    wait_until(lambda: fetched.read(key) == kept.read(key) and len(parts) >= 5)
    arrivals, sizes = np.array(parts).T
    assert (sizes.cumsum() <= 200e3 * (arrivals - began)).all()


def test_a_hub_keeps_nothing_but_the_clips_that_it_asked_for(broker, shelf, cleanup, caplog):
    address, kept, fetched = Broker.from_url(broker.url), shelf("north"), shelf("hub")
    asked, other, last = (keep(kept, heard(START + number)) for number in range(3))
    cleanup.callback(clips.ClipFetcher(address, fetched, lambda: {asked: FLAGGED, last: FLAGGED}).close)
    _, link = spy(cleanup, address)

    def part(key, content):
        metadata, samples = kept.read(content)
        sizes = {"size": len(metadata + samples), "metadata": len(metadata), "offset": 0}
        return msgspec.msgpack.encode(
            clips.Part(version=1, time=key[1], carrier_hz=key[2], content=metadata + samples, **sizes)
        )

    def send_all():
        for payload in (b"\xc1 no part", part(other, other), part(asked, other), part(last, last)):
            link.publish(address.clip_topic("north"), payload)
        return fetched.has(last) and "malformed clip from 'north'" in caplog.text

    wait_until(send_all)
    assert not (fetched.has(asked) or fetched.has(other))


def test_sharing_needs_clips_and_a_broker(tmp_path, capsys):
    (path := tmp_path / "a_434M_250k.cu8").write_bytes(bytes(1000))
    assert main(["listen", str(path), "--share-clips", "20k/s"]) != 0
    assert "give --broker and --clips" in capsys.readouterr().err
