"""What listeners and hubs say to each other. ``docs/protocol.md`` describes the exchange."""

from contextlib import suppress
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from gr_rogue.errors import InputError
from gr_rogue.formats.causes import cause_of
from gr_rogue.records import Count, Report

MAX_MESSAGE_BYTES = 256 * 1024
MAX_BATCH_REPORTS = 500
#: How many batches a listener may have sent that the hub has not yet acknowledged.
BATCHES_IN_FLIGHT = 4

Token = Annotated[str, Meta(max_length=32)]

# msgspec raises a RecursionError for deep nesting, and a UnicodeDecodeError for bad text.
_UNREADABLE = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)
_report_decoder = msgspec.json.Decoder(Report)


class Receipt(Struct, kw_only=True, frozen=True):
    """The hub has committed the reports numbered from `first` to `last`."""

    version: Literal[1]
    run: Token
    first: Count
    last: Count


class Batch(Struct, kw_only=True):
    """A listener's reports numbered from `first` to `last`."""

    version: Literal[1]
    #: Drawn anew whenever the listener starts, so that an old receipt cannot clear a new report.
    run: Token
    first: Count
    last: Count
    #: The `last` of the batch before it, if that still awaits its receipt. No batch overtakes a lost one.
    after: Count = 0
    #: Later reports are ready, and follow as soon as there is room in flight.
    more: bool = False
    reports: Annotated[list[Raw], Meta(max_length=MAX_BATCH_REPORTS)]

    def receipt(self) -> Receipt:
        """Make the acknowledgement of this batch."""
        return Receipt(version=self.version, run=self.run, first=self.first, last=self.last)

    def read(self, listener: str) -> list[Report]:
        """Decode the reports as those of `listener`, whatever name they bear.

        A malformed report is left out. To refuse its batch would block the listener's spool for ever.
        """
        reports = []
        for text in self.reports:
            with suppress(*_UNREADABLE):
                report = _report_decoder.decode(text)
                report.listener = listener
                reports.append(report)
        return reports


class Hello(Struct, kw_only=True):
    """A hub is ready for batches, so whatever awaits a receipt should be sent again."""

    version: Literal[1]
    run: Token
    #: It has found no other hub of its name, and has begun to store reports.
    serving: bool


Message = TypeVar("Message", bound=Struct)


def decode(payload: bytes, kind: type[Message]) -> Message:
    """Read one message, or raise `InputError`."""
    if len(payload) > MAX_MESSAGE_BYTES:
        raise InputError(f"it has {len(payload)} bytes, and the limit is {MAX_MESSAGE_BYTES}")
    try:
        return msgspec.json.decode(payload, type=kind)
    except _UNREADABLE as error:
        raise InputError(cause_of(error)) from None
