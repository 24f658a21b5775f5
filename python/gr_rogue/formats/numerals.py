"""Numbers as people write them in the cells of a table, respelled as JSON has them."""

import math
import re

from gr_rogue.errors import InputError

UNKNOWN = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "?")
#: JSON has no NaN, but msgspec reads this as one unless it is strict.
JSON_NAN = '"nan"'
_NUMERIC = re.compile(
    r"[-+−]?(?:[.,]?\d[\d.,'’ \u00a0\u202f]*(?:e[-+−]?\d+)?|inf|infinity|nan)", re.IGNORECASE | re.ASCII
)
#: For each decimal mark: the sign, the whole part with any marks of thousands, the fraction, the exponent.
_NUMBERS = {
    mark: re.compile(
        rf"([-+]?)([1-9]\d{{0,2}}(?:[{other}'’ \u00a0\u202f]\d{{3}})+|\d*)(?:[{mark}](\d*))?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,99})(?:\.\d+)?(?:[eE][-+]?\d\d?)?", re.ASCII)


def is_numeric(cell: str) -> bool:
    """Whether a cell looks like a number, in any convention."""
    return bool(_NUMERIC.fullmatch(cell))


def fits(cell: str, decimal_mark: str) -> bool:
    """Whether a numeric cell can be read with this decimal mark."""
    return bool(_NUMBERS[decimal_mark].fullmatch(cell.replace("−", "-")))


def as_json(cell: str, decimal_mark: str) -> str:
    """Respell a number. An empty cell, ``NA``, infinity and the like become `JSON_NAN`."""
    if decimal_mark == "." and _JSON_NUMBER.fullmatch(cell):
        return cell
    plain = cell.replace("−", "-")
    if cell.lower() in UNKNOWN or plain.lower().lstrip("+-") in ("inf", "infinity", "nan"):
        return JSON_NAN
    if not is_numeric(cell):
        raise InputError(f"{cell[:40]!r} is not a number")
    if not (parts := _NUMBERS[decimal_mark].fullmatch(plain)):
        raise InputError(f"{cell[:40]!r} is not a number with {decimal_mark!r} as its decimal mark")
    sign, whole, fraction, exponent = parts.groups("")
    whole = "".join(filter(str.isdigit, whole)).lstrip("0")
    number = f"{sign.strip('+')}{whole or 0}.{fraction or 0}{exponent}"
    return JSON_NAN if math.isinf(float(number)) else number
