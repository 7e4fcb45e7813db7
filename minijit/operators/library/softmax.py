"""The softmax and its logarithms."""

from __future__ import annotations

from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators.casting import (
    FLOATING,
    cast,
    chosen,
    converted,
    float_dtype,
    require_kind,
    widened,
)
from minijit.operators.declare import composite
from minijit.operators.layouts import CONTIGUOUS
from minijit.operators.reducing import (
    Axes,
    axes_of,
    combined,
    overload,
    reduced,
    total,
    traced_result,
)
from minijit.registry import Trait
from minijit.registry.decomposition import Traced
from minijit.types import TensorType, Type


def logsumexp(self: Array, dim: list[int], keepdim: bool) -> Any:
    """`log(sum(exp(self)))`, without overflow."""
    axes, result = axes_of(dim, self.ndim), float_dtype(self.dtype)
    x = widened(cast(self, result))
    peak = np.maximum.reduce(x.real, axes, keepdims=True, initial=-np.inf)
    peak = np.where(np.isinf(peak), 0, peak)
    sums = np.log(total(np.exp(x - peak), axes, keepdim))
    return cast(sums + peak.reshape(sums.shape), result)


def _decomposed_logsumexp(self: Traced, dim: list[int], keepdim: bool) -> Traced:
    x = self.to(float_dtype(self.dtype))
    peak = x.amax(dim, True)
    peak = peak.where(~peak.isinf(), 0)
    result = (x - peak).exp().sum(dim, True).log() + peak
    return traced_result(result, axes_of(dim, x.dim()), keepdim)


overload(
    "aten::logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor",
    logsumexp,
    reduced(float_dtype),
    aliases=["special_logsumexp"],
    decomposition=_decomposed_logsumexp,
    traits=[Trait.MULTI_PASS],
)


def _below_peak(self: Array, dim: int, dtype: int | None) -> tuple[Array, Axes, DType]:
    """A new array of the elements less the largest along `dim`; its axes; the result's dtype."""
    axes, result = axes_of(dim, self.ndim), chosen(dtype, self.dtype)
    require_kind(result, FLOATING)
    x = widened(converted(self, result))
    peak = combined(np.maximum, x, axes, True) if x.size else 0
    return np.asarray(np.subtract(x, peak, order="C")), axes, result


def softmax(self: Array, dim: int, dtype: int | None = None) -> Array:
    """The exponentials of the elements, scaled to add up to one along `dim`."""
    x, axes, result = _below_peak(self, dim, dtype)
    np.exp(x, out=x)
    x /= total(x, axes, True)
    return cast(x, result)


def log_softmax(self: Array, dim: int, dtype: int | None = None) -> Array:
    """The logarithm of the softmax along `dim`, without underflow."""
    x, axes, result = _below_peak(self, dim, dtype)
    x -= np.log(total(np.exp(x), axes, True))
    return cast(x, result)


def _traced_below_peak(self: Traced, dim: int, dtype: int | None) -> Traced:
    x = self.to(chosen(dtype, self.dtype))
    require_kind(x.dtype, FLOATING)
    return x - x.amax([dim], True)


def _decomposed_softmax(self: Traced, dim: int, dtype: int | None) -> Traced:
    grown = _traced_below_peak(self, dim, dtype).exp()
    return (grown * grown.sum([dim], True).reciprocal()).clone(memory_format=CONTIGUOUS)


def _decomposed_log_softmax(self: Traced, dim: int, dtype: int | None) -> Traced:
    below = _traced_below_peak(self, dim, dtype)
    return (below - below.exp().sum([dim], True).log()).clone(memory_format=CONTIGUOUS)


def _infer_softmax(self: Any, dim: int, dtype: int | None) -> list[Type]:
    return [TensorType(chosen(dtype, self.dtype), self.shape)]


def _half_to_float(self: Any, dim: int, half_to_float: bool) -> tuple[Any, ...]:
    return self, dim, dtypes.to_code(dtypes.FLOAT32) if half_to_float else None


for normalise, decomposition, star in (
    (softmax, _decomposed_softmax, ""),
    (log_softmax, _decomposed_log_softmax, "*, "),
):
    name = normalise.__name__
    shared: dict[str, Any] = {
        "alias_of": name,
        "decomposition": decomposition,
        "traits": [Trait.MULTI_PASS],
    }
    schema = f"aten::{name}.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor"
    overload(schema, normalise, _infer_softmax, **shared)
    schema = f"aten::special_{name}(Tensor self, int dim, {star}ScalarType? dtype=None) -> Tensor"
    overload(schema, normalise, _infer_softmax, variants=[], **shared)
    schema = f"aten::_{name}(Tensor self, int dim, bool half_to_float) -> Tensor"
    overload(schema, normalise, _infer_softmax, _half_to_float, **shared)


@composite("aten::_safe_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor")
def safe_softmax(self: Traced, dim: int, dtype: int | None) -> Traced:
    """The softmax, but zero where every element along `dim` is minus infinity."""
    return self.softmax(dim, dtype).masked_fill((self == -np.inf).all(dim, True), 0)
