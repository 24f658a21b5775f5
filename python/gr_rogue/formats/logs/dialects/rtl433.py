"""Messages written by ``rtl_433 -M level``, as JSON or CSV."""

import re
from collections.abc import Callable

from gr_rogue.errors import InputError
from gr_rogue.formats.logs.dialects.dialect import Dialect, Fields, shaped
from gr_rogue.formats.logs.dialects.folding import Decode, Folder
from gr_rogue.formats.logs.dialects.local_time import LocalTimes
from gr_rogue.formats.logs.exact import plain
from gr_rogue.formats.units import parse_local_time
from gr_rogue.records import Observation, Report

_MODULATIONS = {"ask": "ook", "fsk": "fsk"}
#: They mark what rtl_433 says of itself.
_NOTES = {"stats", "src", "msg", "hop_times"}
#: How surely each kind of integrity check shows that a decoder is the right one.
_CHECKS = {"parity": 1, "checksum": 2, "crc": 3, "digest": 3}
#: As ``-M time:unix:tz`` writes them. Seconds since 1970 are the same in every zone.
_SECONDS_WITH_ZONE = re.compile(r"(\d+(?:\.\d+)?)(?:Z|[-+]\d\d:?\d\d)")
#: Tools that pass a log through floats turn the id 7 into 7.0.
_WHOLE_FLOAT = re.compile(r"(\d+)[.,]0")

#: What names the sender in a message that has no ``id``, by the decoders of rtl_433 25.02.
_OTHER_IDS = ("node", "serial", "sn", "housecode", "house_id", "module_id", "uv_sensor_id", "dipswitch")
#: The decoders for which those rules would take something that changes from message to message.
_ODD_IDS: dict[str, Callable[[Fields], str]] = {
    # The last two digits tell the event.
    "Generic-Motion": lambda fields: _text(fields.get("code", "")).zfill(5)[:-2],
    # The sender comes first, and then those that it speaks to.
    "Honeywell-CM921": lambda fields: _text(fields.get("ids", "")).partition(" ")[0],
    # Its serial number is encrypted with the rolling code.
    "Nice-FlorS": lambda fields: "",
    # Its id counts messages.
    "RadioHead-ASK": lambda fields: _text(fields.get("from", "")),
}

#: How many observations may wait to learn which of two equal local hours they belong to.
_MOST_IN_DOUBT = 300_000


class Rtl433(Dialect):
    """Keeps a message's radio measurements and its sender's identity, and none of its content."""

    numbers = frozenset({"freq", "freq1", "freq2", "rssi", "snr"})

    def __init__(self, emit: Callable[[Report], None], *, live: bool) -> None:
        super().__init__(emit, live=live)
        self._folder = Folder(self._date)
        self._local_times = LocalTimes(live=live)
        self._undated: list[Observation] = []

    def recognises(self, fields: Fields) -> bool:
        return "model" in fields or "rssi" in fields or not _NOTES.isdisjoint(fields)

    def read(self, fields: Fields) -> None:
        if "model" not in fields:
            if "rssi" in fields:
                raise InputError("it has rtl_433's rssi, but no model")
            return
        tones_mhz = [float(fields[key]) for key in ("freq", "freq1", "freq2") if key in fields]
        if not tones_mhz or "rssi" not in fields:
            raise InputError("rtl_433 gave no frequency or level: record with -M level")
        time, repeat_s = _times(str(fields.get("time", "@")).strip())
        model = _text(fields["model"])
        channel, id = _text(fields.get("channel", "")), _id(model, fields)
        heard = {
            "listener": _text(fields.get("listener", "rtl_433")),
            "time": time,
            "carrier_hz": round(1e6 * sum(tones_mhz) / len(tones_mhz), 3),
            "modulation": _MODULATIONS.get(plain(str(fields.get("mod")))),
            "power_db": fields["rssi"],
            "snr_db": fields.get("snr"),
            "emitter": "/".join(filter(None, (model, channel, id))),
            "model": model,
        }
        check = _CHECKS.get(plain(str(fields.get("mic"))), 0)
        self._folder.push(Decode(shaped(heard, Observation), bool(id), check, repeat_s))

    @property
    def is_holding(self) -> bool:
        return self._folder.is_holding or bool(self._undated)

    def flush(self) -> None:
        self._folder.flush()
        self._settle()

    def _date(self, decode: Decode) -> None:
        self._local_times.add(decode.observation, decode.repeat_s)
        self._undated.append(decode.observation)
        if not self._local_times.in_doubt or len(self._undated) > _MOST_IN_DOUBT:
            self._settle()

    def _settle(self) -> None:
        self._local_times.settle()
        for observation in self._undated:
            self._emit(observation)
        self._undated.clear()


def _id(model: str, fields: Fields) -> str:
    if model in _ODD_IDS:
        return _ODD_IDS[model](fields)
    if "id" in fields:
        return _text(fields["id"])
    return "/".join(_text(fields[key]) for key in _OTHER_IDS if key in fields)


def _text(value: object) -> str:
    text = str(value)
    return text[:-2] if text[-2:] in (".0", ",0") and _WHOLE_FLOAT.fullmatch(text) else text


def _times(text: str) -> tuple[float, float]:
    """Return a time, and how much later the local clock showed it again, which is nearly always zero."""
    if text.startswith("@"):
        raise InputError("rtl_433 gave no date: record with -M time:iso:usec:tz")
    if seconds := _SECONDS_WITH_ZONE.fullmatch(text):
        text = seconds[1]
    # Unless told otherwise, rtl_433 writes local time with no zone.
    first, second = parse_local_time(text)
    return first, max(second - first, 0.0)
