"""Eight floats at a time, for the loops that Numba would not vectorise by itself.

These objects exist only while a loop is being compiled: each operation on them adds an instruction to it.
LLVM turns that into whatever vectors the processor has.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from gr_rogue.radio.loops import uncounted

LANES = 8
_INDEX = ir.IntType(32)
_FLOATS, _BITS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INDEX, LANES)
_MAGNITUDE = 0x7FFFFFFF


class Lanes:
    """Eight floats."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def _with(self, instruction: Callable[..., Any], other: "Lanes | float") -> "Lanes":
        value = other.value if isinstance(other, Lanes) else _FLOATS([other] * LANES)
        return Lanes(self.builder, instruction(self.value, value, flags=["contract", "nsz"]))

    def __add__(self, other: "Lanes") -> "Lanes":
        return self._with(self.builder.fadd, other)

    def __sub__(self, other: "Lanes") -> "Lanes":
        return self._with(self.builder.fsub, other)

    def __mul__(self, other: "Lanes | float") -> "Lanes":
        return self._with(self.builder.fmul, other)

    def __neg__(self) -> "Lanes":
        return Lanes(self.builder, self.builder.fneg(self.value))

    def pick(self, other: "Lanes", places: Sequence[int]) -> "Lanes":
        """Choose from these lanes, numbered from 0, and the other's, numbered from 8."""
        return Lanes(self.builder, self.builder.shuffle_vector(self.value, other.value, _BITS(list(places))))

    def or_size_of(self, other: "Lanes") -> "Lanes":
        """The greater of these, which are not negative, and the other's sizes. NaN is above everything."""
        builder = self.builder
        ours = builder.bitcast(self.value, _BITS)
        theirs = builder.and_(builder.bitcast(other.value, _BITS), _BITS([_MAGNITUDE] * LANES))
        greater = builder.select(builder.icmp_signed(">", ours, theirs), ours, theirs)
        return Lanes(builder, builder.bitcast(greater, _FLOATS))


def transposed(rows: Sequence[Lanes]) -> list[Lanes]:
    """The columns of eight rows, by swapping single floats, then pairs, and then halves."""
    singles = (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)
    pairs = (0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15)
    halves = (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)
    rows = [rows[i].pick(rows[i + 1], places) for i in (0, 2, 4, 6) for places in singles]
    rows = [rows[i].pick(rows[i + 2], places) for i in (0, 1, 4, 5) for places in pairs]
    return [rows[i].pick(rows[i + 4], places) for places in halves for i in range(4)]


class Place:
    """A place among floats in memory. An index reads or writes the eight that begin so many further on."""

    def __init__(self, builder: Any, pointer: Any) -> None:
        self._builder, self._pointer = builder, pointer

    def __add__(self, floats: int) -> "Place":
        return Place(self._builder, self._builder.gep(self._pointer, [_INDEX(floats)]))

    def _as(self, kind: Any) -> Any:
        return self._builder.bitcast(self._pointer, kind.as_pointer())

    def __getitem__(self, floats: int) -> Lanes:
        return Lanes(self._builder, self._builder.load((self + floats)._as(_FLOATS), align=4))

    def __setitem__(self, floats: int, lanes: Lanes) -> None:
        self._builder.store(lanes.value, (self + floats)._as(_FLOATS), align=4)

    def spread(self) -> Lanes:
        """The one float that is here, in every lane."""
        builder = self._builder
        first = builder.insert_element(_FLOATS(ir.Undefined), builder.load(self._pointer), _INDEX(0))
        return Lanes(builder, builder.shuffle_vector(first, first, _BITS([0] * LANES)))

    def prefetch(self) -> None:
        """Begin to bring this place into the cache. It need not exist."""
        byte = ir.IntType(8)
        prototype = ir.FunctionType(ir.VoidType(), [byte.as_pointer(), _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(self._builder.module, prototype, "llvm.prefetch.p0")
        # To be read, into every level, as data.
        self._builder.call(function, [self._as(byte), _INDEX(0), _INDEX(3), _INDEX(1)])


def in_lanes(function: Callable[..., None]) -> Any:
    """Make a function of places callable from compiled code, with a tuple of their addresses.

    An address becomes a `Place`, and a tuple of addresses a list of them. Nothing checks their bounds.
    """

    def convert(builder: Any, value: Any) -> Any:
        if isinstance(value.type, ir.IntType):
            return Place(builder, builder.inttoptr(value, ir.FloatType().as_pointer()))
        return [convert(builder, part) for part in cgutils.unpack_tuple(builder, value)]

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        function(*convert(builder, arguments[0]))
        return context.get_dummy_value()

    return intrinsic(lambda _, addresses: (numba.void(addresses), generate))


@uncounted
def address_of(values: NDArray[Any]) -> Any:
    """Where an array begins, as a signed number, to which others can be added."""
    return np.int64(values.ctypes.data)
