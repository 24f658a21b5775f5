"""Why a file or a message cannot be read, in its writer's words and not in those of Python's types."""

import json
import re

_KINDS = {
    **dict.fromkeys(("float", "decimal"), "a number"),
    **dict.fromkeys(("datetime", "date"), "a date"),
    "int": "a whole number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "a group of fields",
    "null": "empty",
}
_BOUNDS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}
_PLACED = re.compile(r"(.*?)(?: - at (?:`key` in )?`\$\.?(.*)`)?", re.DOTALL)
_LONGEST = 200


def cause_of(error: Exception) -> str:
    """Reword what msgspec or a parser has found wrong. Any other error keeps its text."""
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, UnicodeError):
        return "it is not UTF-8 text"
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON from line {error.lineno}, column {error.colno} on"
    finding, place = _PLACED.fullmatch(str(error)).groups("")  # type: ignore[union-attr]
    return (_reword(finding, place) or str(error).replace("`$.", "`"))[:_LONGEST]


def _reword(finding: str, place: str) -> str | None:
    subject = f"`{place}`" if place else "it"
    if found := re.fullmatch(r"Object missing required field `(.*)`", finding):
        return f"{subject} has no `{found[1]}`"
    if found := re.fullmatch(r"Object contains unknown field `(.*)`", finding):
        return f"{subject} has the unknown field `{found[1]}`"
    if found := re.fullmatch(r"Expected `(.*)`, got `(.*)`", finding):
        wanted = [_KINDS.get(kind, kind) for kind in found[1].split(" | ") if kind != "null"]
        return f"{subject} must be {' or '.join(wanted)}, and is {_KINDS.get(found[2], found[2])}"
    if found := re.fullmatch(r"Expected `\w+` ([<>]=?) (\S+)", finding):
        return f"{subject} must be {_BOUNDS[found[1]]} {float(found[2]):g}"
    if found := re.fullmatch(r"Expected `(\w+)` of length (?:([<>]=) )?(\d+)(?:, got \d+)?", finding):
        things = ("character" if found[1] == "str" else "item") + "s" * (found[3] != "1")
        return f"{subject} must have {_BOUNDS.get(found[2], 'just')} {found[3]} {things}"
    if found := re.fullmatch(r"(.*) \(at (line \d+, column \d+|end of document)\)", finding):
        return f"it is not TOML at {found[2]}: {found[1][:1].lower()}{found[1][1:]}"
    if found := re.fullmatch(r"Invalid (?:enum )?value (.*)", finding):
        return f"{subject} cannot be {found[1]}"
    if finding.endswith("out of range"):
        return f"{subject} is too large a number"
    return f"in {subject}, {finding}" if place else None
