"""The options that say where alerts go, and the outputs that they call for."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import click

from gr_rogue.cli import options
from gr_rogue.cli.broker_options import alert_broker_options
from gr_rogue.errors import InputError

if TYPE_CHECKING:
    from gr_rogue.notifying.outputs import Outputs
    from gr_rogue.notifying.services import Service

_NOTIFY_VARIABLE = "GR_ROGUE_NOTIFY"


def _parse_page_url(text: str) -> str:
    try:
        parts = urlsplit(text.strip())
        if parts.scheme in ("http", "https") and parts.hostname:
            return parts._replace(path=parts.path or "/", fragment="").geturl()
    except ValueError:
        pass
    raise InputError("the page's address looks like https://HOST:PORT/")


notify_options = options.stack(
    click.option(
        "--notify",
        metavar="URL",
        multiple=True,
        help=f"Tell people through this Apprise URL. May be repeated.  [default: ${_NOTIFY_VARIABLE}]",
    ),
    click.option("--notify-file", type=options.INPUT, metavar="FILE", help="Holds such URLs, one a line."),
    click.option(
        "--page-url",
        type=options.Parsed("url", _parse_page_url),
        envvar="GR_ROGUE_PAGE_URL",
        show_envvar=True,
        help="What messages link to.  [default: where `serve` last served the site]",
    ),
)

output_options = options.stack(
    alert_broker_options,
    click.option(
        "--webhook",
        metavar="URL",
        envvar="GR_ROGUE_WEBHOOK",
        show_envvar=True,
        help="POST each alert here as JSON.",
    ),
    notify_options,
)


def take_outputs(settings: dict[str, Any]) -> "Outputs":
    """Take the values of `output_options` out of `settings`, and refuse bad ones before any work is done."""
    from gr_rogue.network.broker import Broker
    from gr_rogue.notifying.outputs import Outputs

    broker, webhook = settings.pop("broker"), settings.pop("webhook")
    access = {key: settings.pop(key) for key in ("password_file", "ca_file")}
    if webhook:
        from gr_rogue.network.destinations import Webhook

        webhook = Webhook(webhook)
    return Outputs(
        broker=Broker.from_url(broker, **access) if broker else None,
        webhook=webhook or None,
        services=open_services(settings.pop("notify"), settings.pop("notify_file")),
        page_url=settings.pop("page_url"),
    )


def open_services(notify: Sequence[str], notify_file: Path | None) -> list["Service"]:
    """Make a service for each URL. A message says where a bad one stands, and never repeats it."""
    places = {url.strip(): f"--notify number {number}" for number, url in enumerate(notify, 1)}
    if notify_file:
        from gr_rogue.formats.text import TextFile

        lines = enumerate(map(str.strip, TextFile(notify_file).lines()), 1)
        listed = {url: f"line {number} of {notify_file}" for number, url in lines if url[:1] not in "#"}
        if not listed:
            raise InputError(f"{notify_file} holds no URL: give it one a line")
        places |= listed
    if not places:
        urls = enumerate(os.getenv(_NOTIFY_VARIABLE, "").split(), 1)
        places = {url: f"word {number} of ${_NOTIFY_VARIABLE}" for number, url in urls}
    if not places:
        return []
    from gr_rogue.notifying.services import Service

    return [Service(url, where) for url, where in places.items()]
