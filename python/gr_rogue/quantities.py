"""Each measurement, declared once: its unit, scale, noise, tolerance and wording.

Logs, sites, exports, the tracker, the model and the page all follow these declarations. So a new
measurement takes the code that measures it, and one field in `Traits` or `Measurements`.
"""

import math
import zlib
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, get_args, get_type_hints

from msgspec import Meta, Struct

from gr_rogue.formats.units import format_hz, format_seconds

# The bounds are checked whenever a record is decoded, so no later stage meets an absurd value.
Name = Annotated[str, Meta(min_length=1, max_length=200)]
Hertz = Annotated[float, Meta(ge=-1e12, le=1e12)]
Decibels = Annotated[float, Meta(ge=-1000, le=1000)]
Amount = Annotated[float, Meta(ge=0, le=1e15)]

#: A spread of the carrier below this share of it is the error of measuring it, and not hopping.
STEADY_CARRIER = 5e-5
#: A feature row holds a modulation as its place in this list, which therefore grows only at its end.
MODULATIONS = ("ook", "fsk", "psk", "chirp", "ofdm", "fm", "cw")
#: A model folds larger codes into this many, or they would cost the other quantities their precision.
_OTHER_CODES = 499


def modulation_code(name: str) -> int:
    """The number that stands for a modulation in a feature row. Other tools' names get theirs from 100 on."""
    name = name.lower()
    return MODULATIONS.index(name) + 1 if name in MODULATIONS else 100 + zlib.crc32(name.encode()) % 1_000_000


def fold_code(code: Any) -> Any:
    """The small number under which a model keeps the code, or the codes, of another tool's modulation."""
    return code % _OTHER_CODES + len(MODULATIONS) + 1


_LORA = modulation_code("lora")
_SPELLINGS = {modulation_code(it): it.upper() for it in MODULATIONS} | {
    _LORA: "LoRa",
    fold_code(_LORA): "LoRa",
}


@dataclass(frozen=True, kw_only=True)
class Noise:
    """How the measurements of one emitter scatter, on the quantity's scale.

    The carrier's is in units of what its frequency and bandwidth lead one to expect.
    """

    #: The standard deviation that a new site assumes, and the least that it may learn.
    first: float
    least: float
    #: The standard deviation that one emitter may learn for itself, however little the site's is.
    widest: float = 0.0
    #: The most that one failed measurement may count against an emitter, as log-odds.
    worst_misfit: float = 5.0
    #: How far the means on two channels of one hopper may differ. Without it, one of them may lack the trait.
    alike: float = math.inf


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    """Bounds on what a model may learn about a quantity, on the quantity's scale."""

    #: How far ordinary emitters may differ from each other.
    least: float
    most: float = 0.4
    #: The least where each emitter is its own measure, as at a small site.
    own: float
    #: The least when counting a kind's members, which may be spread over a band's channels.
    kind: float = 0.0
    #: The least and the most by which one emitter varies from one transmission to the next.
    scatter: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Quantity:
    """What the rest of the product needs to know about one measurement."""

    #: The name of its field, in records, logs and tables.
    name: str = ""
    #: The heading of its column on the page.
    title: str
    #: Rates and frequencies take a prefix, ``s`` the unit of time that suits, and ``%`` is a share.
    unit: str = ""
    #: Values on a ``log`` scale differ by factors. A ``category`` is a word and no number.
    scale: Literal["linear", "log", "category"] = "log"
    #: Significant digits, when it is written for people.
    digits: int = 3
    #: How a reason begins to speak of it.
    wording: str = ""
    #: Required of a trait.
    noise: Noise | None = None
    #: How far two listeners' values for one burst may differ; on a log scale, as a share of their sum.
    disagreement: float | None = None
    #: A burst that was cut short has none, and that of a piece of a lasting signal is no trait.
    needs_whole_burst: bool = False
    #: A trait that peaks of noise never have.
    proves_signal: bool = False
    #: With one, feature rows carry the quantity and models judge it.
    tolerance: Tolerance | None = None

    def write(self, value: float) -> str:
        """Write a value for people, with its unit."""
        if self.scale == "category":
            return _SPELLINGS.get(int(value), "another") if math.isfinite(value) else "another"
        if self.unit == "s":
            return format_seconds(value)
        if self.unit in ("Hz", "Hz/s", "Bd", "bit/s"):
            return format_hz(value, unit=self.unit, digits=self.digits)
        if self.unit == "%":
            return f"{value:.0%}" if value >= 0.1 or self.scale == "linear" else f"{100 * value:.2g}%"
        number = f"{value:,.0f}" if abs(value) >= 10 ** (self.digits - 1) else f"{value:.{self.digits}g}"
        return f"{number} {self.unit}".rstrip()


class Traits(Struct, kw_only=True, gc=False):
    """The measurements that repeat from one burst of an emitter to the next, by which it is known."""

    duration_s: Annotated[
        Amount | None,
        Quantity(
            title="Burst length",
            unit="s",
            wording="bursts last",
            # Collisions stretch durations, and many devices vary them.
            noise=Noise(first=0.03, least=0.005, widest=0.6, worst_misfit=3.5, alike=0.5),
            disagreement=0.1,
            needs_whole_burst=True,
            tolerance=Tolerance(least=0.04, own=0.12, scatter=(0.1, 1.5)),
        ),
    ] = None
    carrier_hz: Annotated[
        Hertz,
        Quantity(
            title="Carrier",
            unit="Hz",
            scale="linear",
            digits=6,
            wording="its carrier is at",
            noise=Noise(first=1.0, least=0.1, widest=6.0),
            # As a share of the carrier.
            tolerance=Tolerance(
                least=STEADY_CARRIER, most=0.01, own=STEADY_CARRIER, kind=0.005, scatter=(0.0, 0.1)
            ),
        ),
    ]
    bandwidth_hz: Annotated[
        Amount | None,
        Quantity(
            title="Bandwidth",
            unit="Hz",
            wording="its bandwidth is",
            noise=Noise(first=0.08, least=0.02, widest=0.6, alike=0.5),
            disagreement=0.3,
            tolerance=Tolerance(least=0.08, own=0.25, scatter=(0.2, 0.2)),
        ),
    ] = None
    symbol_rate: Annotated[
        Amount | None,
        Quantity(
            title="Symbol rate",
            unit="Bd",
            noise=Noise(first=0.01, least=0.001, widest=0.6, alike=0.5),
            disagreement=0.05,
            proves_signal=True,
        ),
    ] = None
    sweep_hz_per_s: Annotated[
        Amount | None,
        Quantity(
            title="Sweep rate",
            unit="Hz/s",
            wording="it sweeps at",
            noise=Noise(first=0.02, least=0.005, widest=0.6, alike=0.5),
            disagreement=0.05,
            proves_signal=True,
            tolerance=Tolerance(least=0.04, own=0.3, scatter=(0.1, 0.1)),
        ),
    ] = None
    ofdm_symbol_s: Annotated[
        Amount | None,
        Quantity(
            title="OFDM symbol",
            unit="s",
            wording="its OFDM symbols last",
            noise=Noise(first=0.01, least=0.003, widest=0.6, alike=0.5),
            disagreement=0.05,
            proves_signal=True,
            tolerance=Tolerance(least=0.04, own=0.3, scatter=(0.1, 0.1)),
        ),
    ] = None
    deviation_hz: Annotated[
        Amount | None,
        Quantity(
            title="Deviation", unit="Hz", noise=Noise(first=0.03, least=0.01, widest=0.6, worst_misfit=3.5)
        ),
    ] = None
    pause_s: Annotated[
        Amount | None,
        Quantity(
            title="Shortest pause",
            unit="s",
            noise=Noise(first=0.02, least=0.005, widest=0.6, worst_misfit=3.5),
        ),
    ] = None


class Measurements(Traits, kw_only=True):
    """All that a listener measures of a burst. ``docs/formats.md`` defines each field."""

    bitrate: Annotated[
        Amount | None,
        Quantity(
            title="Bitrate",
            unit="bit/s",
            wording="its bitrate is",
            tolerance=Tolerance(least=0.04, own=0.3, scatter=(0.1, 0.1)),
        ),
    ] = None
    length_bits: Annotated[
        Amount | None,
        Quantity(
            title="Length",
            unit="bits",
            digits=1,
            wording="bursts carry",
            needs_whole_burst=True,
            tolerance=Tolerance(least=0.04, own=0.3, scatter=(0.1, 1.5)),
        ),
    ] = None
    modulation: Annotated[
        Name | None, Quantity(title="Keying", scale="category", wording="its modulation is")
    ] = None
    power_db: Annotated[
        Decibels, Quantity(title="Power", unit="dBFS", scale="linear", noise=Noise(first=2.5, least=1.0))
    ]
    snr_db: Annotated[Decibels | None, Quantity(title="SNR", unit="dB", scale="linear")] = None
    bursts: Annotated[Amount | None, Quantity(title="Bursts summed up", digits=1)] = None


def _by_name(*quantities: Quantity) -> dict[str, Quantity]:
    return {quantity.name: quantity for quantity in quantities}


def _declared_in(kind: type[Struct]) -> dict[str, Quantity]:
    hints = get_type_hints(kind, include_extras=True)
    return _by_name(*(replace(get_args(hints[name])[-1], name=name) for name in kind.__struct_fields__))


TRAITS = _declared_in(Traits)
MEASUREMENTS = _declared_in(Measurements)
if _unfit := [name for name, trait in TRAITS.items() if trait.noise is None or trait.scale == "category"]:
    raise TypeError(f"a trait is a number with a declared noise, unlike {', '.join(_unfit)}")

#: What only a run of an emitter's transmissions shows. The tracker measures these.
HABITS = _by_name(
    Quantity(
        name="gap_s",
        title="Period",
        unit="s",
        wording="it transmits every",
        tolerance=Tolerance(least=0.04, own=0.12, scatter=(0.4, 2.0)),
    ),
    # As a share of the gaps' size: 0 for a strict schedule, and about 1 for random arrivals.
    Quantity(
        name="gap_spread",
        title="Spread of the gaps",
        unit="%",
        scale="linear",
        wording="its gaps vary by",
        tolerance=Tolerance(least=0.15, own=0.3, scatter=(1.0, 1.0)),
    ),
    Quantity(
        name="carrier_spread_hz",
        title="Spread of the carrier",
        unit="Hz",
        digits=2,
        wording="its carrier varies by",
        tolerance=Tolerance(least=0.3, most=0.8, own=0.5, scatter=(1.0, 1.0)),
    ),
    # It counts the repeats in a train and the bursts between beats, which length and gap do not show.
    Quantity(
        name="duty_cycle",
        title="Duty cycle",
        unit="%",
        wording="its duty cycle is",
        tolerance=Tolerance(least=0.15, own=0.4, scatter=(0.6, 2.0)),
    ),
)

QUANTITIES = MEASUREMENTS | HABITS
