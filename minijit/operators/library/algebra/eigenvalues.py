"""Eigenvalues and singular values, and what is computed from them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators import layouts
from minijit.operators.casting import double, real_dtype
from minijit.operators.declare import op
from minijit.operators.library.algebra.matrices import (
    adjoint,
    batch_shape,
    by_columns,
    check_matrices,
    tuple_op,
)
from minijit.operators.shapes import describe, shaped
from minijit.operators.variants import OUT, outs
from minijit.registry.inference import NotKnownError
from minijit.types import TensorType, Type

_EIGEN = "(Tensor eigenvalues, Tensor eigenvectors)"


def _check_finite(a: Array, square: bool = False, driver: str | None = None) -> None:
    if driver is not None:
        raise RuntimeError(f"the driver {driver!r} is not for the CPU")
    check_matrices(a, square=square)
    if not np.isfinite(a).all():  # LAPACK prints to the terminal, or never returns
        raise RuntimeError("the matrix has elements that are not finite")


def _complex(values: Array, like: Array) -> Array:
    return values.astype(np.promote_types(like.dtype, dtypes.COMPLEX64), order="C")


@tuple_op(f"aten::linalg_eig(Tensor self) -> {_EIGEN}")
def eig(a: Array) -> tuple[Array, Array]:
    """The complex eigenvalues of each matrix, and its eigenvectors as columns."""
    _check_finite(a, square=True)
    values, vectors = np.linalg.eig(a)
    return _complex(values, a), by_columns(_complex(vectors, a))


@op("aten::linalg_eigvals(Tensor self) -> Tensor", variants=[OUT])
def eigvals(a: Array) -> Array:
    """The complex eigenvalues of each matrix."""
    _check_finite(a, square=True)
    return _complex(np.linalg.eigvals(a), a)


def _eigh_types(a: Any, _: Any) -> list[Type]:
    return [TensorType(real_dtype(a.dtype), a.shape[:-1]), TensorType(a.dtype, a.shape)]


@op(
    f'aten::linalg_eigh(Tensor self, str UPLO="L") -> {_EIGEN}',
    infer=_eigh_types,
    variants=[outs("eigvals", "eigvecs")],
)
def eigh(a: Array, triangle: Any) -> tuple[Array, Array]:
    """The ascending eigenvalues of each Hermitian matrix, and its eigenvectors as columns."""
    check_matrices(a, square=True)
    values, vectors = np.linalg.eigh(a, triangle)
    return layouts.contiguous(values), by_columns(vectors)


@op(
    'aten::linalg_eigvalsh(Tensor self, str UPLO="L") -> Tensor',
    infer=lambda *given: _eigh_types(*given)[:1],
    variants=[OUT],
)
def eigvalsh(a: Array, triangle: Any = "L") -> Array:
    """The ascending eigenvalues of each Hermitian matrix."""
    check_matrices(a, square=True)
    return layouts.contiguous(np.linalg.eigvalsh(a, triangle))


@tuple_op(
    "aten::linalg_svd(Tensor A, bool full_matrices=True, *, str? driver=None)"
    " -> (Tensor U, Tensor S, Tensor Vh)"
)
def svd(a: Array, full_matrices: bool, driver: str | None = None) -> tuple[Array, Array, Array]:
    """The singular value decomposition U diag(S) Vh of each matrix."""
    _check_finite(a, driver=driver)
    u, s, vh = np.linalg.svd(a, full_matrices)
    return by_columns(u), layouts.contiguous(s), by_columns(vh)


@op("aten::linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor", variants=[OUT])
def svdvals(a: Array, driver: str | None = None) -> Array:
    """The descending singular values of each matrix."""
    _check_finite(a, driver=driver)
    return layouts.contiguous(np.linalg.svdvals(a))


@tuple_op(
    "aten::svd(Tensor self, bool some=True, bool compute_uv=True) -> (Tensor U, Tensor S, Tensor V)"
)
def svd_with_v(a: Array, some: bool, compute_uv: bool) -> tuple[Array, Array, Array]:
    """The singular value decomposition U diag(S) Vᴴ of each matrix."""
    if compute_uv:
        u, s, vh = svd(a, not some)
        return u, s, adjoint(vh)
    s = svdvals(a)
    u, v = (np.zeros((*a.shape[:-2], size, size), a.dtype) for size in a.shape[-2:])
    return u, s, v


def _significant(a: Array, sizes: Array, atol: Any, rtol: Any) -> Array:
    """Which singular values count as other than zero."""
    floor = np.asarray(0.0 if atol is None else atol)
    if rtol is None:
        rtol = np.where(floor > 0, 0.0, float(np.finfo(a.dtype).eps) * max(a.shape[-2:]))
    return np.asarray(sizes > np.maximum(floor, rtol * sizes.max(-1, initial=0))[..., None])


def matrix_rank(a: Array, atol: Any, rtol: Any, hermitian: bool) -> Array:
    """How many singular values of each matrix are above the tolerance."""
    sizes = abs(eigvalsh(a)) if hermitian else svdvals(a)
    return np.asarray(_significant(a, sizes, atol, rtol).sum(-1, dtypes.INT64), order="C")


def pinv(a: Array, atol: Any, rtol: Any, hermitian: bool) -> Array:
    """The pseudoinverse of each matrix. Singular values within the tolerance count as zero."""
    check_matrices(a)
    if not a.size:
        return a.mT.copy()
    if hermitian:
        s, u = eigh(a, "L")
        vh = adjoint(u)
    else:
        u, s, vh = svd(a, False)
    reciprocals = np.where(_significant(a, abs(s), atol, rtol), 1 / s, 0)
    return layouts.contiguous(adjoint(vh) * reciprocals[..., None, :] @ adjoint(u))


def _declare_tolerant(
    name: str,
    kernel: Callable[..., Array],
    tolerance: str,
    as_pair: Callable[[Any], tuple[Any, Any]],
    **options: Any,
) -> None:
    """Register four overloads: float or tensor tolerances, as `atol` and `rtol` or as one."""
    options = {"doc": kernel.__doc__, "variants": [OUT], **options}
    for kind, first, old_overload in (
        ("float", "self", ""),
        ("Tensor", "self" if kernel is pinv else "input", f".{tolerance}_tensor"),
    ):
        op(
            f"aten::{name}.atol_rtol_{kind.lower()}(Tensor {first}, *, {kind}? atol=None,"
            f" {kind}? rtol=None, bool hermitian=False) -> Tensor",
            **options,
        )(kernel)
        op(
            f"aten::{name}{old_overload}(Tensor {first}, {kind} {tolerance}, bool hermitian=False)"
            " -> Tensor",
            **options,
        )(lambda a, given, hermitian: kernel(a, *as_pair(given), hermitian))


@shaped
def _transposed(shape: Any, *options: Any) -> Any:
    if any(isinstance(each, TensorType) and each.shape for each in options):
        raise NotKnownError  # a batch of tolerances broadcasts, unless the matrices are empty
    return (*shape[:-2], shape[-1], shape[-2])


_declare_tolerant("linalg_matrix_rank", matrix_rank, "tol", lambda tol: (tol, 0.0))
_declare_tolerant("linalg_pinv", pinv, "rcond", lambda rcond: (0.0, rcond), infer=_transposed)
op(
    "aten::pinverse(Tensor self, float rcond=1.0000000000000001e-15) -> Tensor",
    doc=pinv.__doc__ or "",
    infer=_transposed,
)(lambda a, rcond: pinv(a, 0.0, rcond, False))

_DRIVERS = ("gels", "gelsy", "gelsd", "gelss")


@tuple_op(
    "aten::linalg_lstsq(Tensor self, Tensor b, float? rcond=None, *, str? driver=None)"
    " -> (Tensor solution, Tensor residuals, Tensor rank, Tensor singular_values)"
)
def lstsq(a: Array, b: Array, rcond: float | None, driver: str | None) -> tuple[Array, ...]:
    """The least-squares X of AX = B. The driver decides which other results are filled in."""
    check_matrices(a, b)
    driver = (driver or "gelsy").lower()
    if driver not in _DRIVERS:
        raise RuntimeError(f'driver must be one of {", ".join(_DRIVERS)}, not "{driver}"')
    is_vectors = b.ndim == 1 or b.shape == a.shape[:-1]
    targets = b[..., None] if is_vectors else b
    if not 0 <= a.ndim - b.ndim <= 1 or targets.shape[-2] != a.shape[-2]:
        raise RuntimeError(f"shapes {describe(a, b)} do not fit the equation AX = B")
    (rows, columns), real, batch = a.shape[-2:], real_dtype(a.dtype), batch_shape(a, targets)
    u, s, vh = svd(a.astype(double(a.dtype)), False)
    if rcond is not None and rcond < 0:
        rcond = float(np.finfo(real).eps)
    kept = _significant(a, s, None, 0.0 if driver == "gels" else rcond)
    x = adjoint(vh) @ (np.where(kept, 1 / s, 0)[..., None] * (adjoint(u) @ targets))
    residuals, values, rank = np.empty(0, real), np.empty(0, real), np.empty(0, dtypes.INT64)
    if driver != "gelsy" and rows > columns and kept.all():
        residuals = (abs(a @ x - targets) ** 2).sum(-2).astype(real)
    if driver != "gels":
        rank = layouts.expanded(np.asarray(kept.sum(-1, dtypes.INT64)), batch).copy()
    if driver in ("gelsd", "gelss"):
        values = layouts.expanded(s, (*batch, -1)).astype(real, order="C")
    x = by_columns(x.astype(a.dtype))
    return x[..., 0] if is_vectors else x, residuals, rank, values
