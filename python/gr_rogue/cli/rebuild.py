"""``gr-rogue rebuild``."""

from pathlib import Path

import click

from gr_rogue.cli import options
from gr_rogue.cli.progress import progress
from gr_rogue.cli.summary import summarise


@click.command()
@options.site_argument
@click.option("--learn", "learn_s", type=options.DURATION, help="Learn anew, for this long.")
@click.option("--window", "window_s", type=options.DURATION, help="Average habits over twelve of these.")
@click.option("--force", is_flag=True, help="Even if the new baseline has under half as many emitters.")
def command(site: Path, learn_s: float | None, window_s: float | None, force: bool) -> None:
    """Work a site out afresh from its stored reports.

    Emitters keep their ids, names and decisions, and past alerts stay. Stop the hub first. If this is
    interrupted, the site is as it was.
    """
    from gr_rogue.site.rebuild import rebuild

    with progress("Rebuilding") as advance:
        rebuild(site, learn_s=learn_s, window_s=window_s, force=force, advance=advance)
    summarise(site)
