"""Sums, means, extremes and truth along dimensions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import BOOL, INT64, UINT8, Array, DType
from minijit.operators.casting import (
    INEXACT,
    REAL,
    cast,
    chosen,
    converted,
    require_kind,
    summed_dtype,
    widened,
)
from minijit.operators.declare import op
from minijit.operators.reducing import (
    PAIR,
    Dims,
    axes_of,
    combined,
    count_of,
    index_dtype,
    overload,
    own_dtype,
    reduced,
    require_elements,
    total,
)
from minijit.operators.variants import OUT, outs
from minijit.registry.decomposition import Traced
from minijit.types import TensorType

_DTYPE = "*, ScalarType? dtype=None"


def sum_(self: Array, dim: Dims, keepdim: bool, dtype: int | None) -> Any:
    """The sum of the elements. Integers and bools are added as int64."""
    axes, result = axes_of(dim, self.ndim), summed_dtype(self.dtype, dtype)
    if result.kind not in INEXACT and self.dtype.kind != "c":
        return self.sum(axes, result, keepdims=keepdim)
    return total(converted(self, result), axes, keepdim)


def nansum(self: Array, dim: Dims, keepdim: bool, dtype: int | None) -> Any:
    """The sum of the elements that are not NaN."""
    return sum_(np.where(np.isnan(self), self.dtype.type(0), self), dim, keepdim, dtype)


def prod(self: Array, dim: Dims, keepdim: bool, dtype: int | None) -> Any:
    """The product of the elements. Integers and bools are multiplied as int64."""
    result = summed_dtype(self.dtype, dtype)
    factors = widened(converted(self, result))
    axes = axes_of(dim, self.ndim)
    return cast(factors.prod(axes, factors.dtype, keepdims=keepdim), result)


def _mean_dtype(dtype: DType, code: int | None) -> DType:
    result = chosen(code, dtype)
    if result.kind not in INEXACT:
        raise RuntimeError(f"a mean needs a floating or complex dtype, not {result}")
    return result


def mean(self: Array, dim: Dims, keepdim: bool, dtype: int | None) -> Any:
    """The mean of the elements."""
    axes, result = axes_of(dim, self.ndim), _mean_dtype(self.dtype, dtype)
    sums = total(widened(converted(self, result)), axes, keepdim)
    return cast(sums / count_of(self, axes), result)


def nanmean(self: Array, dim: Dims, keepdim: bool, dtype: int | None) -> Any:
    """The mean of the elements that are not NaN."""
    require_kind(self.dtype, INEXACT)
    result = _mean_dtype(self.dtype, dtype)
    sums = nansum(widened(converted(self, result)), dim, keepdim, None)
    return cast(sums / sum_(np.asarray(~np.isnan(self)), dim, keepdim, None), result)


for name, along, dim_type, kernel, rule, renamed in [
    ("sum", "dim_IntList", "int[1]?", sum_, summed_dtype, {"dim_IntList": "IntList_out"}),
    ("mean", "dim", "int[1]?", mean, _mean_dtype, {"": "dtype_out", "dim": "out"}),
    ("prod", "dim_int", "int", prod, summed_dtype, {"dim_int": "int_out"}),
]:
    out = [outs("out", renamed=renamed, sets_dtype=True)]
    schema = f"aten::{name}(Tensor self, {_DTYPE}) -> Tensor"
    overload(schema, kernel, reduced(rule), lambda x, dtype: (x, None, False, dtype), variants=out)
    parameters = f"Tensor self, {dim_type} dim, bool keepdim=False, {_DTYPE}"
    overload(f"aten::{name}.{along}({parameters}) -> Tensor", kernel, reduced(rule), variants=out)

parameters = f"Tensor self, int[1]? dim=None, bool keepdim=False, {_DTYPE}"
overload(
    f"aten::nansum({parameters}) -> Tensor",
    nansum,
    reduced(summed_dtype),
    decomposition=lambda x, dim, keepdim, dtype: x.where(~x.isnan(), x.new_zeros([])).sum(
        dim, keepdim, dtype=dtype
    ),
)
overload(f"aten::nanmean({parameters}) -> Tensor", nanmean, reduced(_mean_dtype))


@op("aten::sum_to_size(Tensor self, SymInt[] size) -> Tensor", may_alias={(0, 0)})
def sum_to_size(self: Array, size: list[int]) -> Any:
    """Undo broadcasting from the shape `size`, by adding."""
    padded = [1] * (self.ndim - len(size)) + size
    if len(size) > self.ndim or any(n not in (1, own) for n, own in zip(padded, self.shape)):
        raise RuntimeError(f"the shape {size} cannot be broadcast to {list(self.shape)}")
    if size and tuple(size) == self.shape:
        return self
    axes = [axis for axis, n in enumerate(padded) if n == 1]
    return sum_(self, axes, True, None).reshape(size)


def _extreme(ufunc: np.ufunc, self: Array, dim: Dims = None, keepdim: bool = False) -> Any:
    axes = axes_of(dim, self.ndim)
    require_kind(self.dtype, REAL)
    require_elements(self, axes)
    return combined(ufunc, self, axes, keepdim)


def _position(find: Callable[..., Any], self: Array, dim: int | None, keepdim: bool) -> Any:
    axes = axes_of(dim, self.ndim)
    require_kind(self.dtype, REAL)
    require_elements(self, axes)
    axis = axes[0] if axes and dim is not None else None
    return cast(find(self, axis, keepdims=keepdim), INT64)


def _extreme_and_position(find: Callable[..., Any], self: Array, dim: int, keepdim: bool) -> Any:
    indices = _position(find, self, dim, True)
    if not self.ndim:
        return self.copy(), indices
    values = np.take_along_axis(self, indices, dim)
    return (values, indices) if keepdim else (values.squeeze(dim), indices.squeeze(dim))


EXTREMES: list[tuple[str, np.ufunc, Callable[..., Any], str]] = [
    ("max", np.maximum, np.ndarray.argmax, "largest"),
    ("min", np.minimum, np.ndarray.argmin, "smallest"),
]
for name, ufunc, find, what in EXTREMES:
    doc = f"The {what} element, or NaN if there is one."
    for head, out in (
        (f"{name}(Tensor self)", [outs("out", renamed={"": "unary_out"})]),
        (f"a{name}(Tensor self, int[1] dim=[], bool keepdim=False)", [OUT]),
    ):
        extreme = functools.partial(_extreme, ufunc)
        overload(f"aten::{head} -> Tensor", extreme, reduced(own_dtype), doc=doc, variants=out)
    second = "max_values" if name == "max" else "min_indices"
    overload(
        f"aten::{name}.dim(Tensor self, int dim, bool keepdim=False) -> {PAIR}",
        functools.partial(_extreme_and_position, find),
        reduced(own_dtype, index_dtype),
        doc=f"The first of the {what} elements along `dim`, and its index.",
        variants=[outs(name, second, renamed={"dim": f"dim_{name}"})],
    )
    overload(
        f"aten::arg{name}(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
        functools.partial(_position, find),
        reduced(index_dtype),
        doc=f"The index of the first of the {what} elements.",
    )


def aminmax(self: Array, dim: int | None = None, keepdim: bool = False) -> Any:
    """The smallest and the largest element."""
    return _extreme(np.minimum, self, dim, keepdim), _extreme(np.maximum, self, dim, keepdim)


def _decomposed_aminmax(self: Traced, dim: int | None, keepdim: bool) -> Traced:
    dims = [] if dim is None else [dim]
    return self.amin(dims, keepdim), self.amax(dims, keepdim)


overload(
    "aten::aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)",
    aminmax,
    reduced(own_dtype, own_dtype),
    variants=[outs("min", "max", casts=False)],
    decomposition=_decomposed_aminmax,
)
for form in ("(Tensor self)", ".dim(Tensor self, int dim, bool keepdim=False)"):
    schema = f"aten::_aminmax{form} -> (Tensor, Tensor)"
    overload(schema, aminmax, reduced(own_dtype, own_dtype), variants=[])


def _truth_dtype(dtype: DType) -> DType:
    return UINT8 if dtype == UINT8 else BOOL


def _truth(ufunc: np.ufunc, self: Array, dim: Dims = None, keepdim: bool = False) -> Any:
    # Here alone, an empty list of dimensions means none of them.
    axes = () if dim == [] else axes_of(dim, self.ndim)
    return cast(combined(ufunc, cast(self, BOOL), axes, keepdim), _truth_dtype(self.dtype))


def _infer_truth(self: Any, dim: Dims = None, keepdim: bool = False) -> Any:
    if dim == []:
        return [TensorType(_truth_dtype(self.dtype), self.shape)]
    return reduced(_truth_dtype)(self, dim, keepdim)


for name, ufunc, what in [("any", np.logical_or, "any"), ("all", np.logical_and, "every")]:
    out = [outs("out", renamed={"": "all_out", "dim": "out"})]
    for form in (
        "(Tensor self)",
        ".dim(Tensor self, int dim, bool keepdim=False)",
        ".dims(Tensor self, int[]? dim=None, bool keepdim=False)",
    ):
        schema, doc = f"aten::{name}{form} -> Tensor", f"Whether {what} element is nonzero."
        overload(schema, functools.partial(_truth, ufunc), _infer_truth, doc=doc, variants=out)


def count_nonzero(self: Array, dim: Dims) -> Any:
    """How many elements are not zero."""
    axes = axes_of(dim, self.ndim)
    return cast(np.count_nonzero(self, None if len(axes) == self.ndim else axes), INT64)


for form in ("(Tensor self, int? dim=None)", ".dim_IntList(Tensor self, int[] dim)"):
    overload(
        f"aten::count_nonzero{form} -> Tensor",
        count_nonzero,
        reduced(index_dtype),
        decomposition=lambda x, dim: (x != 0).sum(dim),
    )


@op("aten::hash_tensor(Tensor self, int[1] dim=[], *, bool keepdim=False, int mode=0) -> Tensor")
def hash_tensor(self: Array, dim: list[int], keepdim: bool, mode: int) -> Any:
    """The exclusive or of the elements' bits, widened to 64. It is uint64, so only for output."""
    require_kind(self.dtype, REAL)
    if mode != 0:
        raise RuntimeError(f"the only mode is 0, not {mode}")
    require_elements(self, axes_of(dim, self.ndim))
    bits = cast(self, dtypes.FLOAT64 if self.dtype.kind == "f" else INT64).view(np.uint64)
    return combined(np.bitwise_xor, bits, axes_of(dim, self.ndim), keepdim)
