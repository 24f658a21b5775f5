"""Scenarios: what a simulated town holds, as read from TOML."""

import difflib
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from gr_rogue.errors import InputError, require_positive
from gr_rogue.formats import units
from gr_rogue.formats.causes import cause_of

SHIPPED = Path(__file__).with_name("scenarios")
MAX_CHARACTERS = 1_000_000
MAX_LINKS = 5_000_000
MAX_TURNS = 2_000_000
MAX_VISITORS = 1_000_000

Waveform = Literal[
    "ook", "manchester", "pwm", "ppm", "fsk", "4fsk", "gfsk", "bpsk", "qpsk", "8psk", "chirp", "ofdm", "fm",
    "voice",
]  # fmt: skip
Schedule = Literal["periodic", "random", "triggered"]
Positive = Annotated[float, Meta(gt=0, le=1e11)]
Share = Annotated[float, Meta(ge=0, le=1)]
Spread = Annotated[float, Meta(ge=0, le=1000)]
Level = Annotated[float, Meta(ge=-300, le=300)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Number = Annotated[int, Meta(ge=0, le=100_000)]
#: One value for all, or the limits between which each emitter draws its own. `_require_spans` checks it,
#: because msgspec misreads bounds that are set on both members of such a union.
Span = float | tuple[float, float]


class Kind(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """A model of device. ``docs/simulation.md`` defines each field."""

    name: str
    weight: Positive = 1.0
    waveform: Waveform
    carrier_hz: Span
    bandwidth_hz: Span
    symbol_rate: Span
    duration_s: Span
    duration_spread: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    period_s: Span
    schedule: Schedule = "periodic"
    jitter: Annotated[float, Meta(ge=0, le=0.9)] = 0.0005
    channels: Annotated[int, Meta(ge=1, le=1000)] = 1
    channel_spacing_hz: Positive = 25e3
    power_dbm: Level = 3.0
    repeats: Span = 1.0
    pause_s: Annotated[float, Meta(ge=0, le=10)] = 0.0
    bandwidth_spread: Annotated[float, Meta(ge=0, le=1)] = 0.0
    wander_ppm: Spread = 0.0
    spur_db: Annotated[float, Meta(ge=0, le=300)] | None = None

    def __post_init__(self) -> None:
        _require_spans(self, "carrier_hz", "bandwidth_hz", "symbol_rate", "duration_s", "period_s", "repeats")
        if not 1e-4 <= limits(self.duration_s)[0] <= limits(self.duration_s)[1] <= 10:
            raise ValueError("duration_s must lie between 0.0001 and 10")
        fewest, most = limits(self.repeats)
        if not 1 <= fewest <= most <= 100:
            raise ValueError("repeats must lie between 1 and 100")
        train_s = most * limits(self.duration_s)[1] + (most - 1) * self.pause_s
        if limits(self.period_s)[0] <= train_s and not (self.is_lasting and most == 1):
            raise ValueError(
                "period_s must be longer than duration_s with its repeats, or the same if it stays on"
            )

    @property
    def is_lasting(self) -> bool:
        """Whether each transmission follows the last without a gap."""
        return len({*limits(self.period_s), *limits(self.duration_s)}) == 1


class Scenario(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """A town, its emitters and its listeners. ``docs/simulation.md`` defines each field."""

    version: Literal[1] = 1
    seed: Annotated[int, Meta(ge=0)] = 0
    start_time: Annotated[float, Meta(ge=1e4, le=1e10)] = 1798761600.0
    duration_s: Annotated[float, Meta(gt=0, le=1e9)]

    civilians: Number
    planted_rogues: Number = 0
    newcomers: Number = 0
    late_rogues: Number = 0
    arrival_s: Seconds = 0.0
    arrival_spread_s: Seconds = 0.0
    kinds: Annotated[tuple[Kind, ...], Meta(min_length=1)]
    rogue_kinds: tuple[Kind, ...] = ()
    visitors_per_day: Annotated[float, Meta(ge=0, le=1e5)] = 0.0
    visitor_kinds: tuple[Kind, ...] = ()
    visit_s: Span = (15.0, 90.0)
    borrowing_share: Share = 0.5
    habit_factor: Span = (2.7, 4.0)
    severity: Share = 1.0
    move_every_s: Annotated[float, Meta(ge=1, le=1e9)] = 3600.0
    moving_share: Share = 0.0
    crystal_error_ppm: Spread = 20.0
    crystal_drift_ppm: Spread = 1.0
    rate_error: Annotated[float, Meta(ge=0, le=0.1)] = 0.003
    power_spread_db: Spread = 2.0

    side_m: Positive = 900.0
    latitude: Annotated[float, Meta(ge=-85, le=85)] = -37.7983
    longitude: Annotated[float, Meta(ge=-180, le=180)] = 144.961
    path_loss_exponent: Annotated[float, Meta(ge=1, le=8)] = 3.2
    shadowing_db: Spread = 6.0
    fading_db: Spread = 2.0
    delay_spread_s: Annotated[float, Meta(ge=0, le=1e-3)] = 0.0
    doppler_hz: Spread = 0.0
    noise_dbm_hz: Level = -162.0
    collisions: bool = True

    listeners: Annotated[int, Meta(ge=1, le=1000)] = 9
    layout: Literal["grid", "random", "streets"] = "grid"
    block_m: Annotated[float, Meta(ge=1, le=1e6)] = 150.0
    speed_kmh: Annotated[float, Meta(gt=0, le=1000)] = 30.0
    shadow_length_m: Positive = 50.0
    center_hz: Positive = 433.92e6
    samp_rate: Positive = 2.4e6
    noise_floor_db: Level = -38.0
    image_db: Annotated[float, Meta(ge=0, le=300)] | None = None
    sensitivity_db: Level = 4.0
    false_bursts_per_min: Spread = 1.0
    frequency_error_ppm: Spread = 40.0
    gain_error_db: Spread = 3.0
    clock_error_s: Spread = 0.5
    clock_drift_ppm: Spread = 0.0
    status_every_s: Annotated[float, Meta(ge=1, le=3600)] = 10.0

    def __post_init__(self) -> None:
        _require_spans(self, "habit_factor", "visit_s")
        if limits(self.habit_factor)[0] < 1 or limits(self.habit_factor)[1] > 10:
            raise ValueError("habit_factor must lie between 1 and 10")
        emitters = self.civilians + self.planted_rogues + self.newcomers + self.late_rogues
        visitors = round(self.visitors_per_day * self.duration_s / 86400)
        if visitors > MAX_VISITORS:
            raise ValueError(f"that makes {visitors:,} visitors: the limit is {MAX_VISITORS:,}")
        if self.visitors_per_day and not self.visitor_kinds:
            raise ValueError("visitors need visitor_kinds")
        if emitters * self.listeners > MAX_LINKS:
            raise ValueError(
                f"emitters times listeners is {emitters * self.listeners:,}: the limit is {MAX_LINKS:,}"
            )
        turns = self.listeners * self.duration_s * self.speed_kmh / 3.6 / min(self.block_m, self.side_m)
        if self.layout == "streets" and turns > MAX_TURNS:
            raise ValueError(f"the listeners would pass {turns:,.0f} junctions: the limit is {MAX_TURNS:,}")
        if self.planted_rogues + self.late_rogues and not self.rogue_kinds and self.borrowing_share < 1:
            raise ValueError("rogues need rogue_kinds, or borrowing_share = 1")
        for kind in (*self.kinds, *self.rogue_kinds, *self.visitor_kinds):
            reach = (kind.channels - 1) / 2 * kind.channel_spacing_hz + limits(kind.bandwidth_hz)[1] / 2
            if max(abs(hz - self.center_hz) for hz in limits(kind.carrier_hz)) + reach > self.samp_rate / 2:
                raise ValueError(
                    f"the kind {kind.name!r} lies outside the listeners' band, "
                    f"{units.format_hz(self.samp_rate)} around {units.format_hz(self.center_hz)}"
                )


def limits(span: float | tuple[float, float]) -> tuple[float, float]:
    """The least and the greatest value of a span."""
    return (min(span), max(span)) if isinstance(span, tuple) else (span, span)


def _require_spans(settings: Struct, *names: str) -> None:
    for name in names:
        for value in limits(getattr(settings, name)):
            require_positive(**{name: value})


def shipped_scenarios() -> list[str]:
    """The names that `load_scenario` knows."""
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_scenario(source: str | Path, /, **overrides: Any) -> Scenario:
    """Read a shipped scenario by name, or a TOML file, and replace the settings given.

    Examples
    --------
    >>> load_scenario("town", civilians=2000, duration_s="30m").duration_s
    1800.0
    """
    try:
        settings = _read(source) | _normalised(overrides, Scenario)
        return msgspec.convert(settings, Scenario, strict=False)
    except UnicodeDecodeError:
        raise InputError(f"{source}: not UTF-8, as TOML must be") from None
    except (ValueError, msgspec.MsgspecError) as error:
        raise InputError(f"{source}: {cause_of(error)}") from None
    except RecursionError:
        raise InputError(f"{source}: nested too deeply to be a scenario") from None


def _read(source: str | Path) -> dict[str, Any]:
    names = shipped_scenarios()
    path = SHIPPED / f"{source}.toml" if source in names else Path(source)
    if not path.exists() or path.is_dir():
        raise InputError(f"neither a file nor one of the scenarios {', '.join(names)}")
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a scenario holds at most {MAX_CHARACTERS:,} characters")
    settings = _lower_case(msgspec.toml.decode(text))
    base = settings.pop("extends", None)
    if base is not None and base not in names:
        raise InputError(f"extends must be one of {', '.join(names)}")
    return (_read(base) if base else {}) | _normalised(settings, Scenario)


def _lower_case(settings: Mapping[str, Any]) -> dict[str, Any]:
    lowered = {key.lower(): value for key, value in settings.items()}
    if len(lowered) < len(settings):
        (key, _), *_ = Counter(key.lower() for key in settings).most_common()
        raise InputError(f"{key} is set twice")
    return lowered


def _normalised(settings: Mapping[str, Any], struct: type[Struct]) -> dict[str, Any]:
    """Check the keys, and turn what people and NumPy write into what msgspec takes."""
    result = {}
    for key, value in _lower_case(settings).items():
        if key not in struct.__struct_fields__:
            if key in Scenario.__struct_fields__:
                raise InputError(f"{key} belongs above the first [[kinds]] or the like")
            close = difflib.get_close_matches(key, struct.__struct_fields__, n=1)
            raise InputError(f"unknown setting {key!r}" + (f": did you mean {close[0]}?" if close else ""))
        try:
            result[key] = _plain(key, value)
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
    return result


def _plain(key: str, value: Any) -> Any:
    if isinstance(value, Kind):
        return msgspec.structs.asdict(value)
    if isinstance(value, Mapping):
        return _normalised(value, Kind)
    if isinstance(value, list | tuple):
        return [_plain(key, item) for item in value]
    if key == "start_time":
        return units.parse_time(str(value))
    if not isinstance(value, str):
        return value.item() if hasattr(value, "item") else value
    if key.endswith("_s"):
        return units.parse_seconds(value)
    if re.fullmatch(r"(?!noise).*_hz|s.*_rate", key):
        return units.parse_hz(value)
    return value if key == "name" else value.lower()
