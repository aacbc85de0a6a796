"""Machine operations that kernels need and numba does not offer.

Arrays must be C-contiguous, and positions count their elements as if they were flat. Nothing is
checked. A loop over a row in numba stays scalar up to 32 columns, which is most of our rows.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8
# On a large graph each neighbour's row is a cache miss, so this many are kept in flight.
_LOOKAHEAD = 16
_CACHE_LINE = 64


class _Vectors:
    """Emits operations on several adjacent numbers at once."""

    def __init__(self, builder: Any, number: Any, lanes: int) -> None:
        self._builder, self.kind = builder, ir.VectorType(number, lanes)

    def at(self, start: Any, position: Any) -> Any:
        return self._builder.bitcast(self._builder.gep(start, [position]), self.kind.as_pointer())

    def load(self, start: Any, position: Any) -> Any:
        return self._builder.load(self.at(start, position), align=4)

    def store(self, vector: Any, start: Any, position: Any) -> None:
        self._builder.store(vector, self.at(start, position), align=4)

    def repeated(self, number: Any) -> Any:
        vector = self.kind(ir.Undefined)
        for lane in range(self.kind.count):
            vector = self._builder.insert_element(vector, number, cgutils.int32_t(lane))
        return vector

    def multiply_add(self, left: Any, right: Any, addend: Any) -> Any:
        product = self._builder.fmul(left, right, flags=["contract"])
        return self._builder.fadd(addend, product, flags=["contract"])


def _strips(builder: Any, number: Any, width: Any, *sizes: int) -> Iterator[tuple[_Vectors, list]]:
    """Emits loops that cover `width` columns in strips, with the widest that fit first.

    A strip is one or more vectors, and comes as the first column of each.
    """
    first = width.type(0)
    for size in (*sizes, 1):
        last = builder.sub(width, builder.urem(builder.sub(width, first), width.type(size)))
        with cgutils.for_range_slice(builder, first, last, width.type(size)) as (column, _):
            columns = [builder.add(column, width.type(skip)) for skip in range(0, size, LANES)]
            yield _Vectors(builder, number, min(size, LANES)), columns
        first = last


def _element(context: Any, builder: Any, kind: Any, array: Any, position: Any = None) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    return start if position is None else builder.gep(start, [position])


def _add_row(_: Any, target: Any, at: Any, source: Any, start: Any, width: Any, factor: Any) -> Any:
    """target[at : at + width] += factor × source[start : start + width], eight at a time.

    `factor` is a number, or has one for each column.
    """
    by_column = isinstance(factor, types.Array)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums = _element(context, builder, target, *arguments[0:2])
        terms = _element(context, builder, source, *arguments[2:4])
        width, scale = arguments[4:]
        for vectors, (column,) in _strips(builder, sums.type.pointee, width, LANES, LANES // 2):
            if by_column:
                factors = vectors.load(_element(context, builder, factor, scale), column)
            else:
                factors = vectors.repeated(scale)
            term, total = vectors.load(terms, column), vectors.load(sums, column)
            vectors.store(vectors.multiply_add(factors, term, total), sums, column)

    if target.dtype != source.dtype or target.layout != "C" or source.layout != "C":
        return None
    last = factor if by_column else target.dtype
    return types.void(target, types.intp, source, types.intp, types.intp, last), generate


@contextmanager
def _each_neighbour(
    builder: Any, vectors: _Vectors, strip: list, source: Any, indices: Any, span: Any
) -> Iterator[tuple[Any, list]]:
    """Emits a loop over the entries e in `span`, with e and that strip of source[indices[e]]."""
    first, last = cgutils.unpack_tuple(builder, span)
    width, whole = builder.extract_value(source.shape, 1), first.type
    final = builder.sub(indices.nitems, whole(1))

    def neighbour(entry: Any) -> Any:
        index = builder.sext(builder.load(builder.gep(indices.data, [entry])), whole)
        return builder.gep(source.data, [builder.mul(index, width)])

    with cgutils.for_range_slice(builder, first, last, whole(1)) as (entry, _):
        ahead = builder.add(entry, whole(_LOOKAHEAD))
        ahead = builder.select(builder.icmp_signed("<", ahead, final), ahead, final)
        size = 8 if isinstance(vectors.kind.element, ir.DoubleType) else 4
        for column in strip[:: _CACHE_LINE // size // LANES]:
            _prefetch(builder, neighbour(ahead), column)
        yield entry, [vectors.load(neighbour(entry), column) for column in strip]


def _extreme_row(
    _: Any, out: Any, at: Any, width: Any, source: Any, indices: Any, span: Any, sign: Any
) -> Any:
    """out[at : at + width] ← sign × max_e sign × source[indices[e], :width], e in range(*span)."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = _element(context, builder, out, *arguments[0:2])
        rows = context.make_array(source)(context, builder, arguments[3])
        columns = context.make_array(indices)(context, builder, arguments[4])
        number, entries = target.type.pointee, (rows, columns, arguments[5])
        for vectors, strip in _strips(builder, number, arguments[2], 32, 16, 8, 4, 2):
            signs, lowest = vectors.repeated(arguments[6]), vectors.repeated(number(float("-inf")))
            maxima = [cgutils.alloca_once_value(builder, lowest) for _ in strip]
            with _each_neighbour(builder, vectors, strip, *entries) as (_, terms):
                for term, most in zip(terms, maxima, strict=True):
                    new, old = builder.fmul(signs, term), builder.load(most)
                    greater = builder.select(builder.fcmp_ordered(">", new, old), new, old)
                    builder.store(greater, most)
            for column, most in zip(strip, maxima, strict=True):
                vectors.store(builder.fmul(signs, builder.load(most)), target, column)

    if out.dtype != source.dtype or any(each.layout != "C" for each in (out, source, indices)):
        return None
    rest = types.UniTuple(types.intp, 2), out.dtype
    return types.void(out, types.intp, types.intp, source, indices, *rest), generate


def _gather_row(
    _: Any, out: Any, source: Any, indices: Any, values: Any, span: Any, row: Any, factors: Any
) -> Any:
    """out[row] ← a Σ_e values[e] source[indices[e]] + b out[row], where `factors` is (a, b).

    The entries e are range(*span). The sums stay in registers. If b is 0, `out` is not read.
    """
    kinds = out, source, indices, values

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = [
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(kinds, arguments, strict=False)
        ]
        sums, weights = arrays[0].data, arrays[3].data
        width, number = builder.extract_value(arrays[0].shape, 1), sums.type.pointee
        factor, keep = cgutils.unpack_tuple(builder, arguments[6])
        sums = builder.gep(sums, [builder.mul(arguments[5], width)])
        entries = arrays[1], arrays[2], arguments[4]
        # Each strip is a pass over the entries, so the usual widths have one of their own.
        for vectors, strip in _strips(builder, number, width, 64, 48, 40, 32, 24, 16, 8, 4, 2):
            totals = [cgutils.alloca_once_value(builder, vectors.kind(None)) for _ in strip]
            with _each_neighbour(builder, vectors, strip, *entries) as (entry, terms):
                weight = builder.load(builder.gep(weights, [entry]))
                weight = vectors.repeated(context.cast(builder, weight, values.dtype, out.dtype))
                for term, total in zip(terms, totals, strict=True):
                    builder.store(vectors.multiply_add(weight, term, builder.load(total)), total)
            for column, total in zip(strip, totals, strict=True):
                scaled = builder.fmul(vectors.repeated(factor), builder.load(total))
                with builder.if_else(builder.fcmp_ordered("!=", keep, number(0))) as (kept, lost):
                    with kept:
                        old = vectors.load(sums, column)
                        new = vectors.multiply_add(vectors.repeated(keep), old, scaled)
                        vectors.store(new, sums, column)
                    with lost:
                        vectors.store(scaled, sums, column)

    if out.dtype != source.dtype or any(each.layout != "C" for each in kinds):
        return None
    rest = types.UniTuple(types.intp, 2), types.intp, types.UniTuple(out.dtype, 2)
    return types.void(out, source, indices, values, *rest), generate


def _prefetch(builder: Any, start: Any, position: Any) -> None:
    """Start to load the cache line of start[position]."""
    address = builder.bitcast(builder.gep(start, [position]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
    function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    for_reading, keep_close, data = map(cgutils.int32_t, (0, 3, 1))
    builder.call(function, [address, for_reading, keep_close, data])


add_row: Any = intrinsic(_add_row)
extreme_row: Any = intrinsic(_extreme_row)
gather_row: Any = intrinsic(_gather_row)
