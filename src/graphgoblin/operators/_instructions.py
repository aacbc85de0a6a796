"""Three machine operations that kernels need and numba does not offer.

Arrays must be C-contiguous, and positions count their elements as if they were flat. Nothing is
checked. A loop over a row in numba stays scalar up to 32 columns, which is most of our rows.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8


def _element(context: Any, builder: Any, kind: Any, array: Any, position: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [position])


def _add_row(_: Any, target: Any, at: Any, source: Any, start: Any, width: Any, factor: Any) -> Any:
    """target[at : at + width] += factor × source[start : start + width], eight at a time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums = _element(context, builder, target, *arguments[0:2])
        terms = _element(context, builder, source, *arguments[2:4])
        width, factor = arguments[4:]
        whole = builder.and_(width, width.type(-LANES))
        for lanes, first, last in ((LANES, width.type(0), whole), (1, whole, width)):
            vector = ir.VectorType(factor.type, lanes)
            factors = vector(ir.Undefined)
            for lane in range(lanes):
                factors = builder.insert_element(factors, factor, cgutils.int32_t(lane))
            with cgutils.for_range_slice(builder, first, last, width.type(lanes)) as (column, _):
                total, term = (
                    builder.bitcast(builder.gep(row, [column]), vector.as_pointer())
                    for row in (sums, terms)
                )
                scaled = builder.fmul(factors, builder.load(term, align=4), flags=["contract"])
                added = builder.fadd(builder.load(total, align=4), scaled, flags=["contract"])
                builder.store(added, total, align=4)

    if target.dtype != source.dtype or target.layout != "C" or source.layout != "C":
        return None
    return types.void(target, types.intp, source, types.intp, types.intp, target.dtype), generate


def _prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start to load the cache line of array[position]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_element(context, builder, array, *arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        for_reading, keep_close, data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, for_reading, keep_close, data])

    return types.void(array, types.intp), generate


def _lowest_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.intp(types.uint64), generate


add_row: Any = intrinsic(_add_row)
prefetch: Any = intrinsic(_prefetch)
lowest_bit: Any = intrinsic(_lowest_bit)
