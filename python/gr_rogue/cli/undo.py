"""``gr-rogue undo``."""

import logging
from pathlib import Path

import click

from gr_rogue.cli import options

_log = logging.getLogger(__name__)


@click.command()
@options.site_argument
@options.emitters_argument
def command(site: Path, emitters: tuple[str, ...]) -> None:
    """Withdraw the last decision on emitters or families.

    Each, and its alert, is as it was before that decision.
    """
    from gr_rogue.site import decisions

    if not emitters:
        raise click.UsageError("name an EMITTER or a FAMILY whose decision is to be undone")
    _log.info("undid the last decision on %s", ", ".join(decisions.undo(site, emitters)))
