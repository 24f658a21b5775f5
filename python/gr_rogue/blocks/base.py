"""The life of a block: how it starts, fails, waits for its readers, and ends without losing a message.

A subclass converts, delegates and publishes. It names its ports ``in`` and ``out``.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from gr_rogue.blocks import messages
from gr_rogue.blocks.failures import report_failure
from gr_rogue.blocks.memory import view
from gr_rogue.blocks.messages import Batch, MalformedMessage
from gr_rogue.blocks.wiring import Wiring, find_wiring

IN, OUT, _SYSTEM = map(pmt.intern, ("in", "out", "system"))

_POLL_S = 0.01
#: How long a stopped block waits for the last words of those that feed it, which may be compiling.
_STOP_PATIENCE_S = 60.0
#: How long a stopped source waits for its own reading to return.
_READ_PATIENCE_S = 1.0
#: How long another module's block may sit on a full queue before it is taken for dead.
_READER_PATIENCE_S = 10.0

_log = logging.getLogger(__name__)
_ending = threading.Lock()
#: GNU Radio does not keep a Python block alive, and crashes if nobody else does.
_unstopped: set["Block"] = set()


class Block(gr.basic_block):
    """A block whose hooks, `open` and `close`, cannot fail silently or hang the flowgraph.

    Its streams, if any, are complex.

    Attributes
    ----------
    malformed : int
        How many messages were dropped because they could not be read.
    """

    def __init__(self, name: str, *, in_sig: Any = None, out_sig: Any = None) -> None:
        gr.basic_block.__init__(self, name=name, in_sig=in_sig, out_sig=out_sig)
        if out_sig:
            # A source waits for its own samples. GNU Radio would add 250 ms whenever none had come.
            self.set_blkd_input_timer_value(1)
        self.malformed = 0
        self.failed = False
        self.stopped = threading.Event()
        self._wiring: Wiring | None = None
        _unstopped.add(self)

    def open(self) -> None:
        """Take hold of files and connections.

        A subclass calls this in its constructor, so that a bad parameter fails early. It is called again
        if a stopped flowgraph starts anew.
        """

    def close(self) -> None:
        """Let go of files and connections, whether the stream has ended or the flowgraph was stopped."""

    def attempt(self, action: Callable[..., Any], *arguments: Any) -> Any:
        """Call `action` unless the block has failed. If it raises, the block has failed."""
        if self.failed:
            return None
        try:
            return action(*arguments)
        except Exception as error:
            self.failed = True
            report_failure(error, self.name())
            return None

    def drop(self, cause: object) -> None:
        """Count a malformed message. Ever fewer are logged, so that a flood stays readable."""
        self.malformed += 1
        if self.malformed.bit_count() == 1:
            _log.warning("%s dropped a malformed message (%d so far): %s", self.name(), self.malformed, cause)

    @property
    def wiring(self) -> Wiring:
        """The connections of the flowgraph, once it has started."""
        if self._wiring is None:
            self._wiring = find_wiring(self.alias())
        return self._wiring

    def handle_general_work(self, room: int, counts: list[int], inputs: list[Any], outputs: list[Any]) -> int:
        return self.general_work(
            [view(pointer, count, np.complex64) for pointer, count in zip(inputs, counts, strict=True)],
            [view(pointer, room, np.complex64) for pointer in outputs],
        )

    def start(self) -> bool:
        _unstopped.add(self)
        if self.stopped.is_set():
            self.stopped.clear()
            self.attempt(self.open)
        return True

    def stop(self) -> bool:
        try:
            self.close()
        except Exception as error:
            report_failure(error, self.name())
        self._wiring = None
        self.stopped.set()
        _unstopped.discard(self)
        return True


class Publisher(Block):
    """A block without streams, which ends only when it says so.

    GNU Radio would end it as soon as any one block that feeds it ends.
    """

    def __init__(self, name: str, *, outputs: Sequence[str] = ("out",)) -> None:
        super().__init__(name)
        for port in outputs:
            self.message_port_register_out(pmt.intern(port))
        self.set_msg_handler(_SYSTEM, self._on_system)
        self._ended = False
        self._readers: list[tuple[Any, Any]] | None = None
        self._full_since: dict[int, float] = {}

    def publish(self, batch: Batch, port: Any = OUT) -> None:
        """Send `batch`, unless it has nothing to say."""
        if batch.records or batch.receipt is not None:
            self.message_port_pub(port, messages.pack(batch))

    def readers_are_behind(self, limit: int) -> bool:
        """Whether more than `limit` messages wait at any Python block downstream."""
        if self._readers is None:
            blocks, reached = self.wiring.python_blocks, self.wiring.downstream(self.alias())
            self._readers = [
                (blocks[c.target], pmt.intern(c.target_port)) for c in reached if c.target in blocks
            ]
        for index, (reader, port) in enumerate(self._readers):
            if reader.nmsgs(port) <= limit:
                self._full_since.pop(index, None)
            elif isinstance(reader, Block):
                return True
            else:
                since = self._full_since.setdefault(index, time.monotonic())
                if time.monotonic() - since < _READER_PATIENCE_S and not reader.finished():
                    return True
        return False

    def end(self) -> None:
        """Say that nothing more will be published, and leave the flowgraph. Any thread may call this."""
        self._release_shared_readers()
        self._post(_SYSTEM, pmt.PMT_EOF)

    def _on_system(self, message: Any) -> None:
        if pmt.is_eof_object(message):
            self.system_handler(messages.END)
        elif pmt.equal(message, messages.END):
            self.attempt(self._on_input_end)

    def _on_input_end(self) -> None:
        pass

    def _release_shared_readers(self) -> None:
        """Leave it to the last of our blocks to end another module's, which goes at the first notice."""
        blocks = self.wiring.python_blocks
        foreign = [c for c in self.wiring.out_of(self.alias()) if not isinstance(blocks.get(c.target), Block)]
        if foreign:
            # Such a block also overlooks a message that arrives together with the notice.
            time.sleep(2 * _POLL_S)
        with _ending:
            self._ended = True
            for connection in foreign:
                feeders = [blocks.get(c.source) for c in self.wiring.into(connection.target)]
                if any(isinstance(feeder, Publisher) and not feeder._ended for feeder in feeders):
                    reader = pmt.cons(pmt.intern(connection.target), pmt.intern(connection.target_port))
                    self.message_port_unsub(pmt.intern(connection.source_port), reader)

    def start(self) -> bool:
        self._ended, self._readers = False, None
        return super().start()


class MessageBlock(Publisher):
    """A block that takes batches of `kinds` at ``in``, from any number of blocks, and ends after the last.

    A subclass defines `handle`, and perhaps `finish` and `is_settled`. They run in the block's thread.
    """

    def __init__(self, name: str, *, kinds: Sequence[str], outputs: Sequence[str] = ("out",)) -> None:
        super().__init__(name, outputs=outputs)
        self.message_port_register_in(IN)
        self.set_msg_handler(IN, self._on_message)
        self._kinds = kinds
        self._ended_inputs = 0
        self._finishing = False

    def handle(self, batch: Any) -> None:
        """Deal with one message, as `unpack` has read it."""
        raise NotImplementedError

    def caught_up(self) -> None:
        """Learn that no more messages wait, which is the time for work that is cheaper in bulk."""

    def finish(self) -> None:
        """Publish what is left, now that every input has ended. A stopped flowgraph skips this."""

    def is_settled(self) -> bool:
        """Whether the block may end. After `finish`, this is asked again and again until it is true."""
        return True

    def unpack(self, message: Any) -> Any:
        """Read one message, or raise `MalformedMessage`."""
        return messages.unpack(message, self._kinds)

    def _on_message(self, message: Any) -> None:
        self.attempt(self._take, message)
        if self.empty_p(IN):
            self.attempt(self.caught_up)

    def _take(self, message: Any) -> None:
        if pmt.equal(message, messages.END):
            self._post(_SYSTEM, message)
            return
        try:
            content = self.unpack(message)
        except MalformedMessage as error:
            self.drop(error)
        else:
            self.handle(content)

    def _take_waiting_messages(self) -> None:
        while not self.empty_p(IN):
            self._on_message(self.delete_head_nowait(IN))

    def _on_input_end(self) -> None:
        self._ended_inputs += 1
        if self._ended_inputs < len(self.wiring.into(self.alias())) or self._ended:
            return
        if not self._finishing:
            self._finishing = True
            # The notice has a queue of its own, and so may overtake the last messages.
            self._take_waiting_messages()
            self.attempt(self.finish)
        if self.attempt(self.is_settled):
            self.end()
        elif not self.failed:
            # Waiting here instead would keep the flowgraph from being stopped.
            threading.Timer(5 * _POLL_S, self._post, (_SYSTEM, messages.END)).start()

    def start(self) -> bool:
        if self._ended:
            self._ended_inputs, self._finishing = 0, False
        return super().start()

    def stop(self) -> bool:
        if not self._ended:
            deadline = time.monotonic() + _STOP_PATIENCE_S
            for connection in self.wiring.into(self.alias()):
                feeder = self.wiring.python_blocks.get(connection.source)
                if isinstance(feeder, Block):
                    feeder.stopped.wait(deadline - time.monotonic())
            self._take_waiting_messages()
        return super().stop()


class MessageSource(Publisher):
    """A block that publishes what `read` returns, no faster than the blocks downstream take it.

    With `receipts`, it has an input ``committed`` for Site Sink's output of that name.
    """

    _QUEUE_LIMIT = 4

    def __init__(self, name: str, *, receipts: bool = False) -> None:
        super().__init__(name)
        self._stopping = threading.Event()
        self._reader: threading.Thread | None = None
        if receipts:
            self.message_port_register_in(pmt.intern("committed"))
            self.set_msg_handler(pmt.intern("committed"), self._on_committed)

    def read(self) -> Batch | None:
        """Return the next batch, or ``None`` at the end. This runs in a thread of its own.

        With nothing to report it returns an empty batch within half a second, so that it can be stopped.
        """
        raise NotImplementedError

    def committed(self, receipt: bytes) -> None:
        """Learn that the batch with this receipt is safely stored. This runs in the block's thread."""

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
            if self.readers_are_behind(self._QUEUE_LIMIT):
                self._stopping.wait(_POLL_S)
            elif (batch := self.read()) is not None:
                self.publish(batch)
            else:
                self.end()
                return

    def start(self) -> bool:
        super().start()
        self._stopping.clear()
        self._reader = threading.Thread(target=self.attempt, args=(self._publish_all,), daemon=True)
        self._reader.start()
        return True

    def stop(self) -> bool:
        self._stopping.set()
        if self._reader:
            self._reader.join(_READ_PATIENCE_S)
        return super().stop()
