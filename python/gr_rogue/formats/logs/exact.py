"""The quick way through lines that are spelled as a `LogWriter` spells them."""

from collections.abc import Sequence
from typing import Any

import msgspec

from gr_rogue.records import Observation, Report, Status

UNREADABLE = (msgspec.MsgspecError, ValueError, TypeError, OverflowError, RecursionError)

_FIELDS = {"type", *Observation.__struct_fields__, *Status.__struct_fields__}
_MAX_OTHER_NAMES = 64
_NAMES_DECODER = msgspec.json.Decoder(dict[str, msgspec.Raw])

_Decoders = Sequence[msgspec.json.Decoder[Any]]


def _decoders(observation: Any, status: Any) -> _Decoders:
    # Only the first takes a line with no type, and only the second takes a status.
    return msgspec.json.Decoder(observation), msgspec.json.Decoder(observation | status)


_DECODERS = _decoders(Observation, Status)


def plain(word: str) -> str:
    """Return a field's name, or a modulation, as we spell it."""
    return word.strip().lower()


def decode_exact(data: bytes, decoders: _Decoders = _DECODERS) -> list[Report] | None:
    """Read whole lines, or return ``None``. This passes over a field such as ``SNR_dB``: see `Spelling`."""
    for decoder in decoders:
        try:
            return decoder.decode_lines(data)
        except UNREADABLE:
            continue
    return None


class Spelling:
    """Tells which lines of one log `decode_exact` reads in full.

    Its own decoders stop at any name that they do not know, which costs nothing. They learn each name that
    proves to be none of ours in any spelling.
    """

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._make_decoders()

    def preview(self, data: bytes) -> list[Report] | None:
        """Return the reports in whole lines, as subclasses of their types, if all are spelled exactly."""
        reports = decode_exact(data, self._decoders)
        if reports is None and (reports := decode_exact(data)) and not self._learn_names(data):
            return None
        modulations = {report.modulation for report in reports or () if isinstance(report, Observation)}
        return reports if all(word == plain(word) for word in modulations if word) else None

    def _learn_names(self, data: bytes) -> bool:
        try:
            names = set().union(*_NAMES_DECODER.decode_lines(data))
        except UNREADABLE:
            return False
        if not _FIELDS.isdisjoint(map(plain, names - _FIELDS)):
            return False
        # A decoder cannot be told of a name that needs escapes.
        names = {name for name in names if name.isprintable() and not {'"', "\\"} & set(name)}
        if names - self._names and len((self._names | names) - _FIELDS) <= _MAX_OTHER_NAMES:
            self._names |= names
            self._make_decoders()
        return True

    def _make_decoders(self) -> None:
        self._decoders = _decoders(self._strict(Observation), self._strict(Status))

    def _strict(self, kind: type[Report]) -> type[msgspec.Struct]:
        others = sorted(self._names - {"type", *kind.__struct_fields__})
        return msgspec.defstruct(
            kind.__name__,
            [(f"other_{n}", Any, msgspec.field(default=None, name=name)) for n, name in enumerate(others)],
            bases=(kind,),
            forbid_unknown_fields=True,
            kw_only=True,
        )
