"""Measures of spread and of size: variances, covariances and vector norms."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators.declare import op
from minijit.operators.layouts import contiguous
from minijit.operators.pointwise import (
    BOTH,
    FLOATING,
    INEXACT,
    INTEGER,
    NUMERIC,
    broadcast_shape,
    cast,
    require_kind,
    widened,
)
from minijit.operators.reducing import (
    Arrange,
    Dims,
    axes_of,
    chosen,
    count_of,
    double,
    exact_mean,
    float_dtype,
    is_nearly_constant,
    overload,
    own_dtype,
    p_norm,
    real_dtype,
    reduced,
    require_elements,
    squared,
    total,
)
from minijit.operators.shapes import wrap_dim
from minijit.operators.variants import OUT
from minijit.registry.inference import same_as_input


def _spread(
    root: bool, with_mean: bool, self: Array, dim: Dims, keepdim: bool, correction: float | None
) -> Any:
    require_kind(self.dtype, INEXACT)
    axes, x = axes_of(dim, self.ndim), widened(self)
    count = count_of(x, axes)
    mean = total(x, axes, True) / count
    freedom = count and max(count - (1 if correction is None else correction), 0)
    squares = total(squared(x - mean), axes, True)
    if count > 1 and (is_nearly_constant(mean, squares / count) or np.isinf(squares).any()):
        mean = exact_mean(x, axes)
        squares = total(squared(cast(x, mean.dtype) - mean), axes, True)
    spread = (squares if keepdim else squares.squeeze(axes)) / freedom
    result = cast(np.sqrt(spread) if root else spread, real_dtype(self.dtype))
    return (result, cast(mean, self.dtype).reshape(result.shape)) if with_mean else result


def _real(dtype: DType, *_: Any) -> DType:
    return real_dtype(dtype)


def _of_all(self: Any, unbiased: Any) -> tuple[Any, ...]:
    return self, None, False, unbiased


def _corrected(self: Any, dim: Any, correction: Any, keepdim: Any) -> tuple[Any, ...]:
    return self, dim, keepdim, correction


SPREADS: list[tuple[str, Arrange]] = [
    ("(Tensor self, bool unbiased=True)", _of_all),
    (".dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False)", _corrected),
    (
        ".correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, "
        "bool keepdim=False)",
        _corrected,
    ),
]
for name, what in (("var", "variance"), ("std", "standard deviation")):
    for with_mean in (False, True):
        for form, arrange in SPREADS:
            results = "(Tensor, Tensor)" if with_mean else "Tensor"
            overload(
                f"aten::{name}{'_mean' * with_mean}{form} -> {results}",
                functools.partial(_spread, name == "std", with_mean),
                reduced(_real, own_dtype) if with_mean else reduced(_real),
                arrange,
                doc=f"The {what}, by default over n - 1{', and the mean' * with_mean}.",
                variants=[OUT] if form.startswith(".") and not with_mean else [],
            )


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


def _by_order(
    self: Any, order: Any, dim: Any = None, keepdim: Any = False, dtype: Any = None
) -> tuple[Any, ...]:
    return self, dim, keepdim, order, dtype


NORMS: list[tuple[str, Arrange]] = [
    (
        "linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, "
        "*, ScalarType? dtype=None)",
        _by_order,
    ),
    ("norm.Scalar(Tensor self, Scalar p=2)", _by_order),
    ("norm.ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool keepdim=False)", _by_order),
    (
        "norm.ScalarOpt_dim_dtype(Tensor self, Scalar? p, int[1] dim, bool keepdim, "
        "*, ScalarType dtype)",
        _by_order,
    ),
    (
        "norm.ScalarOpt_dtype(Tensor self, Scalar? p, *, ScalarType dtype)",
        lambda self, order, dtype: _by_order(self, order, dtype=dtype),
    ),
    (
        "frobenius_norm.dim(Tensor self, int[1] dim, bool keepdim=False)",
        lambda self, *where: _by_order(self, 2, *where),
    ),
]
for head, arrange in NORMS:
    overload(f"aten::{head} -> Tensor", vector_norm, reduced(norm_dtype), arrange)


@op("aten::dist(Tensor self, Tensor other, Scalar p=2) -> Tensor", variants=[OUT])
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


def _weights(given: Array | None, name: str, kinds: str, count: int) -> Array:
    if given is None:
        return np.ones(count)
    require_kind(given.dtype, kinds)
    if given.ndim > 1 or given.size != count:
        raise RuntimeError(f"{count} observations cannot have {name} of shape {list(given.shape)}")
    if (given < 0).any():
        raise RuntimeError(f"{name} cannot be negative")
    return given.astype(np.float64).reshape(count)


@op(
    "aten::cov(Tensor self, *, int correction=1, Tensor? fweights=None, Tensor? aweights=None) "
    "-> Tensor"
)
def cov(self: Array, correction: int, fweights: Array | None, aweights: Array | None) -> Array:
    """The covariances between the rows, each a variable with an observation in every column."""
    require_kind(self.dtype, NUMERIC)
    if self.ndim > 2:
        raise RuntimeError(f"expected at most 2 dimensions, but the shape is {list(self.shape)}")
    x = np.atleast_2d(self).astype(double(self.dtype))
    reliability = _weights(aweights, "aweights", FLOATING, x.shape[1])
    weights = _weights(fweights, "fweights", INTEGER, x.shape[1]) * reliability
    mass = weights.sum()
    if weights.size and mass == 0:
        raise RuntimeError("the weights add up to zero")
    lost = correction if aweights is None else correction * (weights @ reliability) / mass
    x -= (x @ weights / mass)[:, None]
    products = x @ (x * weights).conj().T
    given = [self] if aweights is None else [np.atleast_1d(self), aweights]
    return cast((products / max(mass - lost, 0)).squeeze(), float_dtype(dtypes.result_type(given)))


@op("aten::corrcoef(Tensor self) -> Tensor")
def corrcoef(self: Array) -> Any:
    """The correlation coefficients between the rows."""
    covariances = cov(self, 1, None, None)
    if not covariances.ndim:
        return covariances / covariances
    deviations = np.sqrt(covariances.diagonal().real)
    result = covariances / deviations[:, None] / deviations
    parts = result.view(real_dtype(result.dtype))
    parts.clip(-1, 1, out=parts)
    return result
