"""Operations on bitboards that Numba lacks, as LLVM intrinsics. Only compiled code can call them."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_I64 = ir.IntType(64)
_PDEP = "llvm.x86.bmi.pdep.64"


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
