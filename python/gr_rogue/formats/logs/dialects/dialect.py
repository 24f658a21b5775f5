"""What it takes to read one program's logs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Set
from typing import Any, ClassVar, TypeVar

import msgspec

from gr_rogue.errors import InputError
from gr_rogue.formats.causes import cause_of
from gr_rogue.records import Report

#: A JSON object or a row of a table. Its own names are in lower case, and its empty values are left out.
Fields = dict[str, Any]

Shape = TypeVar("Shape")


class Dialect(ABC):
    """Reads one program's records. Each log has an instance of its own.

    Parameters
    ----------
    emit : callable
        Takes each report.
    live : bool
        The records may be arriving as they are made.
    """

    #: The columns of a table that hold numbers, which each locale spells its own way. The others stay text.
    numbers: ClassVar[Set[str]] = frozenset()

    def __init__(self, emit: Callable[[Report], None], *, live: bool) -> None:
        self._emit, self._live = emit, live

    @abstractmethod
    def recognises(self, fields: Fields) -> bool:
        """Tell whether the program wrote this record, even if it is not about a burst."""

    @abstractmethod
    def read(self, fields: Fields) -> None:
        """Emit the record's reports, if it has any, or raise `InputError`."""

    @property
    def is_holding(self) -> bool:
        """Whether any report waits for what later records may say of it."""
        return False

    def flush(self) -> None:  # noqa: B027
        """Emit the reports that wait. More records may follow."""


def shaped(fields: Any, shape: type[Shape]) -> Shape:
    """Check fields against a type and its bounds, and convert them. Numbers may be in quotes."""
    try:
        converted = msgspec.convert(fields, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(cause_of(error)) from None
    # Python's JSON lets half a surrogate pair through, which nothing later could write.
    msgspec.json.encode(converted)
    return converted
