"""MQTT Source: the reports of a hub's listeners."""

from pathlib import Path

from gr_rogue.blocks.messages import REPORTS, Batch
from gr_rogue.blocks.sources import MessageSource
from gr_rogue.network.broker import Broker
from gr_rogue.network.receiver import Receiver


class mqtt_source(MessageSource):
    """Receive reports from any number of listeners through an MQTT broker, merged by event time.

    Connect Site Sink's ``committed`` output to the input of that name, so that listeners keep each report
    until it is stored. With that input open, a report is acknowledged as soon as it is published.

    Parameters
    ----------
    broker : str
        ``mqtt[s]://[USER@]HOST[:PORT][/HUB]``.
    band_hz : (float, float), optional
        Keep only the reports between these frequencies.
    password_file : path
        Holds the account's password. The default is ``$GR_ROGUE_PASSWORD``, or none.
    ca_file : path
        The authority that signed the broker's certificate. The default is the system's list.
    """

    def __init__(
        self,
        *,
        broker: str = "mqtt://127.0.0.1",
        band_hz: tuple[float, float] | None = None,
        password_file: Path | str = "",
        ca_file: Path | str = "",
    ) -> None:
        super().__init__("mqtt_source", receipts=True)
        self._broker = Broker.from_url(broker, password_file=password_file, ca_file=ca_file)
        self._band_hz = band_hz
        self.open()

    def open(self) -> None:
        self._receiver = Receiver(self._broker, band_hz=self._band_hz)

    def read(self) -> Batch:
        taken = self._receiver.take()
        if taken is None:
            return Batch(REPORTS, [])
        ticket, reports = taken
        if not self.gets_receipts:
            self._receiver.acknowledge(ticket)
        return Batch(REPORTS, reports, ticket)

    def committed(self, receipt: bytes) -> None:
        self._receiver.acknowledge(receipt)

    def close(self) -> None:
        self._receiver.close()
