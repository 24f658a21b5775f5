"""A vector of floats at a time, for the loops that Numba would not vectorise by itself.

These objects exist only while a loop is being compiled: each operation on them adds an instruction to it.
LLVM turns that into whatever vectors the processor has.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from gr_rogue.radio.loops import uncounted

# Numba files compiled code under these same features, so it is never run with another number of lanes.
LANES = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2].split(",") else 8
#: Shuffling is cheapest within fours of floats, or of whole fours.
FOURS = range(0, LANES, 4)
_INDEX = ir.IntType(32)
_FLOATS, _BITS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INDEX, LANES)
_MAGNITUDE = 0x7FFFFFFF


class Flags:
    """A truth for each lane."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def __and__(self, other: "Flags") -> "Flags":
        return Flags(self.builder, self.builder.and_(self.value, other.value))

    def __invert__(self) -> "Flags":
        return Flags(self.builder, self.builder.not_(self.value))

    def __or__(self, other: "Flags") -> "Flags":
        return Flags(self.builder, self.builder.or_(self.value, other.value))


class Lanes:
    """As many floats as there are `LANES`."""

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

    def __gt__(self, other: "Lanes") -> Flags:
        return Flags(self.builder, self.builder.fcmp_ordered(">", self.value, other.value))

    def where(self, flags: Flags, other: "Lanes") -> "Lanes":
        """These lanes where the flags are true, and the other's elsewhere."""
        return Lanes(self.builder, self.builder.select(flags.value, self.value, other.value))

    def or_greater(self, other: "Lanes") -> "Lanes":
        return other.where(other > self, self)

    def pick(self, other: "Lanes", places: Sequence[int]) -> "Lanes":
        """Choose from these lanes, numbered from 0, and the other's, numbered from `LANES`."""
        return Lanes(self.builder, self.builder.shuffle_vector(self.value, other.value, _BITS(list(places))))

    def or_size_of(self, other: "Lanes") -> "Lanes":
        """The greater of these, which are not negative, and the other's sizes. NaN is above everything."""
        builder = self.builder
        ours = builder.bitcast(self.value, _BITS)
        theirs = builder.and_(builder.bitcast(other.value, _BITS), _BITS([_MAGNITUDE] * LANES))
        greater = builder.select(builder.icmp_signed(">", ours, theirs), ours, theirs)
        return Lanes(builder, builder.bitcast(greater, _FLOATS))


def _spread(builder: Any, value: Any) -> Lanes:
    first = builder.insert_element(_FLOATS(ir.Undefined), value, _INDEX(0))
    return Lanes(builder, builder.shuffle_vector(first, first, _BITS([0] * LANES)))


def transposed(rows: Sequence[Lanes]) -> list[Lanes]:
    """The columns of a square, by swapping single floats, then pairs, and then fours."""
    singles = [
        [at + i + side for at in FOURS for i in its for side in (0, LANES)] for its in ((0, 1), (2, 3))
    ]
    pairs = [[at + i + side for at in FOURS for side in (0, LANES) for i in its] for its in ((0, 1), (2, 3))]
    fours = [[2 * at + i for at in FOURS for i in its] for its in (range(4), range(4, 8))]
    rows = [rows[at + i].pick(rows[at + i + 1], places) for at in FOURS for i in (0, 2) for places in singles]
    rows = [rows[at + i].pick(rows[at + i + 2], places) for at in FOURS for i in (0, 1) for places in pairs]
    for _ in range(len(FOURS).bit_length() - 1):
        rows = [
            rows[at + i].pick(rows[at + i + 4], places)
            for places in fours
            for at in FOURS[::2]
            for i in range(4)
        ]
    return list(rows)


class Place:
    """A place among floats in memory. An index reads or writes the lanes that begin so many further on."""

    def __init__(self, builder: Any, pointer: Any) -> None:
        self._builder, self._pointer = builder, pointer

    def __add__(self, floats: Any) -> "Place":
        move = _INDEX(floats) if isinstance(floats, int) else floats
        return Place(self._builder, self._builder.gep(self._pointer, [move]))

    def moved(self, floats: Any, *, times: int) -> "Place":
        """This place, moved on several `times` by a number of floats that is known only as the loop runs."""
        return self + self._builder.mul(floats, floats.type(times))

    def _as(self, kind: Any) -> Any:
        return self._builder.bitcast(self._pointer, kind.as_pointer())

    def __getitem__(self, floats: int) -> Lanes:
        return Lanes(self._builder, self._builder.load((self + floats)._as(_FLOATS), align=4))

    def __setitem__(self, floats: int, lanes: Lanes) -> None:
        self._builder.store(lanes.value, (self + floats)._as(_FLOATS), align=4)

    def moved_by(self, offsets: "Place", count: int) -> list["Place"]:
        """This place, moved on by each of `count` numbers of floats, which lie at `offsets` as 32 bits."""
        return [self + self._builder.load((offsets + k)._as(_INDEX)) for k in range(count)]

    def totals_until(self, end: "Place", add: Callable[[Any, list[Lanes]], list[Lanes]]) -> Lanes:
        """Go from here to `end` a vector at a time, with a running sum for each lane, and total each sum.

        `add` takes the number of floats gone by and the sums, and returns the new sums.
        """
        builder, whole = self._builder, ir.IntType(64)
        size = builder.sub(builder.ptrtoint(end._pointer, whole), builder.ptrtoint(self._pointer, whole))
        kept = [cgutils.alloca_once_value(builder, _FLOATS(None)) for _ in range(LANES)]
        with cgutils.for_range_slice(builder, whole(0), builder.lshr(size, whole(2)), whole(LANES)) as (
            at,
            _,
        ):
            for value, place in zip(
                add(at, [Lanes(builder, builder.load(it)) for it in kept]), kept, strict=True
            ):
                builder.store(value.value, place)
        sums = [Lanes(builder, builder.load(it)) for it in kept]
        evens, odds = range(0, 2 * LANES, 2), range(1, 2 * LANES, 2)
        while len(sums) > 1:
            sums = [a.pick(b, evens) + a.pick(b, odds) for a, b in zip(sums[::2], sums[1::2], strict=True)]
        return sums[0]

    def spread(self) -> Lanes:
        """The one float that is here, in every lane."""
        return _spread(self._builder, self._builder.load(self._pointer))

    def prefetch(self) -> None:
        """Begin to bring this place into the cache. It need not exist."""
        byte = ir.IntType(8)
        prototype = ir.FunctionType(ir.VoidType(), [byte.as_pointer(), _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(self._builder.module, prototype, "llvm.prefetch.p0")
        # To be read, into every level, as data.
        self._builder.call(function, [self._as(byte), _INDEX(0), _INDEX(3), _INDEX(1)])


#: Gives so many places at even steps.
Run = Callable[[int], list[Place]]


def in_lanes(function: Callable[..., Flags | None]) -> Any:
    """Make a function of places callable from compiled code, with a tuple of their addresses.

    An address becomes a `Place`, and an address with a step in bytes a `Run`. Nothing checks their bounds.
    A float of single precision fills `Lanes`. `Flags` are returned as the bits of a number, lane 0 lowest.
    """

    def convert(builder: Any, value: Any) -> Any:
        if isinstance(value.type, ir.IntType):
            return Place(builder, builder.inttoptr(value, ir.FloatType().as_pointer()))
        if isinstance(value.type, ir.FloatType):
            return _spread(builder, value)
        first, step = cgutils.unpack_tuple(builder, value)
        return lambda count: [
            convert(builder, builder.add(first, builder.mul(step, step.type(k)))) for k in range(count)
        ]

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        flags = function(*(convert(builder, part) for part in cgutils.unpack_tuple(builder, arguments[0])))
        bits = builder.bitcast(flags.value, ir.IntType(LANES)) if flags else ir.IntType(LANES)(0)
        return builder.zext(bits, ir.IntType(64))

    return intrinsic(lambda _, addresses: (numba.int64(addresses), generate))


#: The lowest lane among the bits of some `Flags`.
first_lane: Any = trailing_zeros


@uncounted
def address_of(values: NDArray[Any]) -> Any:
    """Where an array begins, as a signed number, to which others can be added."""
    return np.int64(values.ctypes.data)
