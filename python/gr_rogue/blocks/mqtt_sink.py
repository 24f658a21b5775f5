"""MQTT Sink: a listener's reports to a hub."""

from functools import partial
from pathlib import Path

from gr_rogue.blocks.messages import REPORTS, Batch
from gr_rogue.blocks.publishers import MessageBlock
from gr_rogue.network import DEFAULT_SPOOL_CAP_BYTES
from gr_rogue.network.broker import Broker
from gr_rogue.network.sender import Sender


class mqtt_sink(MessageBlock):
    """Send reports through an MQTT broker, and keep them on disk until the hub has committed them.

    When its inputs end, it ends once the hub has everything.

    Parameters
    ----------
    broker : str
        ``mqtt[s]://[USER@]HOST[:PORT][/HUB]``.
    name : str
        The listener's name, by which the hub knows every report that passes here.
    spool : path
        The folder for reports that await the hub. The default is in the user's state folder.
    spool_cap_bytes : int
        At this size new reports are dropped, and the hub raises an alert.
    finite : bool
        The reports come from a recording, so pause it at the cap and drop nothing.
    password_file : path
        Holds the account's password. The default is ``$GR_ROGUE_PASSWORD``, or none.
    ca_file : path
        The authority that signed the broker's certificate. The default is the system's list.
    """

    def __init__(
        self,
        *,
        broker: str = "mqtt://127.0.0.1",
        name: str = "listener",
        spool: Path | str = "",
        spool_cap_bytes: int = DEFAULT_SPOOL_CAP_BYTES,
        finite: bool = False,
        password_file: Path | str = "",
        ca_file: Path | str = "",
    ) -> None:
        super().__init__("mqtt_sink", kinds=[REPORTS], outputs=())
        address = Broker.from_url(broker, password_file=password_file, ca_file=ca_file)
        self._make_sender = partial(
            Sender, address, name=name, spool=spool, spool_cap_bytes=spool_cap_bytes, finite=finite
        )
        self.open()

    def open(self) -> None:
        self._sender = self._make_sender()

    def handle(self, batch: Batch) -> None:
        self._sender.push(batch.records)

    def is_behind(self, limit: int) -> bool:
        # Waiting in `handle` instead would keep the flowgraph from being stopped.
        return super().is_behind(limit) or bool(self.attempt(lambda: self._sender.must_wait))

    def finish(self) -> None:
        self._sender.flush()

    def is_settled(self) -> bool:
        return self._sender.is_settled

    def close(self) -> None:
        self._sender.close()
