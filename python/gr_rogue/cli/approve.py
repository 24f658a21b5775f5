"""``gr-rogue approve``."""

import logging
from pathlib import Path

import click

from gr_rogue.cli import options
from gr_rogue.formats.units import format_hz

_log = logging.getLogger(__name__)


@click.command()
@options.site_argument
@options.emitters_argument
@options.range_option("Ignore every emitter whose carrier is in this range.")
def command(site: Path, emitters: tuple[str, ...], ends: tuple[str, str] | None) -> None:
    """Accept emitters or families, or ignore a range of frequencies.

    Their incidents close. An emitter is accepted as it behaves now, and stays watched. A family, such as F3,
    is trusted at once, and the next model learns approved emitters.
    """
    from gr_rogue.site import decisions

    range_hz = options.read_range(site, ends, or_else=emitters, verb="approve")
    if emitters:
        _log.info("approved %s", ", ".join(decisions.approve(site, emitters)))
    if range_hz:
        decisions.ignore_range(site, *range_hz)
        _log.info("ignoring %s to %s", *map(format_hz, range_hz))
