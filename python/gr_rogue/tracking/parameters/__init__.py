"""The tracker's tuned numbers, each under a name such as ``signature.mean_memory``.

They are grouped by the module that reads them. Compiled code reads them from its context as it runs, so
neither varying one nor editing its default compiles anything. Those that are particular to one
measurement come from its declaration in `quantities`, as in ``quantities.duration_s.disagreement``.

All are positive. Odds, fits and penalties are natural logarithms. A memory is the number of values over
which a running mean forgets, and a gain is the share of a new value that it takes in.
"""

from collections.abc import Mapping
from dataclasses import asdict, fields
from difflib import get_close_matches
from types import SimpleNamespace
from typing import Any

from gr_rogue.errors import InputError, require_positive
from gr_rogue.quantities import MEASUREMENTS, Noise
from gr_rogue.tracking.layout import NUMBERS
from gr_rogue.tracking.parameters import faults, listeners, motion, parts, review
from gr_rogue.tracking.tables import Table, columns, per, record_type

_GROUPS: dict[str, dict[str, float]] = {
    group.__name__.lower(): {name: value for name, value in vars(group).items() if not name.startswith("_")}
    for module in (listeners, faults, motion, parts, review)
    for group in vars(module).values()
    if isinstance(group, type)
}

_QUANTITY = record_type(disagreement="f8", noise=record_type(**{field.name: "f8" for field in fields(Noise)}))
PARAMETERS = record_type(
    quantities=per(NUMBERS, _QUANTITY),
    **{
        group: record_type(**{name: type(value) for name, value in values.items()})
        for group, values in _GROUPS.items()
    },
)


# The carrier and the power are scored in ways of their own.
_NOISE_IN_USE = {"carrier_hz": ("first", "least", "widest"), "power_db": ("first", "least")}


def _declared(name: str) -> dict[str, float]:
    quantity = MEASUREMENTS[name]
    noise = asdict(quantity.noise) if quantity.noise else {}
    declared = {f"noise.{key}": noise[key] for key in _NOISE_IN_USE.get(name, noise)}
    if quantity.disagreement:
        declared["disagreement"] = quantity.disagreement
    return {key: float(value) for key, value in declared.items()}


#: Every parameter by its name.
DEFAULTS = {
    f"{group}.{name}": value
    for group, values in (_GROUPS | {f"quantities.{name}": _declared(name) for name in NUMBERS}).items()
    for name, value in values.items()
}


def check(changes: Mapping[str, float]) -> dict[str, float]:
    """Return `changes` as plain numbers, or refuse an unknown name or an unfit value."""
    for name, value in changes.items():
        if name not in DEFAULTS:
            hint = "".join(f": did you mean {match}?" for match in get_close_matches(name, DEFAULTS, 1))
            raise InputError(f"the tracker has no parameter {name}{hint}")
        require_positive(**{name: value})
        if isinstance(DEFAULTS[name], int) and (value != int(value) or value >= 2**31):
            raise InputError(f"{name} must be a whole number under two billion, got {value:g}")
    return {name: float(value) for name, value in changes.items()}


def tune(table: Table, changes: Mapping[str, float]) -> Any:
    """Fill a table of one row of `PARAMETERS`. Returns the same as attributes, for Python."""
    values = DEFAULTS | dict(changes)
    for path, column in columns(table, ""):
        column[...] = values.get(path.removeprefix("."), 0)
    groups = {group: dict(zip(names, table[group].item(), strict=True)) for group, names in _GROUPS.items()}
    return SimpleNamespace(**{group: SimpleNamespace(**values) for group, values in groups.items()})
