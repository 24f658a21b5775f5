"""``gr-rogue acknowledge``."""

import logging
from pathlib import Path

import click

from gr_rogue.cli import options
from gr_rogue.cli.wording import counted

_log = logging.getLogger(__name__)


@click.command()
@options.site_argument
@click.argument("alerts", nargs=-1, required=True, type=click.IntRange(min=1), metavar="ALERT...")
def command(site: Path, alerts: tuple[int, ...]) -> None:
    """Mark alerts, by id, as seen.

    They are not announced again until they close.
    """
    from gr_rogue.site import decisions

    _log.info("acknowledged %s", counted(len(decisions.acknowledge(site, alerts)), "open alert"))
