"""What the blocks say to each other: the one home of message keys and conversions.

Records travel in *batches*. A batch is a PDU whose dictionary has ``kind``, ``version`` and perhaps
``receipt``, and whose bytes are JSON Lines. A PMT dictionary for each record would cost a hundred
times as much, and GNU Radio never frees a PMT string. A burst is a PDU of its samples.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import msgspec
import numpy as np
import pmt
from numpy.typing import DTypeLike, NDArray

from gr_rogue.blocks.memory import view
from gr_rogue.errors import InputError
from gr_rogue.formats.causes import cause_of
from gr_rogue.quantities import MEASUREMENTS, Hertz
from gr_rogue.radio.burst import Burst, LastingPiece
from gr_rogue.records import FEATURES, Alert, FeatureRow, Observation, Report, Time, Verdict

if TYPE_CHECKING:
    from gr_rogue.pipelines.bursts.finding import Find

VERSION = 1

REPORTS, ROWS, VERDICTS, ALERTS = "reports", "rows", "verdicts", "alerts"
_RECORD_TYPES: dict[str, Any] = {REPORTS: Report, ROWS: FeatureRow, VERDICTS: Verdict, ALERTS: Alert}
KINDS = tuple(_RECORD_TYPES)

#: The names of the message ports.
IN, OUT, COMMITTED, OWNERS, FLAGGED = map(pmt.intern, ("in", "out", "committed", "owners", "flagged"))

#: The port at which GNU Radio says that a feeder has ended.
SYSTEM = pmt.intern("system")

#: GNU Radio's own notice that a block will send no more. Sent to an input by hand, it ends that input.
END = pmt.cons(pmt.intern("done"), pmt.from_long(1))

#: Stream tags. The first three are GNU Radio's convention; the last counts samples missing before it.
RX_TIME, RX_RATE, RX_FREQ, RX_LOST = map(pmt.intern, ("rx_time", "rx_rate", "rx_freq", "rx_lost"))
#: On a burst's first sample, and on its last. Their value is its ``burst_id``.
BURST_START, BURST_END = map(pmt.intern, ("burst_start", "burst_end"))

_KIND, _VERSION, _RECEIPT = map(pmt.intern, ("kind", "version", "receipt"))

#: Where gr-fhss_utils has a key for a field of a burst, the PDU uses it.
_BURST_KEYS = {"time": "start_time", "center_hz": "center_frequency", "samp_rate": "sample_rate"}

_TO_PMT = {float: pmt.from_double, bool: pmt.from_bool, int: pmt.from_long, str: pmt.intern}


class _Placement(msgspec.Struct):
    start_time: Time
    center_frequency: Hertz
    sample_rate: Annotated[float, msgspec.Meta(ge=1, le=1e12)]


class MalformedMessage(InputError):
    """A message that is not what its port takes."""


class Batch(NamedTuple):
    """Records of one kind.

    The `receipt` means something only to the source. Site Sink hands it back once the records are safe.
    """

    kind: str
    records: Sequence[Any]
    receipt: bytes | None = None


def _plain(value: Any) -> Any:
    return value.tolist()


_encoder = msgspec.json.Encoder(enc_hook=_plain)


def _feature_values(_type: type, values: Any) -> NDArray[np.float64]:
    # JSON has no NaN, so it travels as null, which NumPy turns back.
    array = np.array(values, dtype=np.float64)
    if array.shape != (len(FEATURES),):
        raise ValueError(f"a feature row has {len(FEATURES)} values")
    return array


_decoders = {
    kind: msgspec.json.Decoder(record_type, dec_hook=_feature_values)
    for kind, record_type in _RECORD_TYPES.items()
}


def pack(batch: Batch) -> Any:
    """Make the message that carries `batch`."""
    fields = pmt.dict_add(pmt.make_dict(), _VERSION, pmt.from_long(VERSION))
    fields = pmt.dict_add(fields, _KIND, pmt.intern(batch.kind))
    if batch.receipt is not None:
        fields = pmt.dict_add(fields, _RECEIPT, _from_bytes(batch.receipt))
    return pmt.cons(fields, _from_bytes(_encoder.encode_lines(batch.records)))


def unpack(message: Any, kinds: Sequence[str] = KINDS) -> Batch:
    """Read a batch, which must be of one of `kinds`.

    A plain PMT dictionary, such as a Message Strobe can send, is one record of the first of `kinds`.

    Raises
    ------
    MalformedMessage
    """
    with _blaming_the_message():
        if not pmt.is_pdu(message):
            return Batch(kinds[0], [_from_dictionary(message, kinds[0])])
        fields = pmt.car(message)
        _require_version(pmt.to_python(pmt.dict_ref(fields, _VERSION, pmt.PMT_NIL)))
        kind = str(pmt.dict_ref(fields, _KIND, pmt.PMT_NIL))
        if kind not in kinds:
            raise ValueError(f"expected {' or '.join(kinds)}, got {kind}")
        receipt = pmt.dict_ref(fields, _RECEIPT, pmt.PMT_NIL)
        records = _decoders[kind].decode_lines(_to_bytes(pmt.cdr(message)))
        return Batch(kind, records, None if pmt.is_null(receipt) else _to_bytes(receipt))


def pack_burst(burst: Burst, **further: Any) -> Any:
    """Make the PDU that carries `burst`, with `further` keys."""
    stated = {_BURST_KEYS.get(name, name): value for name, value in msgspec.structs.asdict(burst).items()}
    stated |= {"duration": len(burst.samples) / burst.samp_rate, "version": VERSION, **further}
    return _pdu(stated.pop("samples"), stated)


def pack_find(find: "Find", *, measurements: bool) -> Any:
    """Make the PDU of a burst whose place in its stream is known."""
    return pack_burst(
        find.burst,
        burst_id=find.transmission.id,
        sample_offset=find.offset,
        stream_rate=float(find.stream_rate),
        relative_frequency=find.burst.center_hz - find.stream_hz,
        **{name: getattr(find.observation, name) for name in (MEASUREMENTS if measurements else ["snr_db"])},
    )


def split_burst(message: Any, most: int) -> Iterator[Any]:
    """Cut a burst's PDU into consecutive ones of at most `most` samples."""
    samples, stated = _elements(pmt.cdr(message), np.complex64), pmt.to_python(pmt.car(message))
    for start in range(0, len(samples), most):
        part, after_s = samples[start : start + most], start / stated["sample_rate"]
        own = {"start_time": stated["start_time"] + after_s, "duration": len(part) / stated["sample_rate"]}
        if "sample_offset" in stated and "stream_rate" in stated:
            own["sample_offset"] = stated["sample_offset"] + round(after_s * stated["stream_rate"])
        yield _pdu(part, stated | own | {"cut_short": True})


def is_burst(message: Any) -> bool:
    """Whether a message is a PDU of complex samples."""
    return pmt.is_pdu(message) and pmt.is_c32vector(pmt.cdr(message))


def unpack_burst(message: Any) -> Burst:
    """Read a burst's PDU. It needs only ``start_time``, ``center_frequency`` and ``sample_rate``.

    Raises
    ------
    MalformedMessage
    """
    with _blaming_the_message():
        if not is_burst(message):
            raise ValueError("it is not a PDU of complex samples")
        stated = pmt.to_python(pmt.car(message)) or {}
        _require_version(stated.get("version", VERSION))
        msgspec.convert(stated, _Placement)
        kind = LastingPiece if stated.get("piece_duration_s") is not None else Burst
        fields = {name: stated.get(_BURST_KEYS.get(name, name)) for name in kind.__struct_fields__}
        fields["samples"] = _elements(pmt.cdr(message), np.complex64).copy()
        return msgspec.convert({name: value for name, value in fields.items() if value is not None}, kind)


def to_builtins(records: Sequence[Any]) -> list[Any]:
    """Spell out records as plain dictionaries, with the keys of their lines in a log."""
    return msgspec.to_builtins(list(records), enc_hook=_plain)


def time_to_tag(time: float) -> Any:
    """Make the value of an ``rx_time`` tag: whole seconds and their fraction."""
    return pmt.make_tuple(pmt.from_uint64(int(time)), pmt.from_double(time % 1))


@contextmanager
def _blaming_the_message() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RuntimeError, msgspec.MsgspecError) as error:
        raise MalformedMessage(cause_of(error)) from None


def _from_dictionary(message: Any, kind: str) -> Any:
    fields = pmt.to_python(message)
    if not isinstance(fields, dict):
        raise ValueError("it is neither a batch nor a dictionary")
    # As in a log, a report that does not give its type is an observation.
    record_type = Observation if kind == REPORTS and "type" not in fields else _RECORD_TYPES[kind]
    return msgspec.convert(fields, record_type, dec_hook=_feature_values)


def _require_version(version: Any) -> None:
    if version != VERSION:
        raise ValueError(f"its version is {version}, and this release reads version {VERSION}")


def _elements(vector: Any, dtype: DTypeLike) -> NDArray[Any]:
    count = pmt.length(vector)
    return view(pmt.uniform_vector_elements(vector, 0), count, dtype) if count else np.empty(0, dtype)


def _pdu(samples: NDArray[np.complex64], stated: dict[str, Any]) -> Any:
    fields = pmt.make_dict()
    for key, value in stated.items():
        if value is not None:
            plain = value.item() if isinstance(value, np.generic) else value
            # Several times as fast as `to_pmt`, which tries each type in turn and looks for each key.
            fields = pmt.acons(pmt.intern(key), _TO_PMT.get(type(plain), pmt.to_pmt)(plain), fields)
    vector = pmt.make_c32vector(len(samples), 0)
    _elements(vector, np.complex64)[:] = samples
    return pmt.cons(fields, vector)


def _from_bytes(data: bytes) -> Any:
    vector = pmt.make_u8vector(len(data), 0)
    _elements(vector, np.uint8)[:] = np.frombuffer(data, np.uint8)
    return vector


def _to_bytes(vector: Any) -> bytes:
    if not pmt.is_u8vector(vector):
        raise ValueError("its payload is not bytes")
    return _elements(vector, np.uint8).tobytes()
