"""Each parser that we wrote, on damaged input: a result or an InputError, in bounded time and memory."""

import copy
import io
import json
import math
import tracemalloc
import wave
import zipfile
from contextlib import closing, contextmanager, suppress

import msgspec
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gr_rogue.errors import InputError
from gr_rogue.learning.model import Model
from gr_rogue.learning.training import train_model
from gr_rogue.network import batches
from gr_rogue.network.broker import Broker
from gr_rogue.pipelines.logs import LogReader
from gr_rogue.radio.recordings import open_recording
from gr_rogue.records import Report
from gr_rogue.site.hub import Hub
from gr_rogue.site.store import Store
from mosquitto_broker import START, observations, status
from uplinks import chirpstack, chirpstack_3, chirpstack_row, things_stack

pytestmark = pytest.mark.timeout(120)

MEMORY_CAP_BYTES = 64 << 20
REPORTS = msgspec.to_builtins([*observations(2), status(START)])
RTL_433 = {
    "time": "2027-01-15 08:00:00",
    "model": "Nexus-T",
    "id": 7,
    "mod": "ASK",
    "freq": 433.9,
    "rssi": -9,
}
BATCH = {"version": 1, "run": "r", "first": 1, "last": 3, "more": False, "reports": REPORTS}
SIGMF = {
    "global": {"core:datatype": "cu8", "core:sample_rate": 250e3, "core:version": "1.0.0"},
    "captures": [
        {"core:sample_start": 0, "core:frequency": 433.92e6, "core:datetime": "2027-01-15T08:00:00Z"},
        {"core:sample_start": 99, "core:frequency": 868.3e6, "core:header_bytes": 0},
    ],
    "annotations": [],
}

ODD_VALUES = st.sampled_from(
    [None, True, 0, -1, 0.5, 1e-320, 1e11, 1e308, 2**63, 10**400, math.nan, math.inf, [], {}, [[0]], {"a": 0}]
) | st.sampled_from(
    ["", " ", "0", "nan", "1e999", "\0", "\ud800", "9" * 5000, "0001-01-01", "9999-12-31 23:59"]
)
ODD_BYTES = st.sampled_from(
    [b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0" * 4, b"\n", b'"', b"[" * 5000, b"9" * 5000]
)


def places(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


@st.composite
def altered(draw, tree):
    """A JSON tree with a few values replaced or removed."""
    tree = copy.deepcopy(tree)
    for _ in range(draw(st.integers(1, 3))):
        if found := list(places(tree)):
            parent, key = found[draw(st.integers(0, len(found) - 1))]
            parent[key] = copy.deepcopy(draw(ODD_VALUES))
            if draw(st.integers(0, 5)) == 5:
                del parent[key]
    return tree


@st.composite
def damaged(draw, data):
    """Bytes with a few stretches overwritten, inserted or cut off."""
    for _ in range(draw(st.integers(1, 3))):
        start, patch = draw(st.integers(0, len(data))), draw(st.binary(max_size=4) | ODD_BYTES)
        data = data[:start] + patch + data[start + draw(st.sampled_from([len(patch), 0, 1, len(data)])) :]
    return data


def spoiled(tree, encode=lambda tree: json.dumps(tree).encode()):
    return altered(tree).map(encode) | damaged(encode(tree))


@contextmanager
def refused_or_read():
    tracemalloc.start()
    try:
        with suppress(InputError):
            yield
        assert tracemalloc.get_traced_memory()[1] < MEMORY_CAP_BYTES
    finally:
        tracemalloc.stop()


def assert_sound(reports):
    assert msgspec.json.decode(msgspec.json.encode(reports), type=list[Report]) == reports


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing")


@given(spoiled(BATCH))
def test_batches(payload):
    with refused_or_read():
        reports = batches.decode(payload, batches.Batch).read("south")
        assert_sound(reports)
        assert {report.listener for report in reports} <= {"south"}


EXTREMES = {
    "time": [0, 1e-300, START - 1e6, START + 1e6, 1e11],
    "duration_s": [0, 1e-300, 1e15],
    "carrier_hz": [-1e12, 0, 1e-300, 1e12],
    "center_hz": [-1e12, 0, 1e12],
    "emitter": ["\0", "E1", "x" * 200],
    "modulation": ["\0", "x" * 200],
    "continuous": [True],
    "lost_samples": [2**62],
    "spool_bytes": [2**62],
    **{
        field: [0, 1e-300, 1e15]
        for field in ("bandwidth_hz", "symbol_rate", "bitrate", "length_bits", "samp_rate")
    },
    **{field: [-1000, 1000] for field in ("power_db", "snr_db", "noise_db")},
}
EXTREME_FIELDS = st.lists(
    st.sampled_from([(field, value) for field, values in EXTREMES.items() for value in values]), max_size=4
).map(dict)


def push_beside_an_honest_listener(site, fields):
    with closing(Hub(site, learn_s=200, window_s=10)) as hub:
        for time in np.arange(START, START + 400, 10).tolist():
            honest = [*observations(2, start=time, step_s=5), status(time)]
            odd = [report | fields for report in msgspec.to_builtins(honest)]
            payload = msgspec.json.encode(BATCH | {"reports": odd})
            hub.push(honest + batches.decode(payload, batches.Batch).read("odd"))
        hub.flush()


@settings(max_examples=15)
@given(fields=EXTREME_FIELDS)
def test_reports_at_their_limits_cannot_stop_the_hub(tmp_path_factory, fields):
    """A batch that did would stop it at every start, since its listener sends it again."""
    site = tmp_path_factory.mktemp("site")
    push_beside_an_honest_listener(site, fields)
    with Store(site) as store:
        assert store.state().observations > 80


@given(damaged(b"mqtts://ann@[::1]:8883/harbour"))
@example(b"mqtt://roof/\xff")
def test_broker_urls(url):
    with refused_or_read():
        broker = Broker.from_url(url.decode(errors="surrogateescape"))
        assert broker.batch_topic("north").count("/") == 3


@given(
    spoiled([*REPORTS, RTL_433], lambda lines: "\n".join(map(json.dumps, lines)).encode())
    | spoiled(
        [chirpstack(), chirpstack_3(), chirpstack_row(), things_stack()],
        lambda events: json.dumps(events, indent=1).encode(),
    )
)
@example(json.dumps(REPORTS[0] | {"time": "9" * 500_000 + "x"}).encode())
@example(json.dumps(RTL_433 | {"id": "\ud800"}).encode())
def test_logs(folder, text):
    (folder / "log").write_bytes(text)
    with refused_or_read():
        for reports in LogReader([folder / "log"]):
            assert_sound(reports)


def read_recording(path):
    with refused_or_read():
        recording = open_recording(path)
        assert 0 < recording.samp_rate < math.inf
        for capture in recording.captures:
            assert abs(capture.center_hz) <= 1e12
            assert 0 <= capture.time <= 1e11
        assert sum(map(len, recording.chunks(4096))) <= 1000


NAME_PARTS = ["g001", "gqrx", "20270115", "080000", "99999999", "Z", "433.92", "0", "9" * 30, "1e9", "M", "k"]
NAME_PARTS += ["Hz", "MHz", "sps", "fc", "_", "_", "-", ".", ",", "08-00-00", "15-01-0001", "٣", "²", "İ"]
EXTENSIONS = [".cu8", "_250k.cu8", "_fc.raw", "MHz-1MSps.complex16s", ".wav", ".sigmf", ""]


@given(st.lists(st.sampled_from(NAME_PARTS), max_size=7), st.sampled_from(EXTENSIONS))
def test_names_of_recordings(folder, parts, extension):
    path = folder / f"_{''.join(parts)}{extension}"
    path.write_bytes(bytes(2000))
    read_recording(path)
    path.unlink()


@given(spoiled(SIGMF))
@example(b"{}")
def test_sigmf_metadata(folder, metadata):
    (folder / "a.sigmf-data").write_bytes(bytes(2000))
    (folder / "a.sigmf-meta").write_bytes(metadata)
    read_recording(folder / "a.sigmf-meta")


def wav_header():
    with io.BytesIO() as file:
        with wave.open(file, "wb") as sound:
            sound.setparams((2, 2, 250_000, 0, "NONE", ""))
            sound.writeframes(bytes(400))
        return file.getvalue()[:-400]


@given(damaged(wav_header()))
def test_wav_headers(folder, header):
    (folder / "a.wav").write_bytes((header + bytes(400))[:2000])
    read_recording(folder / "a.wav")


class Members(dict):
    """The files in an archive, which are too long to show with a failure."""

    __repr__ = object.__repr__


@pytest.fixture(scope="module", params=["default", "paper"])
def model_members(request, folder):
    rows = np.random.default_rng(0).normal(size=(60, 4))
    train_model(rows, profile=request.param, seed=0).save(folder / "sound.npz")
    with zipfile.ZipFile(folder / "sound.npz") as archive:
        return Members((name, archive.read(name)) for name in archive.namelist())


def as_npy(array):
    with io.BytesIO() as file:
        np.save(file, array)
        return file.getvalue()


@given(draws=st.data())
def test_model_files(folder, model_members, draws):
    name = draws.draw(st.just("metadata.npy") | st.sampled_from(sorted(model_members)))
    array = np.load(io.BytesIO(model_members[name]))
    if name == "metadata.npy":
        member = spoiled(json.loads(array.tobytes())).map(lambda text: as_npy(np.frombuffer(text, np.uint8)))
    else:
        odd = [
            array[:0],
            array[1:],
            array.T,
            array[None],
            np.zeros_like(array),
            array - 99,
            np.full_like(array, 2**30),
        ]
        member = st.sampled_from(odd).map(as_npy) | damaged(model_members[name][:128])
    with zipfile.ZipFile(folder / "model.npz", "w") as archive:
        for other, content in (model_members | {name: draws.draw(member)}).items():
            archive.writestr(other, content)
    if draws.draw(st.integers(0, 4)) == 4:
        (folder / "model.npz").write_bytes(draws.draw(damaged((folder / "model.npz").read_bytes())))

    with refused_or_read():
        model, rows = Model.load(folder / "model.npz"), np.array([[0.0] * 4, [50.0] * 4])
        assert not np.isnan(model.score(rows)).any()
        assert model.explain(rows[1])
        assert set(model.nearest(rows[1], 3)) <= set(model.emitters)


def test_a_model_with_an_unclosed_array_header_is_refused(folder):
    with zipfile.ZipFile(folder / "unclosed.npz", "w") as archive:
        archive.writestr("metadata.npy", as_npy(np.zeros(1)).replace(b"}", b"["))
    with pytest.raises(InputError):
        Model.load(folder / "unclosed.npz")
