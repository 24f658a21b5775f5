"""Parameter types and options that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from gr_rogue.errors import InputError
from gr_rogue.formats import units


class Parsed(click.ParamType):
    """A parameter that a function reads from text."""

    def __init__(self, name: str, parse: Callable[[str], Any], *, positive: bool = False) -> None:
        self.name = name
        self._parse = parse
        self._positive = positive

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            parsed = self._parse(value) if isinstance(value, str) else value
        except InputError as error:
            self.fail(str(error), param, ctx)
        if self._positive and parsed <= 0:
            self.fail(f"{value} must be above zero", param, ctx)
        return parsed


def with_unit(text: str) -> str:
    """Refuse a bare ``433.92`` as a tuning, which would put every burst at a few hundred hertz."""
    for end in text.split(":"):
        if re.fullmatch(r"\s*\d{1,4}(\.\d*)?\s*", end) and float(end):
            raise InputError(f"{end.strip()} has no unit: write it like {end.strip()}M")
    return text


FREQUENCY = Parsed("hz", lambda text: units.parse_hz(with_unit(text)))
CARRIER = Parsed("hz", units.parse_carrier)
RATE = Parsed("rate", units.parse_hz, positive=True)
DURATION = Parsed("span", units.parse_seconds, positive=True)
SIZE = Parsed("size", units.parse_bytes, positive=True)
TIME = Parsed("date", units.parse_time)
PATH = click.Path(path_type=Path)
INPUT = click.Path(exists=True, path_type=Path)

site_argument = click.argument("site", type=PATH)
emitters_argument = click.argument("emitters", nargs=-1, metavar="[EMITTER|FAMILY]...")
seed_option = click.option("--seed", type=click.IntRange(min=0), help="Make the result repeatable.")


def range_option(purpose: str) -> Callable[[Any], Any]:
    return click.option("--range", "ends", nargs=2, metavar="LOW HIGH", help=purpose)


def read_range(
    site: Path, ends: tuple[str, str] | None, *, or_else: tuple[str, ...], verb: str
) -> tuple[float, float] | None:
    """Read `range_option` in the units that suit a site. It may be left out if emitters are named."""
    from gr_rogue.site import decisions
    from gr_rogue.site.store import Store

    if not (ends or or_else):
        raise click.UsageError(f"give the SITE and then an EMITTER or a FAMILY to {verb}, or --range")
    with Store(site) as store:
        return decisions.read_range(store, *ends) if ends else None


def stack(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Join several options into one decorator, keeping their order."""

    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate
