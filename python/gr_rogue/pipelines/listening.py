"""One listener at work, and the way of its reports to logs and hubs."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from gr_rogue.pipelines.failures import explaining
from gr_rogue.pipelines.feeds import PIECE_SAMPLES, Feed
from gr_rogue.pipelines.inbox import GATHER_S, Inbox, Source
from gr_rogue.pipelines.stopping import StopRequest
from gr_rogue.pipelines.streams import ListenerStream
from gr_rogue.radio.alignment import aligned_empty
from gr_rogue.records import Report

if TYPE_CHECKING:
    from gr_rogue.network.sender import Sender


def listen(feed: Feed, stream: ListenerStream, inbox: Inbox) -> None:
    """Put the reports of a feed's samples into `inbox`. However it ends, every sample read is reported on."""
    spare = aligned_empty(PIECE_SAMPLES, np.complex64, 0)
    with explaining("listener"):
        try:
            while True:
                if inbox.is_stopping:
                    feed.stop()
                room = stream.room
                # Reading straight into the detector saves a copy, unless the pieces would be small.
                space = room if room is not None and 2 * len(room) > len(spare) else spare
                if (piece := feed.read_into(space)) is None:
                    return
                samples = space[: piece.size]
                if piece.stated:
                    # A retune clears the detector's room.
                    samples = samples.copy()
                    inbox.put(stream.retune(piece.stated))
                if piece.size:
                    _push(samples, stream, inbox)
        finally:
            feed.stop()
            inbox.put(stream.flush())
            stream.pace.end()


def _push(samples: NDArray[np.complex64], stream: ListenerStream, inbox: Inbox) -> None:
    with stream.pace.busy():
        inbox.wait_for_room(live=stream.tuning.is_live())
        while len(samples):
            count = len(samples)
            if not inbox.is_stopping:
                count = stream.wait_for_turn(count, timeout_s=GATHER_S)
            inbox.put(stream.push(samples[:count]))
            samples = samples[count:]


def deliver_reports(
    sources: Sequence[Source],
    *,
    outputs: Sequence[Callable[[list[Report]], object]],
    senders: Sequence["Sender"] = (),
    stop: StopRequest,
    tick: Callable[[], object] = lambda: None,
) -> None:
    """Give every report of `sources` to each output and sender.

    Unless it is stopped, this returns only once the senders' hubs have everything. `tick` is called many
    times a second.
    """

    def wait_while(condition: Callable[["Sender"], bool]) -> None:
        while any(map(condition, senders)) and not stop:
            time.sleep(GATHER_S)

    with Inbox(sources, stop=stop) as inbox:
        for deliveries in inbox:
            if reports := [report for delivery in deliveries for report in delivery.reports]:
                for output in (*outputs, *(sender.push for sender in senders)):
                    output(reports)
            tick()
            wait_while(lambda sender: sender.must_wait)
    if not stop:
        for sender in senders:
            sender.flush()
        wait_while(lambda sender: not sender.is_settled)
