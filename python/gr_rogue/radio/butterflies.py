"""The passes of a Stockham transform, written for vectors of eight floats.

The detector spends most of its time storing, windowing, transforming and squaring frames. Here the first two
ride on the transform's first pass and the last on its last, which takes half the time of those steps around
FFTW. LLVM maps the vectors to whatever the processor has.

An *element* is eight complex values, held as their real parts and then their imaginary parts.
"""

import cmath
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

LANES = 8
_FLOATS, _WHOLES = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_FUSED = ("contract",)
_intrinsic: Callable[..., Any] = intrinsic(prefer_literal=True)


class _Element(NamedTuple):
    real: ir.Value
    imag: ir.Value


class _Emitter:
    """Writes the instructions for arithmetic on elements."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder

    def index(self, *terms: Sequence[Any]) -> ir.Value:
        """The sum of products of integers, constant or not."""
        total = cgutils.intp_t(0)
        for factors in terms:
            product = cgutils.intp_t(1)
            for factor in factors:
                product = self.builder.mul(
                    product, cgutils.intp_t(factor) if isinstance(factor, int) else factor
                )
            total = self.builder.add(total, product)
        return total

    def vector_at(self, array: ir.Value, *terms: Sequence[Any]) -> ir.Value:
        return self.builder.gep(self.builder.bitcast(array, _FLOATS.as_pointer()), [self.index(*terms)])

    def load(self, array: ir.Value, at: ir.Value) -> _Element:
        return _Element(
            *(self.builder.load(self.vector_at(array, (2, at), (part,)), align=4) for part in (0, 1))
        )

    def store(self, element: _Element, array: ir.Value, at: ir.Value, *, past_cache: bool = False) -> None:
        for part, vector in enumerate(element):
            store = self.builder.store(vector, self.vector_at(array, (2, at), (part,)), align=32)
            if past_cache:
                store.set_metadata("nontemporal", self.builder.module.add_metadata([cgutils.int32_t(1)]))

    def prefetch(self, array: ir.Value, at: ir.Value) -> None:
        """Ask for an element to be brought into the second-level cache. It need not exist."""
        address = self.builder.bitcast(self.vector_at(array, (2, at)), cgutils.voidptr_t)
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(self.builder.module, prototype, "llvm.prefetch.p0i8")
        self.builder.call(function, [address, *map(cgutils.int32_t, (0, 2, 1))])

    def shuffle(self, one: ir.Value, other: ir.Value, lanes: Sequence[int]) -> ir.Value:
        return self.builder.shuffle_vector(one, other, ir.Constant(_WHOLES, list(lanes)))

    def splat(self, array: ir.Value, at: ir.Value) -> _Element:
        """The complex number `at` of an array, in every lane."""
        parts = (
            self.builder.load(self.builder.gep(array, [self.index((2, at), (part,))])) for part in (0, 1)
        )
        vectors = (self.builder.insert_element(_FLOATS(None), part, cgutils.int32_t(0)) for part in parts)
        return _Element(*(self.shuffle(vector, vector, [0] * LANES) for vector in vectors))

    def each(self, operation: Callable[..., ir.Value], one: _Element, other: _Element) -> _Element:
        return _Element(*(operation(a, b, flags=_FUSED) for a, b in zip(one, other, strict=True)))

    def times(self, one: _Element, other: _Element) -> _Element:
        builder = self.builder
        straight = self.each(builder.fmul, one, other)
        crossed = self.each(builder.fmul, one, _Element(other.imag, other.real))
        return _Element(builder.fsub(*straight, flags=_FUSED), builder.fadd(*crossed, flags=_FUSED))

    def transform(self, values: list[_Element]) -> list[_Element]:
        """The discrete Fourier transform of a few elements, lane by lane."""
        if len(values) == 1:
            return values
        sums, differences = [], []
        for k, (even, odd) in enumerate(
            zip(self.transform(values[::2]), self.transform(values[1::2]), strict=True)
        ):
            if 4 * k == len(values):
                odd = _Element(odd.imag, self.builder.fneg(odd.real))
            elif k:
                turn = cmath.exp(-2j * cmath.pi * k / len(values))
                odd = self.times(odd, _Element(_FLOATS([turn.real] * LANES), _FLOATS([turn.imag] * LANES)))
            sums.append(self.each(self.builder.fadd, even, odd))
            differences.append(self.each(self.builder.fsub, even, odd))
        return sums + differences

    def transposed(self, vectors: Sequence[ir.Value]) -> list[ir.Value]:
        """Swap the lanes of eight vectors with their order, by shuffles that take one instruction each."""
        rows = list(vectors)
        for reach, lower, upper in (
            (1, (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)),
            (2, (0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15)),
            (4, (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)),
        ):
            for i in (i for i in range(LANES) if not i & reach):
                pair = rows[i], rows[i + reach]
                rows[i], rows[i + reach] = self.shuffle(*pair, lower), self.shuffle(*pair, upper)
        return [rows[i] for i in (0, 2, 1, 3, 4, 6, 5, 7)]


def _signature(result: Any, types: Sequence[Any], write: Callable[..., Any]) -> Any:
    """An intrinsic whose code `write` emits, given its integers and pointers to its arrays' floats."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Sequence[ir.Value]) -> Any:
        values = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, numba.types.Array)
            else value
            for kind, value in zip(types, arguments, strict=True)
        ]
        return write(_Emitter(builder), *values) or context.get_dummy_value()

    return result(*types), generate


#: The order in which one shuffle each draws the real and the imaginary parts from eight samples.
_DRAWN = (0, 1, 4, 5, 2, 3, 6, 7)


def first_pass_table(window: NDArray[np.floating]) -> NDArray[np.float32]:
    """The window and the twiddle factors, in the order in which `first_pass` reads them."""
    size = len(window)
    samples = np.arange(size // LANES).reshape(-1, 1, LANES)[..., _DRAWN]
    legs = np.arange(LANES)[:, None]
    turns = np.exp(-2j * np.pi * samples * legs / size)
    parts = window[samples + legs * (size // LANES)], turns.real, turns.imag
    return np.stack(parts, axis=2).astype(np.float32).ravel()


def _write_first_pass(
    emit: _Emitter, frame: Any, copy: Any, dc: Any, table: Any, out: Any, groups: Any
) -> Any:
    builder = emit.builder
    peaks = cgutils.alloca_once_value(builder, _WHOLES(None))
    offset = emit.splat(dc, emit.index())
    with cgutils.for_range(builder, groups) as loop:

        def from_table(leg: int, part: int) -> ir.Value:
            return builder.load(emit.vector_at(table, (3 * LANES, loop.index), (3 * leg + part,)), align=4)

        peak, legs = builder.load(peaks), []
        for leg in range(LANES):
            at = emit.index((loop.index,), (leg, groups))
            interleaved = emit.load(frame, at)
            # The processor cannot foresee legs so far apart, so the next frame is asked for in order.
            emit.prefetch(frame, emit.index((LANES, groups), (LANES, loop.index), (leg,)))
            emit.store(interleaved, copy, at, past_cache=True)
            for vector in interleaved:
                size = builder.and_(builder.bitcast(vector, _WHOLES), _WHOLES([0x7FFFFFFF] * LANES))
                peak = builder.select(builder.icmp_signed(">", size, peak), size, peak)
            parts = _Element(*(emit.shuffle(*interleaved, [2 * i + part for i in _DRAWN]) for part in (0, 1)))
            weights = from_table(leg, 0)
            legs.append(
                emit.each(builder.fmul, emit.each(builder.fsub, parts, offset), _Element(weights, weights))
            )
        builder.store(peak, peaks)
        legs = emit.transform(legs)
        legs[1:] = [
            emit.times(legs[leg], _Element(from_table(leg, 1), from_table(leg, 2))) for leg in range(1, LANES)
        ]
        for lane, *parts_out in zip(_DRAWN, *map(emit.transposed, zip(*legs, strict=True)), strict=True):
            emit.store(_Element(*parts_out), out, emit.index((LANES, loop.index), (lane,)))
    peak = builder.load(peaks)
    for reach in (4, 2, 1):
        other = emit.shuffle(peak, peak, [lane ^ reach for lane in range(LANES)])
        peak = builder.select(builder.icmp_signed(">", other, peak), other, peak)
    return builder.extract_element(peak, cgutils.int32_t(0))


@_intrinsic
def first_pass(_: Any, frame: Any, copy: Any, dc: Any, table: Any, out: Any, groups: Any) -> Any:
    """Copy a `frame` of 64 times `groups` samples, and put its first pass, less `dc` and windowed, in `out`.

    Returns the bits of the largest size among its floats.
    """
    return _signature(numba.int32, (frame, copy, dc, table, out, numba.intp), _write_first_pass)


@_intrinsic
def middle_pass(_: Any, radix: Any, source: Any, out: Any, turns: Any, count: Any, stride: Any) -> Any:
    """One pass over `stride` interleaved transforms, each of `count` times `radix` elements."""

    def write(emit: _Emitter, _: Any, source: Any, out: Any, turns: Any, count: Any, stride: Any) -> None:
        legs = range(radix.literal_value)
        with cgutils.for_range(emit.builder, count) as p:
            factors = [emit.splat(turns, emit.index((leg, p.index, stride))) for leg in legs]
            with cgutils.for_range(emit.builder, stride) as q:
                places = (emit.index((q.index,), (stride, p.index), (stride, count, leg)) for leg in legs)
                for leg, value in enumerate(emit.transform([emit.load(source, at) for at in places])):
                    at = emit.index((q.index,), (stride, len(legs), p.index), (stride, leg))
                    emit.store(emit.times(value, factors[leg]) if leg else value, out, at)

    return _signature(numba.void, (radix, source, out, turns, numba.intp, numba.intp), write)


def _write_last_pass(emit: _Emitter, source: Any, power: Any, groups: Any) -> None:
    builder = emit.builder
    with cgutils.for_range(builder, groups) as loop:
        places = [emit.index((loop.index,), (leg, groups)) for leg in range(LANES)]
        for at, value in zip(places, emit.transform([emit.load(source, at) for at in places]), strict=True):
            pointer = emit.vector_at(power, (at,))
            total = builder.load(pointer, align=4)
            for square in emit.each(builder.fmul, value, value):
                total = builder.fadd(total, square, flags=_FUSED)
            builder.store(total, pointer, align=4)


@_intrinsic
def last_pass(_: Any, source: Any, power: Any, groups: Any) -> Any:
    """Finish the transform, and add the power of each bin to `power`."""
    return _signature(numba.void, (source, power, numba.intp), _write_last_pass)
