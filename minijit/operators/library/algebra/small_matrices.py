"""Solves, inverses, determinants and Cholesky factors of small matrices, as decompositions.

They work in double precision on a copy on the stack, one matrix at a time. A large matrix goes to
the kernel. So does a nearly singular one, since there rounding decides whether it is an error.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from minijit.dtypes import BOOL, FLOAT64, INT64
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype
from minijit.operators.layouts import CONTIGUOUS
from minijit.registry.decomposition import Traced, loops_of, require

_LARGEST = 12  # rows
_LEAST_PIVOT = 1e-10  # relative to the largest element that its column had


class _Batch:
    """Square matrices, and whether the kernel has to be asked about any of them."""

    def __init__(self, matrices: Traced) -> None:
        require_kind(matrices.dtype, FLOATING)
        require(matrices.dim() >= 2)
        require(matrices.size(-2) == matrices.size(-1))
        self.code = code = loops_of(matrices)
        self.source = code.read(matrices, often=True)
        *self.shape, _, self.size = self.source.shape
        self._for_kernel = code.scratch(BOOL, 1)  # threads share memory, but not variables
        self._for_kernel[0] = self.size > _LARGEST

    def by_columns(self, shape: Traced) -> Traced:
        """A result that is laid out as LAPACK leaves it."""
        *lead, rows, columns = range(len(shape))
        return self.code.empty(self.source.dtype, shape, (*lead, columns, rows))

    def each(
        self, shape: Traced, columns: Traced, by_kernel: Callable[[], None]
    ) -> Iterator[Traced]:
        """The index of each matrix, for work on so many `columns`. Then the kernel, if need be."""
        code, cost = self.code, self.size * self.size * (self.size + columns) * 8
        with code.when(self.size <= _LARGEST):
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
        rest = self.code.let(start.to(FLOAT64))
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
                x[i] = self.less_dot(given(rows[i], column), (0, i), known_part(i))
            for done in code.range(size):
                i = size - 1 - done
                x[i] = self.less_dot(x[i], (i + 1, size), known_part(i)) / lu[i, i]
                result[*at, i, column] = x[i]


def decomposed_solve(a: Traced, b: Traced, left: Traced) -> Traced:
    require_same_dtype(a, b)
    code = loops_of(a)
    if b.dim() == 1 or b.dim() == a.dim() - 1:
        require(left)
        if b.dim() > 1:  # with other sizes, it would be matrices that broadcast
            code.require_shape(b, code.shape(a)[:-1])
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


def decomposed_det(a: Traced) -> Traced:
    batch = _Batch(a)
    result = batch.code.empty(a.dtype, batch.shape)
    for at in batch.each(batch.shape, 0, lambda: a.linalg_det(out=result.tensor)):
        result[at] = determinant = batch.factor(at)[2]
        size = batch.code.absolute(determinant)
        batch.doubt_unless((size > 1e-200) & (size < math.inf))  # the kernel adds logarithms
    return result.tensor


def decomposed_cholesky(a: Traced, upper: Traced) -> Traced:
    batch, is_upper = _Batch(a), bool(upper)
    code, size, result = batch.code, batch.size, batch.by_columns(batch.source.shape)
    for at in batch.each(batch.shape, 0, lambda: a.linalg_cholesky(upper=upper, out=result.tensor)):
        low = code.scratch(FLOAT64, _LARGEST, _LARGEST)

        def place(i: Traced, j: Traced, at: Traced = at) -> Traced:
            return (*at, j, i) if is_upper else (*at, i, j)

        def rest(i: Traced, j: Traced, low: Traced = low) -> Traced:
            return batch.less_dot(
                batch.source[place(i, j)], (0, j), lambda k: low[i, k] * low[j, k]
            )

        for j in code.range(size):
            square = rest(j, j)
            batch.doubt_unless(
                square > code.absolute(batch.source[place(j, j)].to(FLOAT64)) * _LEAST_PIVOT
            )
            result[place(j, j)] = root = code.let(code.apply("sqrt", square))
            for i in code.range(size, j + 1):
                result[place(i, j)] = low[i, j] = code.let(rest(i, j) / root)
                result[place(j, i)] = 0
    return result.tensor


def decomposed_solve_triangular(
    a: Traced, b: Traced, upper: Traced, left: Traced, unit: Traced
) -> Traced:
    require_same_dtype(a, b)
    if not left:
        transposed = decomposed_solve_triangular(a.mT(), b.mT(), not upper, True, unit)
        return transposed.clone(memory_format=CONTIGUOUS).mT()
    require(b.size(-2) == a.size(-1))
    batch, is_upper, is_unit = _Batch(a), bool(upper), bool(unit)
    code, size, given = batch.code, batch.size, batch.code.read(b, often=True)
    shape, columns = code.broadcast(batch.shape, given.shape[:-2]), given.shape[-1]
    result = batch.by_columns([*shape, size, columns])

    def by_kernel() -> None:
        a.linalg_solve_triangular(b, upper=upper, unitriangular=unit, out=result.tensor)

    def substitute(at: Traced, i: Traced, column: Traced) -> None:
        def term(j: Traced) -> Traced:
            return (batch.source[*at, i, j] * result[*at, j, column]).to(FLOAT64)

        rest = batch.less_dot(given[*at, i, column], (i + 1, size) if is_upper else (0, i), term)
        result[*at, i, column] = rest if is_unit else rest / batch.source[*at, i, i].to(FLOAT64)

    for at in batch.each(shape, columns, by_kernel):
        for (column,) in code.indices([columns]):
            for done in code.range(size):
                substitute(at, size - 1 - done if is_upper else done, column)
    return result.tensor
