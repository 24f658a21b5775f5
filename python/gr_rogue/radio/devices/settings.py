"""What a radio is asked to do."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from gr_rogue.errors import InputError, require_positive
from gr_rogue.formats.units import format_hz, parse_hz
from gr_rogue.radio.devices.device_strings import arguments_of, one_radio
from gr_rogue.radio.devices.gains import Gain, parse_gain
from gr_rogue.radio.devices.kinds import KINDS, RadioKind, Ranges

DEFAULT_CENTER_HZ = 433.92e6
DEFAULT_DWELL_S = 30.0
SWEEP_DWELL_S = 0.1
MOST_PPM = 1000


class Span(NamedTuple):
    """A range to sweep."""

    low_hz: float
    high_hz: float


#: Wherever the radio tunes.
EVERYTHING = Span(0.0, 1e12)


def parse_band(text: str) -> float | Span:
    """Read a frequency such as ``433.92M``, a range such as ``400M:470M``, or ``all``."""
    if text.strip().lower() == "all":
        return EVERYTHING
    if ":" not in text:
        return parse_hz(text)
    low, _, high = text.partition(":")
    # 400:470M would otherwise begin at 400 Hz.
    if not (low.strip() and high.strip() and 0 < parse_hz(low) < parse_hz(high) < 1e5 * parse_hz(low)):
        raise InputError(f"{text!r} is not a range: write both ends in full, the lower first, like 400M:470M")
    return Span(parse_hz(low), parse_hz(high))


class Settings(Struct, kw_only=True, frozen=True):
    """How to open and run one radio. `checked` makes them from what a user gives.

    Each ``with_`` method returns other settings, or raises `InputError`.
    """

    device: str
    driver: str
    #: ``None`` leaves the rate to the radio.
    given_rate: float | None = None
    bands_hz: tuple[float, ...] = (DEFAULT_CENTER_HZ,)
    #: What it sweeps in place of bands, in rising order.
    ranges_hz: Ranges = ()
    dwell_s: float = DEFAULT_DWELL_S
    #: ``None`` stands for the gain that is remembered, or else a sound one.
    gain: Gain | None = None
    #: How fast the crystal runs, whichever sign the radio's driver would give it.
    ppm: int = 0

    @classmethod
    def checked(
        cls,
        device: str,
        *,
        samp_rate: float | None = None,
        center_hz: float | Sequence[float] | None = None,
        ranges_hz: Sequence[Span] = (),
        dwell_s: float | None = None,
        gain_db: float | str | Mapping[str, float] | None = None,
        ppm: int = 0,
    ) -> "Settings":
        """Fill in the defaults, and refuse what no radio of this kind can do."""
        device, driver = one_radio(device)
        if dwell_s is None:
            dwell_s = SWEEP_DWELL_S if ranges_hz else DEFAULT_DWELL_S
        settings = cls(device=device, driver=driver, dwell_s=_positive("dwell_s", dwell_s))
        if ranges_hz:
            if center_hz is not None:
                raise InputError(
                    "a radio cannot both sweep and stay: give each --freq as a range, like 433M:435M"
                )
            if driver == "file":
                raise InputError("a file cannot be swept: give it one --freq")
            settings = replace(settings, bands_hz=(), ranges_hz=_joined(ranges_hz))
        # A file that stands in for a radio may give its own rate and frequency.
        given = arguments_of(device) if driver == "file" else {}
        settings = settings.with_rate(given.get("rate") if samp_rate is None else samp_rate)
        return settings.with_bands(given.get("freq")).with_bands(center_hz).with_gain(gain_db).with_ppm(ppm)

    @property
    def kind(self) -> RadioKind:
        return KINDS[self.driver]

    @property
    def samp_rate(self) -> float:
        """The rate to ask for. If none was given, the radio may choose another."""
        return self.given_rate or (self.kind.sweep_rate if self.ranges_hz else 0) or self.kind.default_rate

    def with_bands(self, center_hz: float | str | Sequence[float] | None) -> "Settings":
        """For one other band or several. With none, the bands stay."""
        if center_hz is None:
            return self
        given = (
            center_hz if isinstance(center_hz, Iterable) and not isinstance(center_hz, str) else [center_hz]
        )
        return replace(self, bands_hz=tuple(_positive("center_hz", band) for band in given) or self.bands_hz)

    def with_gain(self, gain: float | str | Mapping[str, float] | None) -> "Settings":
        """With a gain such as ``30`` or ``"IF=24,BB=20"``."""
        return replace(self, gain=None if gain is None else parse_gain(gain))

    def with_rate(self, samp_rate: float | str | None) -> "Settings":
        """With another sample rate, or the radio's default."""
        rate = None if samp_rate is None else _positive("samp_rate", samp_rate)
        if rate:
            require_rate(rate, self.kind.rates, subject=f"this kind of radio ({self.kind.name})")
        return replace(self, given_rate=rate)

    def with_ppm(self, ppm: float) -> "Settings":
        """With another error of the crystal."""
        try:
            if abs(ppm) <= MOST_PPM:
                return replace(self, ppm=round(ppm))
        except TypeError:
            pass
        raise InputError(f"ppm must be a number from -{MOST_PPM} to {MOST_PPM}, got {ppm!r}")


def holds(ranges: Ranges, value: float) -> bool:
    """Whether `value` is in one of the ranges. With no ranges, nothing is known against it."""
    return not ranges or any(least <= value <= most for least, most in ranges)


def format_ranges(ranges: Ranges, *, unit: str = "Hz") -> str:
    """Write ranges like ``146 MHz to 308 MHz or 438 MHz to 924 MHz``."""
    if len(ranges) > 8:
        ranges = ((ranges[0][0], ranges[-1][1]),)
    return " or ".join(" to ".join(format_hz(end, unit=unit) for end in sorted({*ends})) for ends in ranges)


def require_rate(samp_rate: float, rates: Ranges, *, subject: str = "it") -> None:
    """Refuse a rate that is not among `rates`."""
    if not holds(rates, samp_rate):
        asked, offer = format_hz(samp_rate, unit="S/s"), format_ranges(rates, unit="S/s")
        raise InputError(f"{subject} cannot sample at {asked}: give a --rate of {offer}")


def _joined(spans: Sequence[Span]) -> Ranges:
    joined: list[tuple[float, float]] = []
    for low, high in sorted(spans):
        if joined and low <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(high, joined[-1][1])
        else:
            joined.append((low, high))
    return tuple(joined)


def _positive(name: str, value: Any) -> float:
    try:
        number = parse_hz(value) if isinstance(value, str) else float(value)
    except TypeError:
        raise InputError(f"{name} must be a number, got {value!r}") from None
    require_positive(**{name: number})
    return number
