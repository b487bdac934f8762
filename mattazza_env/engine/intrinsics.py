"""LLVM intrinsics for what Numba lacks: bit counting, and vector stores. Only compiled code can call them.

The stores exist because a plain loop over int8 stays a byte at a time: LLVM must assume that each store may change
the source.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_PDEP = "llvm.x86.bmi.pdep.64"
_CACHE_LINE = 64


def _on_bitboard(emit: Callable[[Any, Any], Any]) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: emit(builder, args[0])


def _count(typing: Any, bits: Any) -> Any:
    return _on_bitboard(lambda builder, value: builder.ctpop(value))


def _lowest(typing: Any, bits: Any) -> Any:
    return _on_bitboard(lambda builder, value: builder.cttz(value, cgutils.false_bit))


def _highest(typing: Any, bits: Any) -> Any:
    return _on_bitboard(lambda builder, value: builder.sub(_I64(63), builder.ctlz(value, cgutils.false_bit)))


def _nth_lowest(typing: Any, bits: Any, nth: Any) -> Any:
    def clear_one_by_one(bits: int, nth: int) -> int:
        for _ in range(nth):
            bits &= bits - 1
        return bits

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        *_, cpu_features = context.codegen().magic_tuple()
        if "+bmi2" in cpu_features.split(","):
            deposit = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_I64, [_I64] * 2), _PDEP)
            left = builder.call(deposit, [builder.shl(_I64(1), args[1]), args[0]])
        else:
            left = context.compile_internal(builder, clear_one_by_one, signature, args)
        return builder.cttz(left, cgutils.false_bit)

    return types.int64(types.int64, types.int64), emit


count: Callable[[int], int] = intrinsic(_count)
"""The number of set bits."""
lowest: Callable[[int], int] = intrinsic(_lowest)
"""The position of the lowest set bit; 64 if there is none."""
highest: Callable[[int], int] = intrinsic(_highest)
"""The position of the highest set bit; -1 if there is none."""
nth_lowest: Callable[[int, int], int] = intrinsic(_nth_lowest)
"""`nth_lowest(bits, n)`: the position of the n-th set bit, from 0."""


def _is_row(array: Any) -> bool:
    return bool(array.ndim == 1 and array.layout == "C")


def _store(context: Any, builder: Any, row_type: Any, row: Any, start: Any, vector: Any) -> None:
    array = context.make_array(row_type)(context, builder, row)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, builder.add(start, _I64(vector.type.count - 1)), array.nitems)
    builder.store(vector, builder.bitcast(builder.gep(array.data, [start]), vector.type.as_pointer()), align=1)


def _spreader(*widths: int) -> Any:
    """`widths` are the lanes of each store. They are whole registers, because 40 lanes at once compile badly."""

    def spread(typing: Any, row: Any, start: Any, bits: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            element, first = context.get_data_type(row.dtype), 0
            for width in widths:
                piece = builder.trunc(builder.lshr(args[2], _I64(first)), ir.IntType(width))
                lanes = builder.bitcast(piece, ir.VectorType(ir.IntType(1), width))
                ones, zeros = (ir.VectorType(element, width)([element(value)] * width) for value in (1, 0))
                place = builder.add(args[1], _I64(first))
                _store(context, builder, row, args[0], place, builder.select(lanes, ones, zeros))
                first += width

        return (types.void(row, types.int64, types.int64), emit) if _is_row(row) else None

    return intrinsic(spread)


def _copy_40(typing: Any, row: Any, start: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source = context.make_array(values)(context, builder, args[2]).data
        vector = builder.load(builder.bitcast(source, ir.VectorType(_I8, 40).as_pointer()), align=1)
        if row.dtype != types.int8:
            vector = builder.sitofp(vector, ir.VectorType(context.get_data_type(row.dtype), 40))
        _store(context, builder, row, args[0], args[1], vector)

    fits = _is_row(row) and values.dtype == types.int8 and values.shape == (40,)
    return (types.void(row, types.int64, values), emit) if fits else None


def _copy_record(typing: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, args[0], args[1], _I64(target.size), 1)

    return (types.void(target, source), emit) if target == source else None


def _prefetch(typing: Any, rows: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        array = context.make_array(rows)(context, builder, args[0])
        size = builder.extract_value(array.strides, 0)
        start = builder.gep(builder.bitcast(array.data, _I8.as_pointer()), [builder.mul(args[1], size)])
        kind = ir.FunctionType(ir.VoidType(), [start.type, _I32, _I32, _I32])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_writing, keep_close, data = _I32(1), _I32(3), _I32(1)
        with cgutils.for_range_slice(builder, _I64(0), size, _I64(_CACHE_LINE)) as (offset, _):
            builder.call(hint, [builder.gep(start, [offset]), for_writing, keep_close, data])

    return types.void(rows, types.int64), emit


def _fetch_and_add(typing: Any, counters: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw(
            "add", context.make_array(counters)(context, builder, args[0]).data, args[1], "monotonic"
        )

    return (types.int64(counters, types.int64), emit) if _is_row(counters) and counters.dtype == types.int64 else None


spread: Callable[[Any, int, int], None] = _spreader(32, 8)
"""`spread(row, start, bits)` writes a bitboard into `row[start:start + 40]` as ones and zeros."""
spread_16: Callable[[Any, int, int], None] = _spreader(16)
"""The same for 16 bits."""
copy_40: Callable[[Any, int, Any], None] = intrinsic(_copy_40)
"""`copy_40(row, start, values)` writes a record's int8[40] field into `row[start:start + 40]`."""
copy_record: Callable[[Any, Any], None] = intrinsic(_copy_record)
"""`copy_record(target, source)`, as one block of memory."""
prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
"""`prefetch(rows, row)` starts loading a row into the cache. It is only a hint, so the row need not exist."""
fetch_and_add: Callable[[Any, int], int] = intrinsic(_fetch_and_add)
"""`fetch_and_add(counters, amount)` adds to `counters[0]` atomically, and returns what it was before."""
