"""The options by which ``listen`` and ``hub`` join a network, and the parts that they call for."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gr_rogue.cli import options
from gr_rogue.network import DEFAULT_SPOOL_CAP_BYTES

if TYPE_CHECKING:
    from gr_rogue.network.couriers import Outbox
    from gr_rogue.network.receiver import Receiver
    from gr_rogue.network.sender import Sender

_URL = "mqtt[s]://[USER@]HOST[:PORT][/HUB]"

_credential_options = options.stack(
    click.option(
        "--password-file",
        type=options.INPUT,
        help="Holds the password for the broker.  [default: $GR_ROGUE_PASSWORD]",
    ),
    click.option(
        "--ca-file", type=options.INPUT, help="Trust this authority for mqtts://, not the system's."
    ),
)

listener_broker_options = options.stack(
    click.option(
        "--broker", "brokers", metavar="URL", multiple=True, help=f"Send to a hub at {_URL}. May be repeated."
    ),
    _credential_options,
    click.option(
        "--spool",
        type=options.PATH,
        help="Keep reports in this folder until the hub has them.  [default: in ~/.local/state/gr-rogue]",
    ),
    click.option(
        "--spool-cap",
        type=options.SIZE,
        default=f"{DEFAULT_SPOOL_CAP_BYTES / 1e9:g}G",
        help="At this size a recording waits, and a radio's new reports are dropped.",
    ),
)

alert_options = options.stack(
    click.option("--broker", metavar="URL", help=f"The broker, at {_URL}. Alerts are published there."),
    _credential_options,
    click.option(
        "--webhook",
        metavar="URL",
        envvar="GR_ROGUE_WEBHOOK",
        show_envvar=True,
        help="POST each alert here as JSON.",
    ),
)

hub_broker_options = options.stack(
    alert_options,
    click.option(
        "--band",
        type=options.FREQUENCY,
        nargs=2,
        metavar="LOW HIGH",
        help="Of the reports that come through the broker, keep only this band's.",
    ),
)


def open_senders(
    stack: ExitStack,
    *,
    name: str,
    finite: bool,
    brokers: Sequence[str],
    password_file: Path | None,
    ca_file: Path | None,
    spool: Path | None,
    spool_cap: int,
) -> list["Sender"]:
    """Make a sender for each ``--broker``, which `stack` closes. Each hub has a spool file of its own."""
    if not brokers:
        if spool:
            raise click.UsageError("--spool keeps reports for a hub: give --broker too, or -o for a log")
        return []
    from gr_rogue.network.broker import Broker
    from gr_rogue.network.sender import Sender

    senders = []
    for url in brokers:
        broker = Broker.from_url(url, password_file=password_file, ca_file=ca_file)
        sender = Sender(broker, name=name, spool=spool, spool_cap_bytes=spool_cap, finite=finite)
        senders.append(stack.enter_context(closing(sender)))
    return senders


def open_receiver(
    stack: ExitStack,
    *,
    broker: str | None,
    password_file: Path | None,
    ca_file: Path | None,
    band: tuple[float, float] | None,
) -> "Receiver | None":
    """Make a receiver if there is a ``--broker``, which `stack` closes."""
    if broker is None:
        if band:
            raise click.UsageError("--band chooses among the reports on a broker: give --broker too")
        return None
    from gr_rogue.network.broker import Broker
    from gr_rogue.network.receiver import Receiver

    address = Broker.from_url(broker, password_file=password_file, ca_file=ca_file)
    return stack.enter_context(closing(Receiver(address, band_hz=band)))


@contextmanager
def alert_couriers(
    open_outbox: Callable[[str], "Outbox"],
    *,
    broker: str | None,
    password_file: Path | None,
    ca_file: Path | None,
    webhook: str | None,
) -> Iterator[None]:
    """Meanwhile, carry a site's alerts to the broker and the webhook, where they are given."""
    with ExitStack() as couriers:
        if webhook:
            from gr_rogue.network.couriers import Courier, Webhook

            couriers.callback(Courier(partial(open_outbox, "webhook"), Webhook(webhook)).close)
        if broker:
            from gr_rogue.network.broker import Broker
            from gr_rogue.network.couriers import AlertTopic, Courier

            topic = AlertTopic(Broker.from_url(broker, password_file=password_file, ca_file=ca_file))
            couriers.callback(Courier(partial(open_outbox, "mqtt"), topic).close)
        yield
