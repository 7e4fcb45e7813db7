"""Solves, inverses, determinants and Cholesky factors of small matrices, as decompositions.

Like the kernels, they factor in double precision, one matrix at a time. A large matrix goes to
the kernel. So does a nearly singular one, since there rounding decides whether it is an error.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

from minijit.dtypes import BOOL, FLOAT64, INT64
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype
from minijit.operators.layouts import CONTIGUOUS
from minijit.registry.decomposition import Traced, loops_of, require

_LARGEST = 12  # rows, for which loops over single numbers are the quickest
_LARGEST_IN_VECTORS = 200
_PIECE = 32  # right-hand sides that are solved together
_MOST_SUBSTITUTION = 1 << 25  # rows, times rows, times right-hand sides
_LEAST_PIVOT = 1e-10  # relative to the largest element that its column had


class _Batch:
    """Square matrices, and whether the kernel has to be asked about any of them."""

    def __init__(self, matrices: Traced, largest: int = _LARGEST) -> None:
        require_kind(matrices.dtype, FLOATING)
        require(matrices.dim() >= 2)
        require(matrices.size(-2) == matrices.size(-1))
        self.code = code = loops_of(matrices)
        self.source = code.read(matrices, often=True)
        *self.shape, _, self.size = self.source.shape
        self._for_kernel = code.scratch(BOOL, 1)  # threads share memory, but not variables
        self._for_kernel[0] = self._is_large = self.size > largest

    def by_columns(self, shape: Traced) -> Traced:
        """A result that is laid out as LAPACK leaves it."""
        *lead, rows, columns = range(len(shape))
        return self.code.empty(self.source.dtype, shape, (*lead, columns, rows))

    def each(
        self, shape: Traced, columns: Traced, by_kernel: Callable[[], None]
    ) -> Iterator[Traced]:
        """The index of each matrix, for work on so many `columns`. Then the kernel, if need be."""
        code, cost = self.code, self.size * self.size * (self.size + columns) * 8
        with code.when(~self._is_large):
            yield from code.parallel(shape, cost)
        with code.when(self._for_kernel[0]):
            by_kernel()

    def doubt_unless(self, condition: Traced) -> None:
        with self.code.when(~condition):
            self._for_kernel[0] = True

    def factor(self, at: Traced) -> tuple[Traced, Traced, Traced]:
        """LU with partial pivoting: both factors, the source of each row, and the determinant."""
        code, size = self.code, self.size
        lu, rows = code.scratch(FLOAT64, _LARGEST, _LARGEST), code.scratch(INT64, _LARGEST)
        for i in code.range(size):
            rows[i] = i
            for j in code.range(size):
                lu[i, j] = self.source[*at, i, j]
        determinant = code.let(1.0)
        for k in code.range(size):
            best, most, scale = code.let(k), code.let(code.absolute(lu[k, k])), code.let(0.0)
            for i in code.range(size, k + 1):
                own = code.absolute(lu[i, k])
                code.set_all(
                    [best, most], [code.where(own > most, i, best), code.maximum(own, most)]
                )
            for i in code.range(size):
                code.set(
                    scale, code.maximum(scale, code.absolute(self.source[*at, i, k]).to(FLOAT64))
                )
            self.doubt_unless((most > scale * _LEAST_PIVOT) & (most < math.inf))
            for j in code.range(size):
                lu[k, j], lu[best, j] = code.let(lu[best, j]), code.let(lu[k, j])
            rows[k], rows[best] = code.let(rows[best]), code.let(rows[k])
            code.set(determinant, determinant * code.where(best.equals(k), lu[k, k], -lu[k, k]))
            for i in code.range(size, k + 1):
                lu[i, k] = multiple = code.let(lu[i, k] / lu[k, k])
                for j in code.range(size, k + 1):
                    lu[i, j] = lu[i, j] - multiple * lu[k, j]
        return lu, rows, determinant

    def less_dot(self, start: Traced, span: Traced, term: Callable[[Traced], Traced]) -> Traced:
        """`start`, less `term(j)` for each `j` from the first of `span` up to the second."""
        rest = self.code.let(start)
        for j in self.code.range(span[1], span[0]):
            self.code.set(rest, rest - term(j))
        return rest

    def solve(
        self, at: Traced, given: Callable[..., Traced], result: Traced, columns: Traced
    ) -> None:
        """Solve for each column, where `given(row, column)` is the right-hand side."""
        code, size = self.code, self.size
        (lu, rows, _), x = self.factor(at), code.scratch(FLOAT64, _LARGEST)

        def known_part(i: Traced) -> Callable[[Traced], Traced]:
            return lambda j: lu[i, j] * x[j]

        for (column,) in code.indices([columns]):
            for i in code.range(size):
                x[i] = self.less_dot(given(rows[i], column).to(FLOAT64), (0, i), known_part(i))
            for done in code.range(size):
                i = size - 1 - done
                x[i] = self.less_dot(x[i], (i + 1, size), known_part(i)) / lu[i, i]
                result[*at, i, column] = x[i]


def decomposed_solve(a: Traced, b: Traced, left: Traced) -> Traced:
    require_same_dtype(a, b)
    code = loops_of(a)
    fits = code.every(own.equals(other) for own, other in zip(code.shape(b), code.shape(a)))
    is_vectors = b.dim() == 1
    if b.dim() == a.dim() - 1 > 1:  # sizes decide, and one that is known is seldom a batch's
        is_vectors = fits.value is True or not isinstance(b.size(0), int)
        code.require(fits if is_vectors else ~fits)
    if is_vectors:
        require(left)
        columns = b.unsqueeze(-1)
        while columns.dim() < a.dim():
            columns = columns.unsqueeze(0)
        return decomposed_solve(a, columns, True).select(-1, 0).clone()
    if not left:
        return decomposed_solve(a.mT(), b.mT(), True).mT()
    require(b.size(-2) == a.size(-1))
    batch, given = _Batch(a), code.read(b, often=True)
    shape, columns = code.broadcast(batch.shape, given.shape[:-2]), given.shape[-1]
    code.require(code.product([*shape, columns]) > 0)  # or a singular matrix would pass unseen
    result = batch.by_columns([*shape, batch.size, columns])

    def by_kernel() -> None:
        a.linalg_solve(b, out=result.tensor)

    for at in batch.each(shape, columns, by_kernel):
        batch.solve(at, lambda *place, at=at: given[*at, *place], result, columns)
    return result.tensor


def decomposed_inv(a: Traced) -> Traced:
    batch = _Batch(a)
    result = batch.by_columns(batch.source.shape)
    for at in batch.each(batch.shape, batch.size, lambda: a.linalg_inv(out=result.tensor)):
        batch.solve(at, lambda row, column: row.equals(column), result, batch.size)
    return result.tensor


def _determinants(
    a: Traced, parts: Sequence[Callable[[Traced], Traced]], by_kernel: Traced
) -> Traced:
    """Functions of each determinant. `by_kernel` takes a tensor to fill for each of them."""
    batch = _Batch(a)
    results = [batch.code.empty(a.dtype, batch.shape) for _ in parts]
    tensors = tuple(each.tensor for each in results)
    for at in batch.each(batch.shape, 0, lambda: by_kernel(*tensors)):
        determinant = batch.factor(at)[2]
        size = batch.code.absolute(determinant)
        batch.doubt_unless((size > 1e-200) & (size < math.inf))  # the kernel adds logarithms
        for result, part in zip(results, parts):
            result[at] = part(determinant)
    return tensors


def decomposed_det(a: Traced) -> Traced:
    return _determinants(a, [lambda x: x], lambda out: a.linalg_det(out=out))[0]


def decomposed_slogdet(a: Traced) -> Traced:
    code = loops_of(a)
    parts = [lambda x: code.where(x < 0, -1, 1), lambda x: code.function("log", code.absolute(x))]
    return _determinants(a, parts, lambda sign, size: a.linalg_slogdet(sign=sign, logabsdet=size))


def decomposed_logdet(a: Traced) -> Traced:
    sign, logarithm = decomposed_slogdet(a)
    return sign.log() + logarithm


def decomposed_cholesky(a: Traced, upper: Traced) -> Traced:
    batch = _Batch(a, _LARGEST_IN_VECTORS)
    code, size, is_upper = batch.code, batch.size, bool(upper)
    result, columns = batch.by_columns(batch.source.shape), code.empty(FLOAT64, batch.source.shape)

    def column(at: Traced, j: Traced) -> None:
        def given(i: Traced) -> Traced:
            return batch.source[(*at, j, i) if is_upper else (*at, i, j)].to(FLOAT64)

        def term(i: Traced) -> Callable[[Traced], Traced]:
            return lambda k: columns[*at, k, i] * columns[*at, k, j]

        square = batch.less_dot(given(j), (0, j), term(j))
        batch.doubt_unless(square > code.absolute(given(j)) * _LEAST_PIVOT)
        columns[*at, j, j] = root = code.let(code.apply("sqrt", square))
        with code.when(size <= _LARGEST):
            for i in code.range(size, j + 1):
                columns[*at, j, i] = batch.less_dot(given(i), (0, j), term(i)) / root
        with code.otherwise():
            for (below,) in code.each([size - j - 1]):
                i = j + 1 + below
                columns[*at, j, i] = (given(i) - code.reduce("dot", j, term(i), i)) / root
        for i in code.range(size):
            place = (*at, j, i) if is_upper else (*at, i, j)
            result[place] = code.where(i < j, 0, columns[*at, j, i])

    for at in batch.each(batch.shape, 0, lambda: a.linalg_cholesky(upper=upper, out=result.tensor)):
        for j in code.range(size):
            column(at, j)
    return result.tensor


def decomposed_solve_triangular(
    a: Traced, b: Traced, upper: Traced, left: Traced = True, unit: Traced = False
) -> Traced:
    """Substitution, for matrices of any size that do not make so much work that BLAS is better."""
    require_same_dtype(a, b)
    if not left:
        transposed = decomposed_solve_triangular(a.mT(), b.mT(), not upper, True, unit)
        return transposed.clone(memory_format=CONTIGUOUS).mT()
    require(b.size(-2) == a.size(-1))
    batch, is_upper, is_unit = _Batch(a), bool(upper), bool(unit)
    code, size, given = batch.code, batch.size, batch.code.read(b, often=True)
    shape, columns = code.broadcast(batch.shape, given.shape[:-2]), given.shape[-1]
    x = code.empty(a.dtype, [*shape, size, columns])

    def substitute(at: Traced, i: Traced, column: Traced, in_vectors: bool) -> None:
        first, count = (i + 1, size - 1 - i) if is_upper else (0, i)

        def term(j: Traced) -> Traced:
            return batch.source[*at, i, j] * x[*at, j, column]

        if in_vectors:
            known = code.reduce("dot", count, lambda j: term(first + j), column)
            rest = given[*at, i, column] - known
        else:
            rest = batch.less_dot(given[*at, i, column], (first, first + count), term)
        x[*at, i, column] = rest if is_unit else rest / batch.source[*at, i, i]

    pieces = code.apply("quotient", columns + _PIECE - 1, _PIECE)
    with code.when(size * size * columns > _MOST_SUBSTITUTION):
        a.linalg_solve_triangular(b, upper=upper, unitriangular=unit, out=x.tensor)
    with code.otherwise():
        for *at, piece in code.parallel([*shape, pieces], size * size * 32):
            start = code.let(piece * _PIECE)
            width = (
                columns if columns.value == 1 else code.let(code.minimum(columns - start, _PIECE))
            )
            for (done,) in code.indices([size]):
                row = size - 1 - done if is_upper else done
                with code.when(size * width <= _LARGEST):
                    for column in code.range(start + width, start):
                        substitute(at, row, column, in_vectors=False)
                with code.otherwise():
                    for (column,) in code.each([width]):
                        substitute(at, row, start + column, in_vectors=True)
    return x.tensor.mT().clone(memory_format=CONTIGUOUS).mT()


def decomposed_cholesky_solve(b: Traced, factor: Traced, upper: Traced) -> Traced:
    lower = factor.mT() if upper else factor
    return decomposed_solve_triangular(
        lower.mT(), decomposed_solve_triangular(lower, b, False), True
    )
