"""Rows of 16 single-precision lanes, held in registers: the only module that writes LLVM code.

The vectors are generic, so LLVM maps them to the widest registers that the CPU has. Operators work
lane by lane, and a single row or a number is repeated to match the other operand. Offsets count rows.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from reconcile.arrays import Singles

LANES = 16
Rows = Any  # exists only inside compiled code

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_BITS = ir.VectorType(_INT, LANES)
_FUSE = ("contract",)
_intrinsic: Callable[[Any], Any] = intrinsic(prefer_literal=True)


def aligned_rows(count: int) -> Singles:
    """Flat storage whose rows each fill one cache line."""
    storage = np.zeros((count + 1) * LANES, np.float32)
    return storage[-storage.ctypes.data % 64 // 4 :][: count * LANES]


class _Rows(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Rows{count}")


@register_model(_Rows)
class _RowsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, rows: _Rows) -> None:
        super().__init__(manager, rows, ir.ArrayType(_FLOATS, rows.count))


def _define(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """An intrinsic whose `emit` sees rows as lists of vectors, and arrays as pointers to floats."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def opened(kind: Any, value: Any) -> Any:
            if isinstance(kind, _Rows):
                return cgutils.unpack_tuple(builder, value, kind.count)
            if isinstance(kind, types.Array):
                data = context.make_array(kind)(context, builder, value).data
                return builder.bitcast(data, ir.FloatType().as_pointer())
            return context.cast(
                builder, value, kind, types.float32 if isinstance(kind, types.Float) else types.intp
            )

        value = emit(builder, *map(opened, signature.args, values))
        if isinstance(result, _Rows):
            return cgutils.pack_array(builder, value)
        return context.get_dummy_value() if result is types.none else value

    return result(*arguments), generate


def _gather(builder: Any, lanes: list[Any]) -> Any:
    vector = ir.VectorType(lanes[0].type, len(lanes))(ir.Undefined)
    for lane, value in enumerate(lanes):
        vector = builder.insert_element(vector, value, _INT(lane))
    return vector


def _splat(builder: Any, value: Any) -> Any:
    single = _gather(builder, [value])
    return builder.shuffle_vector(single, single, _BITS([0] * LANES))


def _row_at(builder: Any, data: Any, offset: Any, row: int) -> Any:
    return builder.gep(builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [offset]), [_INT(row)])


def _pairwise(combine: Callable[[Any, Any], Any], values: list[Any]) -> Any:
    """Reduce as a balanced tree, so that no step waits for a long chain."""
    half = len(values) // 2
    return (
        combine(_pairwise(combine, values[:half]), _pairwise(combine, values[half:])) if half else values[0]
    )


def _call(builder: Any, name: str, result: Any, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, fastmath=flags)


def _bitwise(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        bits = (builder.bitcast(vector, _BITS) for vector in vectors)
        return builder.bitcast(getattr(builder, name)(*bits), _FLOATS)

    return emit


def _lane_by_lane(emit: Callable[[Any, Any, Any], Any]) -> Any:
    @_intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        count = max(getattr(operand, "count", 1) for operand in (left, right))

        def each_row(builder: Any, *operands: Any) -> list[Any]:
            sides = (rows if isinstance(rows, list) else [_splat(builder, rows)] for rows in operands)
            pairs = zip(*(rows * (count // len(rows)) for rows in sides), strict=True)
            return [emit(builder, first, second) for first, second in pairs]

        return _define(_Rows(count), (left, right), each_row)

    return apply


def _overload(symbol: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    apply = _lane_by_lane(emit)

    @overload(symbol, jit_options={"forceinline": True})
    def on_rows(left, right):  # type: ignore[no-untyped-def]  # numba wants both signatures alike
        return (lambda left, right: apply(left, right)) if isinstance(left, _Rows) else None


_overload(operator.add, lambda builder, left, right: builder.fadd(left, right, flags=_FUSE))
_overload(operator.mul, lambda builder, left, right: builder.fmul(left, right, flags=_FUSE))
_overload(operator.and_, _bitwise("and_"))
_overload(operator.or_, _bitwise("or_"))
at_least = _lane_by_lane(
    lambda builder, rows, low: builder.select(builder.fcmp_ordered(">", rows, low), rows, low)
)
without = _lane_by_lane(
    lambda builder, bits, mask: _bitwise("and_")(builder, bits, _bitwise("not_")(builder, mask))
)


@_intrinsic
def filled(_: Any, value: Any) -> Any:
    """One row that holds `value` in every lane."""
    return _define(_Rows(1), (value,), lambda builder, value: [_splat(builder, value)])


@_intrinsic
def load(_: Any, array: Any, offset: Any, count: Any) -> Any:
    def emit(builder: Any, data: Any, start: Any, _: Any) -> list[Any]:
        return [
            builder.load(_row_at(builder, data, start, row), align=4) for row in range(count.literal_value)
        ]

    return _define(_Rows(count.literal_value), (array, offset, count), emit)


@_intrinsic
def store(_: Any, array: Any, offset: Any, rows: Any) -> Any:
    def emit(builder: Any, data: Any, start: Any, vectors: list[Any]) -> None:
        for row, vector in enumerate(vectors):
            builder.store(vector, _row_at(builder, data, start, row), align=4)

    return _define(types.none, (array, offset, rows), emit)


@_intrinsic
def transform(_: Any, matrix: Any, rows: Any, count: Any) -> Any:
    """Multiply each lane by a `matrix[rows, count]`, ten results at a time to fit the registers."""
    width = count.literal_value

    def emit(builder: Any, data: Any, vectors: list[Any], _: Any) -> list[Any]:
        sums: list[Any] = [None] * width
        for tile in range(0, width, 10):
            for row, vector in enumerate(vectors):
                for column in range(tile, min(tile + 10, width)):
                    entry = builder.load(builder.gep(data, [_INT(row * width + column)]))
                    term = builder.fmul(_splat(builder, entry), vector, flags=_FUSE)
                    sums[column] = builder.fadd(sums[column], term, flags=_FUSE) if row else term
        return sums

    return _define(_Rows(width), (matrix, rows, count), emit)


@_intrinsic
def pick(_: Any, table: Any, columns: Any, count: Any) -> Any:
    """Look up `table[count, 4]` at each lane's own column, which `columns` holds as an integer."""

    def emit(builder: Any, data: Any, choice: list[Any], _: Any) -> list[Any]:
        bits = builder.bitcast(choice[0], _BITS)
        low, high = (builder.icmp_unsigned("!=", builder.and_(bits, _BITS(bit)), _BITS(0)) for bit in (1, 2))
        picked = []
        for row in range(count.literal_value):
            four = [_splat(builder, builder.load(builder.gep(data, [_INT(4 * row + at)]))) for at in range(4)]
            picked.append(
                builder.select(
                    high, builder.select(low, four[3], four[2]), builder.select(low, four[1], four[0])
                )
            )
        return picked

    return _define(_Rows(count.literal_value), (table, columns, count), emit)


@_intrinsic
def unpack(_: Any, masks: Any, count: Any) -> Any:
    """Row i is 1 where a lane's bit i is set, and 0 elsewhere."""

    def emit(builder: Any, vectors: list[Any], _: Any) -> list[Any]:
        bits = builder.bitcast(vectors[0], _BITS)
        kept = (builder.and_(bits, _BITS(1 << bit)) for bit in range(count.literal_value))
        return [
            builder.select(builder.icmp_unsigned("!=", bit, _BITS(0)), _FLOATS(1.0), _FLOATS(0.0))
            for bit in kept
        ]

    return _define(_Rows(count.literal_value), (masks, count), emit)


@_intrinsic
def has_bit(_: Any, masks: Any, bit: Any, unless: Any) -> Any:
    """1 where a lane has that `bit` and is not equal to `unless`, and 0 elsewhere."""

    def emit(builder: Any, vectors: list[Any], *numbers: Any) -> list[Any]:
        bits = builder.bitcast(vectors[0], _BITS)
        bit, unless = (_splat(builder, builder.trunc(number, _INT)) for number in numbers)
        kept = builder.select(builder.icmp_unsigned("==", bits, unless), _BITS(0), bits)
        found = builder.icmp_unsigned("!=", builder.and_(kept, bit), _BITS(0))
        return [builder.select(found, _FLOATS(1.0), _FLOATS(0.0))]

    return _define(_Rows(1), (masks, bit, unless), emit)


@_intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    """Its place, in a number that is not 0."""
    return _define(types.intp, (number,), lambda builder, value: builder.cttz(value, ir.IntType(1)(1)))


@_intrinsic
def total(_: Any, rows: Any) -> Any:
    def emit(builder: Any, vectors: list[Any]) -> list[Any]:
        return [_pairwise(lambda left, right: builder.fadd(left, right, flags=_FUSE), vectors)]

    return _define(_Rows(1), (rows,), emit)


@_intrinsic
def union(_: Any, rows: Any) -> Any:
    def emit(builder: Any, vectors: list[Any]) -> list[Any]:
        return [reduce(lambda left, right: _bitwise("or_")(builder, left, right), vectors)]

    return _define(_Rows(1), (rows,), emit)


@_intrinsic
def exponent(_: Any, row: Any) -> Any:
    """The floor of the base-2 logarithm of positive lanes."""

    def emit(builder: Any, vectors: list[Any]) -> list[Any]:
        biased = builder.lshr(builder.bitcast(vectors[0], _BITS), _BITS(23))
        return [builder.sitofp(builder.sub(biased, _BITS(127)), _FLOATS)]

    return _define(_Rows(1), (row,), emit)


@_intrinsic
def inverse_power(_: Any, row: Any) -> Any:
    """2 to the power of minus `exponent`, by which a product is exact."""

    def emit(builder: Any, vectors: list[Any]) -> list[Any]:
        biased = builder.and_(builder.bitcast(vectors[0], _BITS), _BITS(255 << 23))
        return [builder.bitcast(builder.sub(_BITS(254 << 23), biased), _FLOATS)]

    return _define(_Rows(1), (row,), emit)


def _across_lanes(operation: str, neutral: float) -> Any:
    @_intrinsic
    def apply(_: Any, row: Any) -> Any:
        def emit(builder: Any, vectors: list[Any]) -> Any:
            double = ir.DoubleType()
            wide = builder.fpext(vectors[0], ir.VectorType(double, LANES))
            name = f"llvm.vector.reduce.{operation}.v{LANES}f64"
            return _call(builder, name, double, double(neutral), wide, flags=("reassoc",))

        return _define(types.float64, (row,), emit)

    return apply


lane_sum = _across_lanes("fadd", 0.0)
lane_product = _across_lanes("fmul", 1.0)


@_intrinsic
def unset_bits(_: Any, row: Any) -> Any:
    def emit(builder: Any, vectors: list[Any]) -> Any:
        counts = _call(
            builder, f"llvm.ctpop.v{LANES}i32", _BITS, builder.not_(builder.bitcast(vectors[0], _BITS))
        )
        return _call(builder, f"llvm.vector.reduce.add.v{LANES}i32", _INT, counts)

    return _define(types.int32, (row,), emit)
