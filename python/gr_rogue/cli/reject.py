"""``gr-rogue reject``."""

import logging
from pathlib import Path

import click

from gr_rogue.cli import options
from gr_rogue.formats.units import format_hz

_log = logging.getLogger(__name__)


@click.command()
@options.site_argument
@options.emitters_argument
@options.range_option("Stop ignoring this range, or else those within it.")
def command(site: Path, emitters: tuple[str, ...], ends: tuple[str, str] | None) -> None:
    """Declare emitters or families rogues.

    A review becomes a rogue alert, and no later model learns them.
    """
    from gr_rogue.site import decisions

    range_hz = options.read_range(site, ends, or_else=emitters, verb="reject")
    if emitters:
        _log.info("rejected %s", ", ".join(decisions.reject(site, emitters)))
    if range_hz:
        decisions.watch_range(site, *range_hz)
        _log.info("watching %s to %s again", *map(format_hz, range_hz))
