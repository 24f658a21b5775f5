"""``gr-rogue report``."""

from pathlib import Path

import click

from gr_rogue.cli import options
from gr_rogue.cli.progress import progress


@click.command()
@options.site_argument
@click.option(
    "-o", "--output", type=options.PATH, metavar="FILE.html", required=True, help="The file to write."
)
def command(site: Path, output: Path) -> None:
    """Write the views of the live page as one HTML file.

    The file needs neither a server nor the internet. A hub may be running meanwhile.
    """
    from gr_rogue.web.report import write_report

    with progress("Reporting") as advance:
        write_report(site, output, advance)
