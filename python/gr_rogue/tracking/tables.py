"""Declaring the tables that compiled code works on, and saving them by the names of their fields."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

#: An array of records, and one record of it as compiled code sees it: a reference with attributes.
Table = NDArray[Any]
Record = Any
_State = TypeVar("_State", bound=msgspec.Struct)


def record_type(**fields: Any) -> np.dtype[Any]:
    """Make an aligned structured type from ``name=type`` or ``name=(type, length)``."""
    return np.dtype(list(fields.items()), align=True)


def starting_as(kind: str, value: float) -> np.dtype[Any]:
    """Declare a field whose blank value is not zero."""
    return np.dtype(kind, metadata={"blank": value})


def per(names: Iterable[str], kind: Any) -> np.dtype[Any]:
    """Declare a field with an entry for each name. Loops index it, and snapshots go by the names."""
    names = tuple(names)
    return np.dtype((kind, (len(names),)), metadata={"names": names})


def columns(table: Table, name: str) -> Iterator[tuple[str, Table]]:
    """Yield a view of each plain field of a table, with its path, such as ``tracks.life.trains``."""
    if table.dtype.names is None:
        yield name, table
        return
    for field in table.dtype.names:
        declared: Any = table.dtype[field].metadata
        if declared and "names" in declared:
            for place, entry in enumerate(declared["names"]):
                yield from columns(table[field][..., place], f"{name}.{field}.{entry}")
        else:
            yield from columns(table[field], f"{name}.{field}")


def blank(kind: np.dtype[Any], shape: int | tuple[int, ...] = ()) -> Table:
    """Make a table in which every field has its blank value."""
    table = np.zeros(shape, kind)
    for _, column in columns(table, ""):
        if column.dtype.metadata:
            column[...] = column.dtype.metadata["blank"]
    return table


def with_room(table: Table, length: int) -> Table:
    """Return `table`, or a copy padded with blank rows if it has fewer than `length`."""
    if len(table) >= length:
        return table
    grown = blank(table.dtype, (length, *table.shape[1:]))
    grown[: len(table)] = table
    return grown


def save(**tables: Table) -> dict[str, Table]:
    """Copy tables into plain arrays: the length of each under its name, and each field under its path."""
    saved = {}
    for name, table in tables.items():
        saved[name] = np.array(len(table))
        if len(table):
            saved |= {path: _compact(column.copy()) for path, column in columns(table, name)}
    return saved


def load(saved: Mapping[str, Table], name: str, kind: np.dtype[Any]) -> Table:
    """Undo `save` for one table. A field that was not saved is blank, and one that is gone is ignored."""
    table = blank(kind, int(saved[name]))
    fill(table, saved, name)
    return table


def fill(table: Table, saved: Mapping[str, Table], name: str) -> None:
    """Overwrite the fields of `table` that were saved."""
    for path, column in columns(table, name):
        if path in saved:
            column[...] = saved[path]


def pack(state: msgspec.Struct) -> Table:
    """Save what is in no table, also by the names of its fields."""
    return np.frombuffer(msgspec.msgpack.encode(state), np.uint8)


def unpack(saved: Table, kind: type[_State]) -> _State:
    """Undo `pack`."""
    return msgspec.msgpack.decode(saved.data, type=kind)


def _compact(column: Table) -> Table:
    """Return one value if all are the same, and whole numbers in no more bytes than they need."""
    bits = column.reshape(-1).view(f"u{column.itemsize}")
    if (bits == bits[0]).all():
        column = np.array(column.flat[0])
    kind = column.dtype
    if kind.kind == "i":
        kind = np.min_scalar_type(min(int(column.min()), -1 - int(column.max())))
    # Going by the type's name leaves the declaration's metadata behind, which NumPy would not store.
    return column.astype(kind, copy=False).view(kind.str)
