"""A catalogue of kinds of signal, and the choice among them.

Each entry is a box: a range for each quantity that its specification fixes. If an emitter is of that kind, it
lies anywhere in the box, so of several boxes that hold it the smallest is the likeliest.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from gr_rogue.errors import InputError
from gr_rogue.formats.causes import cause_of
from gr_rogue.formats.units import parse_hz, parse_seconds
from gr_rogue.records import Emitter

_BUILT_IN = Path(__file__).with_name("signals.toml")
_MOST_BYTES = 1 << 20
#: A kind is named alone if it is this many times as likely as any other.
_CLEAR_ODDS = 2.0
#: A carrier alone says too little.
_FEWEST_SIGNS = 2
#: Other tools' names for modulations.
_SYNONYMS = {"lora": "chirp", "ask": "ook", "gfsk": "fsk", "gmsk": "fsk", "unknown": None}
_LORA_CHANNEL_HZ = 125e3


class _Axis(NamedTuple):
    field: str
    parse: Callable[[str], float]
    #: The ratio of the greatest value to the least, among all signals.
    reach: float


_CARRIER = _Axis("carrier_hz", parse_hz, 1e4)
_AXES = {
    "bandwidth": _Axis("bandwidth_hz", parse_hz, 1e5),
    "symbol_rate": _Axis("symbol_rate", parse_hz, 1e5),
    "duration": _Axis("duration_s", parse_seconds, 1e5),
    "period": _Axis("period_s", parse_seconds, 1e7),
}
# Bands are shared, and receivers mistuned, so a narrower allocation than this says no more.
_NARROWEST_BAND = 1.03
# No radio band lies lower, and a number of megahertz that lacks its unit does.
_LOWEST_HZ = 8e3

_Range = tuple[str | float, str | float]


class _Entry(Struct, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1, max_length=60)]
    bands: Annotated[list[_Range], Meta(min_length=1)]
    modulation: list[Literal["ook", "fsk", "psk", "chirp", "ofdm", "fm", "cw"]] = []
    bandwidth: _Range | None = None
    symbol_rate: _Range | None = None
    duration: _Range | None = None
    period: _Range | None = None
    continuous: bool | None = None
    hopping: bool | None = None
    by_hand: bool = False


class _File(Struct, forbid_unknown_fields=True):
    signal: list[_Entry] = []


class _Span(NamedTuple):
    field: str
    low: float
    high: float
    #: How much likelier a value in it makes the kind.
    odds: float


def _span(axis: _Axis, ends: _Range, narrowest: float = 1.01) -> _Span:
    low, high = (axis.parse(str(end)) for end in ends)
    if not 0 < low < high:
        raise InputError(f"a range runs upwards from above zero, not from {ends[0]} to {ends[1]}")
    return _Span(axis.field, low, high, math.log(axis.reach) / math.log(max(high / low, narrowest)))


def _is_tireless(emitter: Emitter) -> bool:
    """Nobody presses a button every few minutes for half an hour."""
    return (
        (emitter.period_s or math.inf) < 600
        and emitter.transmissions >= 20
        and emitter.last_seen - emitter.first_seen > 1800
    )


class _Signal:
    def __init__(self, entry: _Entry) -> None:
        self.name, self._entry = entry.name, entry
        self._bands = [_span(_CARRIER, band, _NARROWEST_BAND) for band in entry.bands]
        if (lowest_hz := min(band.low for band in self._bands)) < _LOWEST_HZ:
            raise InputError(f"no band begins at {lowest_hz:g} Hz: give its unit, like 433.05M")
        self._spans = [_span(axis, ends) for key, axis in _AXES.items() if (ends := getattr(entry, key))]
        self._signs_needed = min(_FEWEST_SIGNS, len(self._spans) + bool(entry.modulation))

    def may_be(self, megahertz: int, modulation: str | None) -> bool:
        """Tell whether an emitter could fit whose carrier has this many whole megahertz."""
        modulations = self._entry.modulation
        return (not modulation or not modulations or modulation in modulations) and any(
            band.low // 1e6 <= megahertz <= band.high // 1e6 for band in self._bands
        )

    def odds(self, emitter: Emitter, modulation: str | None) -> float:
        """How well an emitter that `may_be` fits, or 0. What was not measured counts neither way."""
        entry, carrier_hz = self._entry, emitter.carrier_hz
        if entry.continuous not in (None, emitter.continuous) or entry.hopping not in (None, emitter.hopping):
            return 0.0
        if entry.by_hand and _is_tireless(emitter):
            return 0.0
        # A modulation that could not be told is a poor sign, and another must make up for it.
        signs = (1 if modulation else -1) if entry.modulation else 0
        odds = next((band.odds for band in self._bands if band.low <= carrier_hz <= band.high), 0.0)
        for span in self._spans:
            if odds and (value := getattr(emitter, span.field)) is not None:
                odds, signs = odds * span.odds * (span.low <= value <= span.high), signs + 1
        return odds if signs + bool(entry.continuous) >= self._signs_needed else 0.0


def _read(path: Path) -> list[_Signal]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError("it is over 1 MB")
        entries = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=_File).signal
        return list(map(_Signal, entries))
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {cause_of(error)}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


@cache
def _built_in() -> list[_Signal]:
    return _read(_BUILT_IN)


class Catalogue:
    """The common signals, and those in the user's `own` file if there is one, which go first."""

    def __init__(self, own: Path | None = None) -> None:
        self._shelves = [_read(own) if own and own.exists() else [], _built_in()]
        self._candidates = lru_cache(4096)(self._find_candidates)

    def _find_candidates(self, megahertz: int, modulation: str | None) -> list[list[_Signal]]:
        return [[it for it in signals if it.may_be(megahertz, modulation)] for signals in self._shelves]

    def may_say(self, word: str) -> bool:
        """Tell whether a word, in lower case, could be part of a hint that is no decoder's."""
        names = {signal.name for signals in self._shelves for signal in signals}
        return word in " or ".join([*names, *(f"SF{factor}" for factor in range(5, 13))]).lower()

    def looks_like(self, emitter: Emitter) -> str | None:
        """Return a decoder's name for its type, or the kind that it fits, or two that it fits as well."""
        if emitter.model:
            return emitter.model
        modulation = emitter.modulation and emitter.modulation.lower()
        modulation = _SYNONYMS.get(modulation or "", modulation)
        for signals in self._candidates(int(emitter.carrier_hz // 1e6), modulation):
            odds: dict[str, float] = {}
            for signal in signals:
                if fit := signal.odds(emitter, modulation):
                    odds[signal.name] = max(fit, odds.get(signal.name, 0.0))
            if odds:
                least = max(odds.values()) / _CLEAR_ODDS
                names = [name for name in sorted(odds, key=lambda it: -odds[it]) if odds[name] >= least]
                if names == ["LoRa"]:
                    return _lora(emitter)
                return _either(names)
        return None


def _either(hints: list[str]) -> str | None:
    """More than two names are no hint."""
    names = dict.fromkeys(name for hint in hints for name in hint.split(" or "))
    return " or ".join(names) if len(names) <= 2 or len(hints) == 1 else None


def _lora(emitter: Emitter) -> str:
    """A symbol is one sweep of 2^SF chips, and the channel is as wide as the chip rate."""
    if not emitter.bandwidth_hz:
        return "LoRa"
    channel_hz = _LORA_CHANNEL_HZ * 2 ** round(math.log2(emitter.bandwidth_hz / _LORA_CHANNEL_HZ))
    symbol_rate = emitter.sweep_hz_per_s / channel_hz if emitter.sweep_hz_per_s else emitter.symbol_rate
    factor = math.log2(channel_hz / symbol_rate) if symbol_rate else 0.0
    return f"LoRa SF{round(factor)}" if 4.9 < factor < 12.1 and abs(factor - round(factor)) < 0.1 else "LoRa"


def commonest(hints: Iterable[str | None]) -> str | None:
    """Return what most of a group look like: one hint, or else two that together cover most of it."""
    counts = Counter(hints)
    leaders = [(hint, count) for hint, count in counts.most_common(3) if hint][:2]
    for chosen in (leaders[:1], leaders):
        if 2 * sum(count for _, count in chosen) > counts.total():
            return chosen[0][0] if len(chosen) == 1 else _either([hint for hint, _ in chosen])
    return None
