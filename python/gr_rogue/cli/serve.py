"""``gr-rogue serve``."""

import os
from pathlib import Path

import click

from gr_rogue.cli import options


@click.command()
@options.site_argument
@click.option("--port", type=click.IntRange(0, 65535), default=8433, help="The port; 0 takes any free one.")
@click.option("--host", default="127.0.0.1", help="The address. Any but loopback needs a token.")
@click.option(
    "--token-file",
    type=options.INPUT,
    metavar="FILE",
    help="Ask every visitor for the token in this file.  [default: $GR_ROGUE_TOKEN, or none]",
)
def command(site: Path, port: int, host: str, token_file: Path | None) -> None:
    """Serve a site's live page, and print its address.

    The page follows a running hub, and acts on the site as the commands do. Prometheus can read /metrics.
    """
    from gr_rogue.web.server import serve

    if token_file:
        token: str | None = token_file.read_text(encoding="utf-8-sig", errors="replace").strip()
    else:
        token = os.getenv("GR_ROGUE_TOKEN", "").strip() or None
    serve(site, host=host, port=port, token=token, announce=click.echo)
