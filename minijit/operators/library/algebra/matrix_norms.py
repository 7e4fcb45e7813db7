"""Norms of matrices, and condition numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.operators.casting import cast, chosen, real_dtype
from minijit.operators.declare import op
from minijit.operators.layouts import contiguous
from minijit.operators.library.algebra.eigenvalues import svdvals
from minijit.operators.library.algebra.matrices import check_matrices
from minijit.operators.library.algebra.solving import inv_ex
from minijit.operators.library.vector_norms import norm_dtype, vector_norm
from minijit.operators.reducing import reduced_shape
from minijit.operators.shapes import describe, wrap_dims
from minijit.operators.variants import OUT
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, require
from minijit.types import TensorType, Type

_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)
_LAST_TWO = (-2, -1)


def _norm_type(self: Any, order: Any, dim: Any, keepdim: bool, dtype: Any = None) -> list[Type]:
    shape = reduced_shape(self.shape, dim, keepdim)
    return [TensorType(real_dtype(chosen(dtype, self.dtype)), shape)]


_NORM: dict[str, Any] = {"infer": _norm_type, "variants": [OUT]}
_TAIL = "bool keepdim=False, *, ScalarType? dtype=None) -> Tensor"


@op(
    f'aten::linalg_matrix_norm.str_ord(Tensor self, str ord="fro", int[] dim=[-2, -1], {_TAIL}',
    **_NORM,
)
@op(f"aten::linalg_matrix_norm(Tensor self, Scalar ord, int[] dim=[-2, -1], {_TAIL}", **_NORM)
def matrix_norm(
    self: Array,
    order: Any,
    dim: Sequence[int] = _LAST_TWO,
    keepdim: bool = False,
    dtype: int | None = None,
) -> Array:
    """A norm of the matrices in two dimensions: "fro", "nuc", ±1, ±2 or ±inf."""
    if self.ndim < 2 or len(dim) != 2:
        raise RuntimeError(f"dimensions {list(dim)} of shape {describe(self)} are not matrices")
    if order not in _ORDERS:
        raise RuntimeError(f"there is no matrix norm of order {order!r}")
    norm_dtype(self.dtype, order, dtype)
    dims = wrap_dims(dim, self.ndim)
    if order == "fro":
        return contiguous(vector_norm(self, dims, keepdim, 2, dtype))
    matrices = np.moveaxis(self, dims, _LAST_TWO)
    if order in ("nuc", 2, -2):
        sizes = svdvals(cast(matrices, chosen(dtype, self.dtype)))
    else:
        sizes = vector_norm(matrices, -2 if abs(order) == 1 else -1, False, 1, dtype)
    if order == "nuc":
        result = sizes.sum(-1)
    elif order > 0:
        result = sizes.max(-1, initial=0)
    else:
        result = vector_norm(sizes, -1, False, -math.inf, None)
    shape: Any = reduced_shape(self.shape, dims, keepdim)
    return np.asarray(result, order="C").reshape(shape)


def _decomposed_norm(
    self: Traced, order: Traced, dim: Traced, keepdim: bool, dtype: Traced
) -> Traced:
    """Only the norms of vectors, and the default one of matrices."""
    count = self.dim() if dim is None else len(dim)
    require(count == 1 or (order is None and (count == 2 or dim is None)))
    return self.linalg_vector_norm(2 if order is None else order, dim, keepdim, dtype=dtype)


@op(f"aten::linalg_norm.ord_str(Tensor self, str ord, int[1]? dim=None, {_TAIL}", **_NORM)
@op(
    f"aten::linalg_norm(Tensor self, Scalar? ord=None, int[1]? dim=None, {_TAIL}",
    decomposition=_decomposed_norm,
    traits=[Trait.DECOMPOSES_COMPLEX],
    **_NORM,
)
def norm(
    self: Array, order: Any, dim: Sequence[int] | None, keepdim: bool, dtype: int | None
) -> Array:
    """A vector norm along one dimension, or a matrix norm along two."""
    count = self.ndim if dim is None else len(dim)
    if count not in (1, 2) and (dim is not None or order is not None):
        raise RuntimeError(f"a norm is taken over 1 or 2 dimensions of {describe(self)}")
    if isinstance(order, str) or (order is not None and count == 2):
        return matrix_norm(self, order, dim or _LAST_TWO, keepdim, dtype)
    return contiguous(vector_norm(self, dim, keepdim, order, dtype))


@op("aten::nuclear_norm.dim(Tensor self, int[2] dim, bool keepdim=False) -> Tensor", variants=[OUT])
def nuclear_norm_along(self: Array, dim: Sequence[int], keepdim: bool) -> Array:
    """The sum of the singular values of the matrices in two dimensions."""
    return matrix_norm(self, "nuc", dim, keepdim)


@op("aten::nuclear_norm(Tensor self, bool keepdim=False) -> Tensor", variants=[OUT])
def nuclear_norm(self: Array, keepdim: bool) -> Array:
    """The sum of the singular values of each matrix."""
    return matrix_norm(self, "nuc", _LAST_TWO, keepdim)


@op("aten::linalg_cond.p_str(Tensor self, str p) -> Tensor", variants=[OUT])
@op("aten::linalg_cond(Tensor self, Scalar? p=None) -> Tensor", variants=[OUT])
def cond(self: Array, order: Any) -> Array:
    """The condition number of each matrix, under a matrix norm."""
    by_singular_values = order in (None, 2, -2)
    check_matrices(self, square=not by_singular_values and bool(self.size))
    if order is not None and order not in _ORDERS:
        raise RuntimeError(f"there is no matrix norm of order {order!r}")
    if not self.size:
        return np.zeros(self.shape[:-2], real_dtype(self.dtype))
    if by_singular_values or order == "nuc":
        sizes = svdvals(self)
        if order == "nuc":
            return np.asarray(sizes.sum(-1) * (1 / sizes).sum(-1))
        largest, smallest = sizes[..., 0], sizes[..., -1]
        return np.asarray(smallest / largest if order == -2 else largest / smallest)
    inverse, info = inv_ex(self, False)
    result = matrix_norm(self, order) * matrix_norm(inverse, order)
    return np.where(np.isnan(result) | (info != 0), math.inf, result)
