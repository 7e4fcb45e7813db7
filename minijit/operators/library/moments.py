"""Variances and covariances."""

from __future__ import annotations

import functools
import itertools
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators.casting import (
    FLOATING,
    INEXACT,
    INTEGER,
    NUMERIC,
    cast,
    double,
    float_dtype,
    real_dtype,
    require_kind,
    widened,
)
from minijit.operators.declare import op
from minijit.operators.reducing import (
    Dims,
    axes_of,
    count_of,
    exact_mean,
    is_nearly_constant,
    overload,
    own_dtype,
    reduced,
    squared,
    total,
    traced_count,
    traced_exact_mean,
    traced_result,
)
from minijit.operators.variants import outs
from minijit.registry import Trait
from minijit.registry.decomposition import Traced


def _spread(
    root: bool, with_mean: bool, self: Array, dim: Dims, keepdim: bool, correction: float | None
) -> Any:
    require_kind(self.dtype, INEXACT)
    axes, x = axes_of(dim, self.ndim), widened(self)
    count = count_of(x, axes)
    mean = total(x, axes, True) / count
    freedom = count and max(count - (1 if correction is None else correction), 0)
    squares = total(squared(x - mean), axes, True)
    limits = np.finfo(squares.dtype)
    is_in_range = (squares >= count * limits.tiny) & (squares <= limits.max)
    if count > 1 and (is_nearly_constant(mean, squares / count) or not is_in_range.all()):
        mean = exact_mean(x, axes)
        squares = total(squared(cast(x, mean.dtype) - mean), axes, True)
    spread = (squares if keepdim else squares.squeeze(axes)) / freedom
    result = cast(np.sqrt(spread) if root else spread, real_dtype(self.dtype))
    return (result, cast(mean, self.dtype).reshape(result.shape)) if with_mean else result


def _decomposed_spread(
    root: bool, with_mean: bool, self: Traced, dim: Dims, keepdim: bool, correction: Traced
) -> Traced:
    """In double precision, as in PyTorch: the squares of float32s may overflow or vanish."""
    require_kind(self.dtype, FLOATING)
    axes, x = axes_of(dim, self.dim()), self.to(dtypes.FLOAT64)
    mean = traced_exact_mean(x, axes) if self.dtype == x.dtype else x.mean(axes, True)
    count = x.new_full([], traced_count(x, axes))
    freedom = (count - (1 if correction is None else correction * 1.0)).relu()
    spread = (x - mean).square().sum(axes, True) / freedom
    results = [spread.sqrt() if root else spread, *([mean] if with_mean else [])]
    results = [traced_result(each.to(self.dtype), axes, keepdim) for each in results]
    return tuple(results) if with_mean else results[0]


def _real(dtype: DType, *_: Any) -> DType:
    return real_dtype(dtype)


def _arranged(self: Any, *options: Any) -> tuple[Any, ...]:
    """An overload's arguments in the order of `_spread`. `unbiased` serves as the correction."""
    dim, correction, keepdim = options if len(options) > 1 else (None, *options, False)
    return self, dim, keepdim, correction


_FORMS = (
    "(Tensor self, bool unbiased=True)",
    ".dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False)",
    ".correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False)",
)
out = outs("out", renamed={"dim": "out"})
for name, what in (("var", "variance"), ("std", "standard deviation")):
    for with_mean, form in itertools.product((False, True), _FORMS):
        suffix, results = ("_mean", "(Tensor, Tensor)") if with_mean else ("", "Tensor")
        overload(
            f"aten::{name}{suffix}{form} -> {results}",
            functools.partial(_spread, name == "std", with_mean),
            reduced(_real, own_dtype) if with_mean else reduced(_real),
            _arranged,
            doc=f"The {what}, by default over n - 1{', and the mean' if with_mean else ''}.",
            decomposition=functools.partial(_decomposed_spread, name == "std", with_mean),
            traits=[Trait.MULTI_PASS],
            variants=[out] if form.startswith(".") and not with_mean else [],
        )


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
