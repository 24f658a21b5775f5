"""Our own records, as people and other programs spell them."""

from collections.abc import Mapping
from typing import Any

import msgspec

from gr_rogue.errors import RogueError
from gr_rogue.formats.logs.dialects.dialect import Dialect, Fields, shaped
from gr_rogue.formats.logs.exact import plain
from gr_rogue.formats.units import parse_time
from gr_rogue.quantities import MEASUREMENTS
from gr_rogue.records import Observation, Report, Status

LOG_VERSION = 1

_TYPES: dict[str, type[Report]] = {"observation": Observation, "status": Status}
_FLAGS = [it.name for kind in _TYPES.values() for it in msgspec.structs.fields(kind) if it.type is bool]


class Native(Dialect):
    """Observations and statuses. Records of other types are passed over."""

    # A time may be a date.
    numbers = {name for name, quantity in MEASUREMENTS.items() if quantity.scale != "category"} | (
        set(Status.__struct_fields__) - {"listener", "time", "spool_full"}
    )

    def recognises(self, fields: Fields) -> bool:
        return "carrier_hz" in fields or "power_db" in fields or "center_hz" in fields

    def read(self, fields: Fields) -> None:
        require_version(fields)
        kind = plain(str(fields.pop("type", "observation")))
        if kind not in _TYPES:
            return
        if isinstance(fields.get("time"), str):
            fields["time"] = parse_time(fields["time"].strip())
        for key in ("listener", "emitter", "model"):
            if isinstance(fields.get(key), int):
                fields[key] = str(fields[key])
        for key in _FLAGS:
            # Tools that pass a table through floats write a flag as 0.0 or 1.0.
            if key in fields and str(fields[key]) in ("0.0", "1.0", "0,0", "1,0"):
                fields[key] = str(fields[key])[0]
        if isinstance(fields.get("modulation"), str):
            fields["modulation"] = plain(fields["modulation"])
        self._emit(shaped(fields, _TYPES[kind]))


def require_version(fields: Mapping[str, Any]) -> None:
    """Refuse the line that begins a log of another version."""
    if plain(str(fields.get("type"))) == "log" and str(fields.get("version")).removesuffix(".0") != str(
        LOG_VERSION
    ):
        raise RogueError(f"the log has version {fields.get('version')}: read it with a newer gr-rogue")
