"""``gr-rogue models``."""

from pathlib import Path

import click

from gr_rogue.cli import options
from gr_rogue.cli.wording import counted
from gr_rogue.formats.units import format_time


@click.command()
@options.site_argument
@click.option("--restore", type=click.IntRange(min=1), metavar="NUMBER", help="Make this model active.")
def command(site: Path, restore: int | None) -> None:
    """List a site's models, or restore one.

    `train SITE` adds a model. A running hub takes up either change.
    """
    from gr_rogue.site import decisions
    from gr_rogue.site.store import Store

    if restore:
        decisions.restore_model(site, restore)
    with Store(site) as store:
        active = store.models.choice().model
        if active is None:
            click.echo(f"{site} is still learning, and has no model yet", err=True)
        for entry in store.models.all():
            file = "no model file" if entry.threshold is None else store.models.path(entry.number)
            mark = "  active" if entry.number == active else ""
            learned = counted(entry.emitters, "emitter")
            click.echo(f"{entry.number}  {format_time(entry.time)}  {learned}  {file}{mark}")
