import json

import numpy as np
import pmt
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gr_rogue.blocks import messages
from gr_rogue.blocks.messages import REPORTS, ROWS, Batch, MalformedMessage
from gr_rogue.radio.burst import Burst
from gr_rogue.records import FEATURES, FeatureRow, Observation

observations = st.builds(
    Observation,
    listener=st.text(min_size=1, max_size=20),
    time=st.floats(0, 4e9),
    carrier_hz=st.floats(-1e9, 1e10),
    power_db=st.floats(-200, 0),
)
PLACEMENT = {"start_time": 5.0, "center_frequency": 1e6, "sample_rate": 1e3}


def pdu(fields, payload):
    vector = np.frombuffer(payload, np.uint8) if isinstance(payload, bytes) else payload
    return pmt.cons(pmt.to_pmt(fields), pmt.to_pmt(vector))


@given(st.lists(observations, max_size=5), st.none() | st.binary(max_size=9))
def test_a_batch_survives_unchanged(records, receipt):
    batch = Batch(REPORTS, records, receipt)
    assert messages.unpack(messages.pack(batch)) == batch


def test_a_batch_can_be_read_with_pmt_and_json_alone():
    observation = Observation(listener="north", time=1, carrier_hz=2, power_db=-3)
    fields, payload = pmt.to_python(messages.pack(Batch(REPORTS, [observation] * 2)))
    assert fields == {"kind": "reports", "version": 1}
    assert [json.loads(line)["power_db"] for line in bytes(payload).splitlines()] == [-3, -3]


def test_empty_windows_stay_nan():
    values = np.where(np.arange(len(FEATURES)) % 2, np.nan, 0.1)
    row = FeatureRow(emitter="E1", time=9, first_seen=1, window_s=3, values=values)
    (received,) = messages.unpack(messages.pack(Batch(ROWS, [row]))).records
    assert np.array_equal(received.values, values, equal_nan=True)


def test_a_burst_is_an_ordinary_pdu():
    samples = np.exp(1j * np.arange(50)).astype(np.complex64)
    message = messages.pack_burst(
        Burst(samples=samples, samp_rate=1e3, center_hz=np.float32(1e6), time=5.0, clipped=np.True_)
    )
    fields, payload = pmt.to_python(message)
    assert fields.items() >= (PLACEMENT | {"duration": 0.05}).items()
    assert np.array_equal(payload, samples)
    burst = messages.unpack_burst(message)
    assert (burst.time, burst.clipped, burst.passband_hz) == (5, True, None)
    assert np.array_equal(burst.samples, samples)


@pytest.mark.parametrize("read", [lambda message: messages.unpack(message, [REPORTS]), messages.unpack_burst])
@pytest.mark.parametrize(
    "message",
    [
        pmt.PMT_NIL,
        pmt.PMT_EOF,
        pmt.intern("hello"),
        pmt.cons(pmt.from_long(1), pmt.from_long(2)),
        pmt.list2(pmt.from_long(1), pmt.from_long(2)),
        pmt.cons(pmt.PMT_NIL, pmt.make_u8vector(0, 0)),
        pmt.to_pmt({"listener": "north"}),
        pdu({"kind": "reports", "version": 2}, b""),
        pdu({"kind": "rows", "version": 1}, b""),
        pdu({"kind": "reports", "version": 1}, b'{"type": "observation", "time": -1}'),
        pdu({"kind": "reports", "version": 1}, b"\xff" + b"[" * 5000),
        pdu({"kind": "reports", "version": 1}, np.ones(3, np.complex64)),
        pdu(PLACEMENT | {"sample_rate": 0}, np.ones(3, np.complex64)),
        pdu(PLACEMENT | {"start_time": float("nan")}, np.ones(3, np.complex64)),
        pdu(PLACEMENT | {"clipped": "yes"}, np.ones(3, np.complex64)),
    ],
    ids=lambda _: "",
)
def test_anything_else_is_malformed(read, message):
    with pytest.raises(MalformedMessage):
        read(message)
