"""Linear systems, inverses and determinants."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators import layouts, shapes
from minijit.operators.casting import double, real_dtype
from minijit.operators.declare import op
from minijit.operators.library.algebra.matrices import (
    adjoint,
    batch_shape,
    by_columns,
    check_info,
    check_matrices,
    check_system,
    factor_lu,
    identities,
    no_failures,
    row_order,
    solve_triangle,
    tuple_op,
)
from minijit.operators.library.algebra.small_matrices import (
    decomposed_cholesky_solve,
    decomposed_det,
    decomposed_inv,
    decomposed_logdet,
    decomposed_slogdet,
    decomposed_solve,
    decomposed_solve_triangular,
)
from minijit.operators.library.structure.forms import shaped_op
from minijit.operators.shapes import certain, describe, shaped
from minijit.operators.variants import OUT, outs
from minijit.registry import Trait
from minijit.registry.inference import same_as_input
from minijit.types import TensorType, Type

SAME = same_as_input(0)
ALONE: dict[str, Any] = {"traits": [Trait.MULTI_PASS]}
SINGULAR = "is singular: element {} of the diagonal of its factor is zero"


@op(
    "aten::linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True,"
    " bool adjoint=False) -> Tensor",
    variants=[OUT],
)
def lu_solve(lu: Array, pivots: Array, b: Array, left: bool = True, dagger: bool = False) -> Array:
    """X of AX = B or XA = B, from what `lu_factor` gave for A."""
    check_system(lu, b, left)
    if pivots.shape != lu.shape[:-1]:
        raise RuntimeError(f"factors and pivots of shapes {describe(lu, pivots)} do not match")
    if not left:
        return adjoint(lu_solve(lu, pivots, adjoint(b), True, not dagger))
    shape = (*batch_shape(lu, b), *b.shape[-2:])
    order = layouts.expanded(row_order(pivots, lu.shape[-1])[..., None], shape)
    if dagger:
        x = solve_triangle(adjoint(lu), solve_triangle(adjoint(lu), b, False), True, unit=True)
        return by_columns(np.take_along_axis(x, order.argsort(-2), -2))
    swapped = np.take_along_axis(layouts.expanded(b, shape), order, -2)
    return by_columns(solve_triangle(lu, solve_triangle(lu, swapped, False, unit=True), True))


op(
    "aten::lu_solve(Tensor self, Tensor LU_data, Tensor LU_pivots) -> Tensor",
    doc="X of AX = `self`, from what `lu_factor` gave for A.",
    variants=[OUT],
)(lambda b, lu, pivots: lu_solve(lu, pivots, b))


def _solve(a: Array, b: Array, check: bool) -> tuple[Array, Array]:
    batch_shape(a, b)
    try:
        return by_columns(np.linalg.solve(a, b)), no_failures(a)
    except np.linalg.LinAlgError:
        # numpy tells neither which matrix is singular nor the solutions for the others.
        lu, pivots, info = factor_lu(a.astype(double(a.dtype)))
        if check:
            check_info(info, SINGULAR)
        return lu_solve(lu, pivots, b.astype(lu.dtype)).astype(a.dtype), info


@tuple_op(
    "aten::linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False)"
    " -> (Tensor result, Tensor info)"
)
def solve_ex(a: Array, b: Array, left: bool, check_errors: bool) -> tuple[Array, Array]:
    """As `solve`, with a status for each matrix instead of an error."""
    is_vectors = b.ndim == 1 or b.shape == a.shape[:-1]
    if is_vectors:
        b = b[..., None]
    check_system(a, b, left)
    x, info = _solve(a, b, check_errors) if left else _solve(a.mT, b.mT, check_errors)
    return x[..., 0] if is_vectors else x if left else x.mT, info


def _solution_shape(shape: Any, b: Any, *_: Any) -> Any:
    if b.ndim == 1:
        return shape[:-1]
    # With one dimension fewer, it is a batch of vectors only if the sizes match.
    if b.ndim == len(shape) - 1 and [*map(certain, b.shape)] == [*map(certain, shape[:-1])]:
        return b.shape
    return (*shapes.broadcast([shape[:-2], b.shape[:-2]]), *b.shape[-2:])


@shaped_op(
    "aten::linalg_solve(Tensor A, Tensor B, *, bool left=True) -> Tensor",
    _solution_shape,
    decomposition=decomposed_solve,
    **ALONE,
)
def solve(a: Array, b: Array, left: bool = True) -> Array:
    """X of AX = B, or of XA = B. B may be a vector for each matrix."""
    return solve_ex(a, b, left, True)[0]


@tuple_op(
    "aten::linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)",
    infer=lambda a, _: [TensorType(a.dtype, a.shape), TensorType(dtypes.INT32, a.shape[:-2])],
)
def inv_ex(a: Array, check_errors: bool) -> tuple[Array, Array]:
    """As `inv`, with a status for each matrix instead of an error."""
    check_matrices(a, square=True)
    return _solve(a, identities(a), check_errors)


_INVERSE = {"infer": SAME, "variants": [OUT], "decomposition": decomposed_inv, **ALONE}


@op("aten::inverse(Tensor self) -> Tensor", alias_of="linalg_inv", **_INVERSE)
@op("aten::linalg_inv(Tensor A) -> Tensor", **_INVERSE)
def inv(a: Array) -> Array:
    """The inverse of each matrix."""
    return inv_ex(a, True)[0]


@shaped_op(
    "aten::linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True,"
    " bool unitriangular=False) -> Tensor",
    lambda a, b, *_: (*shapes.broadcast([a[:-2], b.shape[:-2]]), *b.shape[-2:]),
    decomposition=decomposed_solve_triangular,
    **ALONE,
)
def solve_triangular(a: Array, b: Array, upper: bool, left: bool, unit: bool) -> Array:
    """X of AX = B or XA = B, reading only one triangle of A."""
    check_system(a, b, left)
    if left:
        return by_columns(solve_triangle(a, b, upper, unit))
    return solve_triangle(a.mT, b.mT, not upper, unit).mT


@op(
    "aten::triangular_solve(Tensor self, Tensor A, bool upper=True, bool transpose=False,"
    " bool unitriangular=False) -> (Tensor solution, Tensor cloned_coefficient)",
    variants=[outs("X", "M")],
)
def triangular_solve(
    b: Array, a: Array, upper: bool, transpose: bool, unit: bool
) -> tuple[Array, Array]:
    """X of AX = `self` for a triangular A, and a copy of A."""
    check_system(a, b)
    x = solve_triangular(a.mT if transpose else a, b, upper != transpose, True, unit)
    return x, layouts.expanded(a, (*x.shape[:-1], -1)).mT.copy().mT


@op(
    "aten::cholesky_solve(Tensor self, Tensor input2, bool upper=False) -> Tensor",
    infer=shaped(lambda b, a, _: (*shapes.broadcast([a.shape[:-2], b[:-2]]), *b[-2:])),
    variants=[OUT],
    decomposition=decomposed_cholesky_solve,
    **ALONE,
)
def cholesky_solve(b: Array, factor: Array, upper: bool) -> Array:
    """X of AX = `self`, from the Cholesky factor of A."""
    check_system(factor, b)
    lower = adjoint(factor) if upper else factor
    return by_columns(solve_triangle(adjoint(lower), solve_triangle(lower, b, False), True))


@op("aten::cholesky_inverse(Tensor self, bool upper=False) -> Tensor", infer=SAME, variants=[OUT])
def cholesky_inverse(factor: Array, upper: bool) -> Array:
    """The inverse of a matrix, from its Cholesky factor."""
    check_matrices(factor, square=True)
    if not factor.diagonal(0, -2, -1).all():
        raise RuntimeError("the factor has a zero on its diagonal, so the matrix is singular")
    return cholesky_solve(identities(factor), factor, upper)


@op("aten::linalg_tensorinv(Tensor self, int ind=2) -> Tensor", variants=[OUT])
def tensorinv(self: Array, ind: int) -> Array:
    """The inverse under `tensordot` over the first `ind` dimensions."""
    rows, columns = self.shape[:ind], self.shape[ind:]
    if ind <= 0 or math.prod(rows) != math.prod(columns):
        raise RuntimeError(f"shape {describe(self)} is not square when split at dimension {ind}")
    return inv(self.reshape(math.prod(rows), math.prod(rows))).reshape(columns + rows)


@op(
    "aten::linalg_tensorsolve(Tensor self, Tensor other, int[]? dims=None) -> Tensor",
    variants=[OUT],
)
def tensorsolve(self: Array, other: Array, dims: Sequence[int] | None) -> Array:
    """X of `tensordot(self, X) = other`, after `dims` of `self` are moved to the end."""
    if dims:
        self = np.moveaxis(self, dims, range(-len(dims), 0))
    shape = self.shape[other.ndim :]
    if math.prod(shape) != other.size or self.size != other.size**2:
        raise RuntimeError(f"shapes {describe(self, other)} do not make a square system")
    return solve(self.reshape(other.size, other.size), other.ravel()).reshape(shape)


_one_each = shaped(lambda shape: shape[:-2])
_DETERMINANT = {"infer": _one_each, "decomposition": decomposed_det, **ALONE}


@op("aten::det(Tensor self) -> Tensor", alias_of="linalg_det", **_DETERMINANT)
@op("aten::linalg_det(Tensor A) -> Tensor", variants=[OUT], **_DETERMINANT)
def det(a: Array) -> Array:
    """The determinant of each matrix."""
    check_matrices(a, square=True)
    return layouts.contiguous(np.linalg.det(a))


def _slogdet_types(a: Any) -> list[Type]:
    return [TensorType(dtype, a.shape[:-2]) for dtype in (a.dtype, real_dtype(a.dtype))]


_SLOGDET = "(Tensor sign, Tensor logabsdet)"
_LOGARITHM = {"infer": _slogdet_types, "decomposition": decomposed_slogdet, **ALONE}


@tuple_op(f"aten::slogdet(Tensor self) -> {_SLOGDET}", alias_of="linalg_slogdet", **_LOGARITHM)
@tuple_op(f"aten::linalg_slogdet(Tensor A) -> {_SLOGDET}", **_LOGARITHM)
def slogdet(a: Array) -> tuple[Array, Array]:
    """The sign of each determinant, and the logarithm of its magnitude."""
    check_matrices(a, square=True)
    sign, logarithm = np.linalg.slogdet(a)
    return layouts.contiguous(sign), layouts.contiguous(logarithm)


@op(
    "aten::logdet(Tensor self) -> Tensor", infer=_one_each, decomposition=decomposed_logdet, **ALONE
)
def logdet(a: Array) -> Array:
    """The logarithm of each determinant: NaN for a negative one."""
    sign, logarithm = slogdet(a)
    return np.asarray(np.log(sign) + logarithm)


@op(
    "aten::linalg_matrix_power(Tensor self, int n) -> Tensor",
    infer=SAME,
    variants=[OUT],
    aliases=["matrix_power"],
)
def matrix_power(a: Array, n: int) -> Array:
    """Each matrix to a whole power, which may be negative."""
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise RuntimeError(f"expected square matrices, but the shape is {describe(a)}")
    return np.linalg.matrix_power(inv(a) if n < 0 else a, abs(n)).copy()


_TAYLOR_TERMS = 18  # enough for double precision when the norm is at most 1


@op("aten::matrix_exp(Tensor self) -> Tensor", alias_of="linalg_matrix_exp", infer=SAME)
@op("aten::linalg_matrix_exp(Tensor self) -> Tensor", infer=SAME, variants=[OUT])
def matrix_exp(a: Array) -> Array:
    """The exponential of each matrix."""
    wide = a.astype(double(a.dtype)) if a.dtype.kind in "fc" else a
    check_matrices(wide, square=True)
    norms = abs(wide).sum(-2, keepdims=True).max(-1, keepdims=True, initial=0)
    halvings = np.maximum(np.frexp(norms)[1], 0)
    wide, identity = wide * 0.5**halvings, identities(wide)
    result = identity
    for term in range(_TAYLOR_TERMS, 0, -1):
        result = identity + wide @ result / term
    for done in range(halvings.max(initial=0)):
        result = np.where(done < halvings, result @ result, result)
    return result.astype(a.dtype, order="C")
