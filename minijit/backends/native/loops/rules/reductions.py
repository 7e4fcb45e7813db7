"""Sums, means and extremes along dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from minijit.backends.native.loops.form.arithmetic import (
    every,
    is_nan,
)
from minijit.backends.native.loops.form.expressions import (
    ZERO,
    product,
    select,
)
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.values import Tensor, dense_strides, row_major
from minijit.backends.native.loops.rules.views import without, wrap
from minijit.dtypes import BOOL, FLOAT16, FLOAT32, INT64
from minijit.values import INT_MAX

Dims: TypeAlias = int | list[int] | None


def dims_of(tensor: Tensor, dim: Dims) -> list[int]:
    """None and [] mean all of them."""
    given = [dim] if isinstance(dim, int) else dim or range(tensor.ndim)
    return [wrap(each, tensor.ndim) for each in given] if tensor.ndim else []


def finished(context: Context, tensor: Tensor, dims: Sequence[int], keepdim: bool) -> Tensor:
    """The result as a row-major tensor of its own, not a view of one with more dimensions."""
    kept = tensor if keepdim else without(tensor, dims)
    return context.define(kept.dtype, kept.sizes, kept.reader())


@rule("sum mean", kind="sum")
@rule("prod", kind="prod")
def total(
    context: Context,
    self: Tensor,
    dtype: int | None,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    kind: str,
) -> Tensor:
    chosen, dims = context.result_dtype(), dims_of(self, dim)
    terms = context.cast(context.cast(self, chosen), FLOAT32 if chosen == FLOAT16 else chosen)
    found = context.reduce(kind, terms, dims)
    if context.call[0].canonical == "aten::mean":
        count = product(self.sizes[each] for each in dims).to(terms.dtype)
        found = context.map(chosen, lambda x: x / count, found)
    return finished(context, context.cast(found, chosen), dims, keepdim)


@rule("any", kind="max")
@rule("all", kind="min")
def truth(
    context: Context, self: Tensor, dim: Dims = None, keepdim: bool = False, *, kind: str
) -> Tensor:
    dtype, dims = context.result_dtype(), [] if dim == [] else dims_of(self, dim)
    found = context.reduce(kind, context.cast(self, BOOL), dims)
    return finished(context, context.cast(found, dtype), dims, keepdim)


def _position(context: Context, tensor: Tensor, peak: Tensor, dims: Sequence[int]) -> Tensor:
    """Where the first element equal to `peak` is, counting through `dims` as if they were flat."""
    steps = dense_strides([tensor.sizes[dim] for dim in dims], row_major(len(dims)))
    positions = context.define(
        INT64, tensor.sizes, lambda at: sum((at[d] * step for d, step in zip(dims, steps)), ZERO)
    )
    candidates = context.map(
        INT64,
        lambda x, top, at: select(x.equals(top) | is_nan(x), at, INT_MAX),
        tensor,
        peak,
        positions,
    )
    return context.reduce("min", candidates, dims)


@rule("max amax argmax", kind="max")
@rule("min amin argmin", kind="min")
def extreme(
    context: Context, self: Tensor, dim: Dims = None, keepdim: bool = False, *, kind: str
) -> Any:
    gives_both, dims = isinstance(context.probe(), tuple), dims_of(self, dim)
    context.check(every(self.sizes[each] > 0 for each in dims))
    found = [context.reduce(kind, self, dims)]
    if gives_both or context.call[0].canonical == f"aten::arg{kind}":
        found.append(_position(context, self, found[0], dims))
    results = [finished(context, each, dims, keepdim) for each in found]
    return results if gives_both else results[-1]
