"""Writing SigMF metadata: of annotated recordings, of clips and of simulated listeners."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone
from typing import Any

import msgspec

from gr_rogue.quantities import MEASUREMENTS
from gr_rogue.records import Observation

META, DATA = ".sigmf-meta", ".sigmf-data"
GENERATOR = "gr-rogue"

_VERSION = "1.2.0"
_FLAGS = [field.name for field in msgspec.structs.fields(Observation) if field.type is bool]

Metadata = dict[str, Any]


def new_metadata(
    datatype: str,
    samp_rate: float,
    captures: Iterable[tuple[int, float, float | None]],
    further: Mapping[str, Any] | None = None,
) -> Metadata:
    """The metadata of a recording with no annotations yet.

    Each capture is its first sample, its centre frequency and its time. `further` are other global fields.
    """
    overall = {"core:datatype": datatype, "core:sample_rate": samp_rate, "core:version": _VERSION}
    return {
        "global": overall | dict(further or {}),
        "captures": [
            {
                "core:sample_start": sample_start,
                "core:frequency": center_hz,
                "core:datetime": f"{datetime.fromtimestamp(time or 0, timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}",
            }
            for sample_start, center_hz, time in captures
        ],
        "annotations": [],
    }


def annotation(observation: Observation, sample_start: int, sample_count: int) -> dict[str, Any]:
    """One entry of the annotations, with every measurement of the observation in its comment."""
    half_hz = (observation.bandwidth_hz or 0.0) / 2
    notes = [
        f"{quantity.title} {value if quantity.scale == 'category' else quantity.write(value)}"
        for name, quantity in MEASUREMENTS.items()
        if (value := getattr(observation, name)) is not None
    ]
    notes += [flag.replace("_", " ") for flag in _FLAGS if getattr(observation, flag)]
    return {
        "core:sample_start": sample_start,
        "core:sample_count": sample_count,
        "core:freq_lower_edge": observation.carrier_hz - half_hz,
        "core:freq_upper_edge": observation.carrier_hz + half_hz,
        "core:label": label(observation),
        "core:comment": ", ".join(notes),
        "core:generator": GENERATOR,
    }


def label(observation: Observation) -> str:
    """A few words to stand beside a burst, such as ``FSK 9.6 kBd``."""
    plain = "carrier" if observation.continuous else "burst"
    family = plain if observation.modulation in (None, "unknown") else str(observation.modulation).upper()
    rate = observation.symbol_rate
    return f"{family} {MEASUREMENTS['symbol_rate'].write(rate)}" if rate else family


def encode(metadata: Metadata, *, indent: int | None = 2) -> bytes:
    """The content of a ``.sigmf-meta`` file. It keeps whatever a user's own metadata held, even NaN."""
    text = json.dumps(metadata, indent=indent, ensure_ascii=False, default=float)
    return f"{text}\n".encode(errors="backslashreplace")
