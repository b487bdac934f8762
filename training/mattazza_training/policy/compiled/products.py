"""Dense and sparse products of small float32 matrices, for which BLAS would spend its time repacking them.

The inner loops are LLVM intrinsics, because Numba cannot keep a block of sums in vector registers by itself.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from mattazza_env.engine.intrinsics import count
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array

_TARGET_FEATURES = cpu_target.target_context.codegen().magic_tuple()[-1].split(",")
"""Of the CPU that Numba compiles for and keys the cache on. NUMBA_CPU_NAME can make it another than this machine's."""
# A block of 4 rows by this many vectors, with its operands, just fills the CPU's vector registers.
LANES, _MOST_VECTORS = (16, 6) if "+avx512f" in _TARGET_FEATURES else (8, 3)
_ROWS = 4
_MOST_SPARSE_VECTORS = 12
"""A sparse product takes one row at a time, so its blocks are wider."""


@kernel
def padded(columns: int) -> int:
    """The number of columns, rounded up to whole vectors."""
    return -(-columns // LANES) * LANES


@kernel
def add_product(total: Array, left: Array, right: Array) -> None:
    """`total += left[:, :len(right)] @ right`. The columns of `total` and `right` must be `padded`."""
    vectors = total.shape[1] // LANES
    blocks = (vectors + _MOST_VECTORS - 1) // _MOST_VECTORS
    for block in range(blocks):
        first, stop = vectors * block // blocks, vectors * (block + 1) // blocks
        for row in range(0, len(total), _ROWS):
            _dense_block(total, left, right, row, first * LANES, stop - first)


class Sparse(NamedTuple):
    """A matrix of at most 256 `padded` columns, and a list of each row's columns that are positive or NaN.

    The other entries count as zero, so this is the matrix after a ReLU.
    """

    values: Array
    columns: Array
    """uint8, shaped as `values`. A row's list is its first `sizes[row]` entries."""
    sizes: Array


_SET_BITS = np.array([int.from_bytes([n for n in range(8) if byte >> n & 1], "little") for byte in range(256)])
"""By byte: the positions of its set bits, one in each byte of the entry."""


@kernel
def list_positives(matrix: Sparse, rows: Array) -> None:
    """Fill in `columns` and `sizes` for these rows. It takes eight columns at a time, with no branch to mispredict."""
    values, columns, sizes = matrix
    for row in rows:
        size = 0
        for word in range(values.shape[1] >> 3):
            bits = positive_bits(values, row, 8 * word)
            # An unsigned index spares Numba's check for a negative one.
            _store_word(columns, row, size, _SET_BITS[np.uint64(bits)] + word * 0x0808080808080808)
            size += count(bits)
        sizes[row] = size


@kernel
def add_sparse_product(total: Array, left: Sparse, right: Array, rows: Array) -> None:
    """`total[rows] += relu(left.values[rows]) @ right`, at a cost in proportion to the listed entries."""
    values, columns, sizes = left
    vectors = total.shape[1] // LANES
    for first in range(0, vectors, _MOST_SPARSE_VECTORS):
        for row in rows:
            block = min(vectors - first, _MOST_SPARSE_VECTORS)
            _sparse_block(total, values, right, columns, sizes[row], row, first * LANES, block)


def _address(builder: Any, array: Any, row: Any, column: Any, kind: Any) -> Any:
    """A pointer to `kind` at `array[row, column]`."""
    down, across = cgutils.unpack_tuple(builder, array.strides)
    offset = builder.add(builder.mul(row, down), builder.mul(column, across))
    return builder.bitcast(builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [offset]), kind.as_pointer())


def _emit_block(
    builder: Any, arrays: list[Any], rows: list[Any], column: Any, vectors: int, terms: Any, nth: Callable[[Any], Any]
) -> None:
    """Add `left[row, k] * right[k]` to `vectors` vectors of each row of `total`, for k in `nth(0..terms - 1)`."""
    (total, left, right), single, vector = arrays, ir.FloatType(), ir.VectorType(ir.FloatType(), LANES)
    multiply_add = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{LANES}f32"
    )

    def addresses(array: Any, row: Any) -> list[Any]:
        first = _address(builder, array, row, column, vector)
        return [builder.gep(first, [cgutils.intp_t(n)]) for n in range(vectors)]

    places = [addresses(total, row) for row in rows]
    sums = [[cgutils.alloca_once_value(builder, builder.load(place, align=4)) for place in line] for line in places]
    with cgutils.for_range(builder, terms) as loop:
        k = nth(loop.index)
        weights = [builder.load(place, align=4) for place in addresses(right, k)]
        for row, line in zip(rows, sums, strict=True):
            factor = builder.load(_address(builder, left, row, k, single))
            factor = builder.insert_element(vector(None), factor, ir.IntType(32)(0))
            factor = builder.shuffle_vector(factor, factor, ir.VectorType(ir.IntType(32), LANES)(None))
            for weight, partial in zip(weights, line, strict=True):
                builder.store(builder.call(multiply_add, [factor, weight, builder.load(partial)]), partial)
    for line, partials in zip(places, sums, strict=True):
        for place, partial in zip(line, partials, strict=True):
            builder.store(builder.load(partial), place, align=4)


def _arrays(context: Any, builder: Any, signature: Any, args: Any, number: int) -> list[Any]:
    return [context.make_array(signature.args[n])(context, builder, args[n]) for n in range(number)]


def _can_multiply(total: Any, left: Any, right: Any) -> bool:
    return bool(total.layout == right.layout == "C" and total.dtype == left.dtype == right.dtype == types.float32)


def _typed_dense_block(typing: Any, total: Any, left: Any, right: Any, row: Any, column: Any, vectors: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        arrays, (row, column, vectors), index = _arrays(context, builder, signature, args, 3), args[3:], cgutils.intp_t
        # Past the end, the last row is computed again, and stored again with the same result.
        last = builder.sub(builder.extract_value(arrays[0].shape, 0), index(1))
        rows = [builder.add(row, index(n)) for n in range(_ROWS)]
        rows = [builder.select(builder.icmp_signed("<", each, last), each, last) for each in rows]
        for size in range(1, _MOST_VECTORS + 1):
            with builder.if_then(builder.icmp_signed("==", vectors, index(size))):
                _emit_block(builder, arrays, rows, column, size, builder.extract_value(arrays[2].shape, 0), lambda k: k)

    return (types.void(total, left, right, *[types.intp] * 3), emit) if _can_multiply(total, left, right) else None


def _typed_sparse_block(
    typing: Any, total: Any, left: Any, right: Any, columns: Any, terms: Any, row: Any, column: Any, vectors: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        (*arrays, columns), (terms, row, column, vectors) = _arrays(context, builder, signature, args, 4), args[4:]

        def nth(place: Any) -> Any:
            return builder.zext(builder.load(_address(builder, columns, row, place, ir.IntType(8))), cgutils.intp_t)

        for size in range(1, _MOST_SPARSE_VECTORS + 1):
            with builder.if_then(builder.icmp_signed("==", vectors, cgutils.intp_t(size))):
                _emit_block(builder, arrays, [row], column, size, terms, nth)

    signature = types.void(total, left, right, columns, *[types.intp] * 4)
    return (signature, emit) if _can_multiply(total, left, right) else None


def _typed_positive_bits(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (array,), vector = (
            _arrays(context, builder, signature, args, 1),
            ir.VectorType(context.get_data_type(matrix.dtype), 8),
        )
        entries = builder.load(_address(builder, array, args[1], args[2], vector), align=1)
        compare = builder.fcmp_unordered if matrix.dtype == types.float32 else builder.icmp_signed
        return builder.zext(builder.bitcast(compare(">", entries, vector(None)), ir.IntType(8)), cgutils.intp_t)

    return (types.intp(matrix, types.intp, types.intp), emit) if matrix.layout == "C" else None


def _typed_store_word(typing: Any, matrix: Any, row: Any, column: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        (array,) = _arrays(context, builder, signature, args, 1)
        builder.store(args[3], _address(builder, array, args[1], args[2], ir.IntType(64)), align=1)

    return types.void(matrix, types.intp, types.intp, types.int64), emit


_dense_block, _sparse_block = intrinsic(_typed_dense_block), intrinsic(_typed_sparse_block)
_store_word = intrinsic(_typed_store_word)
positive_bits: Callable[[Array, int, int], int] = intrinsic(_typed_positive_bits)
"""`positive_bits(matrix, row, column)`: a bit for each of the eight entries from there that is positive or NaN."""
