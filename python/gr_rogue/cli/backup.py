"""``gr-rogue backup``."""

import logging
from pathlib import Path

import click

from gr_rogue.cli import options

_log = logging.getLogger(__name__)


@click.command()
@options.site_argument
@click.argument("copy", type=options.PATH)
def command(site: Path, copy: Path) -> None:
    """Copy a site, with its models, into a new or empty folder.

    Its hub may be running. The copy is a site of one moment, on which a hub can start.
    """
    from gr_rogue.site.backup import back_up

    back_up(site, copy)
    _log.info("%s is a copy of %s", copy, site)
