"""Cholesky, LU, LDL and QR factors."""

from __future__ import annotations

from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators import layouts
from minijit.operators.declare import op
from minijit.operators.library.algebra.matrices import (
    adjoint,
    batch_shape,
    by_columns,
    check_info,
    check_matrices,
    check_system,
    factor_lu,
    no_failures,
    row_order,
    tuple_op,
)
from minijit.operators.library.algebra.small_matrices import decomposed_cholesky
from minijit.operators.library.algebra.solving import ALONE, SAME, SINGULAR
from minijit.operators.optional import from_scipy
from minijit.operators.shapes import describe
from minijit.operators.variants import OUT


def _cholesky_as_far_as_possible(a: Array) -> tuple[Array, Array]:
    """The lower factors, each up to the first column that fails, and that column's number."""
    factor, info = np.tril(a), no_failures(a)
    for k in range(a.shape[-1]):
        column = factor[..., k:, k, None] - factor[..., k:, :k] @ adjoint(factor[..., k, None, :k])
        pivot = column[..., :1, 0].real
        fails = (info == 0) & ~(pivot[..., 0] > 0)
        info[fails], factor[fails, k, k] = k + 1, pivot[fails, 0]
        np.copyto(factor[..., k:, k], column[..., 0] / np.sqrt(pivot), where=info[..., None] == 0)
    return factor, info


@tuple_op(
    "aten::linalg_cholesky_ex(Tensor self, *, bool upper=False, bool check_errors=False)"
    " -> (Tensor L, Tensor info)"
)
def cholesky_ex(a: Array, upper: bool, check_errors: bool) -> tuple[Array, Array]:
    """As `cholesky`, with a status for each matrix instead of an error."""
    check_matrices(a, square=True)
    read = adjoint(a) if upper else a
    try:
        factor, info = np.linalg.cholesky(read), no_failures(a)
    except np.linalg.LinAlgError:
        factor = None
    if factor is None or np.isnan(factor.diagonal(0, -2, -1)).any():  # numpy lets NaN through
        factor, info = _cholesky_as_far_as_possible(read)
    if check_errors:
        check_info(info, "is not positive-definite: its leading minor of order {} is not")
    return by_columns(adjoint(factor) if upper else factor), info


_CHOLESKY = {"infer": SAME, "variants": [OUT], "decomposition": decomposed_cholesky, **ALONE}


@op("aten::cholesky(Tensor self, bool upper=False) -> Tensor", **_CHOLESKY)
@op("aten::linalg_cholesky(Tensor self, *, bool upper=False) -> Tensor", **_CHOLESKY)
def cholesky(a: Array, upper: bool) -> Array:
    """The triangular L of each positive-definite matrix L Lᴴ, or with `upper`, Lᴴ."""
    return cholesky_ex(a, upper, True)[0]


_FACTORED = "(Tensor LU, Tensor pivots, Tensor info)"


@tuple_op(
    "aten::linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False)"
    f" -> {_FACTORED}"
)
def lu_factor_ex(a: Array, pivot: bool, check_errors: bool) -> tuple[Array, Array, Array]:
    """As `lu_factor`, with a status for each matrix instead of an error."""
    check_matrices(a)
    if not pivot:
        raise RuntimeError("LU factors without pivoting are not available on the CPU")
    lu, pivots, info = factor_lu(a)
    if check_errors:
        check_info(info, SINGULAR)
    return by_columns(lu), pivots, info


op(
    f"aten::_lu_with_info(Tensor self, bool pivot=True, bool check_errors=True) -> {_FACTORED}",
    doc="What `torch.lu` calls: the LU factors, the pivots and a status for each matrix.",
)(lambda a, pivot, _: lu_factor_ex(a, pivot, False))


@tuple_op("aten::linalg_lu_factor(Tensor A, *, bool pivot=True) -> (Tensor LU, Tensor pivots)")
def lu_factor(a: Array, pivot: bool) -> tuple[Array, Array]:
    """Both LU factors of each matrix packed into one, and the row swaps, counted from 1."""
    return lu_factor_ex(a, pivot, True)[:2]


_PLU = "(Tensor P, Tensor L, Tensor U)"


@tuple_op(
    "aten::lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True,"
    f" bool unpack_pivots=True) -> {_PLU}"
)
def lu_unpack(lu: Array, pivots: Array, data: bool = True, swaps: bool = True) -> list[Array]:
    """The permutation and the two triangles in what `lu_factor` gave."""
    if lu.ndim < 2:
        raise RuntimeError(f"expected matrices, but the shape is {describe(lu)}")
    rows, count = lu.shape[-2], min(lu.shape[-2:])
    results = [np.empty(0, lu.dtype) for _ in range(3)]
    if swaps:
        if pivots.shape != (*lu.shape[:-2], count):
            raise RuntimeError(f"factors and pivots of shapes {describe(lu, pivots)} do not match")
        order = row_order(pivots, rows)
        results[0] = (order[..., None, :] == np.arange(rows)[:, None]).astype(lu.dtype)
    if data:
        lower = np.tril(lu[..., :count], -1) + np.eye(rows, count, dtype=lu.dtype)
        results[1:] = map(layouts.contiguous, (lower, np.triu(lu[..., :count, :])))
    return results


@tuple_op(f"aten::linalg_lu(Tensor A, *, bool pivot=True) -> {_PLU}")
def lu(a: Array, pivot: bool) -> list[Array]:
    """A permutation, a lower and an upper triangle whose product is the matrix."""
    return lu_unpack(*lu_factor_ex(a, pivot, False)[:2])


def _ldl_routine(step: str, a: Array, hermitian: bool) -> Any:
    family = "he" if hermitian and a.dtype.kind == "c" else "sy"
    return from_scipy("linalg").get_lapack_funcs(family + step, dtype=a.dtype)


@tuple_op(
    "aten::linalg_ldl_factor_ex(Tensor self, *, bool hermitian=False, bool check_errors=False)"
    " -> (Tensor LD, Tensor pivots, Tensor info)"
)
def ldl_factor_ex(a: Array, hermitian: bool, check_errors: bool) -> tuple[Array, Array, Array]:
    """As `ldl_factor`, with a status for each matrix instead of an error. Needs scipy."""
    check_matrices(a, square=True)
    factor = _ldl_routine("trf", a, hermitian)
    packed, pivots, info = np.tril(a), np.zeros(a.shape[:-1], dtypes.INT32), no_failures(a)
    for each in np.ndindex(a.shape[:-2]) if a.size else ():
        packed[each], pivots[each], info[each] = factor(packed[each], lower=True)
    if check_errors:
        check_info(info, SINGULAR)
    return by_columns(packed), pivots, info


@tuple_op(
    "aten::linalg_ldl_factor(Tensor self, *, bool hermitian=False) -> (Tensor LD, Tensor pivots)"
)
def ldl_factor(a: Array, hermitian: bool) -> tuple[Array, Array]:
    """The packed LDL factors of each symmetric matrix, and the pivots. Needs scipy."""
    return ldl_factor_ex(a, hermitian, True)[:2]


@op(
    "aten::linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False) -> Tensor",
    variants=[OUT],
)
def ldl_solve(packed: Array, pivots: Array, b: Array, hermitian: bool) -> Array:
    """X of AX = B, from what `ldl_factor` gave for A. Needs scipy."""
    check_system(packed, b)
    # LAPACK trusts the pivots, and would read outside the matrix. Negative ones come in pairs.
    size, negative = packed.shape[-1], pivots < 0
    in_range = (pivots != 0) & (pivots >= -size) & (pivots <= size)
    if (
        pivots.shape != packed.shape[:-1]
        or not in_range.all()
        or (negative.cumsum(-1)[~negative] % 2).any()
        or (negative.sum(-1) % 2).any()
    ):
        raise RuntimeError(f"these are not pivots for factors of shape {describe(packed)}")
    substitute, batch = _ldl_routine("trs", packed, hermitian), batch_shape(packed, b)
    packed, x = (layouts.expanded(each, (*batch, -1, -1)).copy() for each in (packed, b))
    pivots = layouts.expanded(pivots, (*batch, -1))
    for each in np.ndindex(batch) if x.size else ():
        x[each] = substitute(packed[each], pivots[each], x[each], lower=True)[0]
    return by_columns(x)


@tuple_op('aten::linalg_qr(Tensor A, str mode="reduced") -> (Tensor Q, Tensor R)')
def qr(a: Array, mode: Any) -> tuple[Array, Array]:
    """Orthonormal columns and an upper triangle whose product is the matrix."""
    check_matrices(a)
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(f'mode must be "reduced", "complete" or "r", not "{mode}"')
    if mode == "r":
        return np.empty(0, a.dtype), by_columns(np.asarray(np.linalg.qr(a, "r")))
    q, r = np.linalg.qr(a, mode)
    return by_columns(q), by_columns(r)


tuple_op("aten::qr(Tensor self, bool some=True) -> (Tensor Q, Tensor R)", doc=qr.__doc__ or "")(
    lambda a, some: qr(a, "reduced" if some else "complete")
)


@tuple_op("aten::geqrf(Tensor self) -> (Tensor a, Tensor tau)")
def geqrf(a: Array) -> tuple[Array, Array]:
    """The QR factors as LAPACK packs them: R over Householder vectors, and their scales."""
    check_matrices(a)
    packed, tau = np.linalg.qr(a, "raw")
    return by_columns(packed.mT), layouts.contiguous(tau)


def _reflected(packed: Array, tau: Array, x: Array, inverse: bool) -> Array:
    """Q times `x`, or Qᴴ times it, for the Q that `geqrf` packed."""
    check_matrices(packed, tau, x)
    if (
        not tau.ndim
        or tau.shape[:-1] != packed.shape[:-2]
        or tau.shape[-1] > min(packed.shape[-2:])
        or x.shape[:-1] != packed.shape[:-1]
    ):
        raise RuntimeError(f"the shapes {describe(packed, tau, x)} do not fit together")
    x, steps = x.copy(), range(tau.shape[-1])
    for k in steps if inverse else reversed(steps):
        vector, scale = packed[..., k:, k, None].copy(), tau[..., k, None, None]
        vector[..., 0, :] = 1
        scaled = (scale.conj() if inverse else scale) * vector
        x[..., k:, :] -= scaled * (adjoint(vector) @ x[..., k:, :])
    return x


@op(
    "aten::orgqr(Tensor self, Tensor input2) -> Tensor",
    infer=SAME,
    variants=[OUT],
    alias_of="linalg_householder_product",
)
@op(
    "aten::linalg_householder_product(Tensor input, Tensor tau) -> Tensor",
    infer=SAME,
    variants=[OUT],
)
def householder_product(packed: Array, tau: Array) -> Array:
    """The first columns of the Q that `geqrf` packed."""
    check_matrices(packed)
    rows, columns = packed.shape[-2:]
    if rows < columns:
        raise RuntimeError(f"shape {describe(packed)} has more columns than rows")
    first_columns = layouts.expanded(np.eye(rows, columns, dtype=packed.dtype), packed.shape)
    return by_columns(_reflected(packed, tau, first_columns, False))


@op(
    "aten::ormqr(Tensor self, Tensor input2, Tensor input3, bool left=True, bool transpose=False)"
    " -> Tensor",
    infer=lambda packed, tau, other, *_: SAME(other),
    variants=[OUT],
)
def ormqr(packed: Array, tau: Array, other: Array, left: bool, transpose: bool) -> Array:
    """The product of a matrix with the Q that `geqrf` packed."""
    check_matrices(other)
    if left:
        return by_columns(_reflected(packed, tau, other, transpose))
    return adjoint(_reflected(packed, tau, adjoint(other), not transpose))
