"""The base of the blocks that read batches from outside the flowgraph."""

import threading
from typing import Any

from gr_rogue.blocks import messages
from gr_rogue.blocks.messages import COMMITTED, Batch, MalformedMessage
from gr_rogue.blocks.publishers import Publisher

#: How many messages may wait downstream before a source pauses, and how often it then looks again.
_QUEUE_LIMIT = 4
_POLL_S = 0.01


class MessageSource(Publisher):
    """A block that publishes what `read` returns, no faster than the blocks downstream take it.

    With `receipts`, it has an input ``committed`` for Site Sink's output of that name.
    """

    def __init__(self, name: str, *, receipts: bool = False) -> None:
        super().__init__(name)
        self._stopping = threading.Event()
        self._reading: threading.Thread | None = None
        if receipts:
            self.message_port_register_in(COMMITTED)
            self.set_msg_handler(COMMITTED, self._on_committed)

    @property
    def gets_receipts(self) -> bool:
        """Whether anything is connected to ``committed``."""
        return bool(self.wiring.into(self.alias()))

    def read(self) -> Batch | None:
        """Return the next batch, or ``None`` at the end. This runs in a thread of its own.

        With nothing to report it returns an empty batch within half a second, so that it can be stopped.
        """
        raise NotImplementedError

    def committed(self, receipt: bytes) -> None:
        """Learn that the batch with this receipt is safely stored. This runs in the block's thread."""

    def start(self) -> bool:
        super().start()
        self._stopping.clear()
        # GNU Radio handles no message until every block has started, and reading must wait for that too.
        self.wake()
        return True

    def on_wake(self) -> None:
        self._reading = threading.Thread(target=self.attempt, args=(self._publish_all,), daemon=True)
        self._reading.start()

    def stop(self) -> bool:
        self._stopping.set()
        if self._reading:
            self._reading.join()
        return super().stop()

    def _on_committed(self, message: Any) -> None:
        try:
            receipt = messages.unpack(message).receipt
        except MalformedMessage as error:
            self.drop(error)
            return
        if receipt is not None:
            self.attempt(self.committed, receipt)

    def _publish_all(self) -> None:
        while not self._stopping.is_set():
            if self.readers_are_behind(_QUEUE_LIMIT):
                self._stopping.wait(_POLL_S)
            elif (batch := self.read()) is not None:
                self.publish(batch)
            else:
                self.end()
                return
