"""The bases of the blocks that deal in messages. They wait for slow readers, and end without losing one.

A subclass converts, delegates and publishes. It names its ports ``in`` and ``out``.
"""

import logging
import threading
import time
from collections.abc import Sequence
from typing import Any

import pmt

from gr_rogue.blocks import failures, messages, wiring
from gr_rogue.blocks.base import Block
from gr_rogue.blocks.messages import IN, OUT, SYSTEM, Batch, MalformedMessage
from gr_rogue.blocks.tagged_streams import Converters

#: A block sends these words to itself, at GNU Radio's own port.
_WAKE, _LEAVE = pmt.intern("wake"), pmt.intern("leave")

_POLL_S = 0.01
#: How long another module's block may sit on a full queue, taking nothing, before it is taken for dead.
_READER_PATIENCE_S = 10.0

_ending = threading.Lock()
_log = logging.getLogger(__name__)


class _Reader:
    """An input downstream, of a Python block."""

    def __init__(self, block: Any, port: str) -> None:
        self._block, self._port = block, pmt.intern(port)
        self._waiting, self._moved_at = 0, time.monotonic()

    def is_behind(self, limit: int) -> bool:
        block = self._block
        if isinstance(block, MessageBlock):
            return block.is_behind(limit)
        waiting = block.nmsgs(self._port)
        if waiting <= limit or waiting < self._waiting:
            self._moved_at = time.monotonic()
        self._waiting = waiting
        return waiting > limit and time.monotonic() - self._moved_at < _READER_PATIENCE_S


class Publisher(Block):
    """A block without streams, which ends only when it says so.

    GNU Radio would end it as soon as any one block that feeds it ends.

    Attributes
    ----------
    has_ended : bool
        It has published its last message.
    converters : Converters
        A block that publishes bursts has these enlarged as it is connected.
    """

    def __init__(self, name: str, *, outputs: Sequence[str] = ("out",)) -> None:
        super().__init__(name)
        for port in outputs:
            self.message_port_register_out(pmt.intern(port))
        self.set_msg_handler(SYSTEM, self._on_system)
        self.has_ended = False
        self.converters = Converters()
        self._readers: list[_Reader] = []
        self._has_split = False

    def publish(self, batch: Batch, port: Any = OUT) -> None:
        """Send `batch`, unless it has nothing to say."""
        if batch.records or batch.receipt is not None:
            self.message_port_pub(port, messages.pack(batch))

    def publish_burst(self, message: Any) -> None:
        """Send a burst's PDU, in parts if a PDU to Tagged Stream could not take it whole."""
        most = self.converters.longest
        if most is None or pmt.length(pmt.cdr(message)) <= most:
            self.message_port_pub(OUT, message)
            return
        if not self._has_split:
            self._has_split = True
            _log.warning(
                "%s cuts long bursts into %d samples each, for PDU to Tagged Stream", self.name(), most
            )
        for part in messages.split_burst(message, most):
            self.message_port_pub(OUT, part)

    def is_wanted(self, port: Any) -> bool:
        """Whether anything is connected to an output."""
        return not pmt.is_null(self.message_subscribers(port))

    def readers_are_behind(self, limit: int) -> bool:
        """Whether more than `limit` messages wait at any block that is known to be downstream."""
        return (
            any(reader.is_behind(limit) for reader in self._readers)
            or self.converters.count_waiting() > limit
        )

    def wake(self) -> None:
        """Have `on_wake` called in the block's thread. Any thread may call this."""
        self._post(SYSTEM, _WAKE)

    def wake_every(self, seconds: float) -> None:
        """Wake again and again, until the block stops."""

        def keep_waking() -> None:
            while not self.stopped.wait(seconds):
                self.wake()

        threading.Thread(target=keep_waking, daemon=True).start()

    def on_wake(self) -> None:
        """Do what `wake` was called for."""

    def on_input_end(self) -> None:
        """Learn that a block which feeds this one has ended."""

    def end(self) -> None:
        """Say that nothing more will be published, and leave the flowgraph. Any thread may call this."""
        if self.stopped.is_set():
            return
        known = self.wiring
        foreign = [c for c in known.out_of(self.alias()) if not isinstance(known.blocks.get(c.target), Block)]
        if foreign:
            # Another module's block overlooks a message that arrives together with the notice of the end.
            time.sleep(2 * _POLL_S)
        if self.converters.count_waiting():
            # Waiting here instead would keep the flowgraph from being stopped.
            threading.Timer(_POLL_S, self.end).start()
            return
        with _ending:
            self.has_ended = True
            # It also goes at the first such notice, so that is left to the last of our blocks that feed it.
            for connection in foreign:
                feeders = [known.blocks.get(c.source) for c in known.into(connection.target)]
                if any(isinstance(feeder, Publisher) and not feeder.has_ended for feeder in feeders):
                    wiring.unsubscribe(self, connection)
        self.halt()

    def halt(self) -> None:
        self._post(SYSTEM, _LEAVE)

    def start(self) -> bool:
        self.has_ended = False
        super().start()
        blocks = self.wiring.blocks
        reached = {(c.target, c.target_port) for c in self.wiring.downstream(self.alias())}
        self._readers = [_Reader(blocks[alias], port) for alias, port in reached if alias in blocks]
        self.converters.find(self.wiring, self.alias())
        return True

    def stop(self) -> bool:
        super().stop()
        self._readers = []
        # If the flowgraph starts anew, its finished blocks end once more.
        while not self.empty_p(SYSTEM):
            self.delete_head_nowait(SYSTEM)
        return True

    def _on_system(self, message: Any) -> None:
        if pmt.eq(message, _LEAVE):
            self.system_handler(messages.END)
        elif failures.is_program_ending():
            return
        elif pmt.eq(message, _WAKE):
            self.attempt(self.on_wake)
        elif pmt.equal(message, messages.END):
            self.attempt(self.on_input_end)


class MessageBlock(Publisher):
    """A block that takes batches of `kinds` at ``in``, from any number of blocks, and ends after the last.

    A subclass defines `handle`, and perhaps the hooks after it. They run in the block's thread.
    """

    def __init__(
        self,
        name: str,
        *,
        kinds: Sequence[str],
        inputs: Sequence[str] = ("in",),
        outputs: Sequence[str] = ("out",),
    ) -> None:
        super().__init__(name, outputs=outputs)
        self._inputs = [pmt.intern(port) for port in inputs]
        for port in self._inputs:
            self.message_port_register_in(port)
            self.set_msg_handler(port, self._on_message)
        self._kinds = kinds
        self._ended_inputs = 0
        self._is_finishing = False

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

    def is_behind(self, limit: int) -> bool:
        """Whether sources upstream, which allow `limit` waiting messages, should pause. They call this."""
        is_full = self.nmsgs(IN) > limit or self.converters.count_waiting() > limit
        return is_full and not self.has_ended

    def unpack(self, message: Any) -> Any:
        """Read one message, or raise `MalformedMessage`."""
        return messages.unpack(message, self._kinds)

    def on_input_end(self) -> None:
        self._ended_inputs += 1
        # The notice has a queue of its own, and so may overtake the last messages.
        feeders_have_ended = all(feeder.has_ended for feeder in self._feeders())
        self._take_waiting_messages()
        inputs = len(self.wiring.into(self.alias()))
        if feeders_have_ended and self._ended_inputs >= inputs and not self._is_finishing:
            self._is_finishing = True
            self.attempt(self.finish)
            self.wake()

    def on_wake(self) -> None:
        if not self._is_finishing:
            self._take_waiting_messages()
            self.caught_up()
        elif self.has_ended:
            return
        elif self.is_settled():
            self.end()
        else:
            # Waiting here instead would keep the flowgraph from being stopped.
            threading.Timer(5 * _POLL_S, self.wake).start()

    def start(self) -> bool:
        self._ended_inputs = 0
        self._is_finishing = False
        return super().start()

    def stop(self) -> bool:
        if not self.has_ended:
            # GNU Radio stops all blocks at once. Each of ours waits for the last words of those before it.
            after = {connection.target for connection in self.wiring.downstream(self.alias())}
            for feeder in self._feeders():
                if feeder.alias() not in after:
                    feeder.stopped.wait()
            self._take_waiting_messages()
        return super().stop()

    def _feeders(self) -> list[Publisher]:
        """Those of this module's blocks that feed this one."""
        feeders = [self.wiring.blocks.get(connection.source) for connection in self.wiring.into(self.alias())]
        return [feeder for feeder in feeders if isinstance(feeder, Publisher)]

    def _on_message(self, message: Any) -> None:
        self.attempt(self._take, message)
        if self.empty_p(IN):
            self.attempt(self.caught_up)

    def _take(self, message: Any) -> None:
        if pmt.equal(message, messages.END):
            self._post(SYSTEM, message)
            return
        try:
            content = self.unpack(message)
        except MalformedMessage as error:
            self.drop(error)
        else:
            self.handle(content)

    def _take_waiting_messages(self) -> None:
        """Take those that wait now. A feeder that never pauses could keep the queue from emptying."""
        for port in self._inputs:
            for _ in range(self.nmsgs(port)):
                self._on_message(self.delete_head_nowait(port))
