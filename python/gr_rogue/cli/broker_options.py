"""The options by which ``listen`` and ``hub`` join a network, and the parts that they call for."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gr_rogue.cli import options
from gr_rogue.formats import units
from gr_rogue.network import DEFAULT_SPOOL_CAP_BYTES

if TYPE_CHECKING:
    from gr_rogue.network.broker import Broker
    from gr_rogue.network.clips import Shelf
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
    click.option(
        "--share-clips",
        type=options.Parsed("rate", lambda text: units.parse_bytes(text.removesuffix("/s")), positive=True),
        help="Let hubs fetch the clips of flagged emitters, at so many bytes a second, such as 20k.",
    ),
)

alert_broker_options = options.stack(
    click.option("--broker", metavar="URL", help=f"The broker, at {_URL}. Alerts are published there."),
    _credential_options,
)

band_option = click.option(
    "--band",
    type=options.CARRIER,
    nargs=2,
    metavar="LOW HIGH",
    help="Of the reports that come through the broker, keep only this band's.",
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
    clips: "Shelf | None",
    share_clips: int | None,
) -> list["Sender"]:
    """Make a sender for each ``--broker``, which `stack` closes. Each hub has a spool file of its own."""
    if share_clips and not (brokers and clips):
        raise click.UsageError(
            "--share-clips sends a hub the clips that are kept: give --broker and --clips too"
        )
    if not brokers:
        if spool:
            raise click.UsageError("--spool keeps reports for a hub: give --broker too, or -o for a log")
        return []
    from gr_rogue.network.broker import Broker
    from gr_rogue.network.clips import ClipSharer
    from gr_rogue.network.sender import Sender

    senders = []
    for url in brokers:
        broker = Broker.from_url(url, password_file=password_file, ca_file=ca_file)
        sender = Sender(broker, name=name, spool=spool, spool_cap_bytes=spool_cap, finite=finite)
        senders.append(stack.enter_context(closing(sender)))
        if clips:
            rate = share_clips and share_clips / len(brokers)
            stack.enter_context(closing(ClipSharer(broker, clips, name=name, bytes_per_s=rate)))
    return senders


def open_receiver(
    stack: ExitStack, broker: "Broker | None", band: tuple[float, float] | None
) -> "Receiver | None":
    """Make a receiver if there is a ``--broker``, which `stack` closes."""
    if broker is None:
        if band:
            raise click.UsageError("--band chooses among the reports on a broker: give --broker too")
        return None
    from gr_rogue.network.receiver import Receiver

    return stack.enter_context(closing(Receiver(broker, band_hz=band)))
