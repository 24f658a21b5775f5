"""``gr-rogue export``."""

from pathlib import Path

import click

from gr_rogue.cli import options
from gr_rogue.cli.results import open_results

_WHAT = ("observations", "emitters", "families", "features", "alerts", "statuses", "locations")


@click.command()
@options.site_argument
@click.argument("what", type=click.Choice(_WHAT, case_sensitive=False), metavar="|".join(_WHAT))
@click.option("-o", "--output", type=options.PATH, metavar="FILE", help="Write here.  [default: stdout]")
def command(site: Path, what: str, output: Path | None) -> None:
    """Write a site's tables as CSV, or its map as GeoJSON.

    A hub may be running meanwhile.
    """
    import json

    from gr_rogue.site import export
    from gr_rogue.site.csv_pieces import csv_pieces
    from gr_rogue.site.store import reading

    with reading(site) as store:
        store.protect(output)
        with open_results(output) as file:
            if what == "locations":
                file.write(json.dumps(export.locations(store)) + "\n")
            else:
                file.writelines(csv_pieces(export.TABLES[what](store)))
