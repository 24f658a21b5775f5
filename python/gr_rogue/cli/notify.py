"""``gr-rogue notify``."""

import logging
from pathlib import Path

import click

from gr_rogue.cli.output_options import notify_options, open_services
from gr_rogue.errors import RogueError

_log = logging.getLogger(__name__)


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@notify_options
def command(
    urls: tuple[str, ...], notify: tuple[str, ...], notify_file: Path | None, page_url: str | None
) -> None:
    """Send a test message, as `hub --notify` would send an alert."""
    from gr_rogue.notifying.messages import trial
    from gr_rogue.notifying.postbag import DEFAULT_PAGE_URL

    services, failures = open_services([*urls, *notify], notify_file), []
    if not services:
        raise click.UsageError("give a URL, --notify-file or $GR_ROGUE_NOTIFY")
    for service in services:
        try:
            service.deliver(trial(page_url or DEFAULT_PAGE_URL))
            _log.info("%s took the test message", service.title)
        except RogueError as error:
            failures.append(str(error))
    if failures:
        raise RogueError("; ".join(failures))
