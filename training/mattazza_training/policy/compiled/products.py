"""A matrix product for small matrices that are already in the cache, where BLAS would spend its time repacking them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array

_TARGET_FEATURES = cpu_target.target_context.codegen().magic_tuple()[-1].split(",")
"""Of the CPU that Numba compiles for and keys the cache on. NUMBA_CPU_NAME can make it another than this machine's."""
# A block of 4 rows by this many vectors, with its operands, just fills the CPU's vector registers.
LANES, _MOST_VECTORS = (16, 6) if "+avx512f" in _TARGET_FEATURES else (8, 3)
_ROWS = 4


def _emit_block(context: Any, builder: Any, signature: Any, args: Any, vectors: int) -> None:
    total, left, right = (context.make_array(signature.args[n])(context, builder, args[n]) for n in range(3))
    row, column, index = args[3], args[4], cgutils.intp_t
    single, vector = ir.FloatType(), ir.VectorType(ir.FloatType(), LANES)
    multiply_add = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{LANES}f32"
    )

    def address(array: Any, down: Any, across: Any, kind: Any) -> Any:
        strides = cgutils.unpack_tuple(builder, array.strides)
        step = index(4) if kind is vector else strides[1]
        offset = builder.add(builder.mul(down, strides[0]), builder.mul(across, step))
        start = builder.bitcast(array.data, cgutils.voidptr_t)
        return builder.bitcast(builder.gep(start, [offset]), kind.as_pointer())

    # Past the end, the last row is worked out again, and stored again with the same result.
    last = builder.sub(builder.extract_value(total.shape, 0), index(1))
    rows = [builder.add(row, index(n)) for n in range(_ROWS)]
    rows = [builder.select(builder.icmp_signed("<", each, last), each, last) for each in rows]
    columns = [builder.add(column, index(n * LANES)) for n in range(vectors)]
    places = [[address(total, down, across, vector) for across in columns] for down in rows]
    sums = [[cgutils.alloca_once_value(builder, builder.load(place, align=4)) for place in line] for line in places]
    with cgutils.for_range(builder, builder.extract_value(right.shape, 0)) as loop:
        terms = [builder.load(address(right, loop.index, across, vector), align=4) for across in columns]
        for down, line in zip(rows, sums, strict=True):
            factor = builder.load(address(left, down, loop.index, single))
            factor = builder.insert_element(vector(None), factor, ir.IntType(32)(0))
            factor = builder.shuffle_vector(factor, factor, ir.VectorType(ir.IntType(32), LANES)(None))
            for term, partial in zip(terms, line, strict=True):
                builder.store(builder.call(multiply_add, [factor, term, builder.load(partial)]), partial)
    for line, partials in zip(places, sums, strict=True):
        for place, partial in zip(line, partials, strict=True):
            builder.store(builder.load(partial), place, align=4)


def _typed_block(typing: Any, total: Any, left: Any, right: Any, row: Any, column: Any, vectors: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for size in range(1, _MOST_VECTORS + 1):
            with builder.if_then(builder.icmp_signed("==", args[5], cgutils.intp_t(size))):
                _emit_block(context, builder, signature, args, size)

    if total.layout == right.layout == "C" and total.dtype == left.dtype == right.dtype == types.float32:
        return types.void(total, left, right, types.intp, types.intp, types.intp), emit
    return None


_block = intrinsic(_typed_block)


@kernel
def add_product(total: Array, left: Array, right: Array) -> None:
    """`total += left[:, :len(right)] @ right`, in float32. The columns of `total` must be a multiple of LANES."""
    vectors = total.shape[1] // LANES
    blocks = (vectors + _MOST_VECTORS - 1) // _MOST_VECTORS
    for block in range(blocks):
        first, stop = vectors * block // blocks, vectors * (block + 1) // blocks
        for row in range(0, len(total), _ROWS):
            _block(total, left, right, row, first * LANES, stop - first)
