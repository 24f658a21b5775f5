"""``gr-rogue name``."""

from pathlib import Path

import click

from gr_rogue.cli import options


@click.command()
@options.site_argument
@click.argument("emitter", metavar="EMITTER|FAMILY")
@click.argument("name")
def command(site: Path, emitter: str, name: str) -> None:
    """Give an emitter or a family a name.

    An empty NAME takes it away.
    """
    from gr_rogue.site import decisions

    decisions.give_name(site, emitter, name)
