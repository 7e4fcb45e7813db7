"""Norms of vectors, and the distances and rescalings that follow from them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators.casting import INEXACT, cast, chosen, real_dtype, require_kind, widened
from minijit.operators.declare import op
from minijit.operators.layouts import contiguous
from minijit.operators.pointwise import broadcast_shape
from minijit.operators.reducing import (
    Arrange,
    Dims,
    axes_of,
    overload,
    p_norm,
    reduced,
    require_elements,
    traced_count,
)
from minijit.operators.shapes import wrap_dim
from minijit.operators.variants import BOTH, OUT, outs
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, require
from minijit.registry.inference import same_as_input
from minijit.types import TensorType


def norm_dtype(dtype: DType, order: Any, code: int | None) -> DType:
    computed = chosen(code, dtype)
    require_kind(dtype, INEXACT)
    if computed.kind != dtype.kind or computed.itemsize < dtype.itemsize:
        raise RuntimeError(f"the norm of a {dtype} tensor cannot be computed in {computed}")
    return real_dtype(computed)


def vector_norm(self: Array, dim: Dims, keepdim: bool, order: Any, dtype: int | None) -> Array:
    """`sum(abs(x) ** p) ** (1 / p)`, or its limit for a `p` of zero or infinity."""
    result, order = norm_dtype(self.dtype, order, dtype), 2 if order is None else order
    axes, x = axes_of(dim, self.ndim), widened(cast(self, chosen(dtype, self.dtype)))
    if order < 0 or order == math.inf:
        require_elements(x, axes)
    return cast(p_norm(x, order, axes, keepdim), result)


def _decomposed_norm(
    self: Traced, dim: Dims, keepdim: bool, order: Traced, dtype: Traced
) -> Traced:
    real, order = norm_dtype(self.dtype, order, dtype), 2 if order is None else order
    x = self.to(chosen(dtype, self.dtype)).abs() if self.dtype.kind == "c" else self.to(real)
    axes = axes_of(dim, x.dim())
    count = traced_count(x, axes)
    if order == math.inf:
        return x.abs().amax(axes, keepdim)
    if order == -math.inf:
        return x.abs().amin(axes, keepdim)
    if order == 0:
        return (x != 0).sum(axes, keepdim, dtype=x.dtype)
    if order == 1 or (isinstance(count, int) and count == 1):  # a power could overflow
        return x.abs().sum(axes, keepdim)
    require(count > 1 if order < 0 else count != 1)
    return ((x if order == 2 else x.abs()) ** order).sum(axes, keepdim) ** (1 / order)


def _by_order(
    self: Any, order: Any, dim: Any = None, keepdim: Any = False, dtype: Any = None
) -> tuple[Any, ...]:
    return self, dim, keepdim, order, dtype


_ALONG = "Tensor self, Scalar? p, int[1] dim, bool keepdim"
NORMS: dict[str, Arrange] = {
    "linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, "
    "*, ScalarType? dtype=None)": _by_order,
    "norm.Scalar(Tensor self, Scalar p=2)": _by_order,
    f"norm.ScalarOpt_dim({_ALONG}=False)": _by_order,
    f"norm.ScalarOpt_dim_dtype({_ALONG}, *, ScalarType dtype)": _by_order,
    "norm.ScalarOpt_dtype(Tensor self, Scalar? p, *, ScalarType dtype)": (
        lambda self, order, dtype: _by_order(self, order, dtype=dtype)
    ),
    "frobenius_norm.dim(Tensor self, int[1] dim, bool keepdim=False)": (
        lambda self, *where: _by_order(self, 2, *where)
    ),
}
out = outs(
    "out", renamed={"dim": "out", "ScalarOpt_dim": "out", "ScalarOpt_dim_dtype": "dtype_out"}
)
options: dict[str, Any] = {"decomposition": _decomposed_norm, "variants": [out]}
options["traits"] = [Trait.DECOMPOSES_COMPLEX]
for head, arrange in NORMS.items():
    overload(f"aten::{head} -> Tensor", vector_norm, reduced(norm_dtype), arrange, **options)


@op(
    "aten::dist(Tensor self, Tensor other, Scalar p=2) -> Tensor",
    variants=[OUT],
    infer=lambda x, y, _: [TensorType(real_dtype(dtypes.result_type([x, y])), ())],
    decomposition=lambda x, y, p: (x - y).linalg_vector_norm(p),
)
def dist(self: Array, other: Array, p: float) -> Array:
    """The `p`-norm of `self - other`."""
    broadcast_shape([self, other])
    dtype = dtypes.result_type([self, other])
    require_kind(dtype, INEXACT)
    return vector_norm(cast(self, dtype) - cast(other, dtype), None, False, p, None)


@op(
    "aten::renorm(Tensor self, Scalar p, int dim, Scalar maxnorm) -> Tensor",
    infer=same_as_input(0),
    variants=BOTH,
)
def renorm(self: Array, p: float, dim: int, maxnorm: float) -> Array:
    """Scale down each slice along `dim` whose `p`-norm is above `maxnorm`."""
    if p <= 0 or maxnorm < 0 or self.ndim < 2:
        raise RuntimeError(
            "this needs p > 0, maxnorm >= 0 and at least 2 dimensions, "
            f"but has p={p}, maxnorm={maxnorm} and the shape {list(self.shape)}"
        )
    others = [axis for axis in range(self.ndim) if axis != wrap_dim(dim, self.ndim)]
    norms = vector_norm(widened(self), others, True, p, None)
    scales = np.where(norms > maxnorm, maxnorm / (norms + 1e-7), 1)
    return cast(contiguous(self * scales), self.dtype)
