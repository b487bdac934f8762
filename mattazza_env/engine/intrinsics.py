"""Machine operations that Numba lacks, as LLVM intrinsics. Only compiled code can call them."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_I64 = ir.IntType(64)


def _on_bitboard(emit: Callable[[Any, Any], Any]) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: emit(builder, args[0])


def _count(typing: Any, bits: Any) -> Any:
    return _on_bitboard(lambda builder, value: builder.ctpop(value))


def _lowest(typing: Any, bits: Any) -> Any:
    return _on_bitboard(lambda builder, value: builder.cttz(value, cgutils.false_bit))


def _highest(typing: Any, bits: Any) -> Any:
    return _on_bitboard(lambda builder, value: builder.sub(_I64(63), builder.ctlz(value, cgutils.false_bit)))


def _copy_record(typing: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, args[0], args[1], _I64(target.size), 1)

    return (types.void(target, source), emit) if target == source else None


def _spread(typing: Any, row: Any, start: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        array = context.make_array(row)(context, builder, args[0])
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, builder.add(args[1], _I64(39)), array.nitems)
        element = context.get_data_type(row.dtype)
        for first, width in ((0, 32), (32, 8)):  # whole vector registers; 40 lanes at once compile badly
            piece = builder.trunc(builder.lshr(args[2], _I64(first)), ir.IntType(width))
            lanes = builder.bitcast(piece, ir.VectorType(ir.IntType(1), width))
            vector = ir.VectorType(element, width)
            values = builder.select(lanes, vector([element(1)] * width), vector([element(0)] * width))
            address = builder.gep(array.data, [builder.add(args[1], _I64(first))])
            builder.store(values, builder.bitcast(address, vector.as_pointer()), align=1)

    return (types.void(row, types.int64, types.int64), emit) if row.ndim == 1 and row.layout == "C" else None


count: Callable[[int], int] = intrinsic(_count)
"""The number of set bits."""
lowest: Callable[[int], int] = intrinsic(_lowest)
"""The position of the lowest set bit; 64 if there is none."""
highest: Callable[[int], int] = intrinsic(_highest)
"""The position of the highest set bit; -1 if there is none."""
copy_record: Callable[[Any, Any], None] = intrinsic(_copy_record)
"""`copy_record(target, source)`, as one block of memory."""
spread: Callable[[Any, int, int], None] = intrinsic(_spread)
"""`spread(row, start, bits)` writes a bitboard into `row[start:start + 40]` as ones and zeros."""
