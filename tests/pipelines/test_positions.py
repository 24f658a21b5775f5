"""A moving listener's position, from GPX as loggers write it and from a stand-in for gpsd."""

import gzip
import json
import socket
import threading
import time
from contextlib import closing, suppress

import numpy as np
import pytest

from gr_rogue.cli import main
from gr_rogue.errors import InputError
from gr_rogue.formats.gpx import read_gpx
from gr_rogue.pipelines import positions
from mosquitto_broker import wait_until

#: 2027-01-15T08:00:00Z.
START = 1_800_000_000
GPX = """<?xml version="1.0" encoding="UTF-8"?>
<gpx version="1.1" creator="Café" xmlns="http://www.topografix.com/GPX/1/1">
 <metadata><time>2020-01-01T00:00:00Z</time></metadata>
 <wpt lat="1" lon="1"><time>2027-01-15T08:00:01Z</time></wpt>
 <trk><trkseg>
  <trkpt lat="0" lon="0"><time>2027-01-15T07:59:59Z</time></trkpt>
  <trkpt lat="52.0" lon="179.999"><ele>4</ele><time>2027-01-15T08:00:00Z</time></trkpt>
  <trkpt lat="9" lon="9"/>
  <trkpt lat="52.002" lon="-179.999"><time> 2027-01-15T09:00:20.000+01:00 </time></trkpt>
 </trkseg><trkseg>
  <trkpt lat="52.002" lon="-179.9989"><time>2027-01-15T08:10:00Z</time></trkpt>
  <trkpt lat="52.1" lon="-179.9"><time>2027-01-15T08:20:00Z</time></trkpt>
 </trkseg></trk>
</gpx>
"""


@pytest.fixture
def track(tmp_path):
    (path := tmp_path / "drive.gpx").write_text(GPX, "utf-8")
    return path


@pytest.mark.parametrize(
    "content",
    [
        GPX.encode("utf-8-sig"),
        b"\r\n" + GPX.replace("\n", "\r\n").encode(),
        GPX.replace("UTF-8", "UTF-16").encode("utf-16"),
        GPX.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        GPX.replace("1/1", "1/0").encode(),
        GPX.replace(" xmlns=", " other=").encode(),
        gzip.compress(GPX.encode(), mtime=0),
        GPX.replace("</trkseg></trk>\n</gpx>\n", '<trkpt lat="52').encode(),
    ],
    ids=range(8),
)
def test_gpx_is_read_however_it_was_saved(track, content):
    track.write_bytes(content)
    assert [(it.time - START, it.latitude) for it in read_gpx(track)] == [
        (0, 52),
        (20, 52.002),
        (600, 52.002),
        (1200, 52.1),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "cannot be read as GPX: it is empty"),
        (GPX[:400], "cannot be read as GPX"),
        (GPX.replace("UTF-8", "martian"), "cannot be read as GPX"),
        (GPX.replace("trkpt", "rtept"), "no track points with times"),
        (GPX.replace('"52.1"', '"95"'), "has no latitude"),
        (GPX.replace("08:20:00Z", "teatime"), "teatime"),
    ],
    ids=range(6),
)
def test_a_bad_gpx_file_is_named_with_the_cause(track, content, cause):
    track.write_text(content, "utf-8")
    with pytest.raises(InputError, match=f"drive.gpx.*{cause}"):
        read_gpx(track)


def test_a_route_bridges_short_gaps_and_halts_but_does_not_guess(track, caplog):
    route = positions.Route("drive", read_gpx(track))
    assert route(START - 3) == (52, 179.999)
    assert route(START + 15) == pytest.approx((52.0015, -179.9995), abs=1e-7)
    assert route(START + 300) == pytest.approx((52.002, -179.99895), abs=1e-5)
    assert [route(START + later_s) for later_s in (700, 800, 1300)] == [None] * 3
    assert len(caplog.messages) == 1


def test_listen_puts_the_track_into_its_statuses_and_refuses_one_of_another_day(track, tmp_path, capsys):
    noise = np.random.default_rng(0).normal(0, 0.01, 2 * 15 * 16_000).astype("f4")
    noise.tofile(recording := tmp_path / "van.cf32")
    log = tmp_path / "van.jsonl"
    words = ["listen", str(recording), "--rate", "16k", "--freq", "434M", "-o", str(log), "--position"]
    assert main([*words, str(track), "--start", str(START)]) == 0
    statuses = [it for it in map(json.loads, log.read_text().splitlines()) if it["type"] == "status"]
    assert len(statuses) == 2
    for it in statuses:
        assert it["latitude"] == pytest.approx(52 + (it["time"] - START) / 1e4, abs=1e-6)
    assert main([*words, str(track), "--start", str(START + 86400)]) != 0
    assert "but the samples begin at 2027-01-16 08:00:00 UTC" in capsys.readouterr().err
    assert main([*words, "gpsd://127.0.0.1:0"]) != 0
    assert "as a GPX file" in capsys.readouterr().err


class StandInGpsd(threading.Thread):
    """As gpsd_json(5) has it: a banner, and then nothing until a WATCH. Each client gets one of `scripts`."""

    def __init__(self, *scripts):
        super().__init__(daemon=True)
        self.server, self.scripts = socket.create_server(("127.0.0.1", 0)), scripts
        self.address = f"gpsd://127.0.0.1:{self.server.getsockname()[1]}"
        self.start()

    def run(self):
        with self.server, suppress(OSError):
            for script in self.scripts:
                with self.server.accept()[0] as link, link.makefile("rb") as requests:
                    link.sendall(b'{"class":"VERSION","release":"3.22","proto_major":3,"proto_minor":14}\r\n')
                    command, _, argument = requests.readline(82).rstrip(b";\r\n").partition(b"=")
                    if command == b"?WATCH" and json.loads(argument) == {"enable": True, "json": True}:
                        link.sendall(
                            b'{"class":"DEVICES","devices":[]}\r\n{"class":"WATCH","enable":true}\r\n'
                        )
                        link.sendall(b"".join(line + b"\r\n" for line in script))


def test_gpsd_is_followed_through_lost_fixes_bad_lines_and_a_restart(monkeypatch):
    monkeypatch.setattr(positions, "_RECONNECT_S", 0.01)
    monkeypatch.setattr(positions, "_FIX_HOLDS_S", 300)
    useless = [
        b'{"class":"TPV","device":"/dev/ttyACM0","mode":1,"lat":1.0,"lon":1.0}',
        b'{"class":"TPV","mode":3}',
        b'{"class":"TPV","mode":3,"lat":99.0,"lon":1.0}',
        b'{"class":"GST","mode":3,"lat":1.7,"lon":1.1}',
        b"\xff$GPGGA,",
    ]
    fix = b'{"class":"TPV","mode":2,"time":"2007-05-20T10:34:48.283Z","lat":46.498293,"lon":7.567411}'
    gpsd = StandInGpsd(useless, [*useless, fix, *useless])
    with closing(positions.open_route(gpsd.address, None)) as route:
        assert wait_until(lambda: route(time.time())) == (46.498293, 7.567411)
        gpsd.join()
        assert route(time.time()) == (46.498293, 7.567411)
        assert route(time.time() + 301) is None


def test_gpsd_is_sought_on_this_machine_unless_another_is_named(monkeypatch):
    monkeypatch.setattr(positions, "Gpsd", lambda *address: address)
    assert positions.open_route("gpsd", None) == ("127.0.0.1", 2947)
    assert positions.open_route("gpsd://[::1]:99", None) == ("::1", 99)
    with pytest.raises(InputError, match="is no address"):
        positions.open_route("gpsd://van:port", None)
